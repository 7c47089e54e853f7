//! The streams of Unity ML-Agents.

use arbolet_core::random::{RandomNormal, SystemRandom, Uniform};

use super::{Generator, arbolet_logits, sample, sample_logits};
use crate::argument::output;
use crate::status::arbolet_status;
use crate::tensor::arbolet_tensor;

/// .NET's seeded `System.Random`, from which ML-Agents' `Multinomial` draws. Copy it to save it.
#[repr(C)]
pub struct arbolet_system_random {
    /// The last 55 draws.
    pub slots: [i32; 55],
    /// The slot that the next draw replaces.
    pub cursor: u32,
}

impl Generator for arbolet_system_random {
    type Core = SystemRandom;
}

/// ML-Agents' `RandomNormal`. Copy it to save it.
#[repr(C)]
pub struct arbolet_random_normal {
    /// The source of its draws.
    pub uniform: arbolet_system_random,
    /// The mean.
    pub mean: f32,
    /// The standard deviation.
    pub stddev: f32,
    /// The second value of the last pair until it is used, and then 0.
    pub spare: f64,
}

impl Generator for arbolet_random_normal {
    type Core = RandomNormal;
}

unsafe fn next<T>(
    generator: *mut arbolet_system_random,
    value: *mut T,
    draw: fn(&mut SystemRandom) -> T,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |random| {
            random.check()?;
            output(value, "value")?.write(draw(random));
            Ok(())
        })
    }
}

/// Starts the stream of `new Random(seed)`, which is also that of `new Multinomial(seed)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_system_random_seed(
    generator: *mut arbolet_system_random,
    seed: i32,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |random| {
            *random = SystemRandom::new(seed);
            Ok(())
        })
    }
}

/// `Next()`: from 0 to 2^31 - 2.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_system_random_next(
    generator: *mut arbolet_system_random,
    value: *mut i32,
) -> arbolet_status {
    unsafe { next(generator, value, SystemRandom::next_int) }
}

/// `NextDouble()`: at least 0 and below 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_system_random_next_double(
    generator: *mut arbolet_system_random,
    value: *mut f64,
) -> arbolet_status {
    unsafe { next(generator, value, SystemRandom::next_double) }
}

/// `Multinomial.Sample`: chooses an index from `len` cumulative weights, which need not end at 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_system_random_sample(
    generator: *mut arbolet_system_random,
    cumulative: *const f32,
    len: usize,
    choice: *mut usize,
) -> arbolet_status {
    unsafe { Generator::with(generator, |random| sample(random, cumulative, len, choice)) }
}

/// Chooses an action in each branch of each row, as ML-Agents does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_system_random_sample_logits(
    generator: *mut arbolet_system_random,
    logits: *const arbolet_logits,
    actions: *mut usize,
    actions_len: usize,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |random| sample_logits(random, logits, actions, actions_len))
    }
}

/// Starts the stream of `new RandomNormal(seed, mean, stddev)`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_random_normal_seed(
    generator: *mut arbolet_random_normal,
    seed: i32,
    mean: f32,
    stddev: f32,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |normal| {
            *normal = RandomNormal::new(seed, mean, stddev)?;
            Ok(())
        })
    }
}

/// `NextDouble()`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_random_normal_next(
    generator: *mut arbolet_random_normal,
    value: *mut f64,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |normal| {
            output(value, "value")?.write(normal.next_double()?);
            Ok(())
        })
    }
}

/// `FillTensorWithRandomNormal`: fills a tensor of floats or doubles in row-major order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_random_normal_fill_tensor(
    generator: *mut arbolet_random_normal,
    tensor: *const arbolet_tensor,
) -> arbolet_status {
    unsafe {
        Generator::with(generator, |normal| {
            arbolet_tensor::fill(tensor, |out| Ok(normal.fill_tensor(out)?))
        })
    }
}
