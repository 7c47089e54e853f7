//! The indices of a tensor's nonzero elements.
//!
//! Elements are tested as integers, a vector at a time, into one bit each. The bits are counted,
//! or turned into coordinates. No float is compared, so flush-to-zero cannot hide a subnormal.

use fearless_simd::{prelude::*, u8x64, u16x32, u32x16, u64x8};

use super::layout::{Axis, Offsets, unravel};
use super::{AnyTensor, Error, claim, unroll_axes};
use crate::simd::{Level, dispatch};

/// How the coordinates of `z` elements are arranged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexForm {
    /// `[z, rank]`, a row for each element, as from `numpy.argwhere`.
    #[default]
    Rows,
    /// `[rank, z]`, a part for each axis, as from `numpy.nonzero`. A part reads as `[z]` or `[z, 1]`.
    Tuple,
}

/// A tensor's nonzero elements, counted. NaN and subnormals are nonzero, and -0.0 is not.
#[derive(Clone, Copy, Debug)]
pub struct Nonzero<'a> {
    level: Level,
    tensor: AnyTensor<'a, &'a [u8]>,
    count: usize,
}

impl<'a> Nonzero<'a> {
    /// Checks `tensor` and counts.
    pub fn new(level: Level, tensor: AnyTensor<'a, &'a [u8]>) -> Result<Self, Error> {
        tensor.check()?;
        let mut scanner = Scanner::new(level, tensor);
        let mut count = 0;
        dispatch!(level, _simd => while let Some(words) = scanner.next_words() {
            for word in words {
                count += word.count_ones() as usize;
            }
        });
        count.checked_mul(tensor.layout.rank()).ok_or(Error::ShapeOverflow)?;
        Ok(Self { level, tensor, count })
    }

    /// The number of nonzero elements, `z`.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of coordinates that [`write`](Self::write) gives: `z` times the rank.
    pub fn indices_len(&self) -> usize {
        self.count * self.tensor.layout.rank()
    }

    /// Writes the elements' coordinates, in row-major order of the elements.
    pub fn write(&self, form: IndexForm, indices: &mut [i64]) -> Result<(), Error> {
        let indices = claim(indices, self.indices_len())?;
        let axes = Axis::each_of(self.tensor.layout);
        let axes = axes.as_slice();
        dispatch!(self.level, _simd => {
            unroll_axes!(axes: 1 | 2 | 3 => match form {
                IndexForm::Rows => self.write_by_steps(axes, (axes.len(), 1), indices),
                IndexForm::Tuple => self.write_by_steps(axes, (1, self.count), indices),
            });
        });
        Ok(())
    }

    #[inline(always)]
    fn write_by_steps(&self, axes: &[Axis], steps: (usize, usize), indices: &mut [i64]) {
        let (element_step, axis_step) = steps;
        let mut scanner = Scanner::new(self.level, self.tensor);
        let (mut word_start, mut entry) = (0, 0);
        while let Some(words) = scanner.next_words() {
            for &(mut word) in words {
                while word != 0 {
                    let position = word_start + word.trailing_zeros() as usize;
                    unravel(axes, position, |axis, coordinate| {
                        if let Some(slot) = indices.get_mut(entry + axis * axis_step) {
                            *slot = coordinate;
                        }
                    });
                    entry += element_step;
                    word &= word - 1;
                }
                word_start += 64;
            }
        }
    }
}

/// Yields a bit for each element in row-major order, set if the element is nonzero.
struct Scanner<'a> {
    level: Level,
    tensor: AnyTensor<'a, &'a [u8]>,
    offsets: Offsets<'a>,
    position: usize,
    words: [u64; 32],
}

impl<'a> Scanner<'a> {
    fn new(level: Level, tensor: AnyTensor<'a, &'a [u8]>) -> Self {
        Self { level, tensor, offsets: tensor.layout.offsets(), position: 0, words: [0; _] }
    }

    #[inline(never)]
    fn next_words(&mut self) -> Option<&[u64]> {
        let left = self.tensor.layout.len().checked_sub(self.position).filter(|&left| left > 0)?;
        let count = left.div_ceil(64).min(self.words.len());
        let element_type = self.tensor.element_type;
        // A float's sign does not count.
        let sign = u32::from(element_type.is_float());
        dispatch!(self.level, simd => match element_type.size() {
            1 => self.scan::<_, _, 1>(u8x64::splat(simd, u8::MAX), count),
            2 => self.scan::<_, _, 2>(u16x32::splat(simd, u16::MAX >> sign), count),
            4 => self.scan::<_, _, 4>(u32x16::splat(simd, u32::MAX >> sign), count),
            _ => self.scan::<_, _, 8>(u64x8::splat(simd, u64::MAX >> sign), count),
        });
        self.words.get(..count)
    }

    /// Makes the next `count` words, from elements of `SIZE` bytes.
    #[inline(always)]
    fn scan<S, V, const SIZE: usize>(&mut self, magnitude: V, count: usize)
    where
        S: Simd,
        V: SimdInt<S, ByteVector = u8x64<S>>,
    {
        let (elements, _) = self.tensor.bytes.as_chunks::<SIZE>();
        let is_contiguous = self.tensor.layout.is_contiguous();
        for word in self.words.iter_mut().take(count) {
            let rest = elements.get(self.position..).unwrap_or_default();
            self.position += 64;
            let mut gathered;
            let group = match rest.first_chunk() {
                Some(group) if is_contiguous => group,
                _ => {
                    gathered = [[0; SIZE]; 64];
                    if is_contiguous {
                        gathered.iter_mut().zip(rest).for_each(|(slot, element)| *slot = *element);
                    } else {
                        for (slot, offset) in gathered.iter_mut().zip(&mut self.offsets) {
                            *slot = *elements.get(offset).unwrap_or(&[0; SIZE]);
                        }
                    }
                    &gathered
                }
            };
            *word = nonzero_bits(group, magnitude);
        }
    }
}

#[inline(always)]
fn nonzero_bits<S, V, const SIZE: usize>(group: &[[u8; SIZE]; 64], magnitude: V) -> u64
where
    S: Simd,
    V: SimdInt<S, ByteVector = u8x64<S>>,
{
    let mut bits = 0;
    for (index, bytes) in group.as_flattened().as_chunks().0.iter().enumerate() {
        let elements = V::from_bytes(u8x64::load_array_ref(magnitude.token(), bytes));
        let is_nonzero = (elements & magnitude).simd_ne(V::Element::default());
        bits |= is_nonzero.to_bitmask() << (index * V::LEN);
    }
    bits
}
