//! What the engines' operations cost on a Zen 5 core. The figures need only be right to within a
//! half, since the engines cost about the same where the choice is close.

use crate::engine::permute::{has_byte_shuffles, has_wide_permutes};
use crate::simd::Level;

pub(in crate::engine) const CYCLES_PER_NANOSECOND: f32 = 4.0;
/// One split of an ordered tree, for a block of one word.
pub(super) const NARROW_ROUTE: f32 = 2.8;
/// What the second-level cache holds of a forest.
const CACHED_BYTES: f32 = (768 << 10) as f32;

/// Cycles for the operations whose cost depends on the instruction set.
pub(super) struct Units {
    /// One split of an ordered tree, for a block.
    pub route: f32,
    /// One row's key and rank on one ladder, in a block.
    pub rank: f32,
    /// Each field in one step of one vector of heads.
    pub field: f32,
    /// What each ladder adds to that step.
    pub ladder: f32,
    /// One step of one lane of the walk.
    pub step: f32,
}

impl Units {
    pub fn of(level: Level) -> Self {
        if has_wide_permutes(level) {
            Self { route: 4.0, rank: 1.2, field: 1.07, ladder: 0.006, step: 2.4 }
        } else if has_byte_shuffles(level) {
            Self { route: 6.0, rank: 3.5, field: 0.5, ladder: 0.06, step: 4.0 }
        } else {
            Self { route: 11.0, rank: 12.0, field: f32::INFINITY, ladder: 0.0, step: 6.0 }
        }
    }
}

/// The share of so many bytes that the second-level cache does not hold.
pub(super) fn spilled(bytes: f32) -> f32 {
    1.0 - CACHED_BYTES / bytes.max(CACHED_BYTES)
}
