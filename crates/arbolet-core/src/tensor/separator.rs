//! Finds separators in text, 64 bytes at a time.

use fearless_simd::{mask8x16, prelude::*, u8x16, u32x4};

use super::Error;

/// The most bytes in a separator or in a set of them.
pub const MAX_SEPARATOR_LEN: usize = 256;

/// What splits a string. It is UTF-8, so it cannot match a part of a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator<'a> {
    /// This text. Matches are found from the left and do not overlap.
    Substring(&'a str),
    /// Any one of these characters.
    AnyOf(&'a str),
    /// Any one character that Python's `str.isspace` accepts: Unicode's white space, and U+001C to
    /// U+001F.
    Whitespace,
}

impl Separator<'_> {
    pub(super) fn check(self) -> Result<(), Error> {
        match self {
            Self::Substring(text) | Self::AnyOf(text) => match text.len() {
                0 => Err(Error::EmptySeparator),
                1..=MAX_SEPARATOR_LEN => Ok(()),
                len => Err(Error::SeparatorTooLong { len }),
            },
            Self::Whitespace => Ok(()),
        }
    }
}

/// Runs `$body` with `$matcher` bound to the [`Matcher`] of a separator.
macro_rules! with_matcher {
    ($separator:expr, $matcher:ident => $body:expr) => {{
        use $crate::tensor::separator::{AnyOf, Byte, Separator, Substring, Whitespace};
        match $separator {
            Separator::Substring(text) | Separator::AnyOf(text) if text.len() == 1 => {
                let $matcher = Byte(text.as_bytes()[0]);
                $body
            }
            Separator::Substring(text) => {
                let $matcher = Substring(text.as_bytes());
                $body
            }
            Separator::AnyOf(text) => {
                let $matcher = AnyOf(text);
                $body
            }
            Separator::Whitespace => {
                let $matcher = Whitespace;
                $body
            }
        }
    }};
}
pub(super) use with_matcher;

/// A bit for each byte of a window of text.
#[derive(Clone, Copy, Default)]
pub(super) struct Marks {
    /// The byte is a whole separator.
    pub single: u64,
    /// The byte may start a longer one: ask [`Matcher::longer_len`].
    pub longer: u64,
}

impl Marks {
    /// Adds `count` of the marks in `other`, from bit `from`, at bit `to`.
    #[inline(always)]
    fn insert(&mut self, other: Self, from: usize, count: usize, to: usize) {
        let kept = (1 << count) - 1;
        self.single |= (other.single >> from & kept) << to;
        self.longer |= (other.longer >> from & kept) << to;
    }
}

/// The search for one kind of separator.
pub(super) trait Matcher: Copy {
    fn mark_vector<S: Simd>(self, bytes: u8x16<S>) -> Marks;

    /// The length of the separator of several bytes that `text` starts with.
    fn longer_len(self, text: &[u8]) -> Option<usize>;

    /// Marks a window of up to 64 bytes.
    ///
    /// Most strings are short, so this has no loop over their length: it reads four pieces, which
    /// overlap where the window is too short for them.
    #[inline(always)]
    fn mark<S: Simd>(self, simd: S, window: &[u8]) -> Marks {
        let mut marks = Marks::default();
        if window.len() >= 16 {
            for index in 0..4 {
                let (start, bytes) = piece(window, index);
                marks.insert(self.mark_vector(u8x16::load_array(simd, bytes)), 0, 16, start);
            }
        } else if window.len() >= 4 {
            let words = u32x4::from_fn(simd, |index| u32::from_ne_bytes(piece(window, index).1));
            let found = self.mark_vector(words.to_bytes());
            for index in 0..4 {
                marks.insert(found, 4 * index, 4, piece::<4>(window, index).0);
            }
        } else if !window.is_empty() {
            let word =
                u32::from_ne_bytes(core::array::from_fn(|index| piece::<1>(window, index).1[0]));
            marks.insert(self.mark_vector(u32x4::splat(simd, word).to_bytes()), 0, window.len(), 0);
        }
        marks
    }
}

/// The start and the bytes of the `index`th piece of `window`, moved back if it would not fit.
#[inline(always)]
fn piece<const LEN: usize>(window: &[u8], index: usize) -> (usize, [u8; LEN]) {
    let start = (index * LEN).min(window.len() - LEN);
    (start, *window.get(start..).and_then(<[u8]>::first_chunk).unwrap_or(&[0; LEN]))
}

/// Unlike the slice method, this makes no call to `memcmp`, which costs more than a few bytes do.
#[inline(always)]
fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    text.len() >= prefix.len() && text.iter().zip(prefix).all(|(a, b)| a == b)
}

#[derive(Clone, Copy)]
pub(super) struct Byte(pub u8);

impl Matcher for Byte {
    #[inline(always)]
    fn mark_vector<S: Simd>(self, bytes: u8x16<S>) -> Marks {
        Marks { single: bytes.simd_eq(self.0).to_bitmask(), longer: 0 }
    }

    #[inline(always)]
    fn longer_len(self, _: &[u8]) -> Option<usize> {
        None
    }
}

/// Two bytes or more.
#[derive(Clone, Copy)]
pub(super) struct Substring<'a>(pub &'a [u8]);

impl Matcher for Substring<'_> {
    #[inline(always)]
    fn mark_vector<S: Simd>(self, bytes: u8x16<S>) -> Marks {
        Marks { single: 0, longer: bytes.simd_eq(*self.0.first().unwrap_or(&0)).to_bitmask() }
    }

    #[inline(always)]
    fn longer_len(self, text: &[u8]) -> Option<usize> {
        starts_with(text, self.0).then_some(self.0.len())
    }
}

#[derive(Clone, Copy)]
pub(super) struct AnyOf<'a>(pub &'a str);

impl Matcher for AnyOf<'_> {
    #[inline(always)]
    fn mark_vector<S: Simd>(self, bytes: u8x16<S>) -> Marks {
        let mut in_set = mask8x16::splat(bytes.token(), false);
        for byte in self.0.bytes() {
            in_set |= bytes.simd_eq(byte);
        }
        let (in_set, is_ascii) = (in_set.to_bitmask(), bytes.simd_lt(0x80).to_bitmask());
        Marks { single: in_set & is_ascii, longer: in_set & !is_ascii }
    }

    fn longer_len(self, text: &[u8]) -> Option<usize> {
        let character = first_char(text)?;
        self.0.chars().any(|member| member == character).then_some(character.len_utf8())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Whitespace;

impl Matcher for Whitespace {
    #[inline(always)]
    fn mark_vector<S: Simd>(self, bytes: u8x16<S>) -> Marks {
        Marks {
            single: (within(bytes, b'\t', b'\r') | within(bytes, 0x1c, b' ')).to_bitmask(),
            longer: (bytes.simd_eq(0xc2) | within(bytes, 0xe1, 0xe3)).to_bitmask(),
        }
    }

    fn longer_len(self, text: &[u8]) -> Option<usize> {
        first_char(text).filter(|character| character.is_whitespace()).map(char::len_utf8)
    }
}

#[inline(always)]
fn within<S: Simd>(bytes: u8x16<S>, low: u8, high: u8) -> mask8x16<S> {
    (bytes - low).simd_le(high - low)
}

/// The character of several bytes that `text` starts with.
fn first_char(text: &[u8]) -> Option<char> {
    let len = text.first()?.leading_ones() as usize;
    str::from_utf8(text.get(..len)?).ok()?.chars().next()
}
