//! What tensors hold.

use core::ops::Range;

use zerocopy::{Immutable, IntoBytes};

/// The type of a numeric tensor's elements, for callers that learn it at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are named as the types are")]
pub enum ElementType {
    /// One byte, true unless it is 0.
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    F32,
    F64,
}

impl ElementType {
    /// The bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub(super) const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }
}

/// A Rust type that an [`ElementType`] names.
pub trait Number: Copy + IntoBytes + Immutable {
    /// Its name.
    const TYPE: ElementType;
}

macro_rules! numbers {
    ($($number:ty => $name:ident),+) => {
        $(impl Number for $number {
            const TYPE: ElementType = ElementType::$name;
        })+
    };
}
numbers!(bool => Bool, f32 => F32, f64 => F64);
numbers!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32, u64 => U64);

/// A borrowed string. A binding implements this for its own pointer and length.
pub trait Text: Copy {
    /// Its bytes, which need not be UTF-8.
    fn bytes(&self) -> &[u8];

    /// The string's own bytes in `range`. Checking the range would cost as much as finding it.
    ///
    /// # Safety
    /// `range` lies within [`bytes`](Self::bytes), and cuts no character if they are UTF-8.
    unsafe fn part(self, range: Range<usize>) -> Self;
}

macro_rules! texts {
    ($($text:ty),+) => {
        $(impl Text for $text {
            #[inline]
            fn bytes(&self) -> &[u8] {
                self.as_bytes()
            }

            #[inline]
            unsafe fn part(self, range: Range<usize>) -> Self {
                // SAFETY: the caller promises what `get_unchecked` needs.
                unsafe { self.get_unchecked(range) }
            }
        })+
    };
}
texts!(&str, &[u8]);
