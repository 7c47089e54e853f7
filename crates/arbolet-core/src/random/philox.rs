//! The fast stream: Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as
//! easy as 1, 2, 3" (2011).

use core::ops::{BitAnd, BitOr, BitXor, Mul, Shl, Shr};

use fearless_simd::prelude::*;
use rand_core::{Infallible, Rng, SeedableRng, TryRng, utils};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::box_muller::{Floats, normals};
use super::fill::{check_parameters, fill_tensor};
use super::{Error, Uniform};
use crate::simd::{Level, dispatch};
use crate::tensor::{AnyTensor, ElementType};

/// A counter-based generator: each value depends on the three fields and on nothing else.
///
/// A (seed, stream) pair has three independent sequences: 32-bit words, `f32` normals and `f64`
/// normals. Taking a value from any of them adds one to the position.
#[derive(Clone, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Philox {
    /// The key.
    pub seed: u64,
    /// Tells apart the users of one seed, such as agents.
    pub stream: u64,
    /// The number of the next value. Set it to seek. It wraps.
    pub position: u64,
}

impl Philox {
    /// The start of a stream.
    pub const fn new(seed: u64, stream: u64) -> Self {
        Self { seed, stream, position: 0 }
    }

    /// The Philox4x32-10 function itself, with the seed as its key, and `index` and the stream as
    /// the low and high halves of its counter.
    #[inline]
    pub fn block(&self, index: u64) -> [u32; 4] {
        let [(low, high)] = encrypt(self.seed, self.stream, [index]);
        [low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32]
    }

    /// Fills `out` with the next normals.
    pub fn fill_normal<T: Real>(
        &mut self,
        level: Level,
        mean: T,
        stddev: T,
        out: &mut [T],
    ) -> Result<(), Error> {
        check_parameters(mean.into(), stddev.into())?;
        T::fill(self, level, mean, stddev, out);
        Ok(())
    }

    /// Fills an `f32` or `f64` tensor with the next normals, in row-major order. The parameters are
    /// first rounded to its type.
    pub fn fill_tensor(
        &mut self,
        level: Level,
        mean: f64,
        stddev: f64,
        tensor: AnyTensor<&mut [u8]>,
    ) -> Result<(), Error> {
        match tensor.element_type {
            ElementType::F32 => fill_tensor(tensor, |out| {
                // Rounding would turn a tiny negative deviation into zero.
                check_parameters(mean, stddev)?;
                self.fill_normal(level, mean as f32, stddev as f32, out)
            }),
            ElementType::F64 => {
                fill_tensor(tensor, |out| self.fill_normal(level, mean, stddev, out))
            }
            other => Err(Error::NotFloat(other)),
        }
    }

    #[inline(always)]
    fn fill_vectors<S: Simd, F: Floats<S, ByteVector = S::u8s>>(
        &mut self,
        mean: F,
        stddev: F,
        mut out: &mut [F::Element],
    ) {
        let mut generator = self.clone();
        self.position = self.position.wrapping_add(out.len() as u64);
        while !out.is_empty() {
            // One block's rounds wait on each other, so several vectors of blocks go together.
            // Firmware has no use for that, and saves the space.
            let len = match out.len().div_ceil(2 * F::LEN) {
                n_vectors if n_vectors == 1 || cfg!(target_os = "none") => {
                    generator.write::<S, F, 1>(mean, stddev, out)
                }
                2 => generator.write::<S, F, 2>(mean, stddev, out),
                _ => generator.write::<S, F, 4>(mean, stddev, out),
            };
            generator.position = generator.position.wrapping_add(len as u64);
            out = out.get_mut(len..).unwrap_or_default();
        }
    }

    /// Counts the values of `N` vectors of blocks from the position on, and writes those that fit.
    #[inline(always)]
    fn write<S: Simd, F: Floats<S, ByteVector = S::u8s>, const N: usize>(
        &self,
        mean: F,
        stddev: F,
        out: &mut [F::Element],
    ) -> usize {
        let skip = (self.position % values_per_block::<F::Element>()) as usize;
        let len = 2 * F::LEN * N;
        let vectors = self.vectors::<S, F, N>(mean, stddev);
        let store = |out: &mut [F::Element]| {
            for (out, vector) in out.chunks_exact_mut(F::LEN).zip(vectors.as_flattened()) {
                vector.store_slice(out);
            }
        };
        if skip == 0
            && let Some(out) = out.get_mut(..len)
        {
            store(out);
        } else {
            let mut buffer = [[F::Element::default(); 32]; N];
            let values = &mut buffer.as_flattened_mut()[..len];
            store(values);
            out.iter_mut().zip(&values[skip..]).for_each(|(slot, value)| *slot = *value);
        }
        len - skip
    }

    /// The normals of `N` vectors of blocks, from the block that the position is in.
    #[inline(always)]
    fn vectors<S: Simd, F: Floats<S, ByteVector = S::u8s>, const N: usize>(
        &self,
        mean: F,
        stddev: F,
    ) -> [[F; 2]; N] {
        let per_block = values_per_block::<F::Element>();
        // Words have the blocks from 0, f32 those from 2^62, and f64 those from 2^63.
        let block_count = u64::MAX / per_block + 1;
        let lanes = S::u64s::from_fn(mean.token(), |lane| lane as u64) + self.position / per_block;
        let mut indices = [lanes; N];
        for (vector, index) in indices.iter_mut().enumerate() {
            *index = (lanes + (vector * S::u64s::LEN) as u64) & (block_count - 1) | block_count;
        }
        let blocks = encrypt(self.seed, self.stream, indices);
        let mut pairs = [(mean.to_bits(), mean.to_bits()); N];
        for i in 0..N {
            pairs[i] = (words::<S, F>(blocks[i].0), words::<S, F>(blocks[i].1));
        }
        let mut vectors = [[mean; 2]; N];
        normals::<S, F, N>(
            mean.token(),
            &pairs,
            #[inline(always)]
            |vector, even, odd| {
                vectors[vector] = (even * stddev + mean).interleave(odd * stddev + mean).into();
            },
        );
        vectors
    }
}

const fn values_per_block<T>() -> u64 {
    16 / size_of::<T>() as u64
}

/// Reads halves of blocks as words of the width of `F`, the low word first.
#[inline(always)]
fn words<S: Simd, F: Floats<S, ByteVector = S::u8s>>(halves: S::u64s) -> F::Bits {
    let is_reversed = cfg!(target_endian = "big") && size_of::<F::Element>() == 4;
    if is_reversed { halves << 32 | halves >> 32 } else { halves }.bitcast()
}

/// The low and high half of the block at each index, where `W` is `u64` or a vector of them.
///
/// A 32-bit word sits in a 64-bit lane, which takes its product whole. The bits above it are
/// ignored, not cleared: the vector multiplication reads only the low 32.
#[inline(always)]
fn encrypt<W, const N: usize>(seed: u64, stream: u64, indices: [W; N]) -> [(W, W); N]
where
    W: Copy + BitXor<Output = W> + BitOr<Output = W> + Shl<u32, Output = W> + Shr<u32, Output = W>,
    W: BitXor<u64, Output = W> + BitAnd<u64, Output = W> + Mul<u64, Output = W>,
{
    const LOW: u64 = u32::MAX as u64;
    #[expect(clippy::erasing_op, reason = "it makes a zero of either kind")]
    let zero = indices[0] & 0;
    let mut blocks = [[zero, zero, zero ^ stream, zero ^ stream >> 32]; N];
    for (block, index) in blocks.iter_mut().zip(indices) {
        (block[0], block[1]) = (index, index >> 32);
    }
    for round in 0..10 {
        let low_key = seed.wrapping_add(round * 0x9e37_79b9);
        let high_key = (seed >> 32) + round * 0xbb67_ae85;
        for block in &mut blocks {
            let (low, high) = ((block[0] & LOW) * 0xd251_1f53, (block[2] & LOW) * 0xcd9e_8d57);
            *block = [high >> 32 ^ block[1] ^ low_key, high, low >> 32 ^ block[3] ^ high_key, low];
        }
    }
    let mut halves = [(zero, zero); N];
    for (half, [a, b, c, d]) in halves.iter_mut().zip(blocks) {
        *half = (a & LOW | b << 32, c & LOW | d << 32);
    }
    halves
}

/// `f32` or `f64`.
pub trait Real: Copy + Default + FromBytes + Into<f64> + sealed::Fill {}

mod sealed {
    use super::{Level, Philox};

    /// Keeps the kernels out of generic code, so that they are compiled once, here.
    pub trait Fill: Sized {
        fn fill(generator: &mut Philox, level: Level, mean: Self, stddev: Self, out: &mut [Self]);
    }
}

macro_rules! real {
    ($real:ty, $vector:ident) => {
        impl Real for $real {}

        impl sealed::Fill for $real {
            fn fill(generator: &mut Philox, level: Level, mean: Self, stddev: Self, out: &mut [Self]) {
                #[inline(always)]
                fn splat<S: Simd>(simd: S, value: $real) -> S::$vector {
                    SimdBase::splat(simd, value)
                }
                dispatch!(level, simd => generator.fill_vectors(splat(simd, mean), splat(simd, stddev), out));
            }
        }
    };
}
real!(f32, f32s);
real!(f64, f64s);

impl Uniform for Philox {
    /// The top 24 bits of the next word.
    fn next_unit(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 / (1 << 24) as f32
    }
}

impl TryRng for Philox {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        let word = self.block(self.position / 4)[(self.position % 4) as usize];
        self.position = self.position.wrapping_add(1);
        Ok(word)
    }

    /// Two words, the low one first.
    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let start = (self.position % 4) as usize;
        if start == 3 {
            return utils::next_u64_via_u32(self);
        }
        let block = self.block(self.position / 4);
        self.position = self.position.wrapping_add(2);
        Ok(u64::from(block[start]) | u64::from(block[start + 1]) << 32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

impl SeedableRng for Philox {
    /// The seed and then the stream, little-endian.
    type Seed = [u8; 16];

    fn from_seed(seed: [u8; 16]) -> Self {
        let [seed, stream] = utils::read_words(&seed);
        Self::new(seed, stream)
    }

    /// Stream 0 of `seed`. A key needs no scrambling.
    fn seed_from_u64(seed: u64) -> Self {
        Self::new(seed, 0)
    }
}
