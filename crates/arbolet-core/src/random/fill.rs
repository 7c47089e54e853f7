//! What both streams need to fill a tensor with normals.

use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use super::Error;
use crate::tensor::AnyTensor;

pub(super) fn check_parameters(mean: f64, stddev: f64) -> Result<(), Error> {
    if !mean.is_finite() {
        Err(Error::InvalidMean)
    } else if !stddev.is_finite() || stddev < 0.0 {
        Err(Error::InvalidDeviation)
    } else {
        Ok(())
    }
}

/// Fills a tensor of `T` in row-major order, with a `fill` that fails at once or never.
pub(super) fn fill_tensor<T: FromBytes + IntoBytes + Immutable>(
    tensor: AnyTensor<&mut [u8]>,
    mut fill: impl FnMut(&mut [T]) -> Result<(), Error>,
) -> Result<(), Error> {
    tensor.check()?;
    let AnyTensor { layout, bytes, .. } = tensor;
    if layout.is_contiguous()
        && let Ok(elements) = <[T]>::mut_from_bytes(bytes)
    {
        return fill(elements);
    }
    let mut buffer = <[T; 64]>::new_zeroed();
    let (mut offsets, mut left) = (layout.offsets(), layout.len());
    loop {
        let values = &mut buffer[..left.min(64)];
        fill(values)?;
        for (value, offset) in values.iter().zip(&mut offsets) {
            // The tensor was checked, so there is room.
            let _ =
                value.write_to_prefix(bytes.get_mut(offset * size_of::<T>()..).unwrap_or_default());
        }
        left -= values.len();
        if left == 0 {
            return Ok(());
        }
    }
}
