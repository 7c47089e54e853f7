//! The indices of nonzero elements.

use arbolet_core::tensor::{AnyTensor, IndexForm, Nonzero};

use super::arbolet_tensor;
use crate::argument::{Enum, output, reference, slice, slice_mut};
use crate::status::{Result, arbolet_status, guard};

/// How the coordinates of `count` elements are arranged.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum arbolet_index_form {
    /// `[count, rank]`, a row for each element, as from `numpy.argwhere`.
    Rows = 0,
    /// `[rank, count]`, a part for each axis, as from `numpy.nonzero`.
    Tuple = 1,
}

impl Enum for arbolet_index_form {
    const ALL: &[Self] = &[Self::Rows, Self::Tuple];
}

/// Counts, and gives the count if `write` succeeds.
unsafe fn count_and(
    tensor: *const arbolet_tensor,
    count: *mut usize,
    write: impl FnOnce(&Nonzero<'_>) -> Result,
) -> arbolet_status {
    guard(|| unsafe {
        let (tensor, count) = (reference(tensor, "tensor")?, output(count, "count")?);
        let (element_type, layout, n_bytes) = tensor.numbers()?;
        let bytes = slice(tensor.data.cast(), n_bytes, "data")?;
        let nonzero =
            Nonzero::new(crate::level(), AnyTensor { element_type, layout: &layout, bytes })?;
        write(&nonzero)?;
        count.write(nonzero.count());
        Ok(())
    })
}

/// Counts the nonzero elements. NaN and subnormals are nonzero, and -0.0 is not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_nonzero_count(
    tensor: *const arbolet_tensor,
    count: *mut usize,
) -> arbolet_status {
    unsafe { count_and(tensor, count, |_| Ok(())) }
}

/// Counts them and writes their `count * rank` coordinates, in row-major order of the elements.
/// `form` is an `arbolet_index_form`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_nonzero(
    tensor: *const arbolet_tensor,
    form: i32,
    indices: *mut i64,
    indices_len: usize,
    count: *mut usize,
) -> arbolet_status {
    unsafe {
        count_and(tensor, count, |nonzero| {
            let form = match arbolet_index_form::from_c(form, "form")? {
                arbolet_index_form::Rows => IndexForm::Rows,
                arbolet_index_form::Tuple => IndexForm::Tuple,
            };
            Ok(nonzero.write(form, slice_mut(indices, indices_len, "indices")?)?)
        })
    }
}
