//! Data with a layout.

use core::ops::{Deref, DerefMut};

use zerocopy::{FromBytes, IntoBytes};

use super::{ElementType, Error, Layout, Number};

/// Elements and their [`Layout`]. `D` is `&[T]` or `&mut [T]` for a view, or a `Vec<T>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor<D> {
    data: D,
    layout: Layout,
}

impl<T, D: Deref<Target = [T]>> Tensor<D> {
    /// A row-major tensor.
    pub fn new(data: D, shape: &[usize]) -> Result<Self, Error> {
        Self::with_layout(data, Layout::new(shape)?)
    }

    /// A tensor with any layout. `data` must be exactly as long as its [span](Layout::span).
    pub fn with_layout(data: D, layout: Layout) -> Result<Self, Error> {
        layout.check_data(data.len())?;
        Ok(Self { data, layout })
    }

    /// Its shape and strides.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// Whether any dimension is 0. A scalar is not empty.
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// The elements as they lie in memory.
    pub fn data(&self) -> &[T] {
        &self.data
    }

    /// Gives the data back.
    pub fn into_data(self) -> D {
        self.data
    }

    /// The elements in row-major order.
    pub fn iter<'a>(&'a self) -> impl Iterator<Item = &'a T>
    where
        T: 'a,
    {
        self.layout.offsets().map_while(|offset| self.data.get(offset))
    }
}

/// A numeric tensor whose element type is known at run time. `B` is `&[u8]` or `&mut [u8]`.
///
/// The operation that takes it checks it. A reference to a [`Tensor`] converts into one.
#[derive(Clone, Copy, Debug)]
pub struct AnyTensor<'a, B> {
    /// What the bytes hold.
    pub element_type: ElementType,
    /// Its shape and strides.
    pub layout: &'a Layout,
    /// The layout's [span](Layout::span), in native byte order and with any alignment. It is empty
    /// for a tensor without data.
    pub bytes: B,
}

impl<B: Deref<Target = [u8]>> AnyTensor<'_, B> {
    pub(crate) fn check(&self) -> Result<(), Error> {
        let (len, size) = (self.bytes.len(), self.element_type.size());
        self.layout.check_data(len / size)
    }
}

impl<'a, T: Number + 'a, D: Deref<Target = [T]>> From<&'a Tensor<D>> for AnyTensor<'a, &'a [u8]> {
    fn from(tensor: &'a Tensor<D>) -> Self {
        Self { element_type: T::TYPE, layout: &tensor.layout, bytes: tensor.data.as_bytes() }
    }
}

impl<'a, T, D> From<&'a mut Tensor<D>> for AnyTensor<'a, &'a mut [u8]>
where
    T: Number + FromBytes + 'a,
    D: DerefMut<Target = [T]>,
{
    fn from(tensor: &'a mut Tensor<D>) -> Self {
        Self { element_type: T::TYPE, layout: &tensor.layout, bytes: tensor.data.as_mut_bytes() }
    }
}
