//! Turns C arguments into Rust values. `name` is the argument's name, for the error message.

use crate::status::{Result, arbolet_status as Status};

/// Checks all that can be checked of a pointer to `len` values.
#[inline(always)]
fn check<T>(pointer: *const T, len: usize, name: &str) -> Result {
    if pointer.is_null() {
        Err(Status::NullPointer.because(format_args!("`{name}` is null")))
    } else if !pointer.is_aligned() {
        Err(Status::InvalidArgument.because(format_args!("`{name}` is misaligned")))
    } else if core::alloc::Layout::array::<T>(len).is_err() {
        Err(Status::Overflow.because(format_args!("the size of `{name}` overflows")))
    } else {
        Ok(())
    }
}

#[inline(always)]
pub(crate) unsafe fn reference<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    check(pointer, 1, name)?;
    Ok(unsafe { &*pointer })
}

/// A place for a result, which the caller need not have initialised.
#[inline(always)]
pub(crate) unsafe fn output<'a, T>(
    pointer: *mut T,
    name: &str,
) -> Result<&'a mut core::mem::MaybeUninit<T>> {
    check(pointer, 1, name)?;
    Ok(unsafe { &mut *pointer.cast() })
}

#[inline(always)]
pub(crate) unsafe fn slice<'a, T>(pointer: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    check(pointer, len, name)?;
    Ok(unsafe { core::slice::from_raw_parts(pointer, len) })
}

#[inline(always)]
pub(crate) unsafe fn slice_mut<'a, T>(
    pointer: *mut T,
    len: usize,
    name: &str,
) -> Result<&'a mut [T]> {
    if len == 0 {
        return Ok(&mut []);
    }
    check(pointer, len, name)?;
    Ok(unsafe { core::slice::from_raw_parts_mut(pointer, len) })
}

/// An enum that C passes as an integer, since a Rust enum must never hold a stray value.
pub(crate) trait Enum: Copy + 'static {
    /// Every variant, at the position of its number.
    const ALL: &[Self];

    #[inline(always)]
    fn from_c(value: i32, name: &str) -> Result<Self> {
        Self::ALL.get(value as usize).copied().ok_or_else(|| {
            let last = Self::ALL.len() - 1;
            Status::InvalidArgument.because(format_args!("`{name}` is {value}, not 0 to {last}"))
        })
    }
}

/// The type of a buffer's values.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum arbolet_type {
    /// `float`.
    F32 = 0,
    /// `double`.
    F64 = 1,
}

impl Enum for arbolet_type {
    const ALL: &[Self] = &[Self::F32, Self::F64];
}
