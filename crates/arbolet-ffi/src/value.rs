//! What buffers hold.

use core::ffi::c_char;
use core::ops::Range;

use arbolet_core::tensor::{ElementType, Text};

use crate::argument::{Enum, slice};
use crate::status::{Result, arbolet_status};

/// The type of a buffer's values.
#[repr(i32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum arbolet_type {
    /// `float`.
    F32 = 0,
    /// `double`.
    F64 = 1,
    /// IEEE half precision.
    F16 = 2,
    /// The upper half of a `float`.
    Bf16 = 3,
    /// One byte, true unless it is 0.
    Bool = 4,
    /// `int8_t`.
    I8 = 5,
    /// `uint8_t`.
    U8 = 6,
    /// `int16_t`.
    I16 = 7,
    /// `uint16_t`.
    U16 = 8,
    /// `int32_t`.
    I32 = 9,
    /// `uint32_t`.
    U32 = 10,
    /// `int64_t`.
    I64 = 11,
    /// `uint64_t`.
    U64 = 12,
    /// `arbolet_string`.
    String = 13,
}

impl Enum for arbolet_type {
    const ALL: &[Self] = {
        use arbolet_type::*;
        &[F32, F64, F16, Bf16, Bool, I8, U8, I16, U16, I32, U32, I64, U64, String]
    };
}

impl arbolet_type {
    pub(crate) fn number(self) -> Result<ElementType> {
        use ElementType::*;
        let numbers = [F32, F64, F16, Bf16, Bool, I8, U8, I16, U16, I32, U32, I64, U64];
        let number = numbers.get(self as usize).copied();
        number.ok_or_else(|| arbolet_status::WrongType.because("this call takes no strings"))
    }
}

/// Borrowed text, which need not end in a zero byte.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct arbolet_string {
    /// Its bytes.
    pub data: *const c_char,
    /// The number of bytes.
    pub len: usize,
}

impl arbolet_string {
    pub(crate) unsafe fn read<'a>(self, name: &str) -> Result<&'a [u8]> {
        unsafe { slice(self.data.cast(), self.len, name) }
    }
}

/// Only for strings that `read` has accepted.
impl Text for arbolet_string {
    #[inline]
    fn bytes(&self) -> &[u8] {
        if self.len == 0 {
            return &[];
        }
        unsafe { core::slice::from_raw_parts(self.data.cast(), self.len) }
    }

    #[inline]
    unsafe fn part(self, range: Range<usize>) -> Self {
        Self { data: self.data.wrapping_add(range.start), len: range.end - range.start }
    }
}
