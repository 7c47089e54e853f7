//! From indices and values to a dense tensor.

use core::ffi::c_void;

use arbolet_core::tensor::{IndexOrder, Sparse};

use crate::argument::{Enum, optional, reference, slice, slice_mut};
use crate::status::{Result, arbolet_status, guard};
use crate::value::{arbolet_string, arbolet_type};

/// The order in which a sparse tensor's entries may come.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum arbolet_index_order {
    /// Row-major order with no repeats, as in TensorFlow.
    Ascending = 0,
    /// Any order, as in libnd4j. Of entries with one index, the last wins.
    LastWins = 1,
}

impl Enum for arbolet_index_order {
    const ALL: &[Self] = &[Self::Ascending, Self::LastWins];
}

/// A view of a sparse tensor.
#[repr(C)]
pub struct arbolet_sparse {
    /// An `arbolet_type`.
    pub value_type: i32,
    /// An `arbolet_index_order`.
    pub order: i32,
    /// A row of `rank` coordinates for each value.
    pub indices: *const i64,
    /// The number of coordinates at `indices`.
    pub n_indices: usize,
    /// The value of each entry.
    pub values: *const c_void,
    /// The number of entries.
    pub n_values: usize,
    /// The size of each dimension of the dense tensor.
    pub shape: *const usize,
    /// The number of dimensions.
    pub rank: usize,
}

impl arbolet_sparse {
    /// `T` is any type of the values' size.
    unsafe fn to_dense<T: Copy>(
        &self,
        default: *const c_void,
        dense: *mut c_void,
        dense_len: usize,
    ) -> Result {
        let order = match arbolet_index_order::from_c(self.order, "order")? {
            arbolet_index_order::Ascending => IndexOrder::Ascending,
            arbolet_index_order::LastWins => IndexOrder::LastWins,
        };
        unsafe {
            let indices = slice(self.indices, self.n_indices, "indices")?;
            let values = slice(self.values.cast::<T>(), self.n_values, "values")?;
            let sparse =
                Sparse::new(indices, values, slice(self.shape, self.rank, "shape")?, order)?;
            let dense = slice_mut(dense.cast(), dense_len, "dense")?;
            Ok(match optional(default.cast(), "default_value")? {
                Some(default) => sparse.write(default, dense),
                None => sparse.scatter(dense),
            }?)
        }
    }
}

/// Writes the dense tensor in row-major order. Where there is no entry it writes the one value at
/// `default_value`, or nothing if that is NULL. `arbolet_shape_len` gives the room that it needs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_sparse_to_dense(
    sparse: *const arbolet_sparse,
    default_value: *const c_void,
    dense: *mut c_void,
    dense_len: usize,
) -> arbolet_status {
    guard(|| unsafe {
        let sparse = reference(sparse, "sparse")?;
        let to_dense = match arbolet_type::from_c(sparse.value_type, "value_type")? {
            arbolet_type::String => arbolet_sparse::to_dense::<arbolet_string>,
            number => match number.number()?.size() {
                1 => arbolet_sparse::to_dense::<u8>,
                2 => arbolet_sparse::to_dense::<u16>,
                4 => arbolet_sparse::to_dense::<u32>,
                _ => arbolet_sparse::to_dense::<u64>,
            },
        };
        to_dense(sparse, default_value, dense, dense_len)
    })
}
