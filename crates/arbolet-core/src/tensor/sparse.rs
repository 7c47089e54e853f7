//! From indices and values to a dense tensor.

use super::{Error, Layout, claim, unroll_axes};

/// The order in which a sparse tensor's entries may come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexOrder {
    /// Row-major order with no repeats, as in TensorFlow.
    #[default]
    Ascending,
    /// Any order, as in libnd4j. Of entries with one index, the last wins.
    LastWins,
}

/// A sparse tensor whose indices have been checked.
#[derive(Clone, Copy, Debug)]
pub struct Sparse<'a, T> {
    indices: &'a [i64],
    values: &'a [T],
    shape: &'a [usize],
    dense_len: usize,
}

impl<'a, T: Clone> Sparse<'a, T> {
    /// Checks `indices`, which has a row of `shape.len()` coordinates for each value.
    pub fn new(
        indices: &'a [i64],
        values: &'a [T],
        shape: &'a [usize],
        order: IndexOrder,
    ) -> Result<Self, Error> {
        let dense_len = check(indices, values.len(), shape, order)?;
        Ok(Self { indices, values, shape, dense_len })
    }

    /// The number of elements in the dense tensor.
    pub fn dense_len(&self) -> usize {
        self.dense_len
    }

    /// Writes the dense tensor in row-major order, with `default` where there is no entry.
    pub fn write(&self, default: T, dense: &mut [T]) -> Result<(), Error> {
        claim(dense, self.dense_len)?.fill(default);
        self.scatter(dense)
    }

    /// Writes the entries alone, and leaves the gaps as they are.
    pub fn scatter(&self, dense: &mut [T]) -> Result<(), Error> {
        let dense = claim(dense, self.dense_len)?;
        let shape = self.shape;
        unroll_axes!(shape: 1 | 2 | 3 => {
            for (value, index) in self.values.iter().zip(rows(self.indices, shape.len())) {
                if let Some(slot) = dense.get_mut(ravel(index, shape)) {
                    slot.clone_from(value);
                }
            }
        });
        Ok(())
    }
}

/// Returns the dense tensor's length.
fn check(
    indices: &[i64],
    values: usize,
    shape: &[usize],
    order: IndexOrder,
) -> Result<usize, Error> {
    let (dense_len, rank) = (Layout::new(shape)?.len(), shape.len());
    if values.checked_mul(rank) != Some(indices.len()) {
        return Err(Error::IndexCount { values, rank, coordinates: indices.len() });
    }
    unroll_axes!(shape: 1 | 2 | 3 => {
        let mut lowest_allowed = 0;
        for (entry, index) in (0..values).zip(rows(indices, shape.len())) {
            for (axis, (&index, &size)) in index.iter().zip(shape).enumerate() {
                if index.cast_unsigned() >= size as u64 {
                    return Err(Error::IndexOutOfRange { entry, axis, index, size });
                }
            }
            if order == IndexOrder::Ascending {
                lowest_allowed = match ravel(index, shape) + 1 {
                    next if next > lowest_allowed => next,
                    next if next == lowest_allowed => return Err(Error::IndexRepeated { entry }),
                    _ => return Err(Error::IndexOutOfOrder { entry }),
                };
            }
        }
    });
    Ok(dense_len)
}

/// Like `chunks_exact`, but a scalar's rows are empty and never run out.
#[inline(always)]
fn rows(mut indices: &[i64], rank: usize) -> impl Iterator<Item = &[i64]> {
    core::iter::from_fn(move || indices.split_off(..rank))
}

#[inline(always)]
fn ravel(index: &[i64], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |offset, (&index, size)| offset * size + index as usize)
}
