//! Aligned working memory.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem::MaybeUninit;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// One cache line, which is also one of the widest vectors.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub(super) struct Line(pub [u64; 8]);

impl Line {
    /// A line that starts with `values`.
    #[inline(always)]
    pub fn of<T: Plain>(values: &[T]) -> Self {
        let mut line = Self::default();
        line.as_mut_bytes()[..size_of_val(values)].copy_from_slice(values.as_bytes());
        line
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::load_array(simd, self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: u64x8<S>) {
        self.0 = value.to_array();
    }

    /// The line as keys.
    #[inline(always)]
    pub fn keys(&self) -> &[i32; 16] {
        zerocopy::transmute_ref!(self)
    }
}

/// Lines as the keys that they hold.
#[inline(always)]
pub(super) fn as_keys(lines: &[Line]) -> &[i32] {
    let keys: &[[i32; 16]] = zerocopy::transmute_ref!(lines);
    keys.as_flattened()
}

/// A type for which any bytes are a value.
pub(super) trait Plain: FromBytes + IntoBytes + Immutable {}
impl<T: FromBytes + IntoBytes + Immutable> Plain for T {}

/// How many lines hold `count` values.
#[inline(always)]
pub(super) fn lines_for<T>(count: usize) -> usize {
    (count * size_of::<T>()).div_ceil(size_of::<Line>())
}

/// Takes room for `count` values from the front of `lines`.
#[inline(always)]
pub(super) fn carve<'a, T: Plain>(lines: &mut &'a mut [Line], count: usize) -> &'a mut [T] {
    let front = lines.split_off_mut(..lines_for::<T>(count)).expect("the caller counted the lines");
    <[T]>::mut_from_prefix_with_elems(front.as_mut_bytes(), count).expect("lines are aligned").0
}

/// Memory that grows to the largest use so far, and holds whatever the last use left.
#[derive(Default)]
pub(super) struct Buffer(Vec<Line>);

impl Buffer {
    #[inline]
    pub fn take<T: Plain>(&mut self, count: usize) -> &mut [T] {
        let n_lines = lines_for::<T>(count);
        if self.0.len() < n_lines {
            self.0 = alloc::vec![Line::default(); n_lines];
        }
        carve(&mut &mut self.0[..], count)
    }
}

/// Asks for `values` to be brought into the second-level cache.
#[inline(always)]
pub(super) fn prefetch<T>(_values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for value in _values.iter().step_by(size_of::<Line>() / size_of::<T>()) {
        use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it reads nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(core::ptr::from_ref(value).cast()) };
    }
}

/// Zeroes only as much of a stack buffer as is needed.
#[inline(always)]
pub(super) fn zeroed(stack: &mut [MaybeUninit<Line>]) -> &mut [Line] {
    // SAFETY: the write covers exactly the slice, and zeros are a line. Unlike `fill`, it uses the
    // widest stores that the processor has.
    unsafe {
        stack.as_mut_ptr().write_bytes(0, stack.len());
        stack.assume_init_mut()
    }
}

/// Working memory for [`Plan::predict`](super::Plan::predict). Keep one per thread, and calls stop
/// allocating once it has grown.
#[derive(Default)]
pub struct Scratch(Option<Box<Buffers>>);

impl Scratch {
    pub(super) fn buffers(&mut self) -> &mut Buffers {
        self.0.get_or_insert_default()
    }
}

#[derive(Default)]
pub(super) struct Buffers {
    pub keys: Buffer,
    pub ranks: Buffer,
    pub sets: Buffer,
    pub walk: Buffer,
    pub totals: Buffer,
}
