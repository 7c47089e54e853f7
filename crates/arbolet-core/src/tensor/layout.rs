//! Where a tensor's elements lie.

use super::Error;

/// The most dimensions that a tensor can have.
pub const MAX_RANK: usize = 16;

/// One value for each dimension.
pub(super) type PerAxis<T> = heapless::Vec<T, MAX_RANK>;

/// A shape and its strides, which count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    shape: PerAxis<usize>,
    strides: PerAxis<isize>,
    len: usize,
    origin: usize,
    span: usize,
    contiguous: bool,
}

impl Layout {
    /// The row-major layout of `shape`. A scalar's shape is `[]`.
    #[inline]
    pub fn new(shape: &[usize]) -> Result<Self, Error> {
        let rank = shape.len();
        let mut strides = PerAxis::new();
        strides.resize(rank, 0).map_err(|_| Error::RankTooLarge { rank })?;
        let mut step: isize = 1;
        for (stride, &size) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            let size = isize::try_from(size.max(1)).ok();
            step = size.and_then(|size| step.checked_mul(size)).ok_or(Error::ShapeOverflow)?;
        }
        let len = if shape.contains(&0) { 0 } else { step.unsigned_abs() };
        let shape = PerAxis::from_slice(shape).map_err(|_| Error::RankTooLarge { rank })?;
        Ok(Self { shape, strides, len, origin: 0, span: len, contiguous: true })
    }

    /// A layout with any strides, zero and negative ones too.
    pub fn strided(shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        if shape.len() != strides.len() {
            return Err(Error::StrideCount { rank: shape.len(), strides: strides.len() });
        }
        let mut layout = Self::new(shape)?;
        layout.span = layout.len.min(1);
        for ((own, &stride), &size) in layout.strides.iter_mut().zip(strides).zip(shape) {
            if layout.len > 0 && size > 1 {
                let reach = (size - 1).saturating_mul(stride.unsigned_abs());
                layout.span = layout.span.saturating_add(reach);
                layout.origin = layout.origin.saturating_add(if stride < 0 { reach } else { 0 });
                layout.contiguous &= stride == *own;
            }
            *own = stride;
        }
        isize::try_from(layout.span).map_err(|_| Error::ShapeOverflow)?;
        Ok(layout)
    }

    /// The size of each dimension.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance between neighbours along each dimension.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The number of dimensions.
    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether any dimension is 0. A scalar is not empty.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length that the data must have: from the lowest element in memory to the highest.
    #[inline]
    pub fn span(&self) -> usize {
        self.span
    }

    /// The offset of element `[0, 0, ...]` in the data, which is 0 unless a stride is negative.
    #[inline]
    pub fn origin(&self) -> usize {
        self.origin
    }

    /// Whether the elements lie in row-major order with no gaps.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.contiguous
    }

    /// Checks that data of `len` elements fits.
    #[inline]
    pub(super) fn check_data(&self, len: usize) -> Result<(), Error> {
        match len {
            _ if len == self.span => Ok(()),
            0 => Err(Error::NoData),
            _ => Err(Error::ShapeMismatch { needed: self.span, len }),
        }
    }

    /// Each element's offset in the data, in row-major order.
    #[inline]
    pub(crate) fn offsets(&self) -> Offsets<'_> {
        let (row_len, step) = match (self.shape.last(), self.strides.last()) {
            (Some(&size), Some(&stride)) if !self.contiguous => (size, stride),
            _ => (self.len, 1),
        };
        Offsets { layout: self, row_len, step, next_row: 0, left_in_row: 0, offset: 0 }
    }

    /// Where a row starts: one of the runs along the last axis, in row-major order.
    fn row_offset(&self, mut row: usize) -> usize {
        let mut offset = self.origin;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev().skip(1) {
            let size = size.max(1);
            offset = offset.wrapping_add_signed((row % size).cast_signed() * stride);
            row /= size;
        }
        offset
    }
}

/// See [`Layout::offsets`].
pub(crate) struct Offsets<'a> {
    layout: &'a Layout,
    row_len: usize,
    step: isize,
    next_row: usize,
    left_in_row: usize,
    offset: usize,
}

impl Iterator for Offsets<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.left_in_row == 0 {
            if self.next_row * self.row_len == self.layout.len {
                return None;
            }
            self.offset = self.layout.row_offset(self.next_row);
            self.left_in_row = self.row_len;
            self.next_row += 1;
        }
        let offset = self.offset;
        self.offset = offset.wrapping_add_signed(self.step);
        self.left_in_row -= 1;
        Some(offset)
    }
}

/// A dimension's size, prepared for division by multiplying.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    size: u64,
    reciprocal: u64,
}

impl Axis {
    #[inline]
    pub(super) fn each_of(layout: &Layout) -> PerAxis<Self> {
        let mut axes = PerAxis::new();
        for &size in layout.shape() {
            let size = size as u64;
            // The shape has the same capacity.
            let _ = axes.push(Self { size, reciprocal: u64::MAX / size.max(1) });
        }
        axes
    }

    #[inline(always)]
    fn div_rem(self, dividend: u64) -> (u64, u64) {
        // The reciprocal was rounded down, so this is right or one short.
        let quotient = ((u128::from(dividend) * u128::from(self.reciprocal)) >> 64) as u64;
        let remainder = dividend - quotient * self.size;
        let is_short = remainder >= self.size;
        (quotient + u64::from(is_short), if is_short { remainder - self.size } else { remainder })
    }
}

/// Gives `put` each axis's number and the coordinate on it of the `position`th element.
#[inline(always)]
pub(super) fn unravel(axes: &[Axis], position: usize, mut put: impl FnMut(usize, i64)) {
    let mut rest = position as u64;
    for (number, axis) in axes.iter().enumerate().rev() {
        let (quotient, coordinate) = if number == 0 { (0, rest) } else { axis.div_rem(rest) };
        put(number, coordinate.cast_signed());
        rest = quotient;
    }
}
