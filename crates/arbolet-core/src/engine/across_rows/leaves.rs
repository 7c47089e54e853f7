//! Turns the bits of the rows' leaf positions into numbers, and hands them to the totals.

use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u64x8};
use zerocopy::IntoBytes;

use super::BLOCK_ROWS;
use crate::engine::Plan;
use crate::engine::buffer::Line;
use crate::engine::totals::{Totals, WORD_ROWS};
use crate::forest::{Float, Request, Tree};

/// Leaf values in the form that vector permutes read, where the processor has those.
pub(super) struct Leaves {
    #[cfg(target_arch = "x86_64")]
    tables: Option<super::tables::Tables>,
}

impl Leaves {
    pub fn new(_plan: &Plan) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            tables: super::tables::Tables::new(_plan),
        }
    }

    /// Whether [`Self::add`] serves `request`, for trees of up to 256 leaves.
    #[inline(always)]
    pub fn has_tables(&self, _request: &Request<'_>) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.tables.is_some() && _request.output.is_sum();
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Adds the leaves at `positions` to the totals.
    #[inline(always)]
    pub fn add<V: Simd, T: Float, S: Float>(
        &self,
        _simd: V,
        _number: usize,
        _tree: &Tree,
        _positions: &[Line; 8],
        _totals: &mut Totals<'_, T, S>,
    ) {
        #[cfg(target_arch = "x86_64")]
        if let (Some(tables), Some(avx512)) = (&self.tables, _simd.level().as_avx512()) {
            tables.add(avx512, _number, _tree, _positions, _totals);
        }
    }
}

/// Transposes eight planes of a bit per row into a byte per row.
#[inline(always)]
pub(super) fn bytes<S: Simd>(simd: S, mut planes: [u64x8<S>; 8]) -> [Line; 8] {
    let mut lines = [Line::default(); 8];
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        planes.reverse();
        for (line, bits) in lines.iter_mut().zip(interleave_bytes(planes)) {
            *line = super::tables::transpose_bits(avx512, zerocopy::transmute!(bits.to_array()));
        }
        return lines;
    }
    swap_bits::<S, 4>(&mut planes, 0x0f0f_0f0f_0f0f_0f0f);
    swap_bits::<S, 2>(&mut planes, 0x3333_3333_3333_3333);
    swap_bits::<S, 1>(&mut planes, 0x5555_5555_5555_5555);
    for (line, bytes) in lines.iter_mut().zip(interleave_bytes(planes)) {
        line.store(u64x8::<S>::from_bytes(bytes));
    }
    let _ = simd;
    lines
}

/// Lists byte 0 of each vector, then byte 1 of each, and so on.
#[inline(always)]
fn interleave_bytes<S: Simd>(vectors: [u64x8<S>; 8]) -> [u8x64<S>; 8] {
    let mut bytes = [vectors[0].to_bytes(); 8];
    for (bytes, vector) in bytes.iter_mut().zip(vectors) {
        *bytes = vector.to_bytes();
    }
    for _ in 0..3 {
        let old = bytes;
        for pair in 0..4 {
            (bytes[2 * pair], bytes[2 * pair + 1]) = old[pair].interleave(old[pair + 4]);
        }
    }
    bytes
}

/// One round of transposing the 8x8 bit matrices that have a byte in each plane.
#[inline(always)]
fn swap_bits<S: Simd, const STEP: usize>(planes: &mut [u64x8<S>; 8], kept: u64) {
    for pair in 0..4 {
        let first = pair / STEP * 2 * STEP + pair % STEP;
        let (low, high) = (planes[first], planes[first + STEP]);
        let changes = ((low >> STEP as u32) ^ high) & kept;
        (planes[first], planes[first + STEP]) = (low ^ (changes << STEP as u32), high ^ changes);
    }
}

/// Records positions of one byte.
#[inline(always)]
pub(super) fn record<V: Simd, T: Float, S: Float>(
    _simd: V,
    number: usize,
    positions: &[Line; 8],
    n_rows: usize,
    totals: &mut Totals<'_, T, S>,
) {
    totals.record(number, &positions.as_bytes()[..n_rows]);
}

/// Records positions of two bytes.
#[inline(always)]
pub(super) fn record_wide<V: Simd, T: Float, S: Float>(
    _simd: V,
    number: usize,
    low: &[Line; 8],
    high: &[Line; 8],
    n_rows: usize,
    totals: &mut Totals<'_, T, S>,
) {
    let mut positions = [0; BLOCK_ROWS];
    let bytes = low.as_bytes().iter().zip(high.as_bytes());
    for (position, (&low, &high)) in
        positions[..n_rows.next_multiple_of(WORD_ROWS)].iter_mut().zip(bytes)
    {
        *position = u16::from_le_bytes([low, high]);
    }
    totals.record(number, &positions[..n_rows]);
}
