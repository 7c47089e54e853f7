//! Splits a tensor of strings into a sparse tensor of tokens.

use core::ops::{Deref, Range};

use fearless_simd::Simd;

use super::layout::{Axis, PerAxis, unravel};
use super::separator::{Marks, Matcher, with_matcher};
use super::{Error, Layout, MAX_RANK, Separator, Tensor, Text, claim, unroll_axes};
use crate::simd::{Level, dispatch};

/// How to split. The constructors give the rules of Python's `str.split`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitOptions<'a> {
    /// What splits.
    pub separator: Separator<'a>,
    /// Whether empty tokens stay. One that is dropped does not count as a split.
    pub keep_empty: bool,
    /// The most splits of one string. The rest of it is then its last token.
    pub max_splits: Option<usize>,
}

impl<'a> SplitOptions<'a> {
    /// Splits at each `separator`, and keeps empty tokens.
    pub const fn substring(separator: &'a str) -> Self {
        Self { separator: Separator::Substring(separator), keep_empty: true, max_splits: None }
    }

    /// Splits at each of the `characters`, and keeps empty tokens.
    pub const fn any_of(characters: &'a str) -> Self {
        Self { separator: Separator::AnyOf(characters), keep_empty: true, max_splits: None }
    }

    /// Splits at white space, and drops empty tokens.
    pub const fn whitespace() -> Self {
        Self { separator: Separator::Whitespace, keep_empty: false, max_splits: None }
    }

    /// Gives `emit` each token of `text`, with its number. Each range lies within `text`.
    #[inline(always)]
    fn tokens(
        &self,
        simd: impl Simd,
        matcher: impl Matcher,
        text: &[u8],
        mut emit: impl FnMut(usize, Range<usize>),
    ) {
        let max_splits = self.max_splits.unwrap_or(usize::MAX);
        let (mut number, mut start) = (0, 0);
        let mut window_start = 0;
        'text: while let Some(rest @ [_, ..]) = text.get(window_start..) {
            let Marks { mut starts, are_bytes } = matcher.mark(simd, rest);
            while starts != 0 {
                let end = window_start + starts.trailing_zeros() as usize;
                starts &= starts - 1;
                if matcher.can_overlap() && end < start {
                    continue;
                }
                if start < end + usize::from(self.keep_empty) {
                    if number == max_splits {
                        break 'text;
                    }
                    emit(number, start..end);
                    number += 1;
                }
                start = end + if are_bytes { 1 } else { matcher.len(*text.get(end).unwrap_or(&0)) };
            }
            window_start += 64;
        }
        if self.keep_empty || start < text.len() {
            emit(number, start..text.len());
        }
    }

    /// The number of [`tokens`](Self::tokens), which the marks alone can usually tell.
    #[inline(always)]
    fn count_tokens(&self, simd: impl Simd, matcher: impl Matcher, text: &[u8]) -> usize {
        let mut count = usize::from(self.keep_empty);
        let (mut rest, mut follows_separator) = (text, 1);
        while !rest.is_empty() {
            let Marks { starts, are_bytes } = matcher.mark(simd, rest);
            if self.keep_empty && !matcher.can_overlap() {
                count += starts.count_ones() as usize;
            } else if are_bytes {
                let in_token = !starts & u64::MAX >> (64 - rest.len().min(64));
                count += (in_token & (starts << 1 | follows_separator)).count_ones() as usize;
                follows_separator = starts >> 63;
            } else {
                count = 0;
                self.tokens(simd, matcher, text, |_, _| count += 1);
                break;
            }
            rest = rest.get(64..).unwrap_or_default();
        }
        self.max_splits.map_or(count, |splits| count.min(splits.saturating_add(1)))
    }
}

/// The tokens of a tensor of strings, counted.
///
/// They form a sparse tensor with one more dimension, which numbers the tokens of a string.
#[derive(Debug)]
pub struct Split<'a, T> {
    level: Level,
    strings: &'a [T],
    layout: &'a Layout,
    options: SplitOptions<'a>,
    count: usize,
    dense_shape: PerAxis<usize>,
}

impl<'a, T: Text> Split<'a, T> {
    /// Checks `options` and counts.
    pub fn new(
        level: Level,
        strings: &'a Tensor<impl Deref<Target = [T]>>,
        options: SplitOptions<'a>,
    ) -> Result<Self, Error> {
        options.separator.check()?;
        let (strings, layout) = (strings.data(), strings.layout());
        let (count, longest) = dispatch!(level, simd => with_matcher!(options.separator, matcher => {
            let (mut count, mut longest) = (0_usize, 0);
            for position in 0..layout.len() {
                let Some(string) = strings.get(layout.offset(position)) else { break };
                let tokens = options.count_tokens(simd, matcher, string.bytes());
                count = count.saturating_add(tokens);
                longest = longest.max(tokens);
            }
            (count, longest)
        }));
        let rank = layout.rank() + 1;
        let mut dense_shape = PerAxis::new();
        for &size in layout.shape().iter().chain([&longest]) {
            dense_shape.push(size).map_err(|_| Error::RankTooLarge { rank })?;
        }
        count.checked_mul(rank).ok_or(Error::ShapeOverflow)?;
        Ok(Self { level, strings, layout, options, count, dense_shape })
    }

    /// The number of tokens.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of coordinates that [`write`](Self::write) gives.
    pub fn indices_len(&self) -> usize {
        self.count * self.dense_shape.len()
    }

    /// The input's shape, followed by the most tokens in one string.
    pub fn dense_shape(&self) -> &[usize] {
        &self.dense_shape
    }

    /// Writes each token to `values` and a row of its coordinates to `indices`, in ascending order.
    pub fn write(&self, indices: &mut [i64], values: &mut [T]) -> Result<(), Error> {
        let values = claim(values, self.count)?;
        let indices = claim(indices, self.indices_len())?;
        let axes = Axis::each_of(self.layout);
        let axes = axes.as_slice();
        dispatch!(self.level, simd => with_matcher!(self.options.separator, matcher => {
            unroll_axes!(axes: 1 => self.write_with(simd, matcher, axes, indices, values));
        }));
        Ok(())
    }

    #[inline(always)]
    fn write_with(
        &self,
        simd: impl Simd,
        matcher: impl Matcher,
        axes: &[Axis],
        indices: &mut [i64],
        values: &mut [T],
    ) {
        let Self { strings, layout, options, .. } = *self;
        let rank = axes.len().min(MAX_RANK);
        let mut entries = indices.chunks_exact_mut(rank + 1).zip(values);
        let mut coordinates = [0; MAX_RANK];
        for position in 0..layout.len() {
            let Some(&string) = strings.get(layout.offset(position)) else { break };
            unravel(&axes[..rank], position, |axis, coordinate| {
                coordinates[axis % MAX_RANK] = coordinate;
            });
            options.tokens(
                simd,
                matcher,
                string.bytes(),
                #[inline(always)]
                |number, range| {
                    if let Some(([outer @ .., last], value)) = entries.next() {
                        outer.iter_mut().zip(&coordinates).for_each(|(slot, from)| *slot = *from);
                        *last = number as i64;
                        // SAFETY: a token lies between the text's ends and whole separators. Those are UTF-8,
                        // so in UTF-8 they match whole characters.
                        *value = unsafe { string.part(range) };
                    }
                },
            );
        }
    }
}
