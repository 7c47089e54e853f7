//! The fast stream.

use arbolet_core::random::rand_core::Rng;
use arbolet_core::random::{Philox, Real};

use super::{Generator, arbolet_logits, sample, sample_logits};
use crate::argument::slice_mut;
use crate::level;
use crate::status::arbolet_status;
use crate::tensor::arbolet_tensor;

/// The fast, counter-based generator. Each value depends on these fields and on nothing else, so
/// set them to seed or to seek, and copy them to save. Each value adds one to the position.
#[repr(C)]
pub struct arbolet_philox {
    /// The key.
    pub seed: u64,
    /// Tells apart the users of one seed, such as agents.
    pub stream: u64,
    /// The number of the next value.
    pub position: u64,
}

impl Generator for arbolet_philox {
    type Core = Philox;
}

unsafe fn normals<T: Real>(
    generator: *mut arbolet_philox,
    mean: T,
    stddev: T,
    out: *mut T,
    len: usize,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |philox| {
            Ok(philox.fill_normal(level(), mean, stddev, slice_mut(out, len, "out")?)?)
        })
    }
}

/// Writes the next `len` normals.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_philox_normals_f32(
    generator: *mut arbolet_philox,
    mean: f32,
    stddev: f32,
    out: *mut f32,
    len: usize,
) -> arbolet_status {
    unsafe { normals(generator, mean, stddev, out, len) }
}

/// `arbolet_philox_normals_f32` with doubles, which are a sequence of their own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_philox_normals_f64(
    generator: *mut arbolet_philox,
    mean: f64,
    stddev: f64,
    out: *mut f64,
    len: usize,
) -> arbolet_status {
    unsafe { normals(generator, mean, stddev, out, len) }
}

/// Fills a tensor of floats or doubles with the next normals, in row-major order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_philox_fill_tensor(
    generator: *mut arbolet_philox,
    mean: f64,
    stddev: f64,
    tensor: *const arbolet_tensor,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |philox| {
            arbolet_tensor::fill(tensor, |out| {
                Ok(philox.fill_tensor(level(), mean, stddev, out)?)
            })
        })
    }
}

/// Writes the next `len` uniform words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_philox_words(
    generator: *mut arbolet_philox,
    out: *mut u32,
    len: usize,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |philox| {
            slice_mut(out, len, "out")?.fill_with(|| philox.next_u32());
            Ok(())
        })
    }
}

/// Chooses an index from `len` cumulative weights, which need not end at 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_philox_sample(
    generator: *mut arbolet_philox,
    cumulative: *const f32,
    len: usize,
    choice: *mut usize,
) -> arbolet_status {
    unsafe { Generator::with(generator, |philox| sample(philox, cumulative, len, choice)) }
}

/// Chooses an action in each branch of each row.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_philox_sample_logits(
    generator: *mut arbolet_philox,
    logits: *const arbolet_logits,
    actions: *mut usize,
    actions_len: usize,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |philox| sample_logits(philox, logits, actions, actions_len))
    }
}
