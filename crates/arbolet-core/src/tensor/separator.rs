//! Finds separators in text, 64 bytes at a time.

use fearless_simd::Simd;

use super::Error;
use super::window::Window;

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
                let $matcher = Substring::new(text);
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

/// Where separators start in 64 bytes of text, with a bit for each byte.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    pub starts: u64,
    /// Whether each of them is known to be one byte long.
    pub are_bytes: bool,
}

/// The search for one kind of separator.
pub(super) trait Matcher: Copy {
    /// Marks the first 64 bytes of `text`, which is not empty.
    fn mark<S: Simd>(self, simd: S, text: &[u8]) -> Marks;

    /// The length of a marked separator, from its first byte.
    #[inline(always)]
    fn len(self, first: u8) -> usize {
        first.leading_ones().max(1) as usize
    }

    /// Whether a mark can lie inside the separator before it, and so not count.
    #[inline(always)]
    fn can_overlap(self) -> bool {
        false
    }
}

/// One ASCII character.
#[derive(Clone, Copy)]
pub(super) struct Byte(pub u8);

impl Matcher for Byte {
    #[inline(always)]
    fn mark<S: Simd>(self, simd: S, text: &[u8]) -> Marks {
        let window = Window::new(simd, text);
        Marks { starts: window.places(window.lanes(self.0)), are_bytes: true }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Substring<'a> {
    bytes: &'a [u8],
    can_overlap: bool,
}

impl<'a> Substring<'a> {
    #[inline]
    pub(super) fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        Self { bytes, can_overlap: bytes.iter().skip(1).any(|byte| Some(byte) == bytes.first()) }
    }
}

impl Matcher for Substring<'_> {
    #[inline(always)]
    fn mark<S: Simd>(self, simd: S, text: &[u8]) -> Marks {
        let window = Window::new(simd, text);
        let (mut starts, mut cut_off) = (0, 0);
        if let [first, rest @ ..] = self.bytes {
            starts = window.places(window.lanes(*first));
            for (distance, &byte) in (1..64).zip(rest) {
                // A match that runs past the window is left for a look at the text.
                cut_off |= starts & 1 << (64 - distance);
                starts &= window.places(window.lanes(byte)) >> distance;
            }
            if rest.len() >= 64 {
                cut_off |= core::mem::take(&mut starts);
            }
        }
        starts |= confirm(cut_off, text, |text| text.starts_with(self.bytes));
        Marks { starts, are_bytes: false }
    }

    #[inline(always)]
    fn len(self, _: u8) -> usize {
        self.bytes.len()
    }

    #[inline(always)]
    fn can_overlap(self) -> bool {
        self.can_overlap
    }
}

#[derive(Clone, Copy)]
pub(super) struct AnyOf<'a>(pub &'a str);

impl Matcher for AnyOf<'_> {
    #[inline(always)]
    fn mark<S: Simd>(self, simd: S, text: &[u8]) -> Marks {
        let window = Window::new(simd, text);
        let mut in_set = 0;
        for byte in self.0.bytes() {
            in_set |= window.lanes(byte);
        }
        if in_set & window.lanes_within(0x80, 0xff) != 0 {
            let is_member = |character| self.0.chars().any(|member| member == character);
            let is_separator = |text: &[u8]| first_char(text).is_some_and(is_member);
            return Marks {
                starts: confirm(window.places(in_set), text, is_separator),
                are_bytes: false,
            };
        }
        Marks { starts: window.places(in_set), are_bytes: true }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Whitespace;

impl Matcher for Whitespace {
    #[inline(always)]
    fn mark<S: Simd>(self, simd: S, text: &[u8]) -> Marks {
        let window = Window::new(simd, text);
        let ascii =
            window.places(window.lanes_within(b'\t', b'\r') | window.lanes_within(0x1c, b' '));
        let mut wide = 0;
        if window.lanes_within(0x80, 0xff) != 0 {
            // The first bytes of the other white space.
            let leads = window.places(window.lanes(0xc2) | window.lanes_within(0xe1, 0xe3));
            wide = confirm(leads, text, |text| first_char(text).is_some_and(char::is_whitespace));
        }
        Marks { starts: ascii | wide, are_bytes: wide == 0 }
    }
}

/// Those of the `candidates` from which the text passes `is_separator`.
#[inline(always)]
fn confirm(mut candidates: u64, text: &[u8], is_separator: impl Fn(&[u8]) -> bool) -> u64 {
    let mut confirmed = 0;
    while candidates != 0 {
        let bit = candidates.trailing_zeros();
        confirmed |= u64::from(text.get(bit as usize..).is_some_and(&is_separator)) << bit;
        candidates &= candidates - 1;
    }
    confirmed
}

fn first_char(text: &[u8]) -> Option<char> {
    let len = text.first()?.leading_ones().max(1) as usize;
    str::from_utf8(text.get(..len)?).ok()?.chars().next()
}
