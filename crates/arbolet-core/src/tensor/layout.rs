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

    /// The offset in the data of the `position`th element in row-major order.
    #[inline(always)]
    pub(super) fn offset(&self, position: usize) -> usize {
        if self.contiguous { position } else { self.strided_offset(position) }
    }

    #[cold]
    fn strided_offset(&self, mut position: usize) -> usize {
        let mut offset = self.origin;
        for (&size, &stride) in self.shape.iter().zip(&self.strides).rev() {
            let size = size.max(1);
            offset = offset.wrapping_add_signed((position % size).cast_signed() * stride);
            position /= size;
        }
        offset
    }

    /// Each element's [`offset`](Self::offset), with no division within a row.
    #[inline]
    pub(crate) fn offsets(&self) -> Offsets<'_> {
        let (row_len, step) = match (self.shape.last(), self.strides.last()) {
            (Some(&size), Some(&stride)) if !self.contiguous => (size, stride),
            _ => (self.len, 1),
        };
        Offsets { layout: self, row_len, step, next_row: 0, left_in_row: 0, offset: 0 }
    }
}

/// See [`Layout::offsets`].
pub(crate) struct Offsets<'a> {
    layout: &'a Layout,
    row_len: usize,
    step: isize,
    /// The position of the next row's first element.
    next_row: usize,
    left_in_row: usize,
    offset: usize,
}

impl Iterator for Offsets<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.left_in_row == 0 {
            if self.next_row == self.layout.len {
                return None;
            }
            self.offset = self.layout.offset(self.next_row);
            self.left_in_row = self.row_len;
            self.next_row += self.row_len;
        }
        let offset = self.offset;
        self.offset = offset.wrapping_add_signed(self.step);
        self.left_in_row -= 1;
        Some(offset)
    }
}

/// A dimension's size, prepared for division by multiplying, after Granlund and Montgomery.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    size: u64,
    /// `2^(63 + shift) / size`, rounded up, which is exact for dividends below `2^63`.
    reciprocal: u64,
    shift: u32,
}

impl Axis {
    #[inline]
    pub(super) fn each_of(layout: &Layout) -> PerAxis<Self> {
        let mut axes = PerAxis::new();
        for &size in layout.shape() {
            // Nothing is divided by the first size. The shape has the same capacity as `axes`.
            let _ = axes.push(if axes.is_empty() {
                Self::new(1)
            } else {
                Self::new(size.max(1) as u64)
            });
        }
        axes
    }

    #[inline]
    fn new(size: u64) -> Self {
        let shift = u64::BITS - (size - 1).leading_zeros();
        Self { size, reciprocal: (1_u128 << (63 + shift)).div_ceil(size.into()) as u64, shift }
    }

    #[inline(always)]
    fn div_rem(self, dividend: u64) -> (u64, u64) {
        let product = u128::from(2 * dividend) * u128::from(self.reciprocal);
        let quotient = (product >> 64) as u64 >> self.shift;
        (quotient, dividend - quotient * self.size)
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

#[cfg(test)]
mod tests {
    use super::Axis;

    /// No tensor that a test can afford reaches the sizes at which a reciprocal could be too coarse.
    #[test]
    fn division_is_exact_up_to_the_largest_tensor() {
        let most = u64::MAX / 2;
        for size in (1..63).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]) {
            let multiple = most - most % size;
            for dividend in [0, size - 1, size, multiple - 1, multiple, most] {
                assert_eq!(Axis::new(size).div_rem(dividend), (dividend / size, dividend % size));
            }
        }
    }
}
