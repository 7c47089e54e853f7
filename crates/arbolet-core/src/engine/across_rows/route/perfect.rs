//! Routes a tree that is filled out to a perfect one, with one load per split and no store.
//!
//! Bit `d` of a row's position is the outcome of the split that it meets at depth `d`. The bits
//! before it say which split that is, so they choose among the sets of that level.

use alloc::vec::Vec;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::{Planes, TestSets, field};
use crate::engine::Plan;
use crate::forest::Tree;

const MAX_DEPTH: usize = 10;
/// What a position costs, beside a split of an ordered tree. It includes the larger leaf table.
pub(super) const COST: f32 = 0.38;

/// Whether this is the quicker form for `tree`.
pub(super) fn pays(tree: &Tree, depth: usize) -> bool {
    depth <= MAX_DEPTH && COST * (1 << depth) as f32 <= tree.leaves.len().next_multiple_of(8) as f32
}

/// Appends the test of each node, where level `d` starts at field `2^d`, and each position's leaf.
pub(super) fn fill_out(
    plan: &Plan,
    tree: usize,
    depth: usize,
    test_of_split: &[u32],
    fields: &mut Vec<u32>,
    leaf_at: &mut Vec<u16>,
) {
    let mut places = alloc::vec![plan.walk.roots[tree]; 1 << depth];
    fields.push(0);
    for width in (0..depth).map(|level| 1 << level) {
        for position in 0..width {
            // A leaf above the bottom stands for both its sides.
            let place = places[position];
            [places[position], places[width + position]] =
                plan.walk.node(place).map_or([place; 2], |node| node.next);
            fields.push(test_of_split.get(place as usize).copied().unwrap_or(0));
        }
    }
    let first_leaf = plan.walk.first_leaf() + plan.trees[tree].leaves.start as u32;
    leaf_at.extend(places.iter().map(|place| (place - first_leaf) as u16));
}

/// # Safety
/// The fields of `words` must be tests of `sets`.
#[inline(always)]
pub(super) unsafe fn planes<S: Simd>(
    simd: S,
    words: &[u64],
    n_positions: usize,
    sets: TestSets<'_>,
) -> Planes<S> {
    let mut planes = [u64x8::splat(simd, 0); 16];
    // The first levels have constant sizes, so that they stay in registers.
    macro_rules! first_levels {
        ($($level:literal)*) => {$(
            if n_positions <= 1 << $level {
                return planes;
            }
            let level = &words[..1 << $level];
            planes[$level] = choose::<S, $level>(&planes, #[inline(always)] |node| {
                // SAFETY: the caller vouches for the fields.
                unsafe { sets.failing(simd, field(level, (1 << $level) + node)) }
            });
        )*};
    }
    first_levels!(0 1 2 3 4);

    // Later levels choose within each run of 32 nodes, and then between pairs of runs as they come.
    let mut deep = [u64x8::splat(simd, 0); MAX_DEPTH - 5];
    let mut waiting = deep;
    for level in 5..MAX_DEPTH.min(n_positions.ilog2() as usize) {
        for (number, run) in
            words[1 << (level - 1)..1 << level].as_chunks::<16>().0.iter().enumerate()
        {
            // SAFETY: the caller vouches for the fields.
            let mut rows = choose::<S, 5>(
                &planes,
                #[inline(always)]
                |node| unsafe { sets.failing(simd, field(run, node)) },
            );
            let n_pairs = number.trailing_ones() as usize;
            for bit in 0..n_pairs {
                rows = select(deep[bit], rows, waiting[bit]);
            }
            waiting[n_pairs] = rows;
        }
        deep[level - 5] = waiting[level - 5];
    }
    planes[5..MAX_DEPTH].copy_from_slice(&deep);
    planes
}

/// For each row, its bit in the one of `2^BITS` sets that its first planes number.
#[inline(always)]
fn choose<S: Simd, const BITS: usize>(
    planes: &Planes<S>,
    set: impl Fn(usize) -> u64x8<S>,
) -> u64x8<S> {
    macro_rules! among {
        ($first:expr;) => { set($first) };
        ($first:expr; $bit:literal $($lower:literal)*) => {{
            let unset = among!($first; $($lower)*);
            if $bit < BITS { select(planes[$bit], among!($first + (1 << $bit); $($lower)*), unset) } else { unset }
        }};
    }
    among!(0; 4 3 2 1 0)
}

#[inline(always)]
fn select<S: Simd>(rows: u64x8<S>, inside: u64x8<S>, outside: u64x8<S>) -> u64x8<S> {
    outside ^ (rows & (inside ^ outside))
}
