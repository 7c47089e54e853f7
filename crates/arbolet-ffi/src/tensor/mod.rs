//! Tensors and their operations.

mod nonzero;
mod sparse;
mod split;

use core::ffi::c_void;

use arbolet_core::tensor::{AnyTensor, ElementType, Error, Layout};

use crate::argument::{Enum, output, reference, slice, slice_mut};
use crate::status::{Result, arbolet_status, guard};
use crate::value::arbolet_type;

/// A view of a tensor with up to 16 dimensions.
#[repr(C)]
pub struct arbolet_tensor {
    /// An `arbolet_type`.
    pub value_type: i32,
    /// The element that is lowest in memory. Only the calls that fill a tensor write here.
    pub data: *mut c_void,
    /// The number of elements from the lowest in memory to the highest.
    pub len: usize,
    /// The size of each dimension.
    pub shape: *const usize,
    /// The number of dimensions, which is 0 for a scalar.
    pub rank: usize,
    /// The number of elements between neighbours along each dimension, or NULL for row-major order.
    pub strides: *const isize,
}

impl arbolet_tensor {
    unsafe fn layout(&self) -> Result<Layout> {
        let shape = unsafe { slice(self.shape, self.rank, "shape") }?;
        Ok(match self.strides.is_null() {
            true => Layout::new(shape),
            false => Layout::strided(shape, unsafe { slice(self.strides, self.rank, "strides") }?),
        }?)
    }

    /// A null pointer is no data, whatever the length says.
    fn data_len(&self) -> usize {
        if self.data.is_null() { 0 } else { self.len }
    }

    /// The type, the layout and the number of bytes of a tensor of numbers.
    unsafe fn numbers(&self) -> Result<(ElementType, Layout, usize)> {
        let element_type = arbolet_type::from_c(self.value_type, "value_type")?.number()?;
        let n_bytes = self.data_len().checked_mul(element_type.size());
        Ok((element_type, unsafe { self.layout() }?, n_bytes.ok_or(Error::ShapeOverflow)?))
    }

    /// Lets `fill` write the numbers of `tensor`.
    pub(crate) unsafe fn fill(
        tensor: *const Self,
        fill: impl FnOnce(AnyTensor<&mut [u8]>) -> Result,
    ) -> Result {
        let tensor = unsafe { reference(tensor, "tensor") }?;
        let (element_type, layout, n_bytes) = unsafe { tensor.numbers() }?;
        let bytes = unsafe { slice_mut(tensor.data.cast(), n_bytes, "data") }?;
        fill(AnyTensor { element_type, layout: &layout, bytes })
    }
}

/// Gives the number of elements in a tensor of this shape.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_shape_len(
    shape: *const usize,
    rank: usize,
    len: *mut usize,
) -> arbolet_status {
    guard(|| unsafe {
        output(len, "len")?.write(Layout::new(slice(shape, rank, "shape")?)?.len());
        Ok(())
    })
}

/// Tells whether any dimension is 0. A scalar is not empty. Only the shape is read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_is_empty(
    tensor: *const arbolet_tensor,
    is_empty: *mut bool,
) -> arbolet_status {
    guard(|| unsafe {
        output(is_empty, "is_empty")?.write(reference(tensor, "tensor")?.layout()?.is_empty());
        Ok(())
    })
}
