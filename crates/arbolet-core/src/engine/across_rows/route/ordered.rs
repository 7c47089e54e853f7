//! Routes a tree of any shape, by passing over its leaves in order.
//!
//! A row that fails a split cannot end on its *yes* side, and a row's leaf is the first that is not
//! ruled out so. Split `k`, counted from the left, stands just after leaf `k`. The rows that it or
//! a split above it rules out of that leaf are
//!
//! ```text
//! excluded[k] = failing[k] | excluded[guard of k]
//! ```
//!
//! where the *guard* is the nearest split that has `k` on its *yes* side. A running intersection
//! gives the rows whose leaf comes after each `k`. A row's position is the number of those sets
//! that hold it, so bit `b` of the position is the parity of every `2^b`th set.

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::prelude::*;

use super::{Planes, RowSet, TestSets, field};
use crate::engine::shape::Visitor;
use crate::forest::{Forest, Tree};

const SLOT_BITS: u32 = 12;
/// The most leaves in a tree. Past that, walking most of it is quicker anyway.
pub const MAX_LEAVES: usize = N_SLOTS;
/// The most distinct tests.
pub const MAX_TESTS: usize = 1 << (u32::BITS - SLOT_BITS);

/// Splits whose parities are found together.
const RUN: usize = 8;
pub const N_SLOTS: usize = 1 << SLOT_BITS;
/// An empty set, and then `excluded` for each split that is a guard.
pub type Slots<R> = [R; N_SLOTS];
/// A bundle ends near this many slots, so that they stay in the first-level cache.
const BUNDLE_SLOTS: usize = 192;

/// A split's test and the slot of its guard.
fn pack(test: u32, guard: u32) -> u32 {
    test << SLOT_BITS | guard
}

/// # Safety
/// The packed test must be one of `sets`.
#[inline(always)]
unsafe fn excluded<S: Simd, R: RowSet>(
    simd: S,
    packed: u32,
    sets: TestSets<'_, R>,
    slots: &Slots<R>,
) -> R::Loaded<S> {
    // SAFETY: the caller vouches for the test.
    let failing = unsafe { sets.failing(simd, packed >> SLOT_BITS) };
    failing | slots[packed as usize % N_SLOTS].get(simd)
}

/// Fills the slot of a guard: the slot's number, and the guard packed.
#[derive(Clone, Copy)]
pub(super) struct Step(u64);

/// Gives out the slots of one bundle, and lists its steps level by level.
#[derive(Default)]
pub(super) struct Bundler {
    visitor: Visitor,
    n_slots: u32,
    levels: Vec<Vec<Step>>,
    /// For each split of a tree: its guard's slot, and how many guards are above it.
    guards: Vec<(u32, usize)>,
}

impl Bundler {
    pub fn has_room(&self, tree: &Tree) -> bool {
        self.n_slots as usize + tree.splits.len() / 2 < BUNDLE_SLOTS
    }

    /// Adds a tree whose splits have `tests`. `fields` gets them packed, from left to right.
    pub fn push(&mut self, forest: &Forest<'_>, tree: &Tree, tests: &[u32], fields: &mut Vec<u32>) {
        // No row fails the padding, which ends the running intersection.
        fields.resize(tests.len().next_multiple_of(RUN), pack(0, 0));
        self.guards.resize(tests.len(), (0, 0));
        self.guards.fill((0, 0));
        self.visitor.visit(forest, tree, |index, split, subtree| {
            let position = index - tree.splits.start;
            let (guard, level) = self.guards[position];
            let packed = pack(tests[position], guard);
            fields[subtree.first_leaf as usize + split.n_yes] = packed;
            let [yes, no] = subtree.sides(&split);
            if no.n_splits > 0 {
                self.guards[position + 1 + split.n_yes] = (guard, level);
            }
            if yes.n_splits > 0 {
                self.n_slots += 1;
                self.guards[position + 1] = (self.n_slots, level + 1);
                self.levels.resize(self.levels.len().max(level + 1), Vec::new());
                self.levels[level].push(Step(u64::from(self.n_slots) << 32 | u64::from(packed)));
            }
        });
        assert!((self.n_slots as usize) < N_SLOTS);
    }

    /// Appends the bundle's steps, and starts another.
    pub fn finish(&mut self, steps: &mut Vec<Step>) -> Range<usize> {
        let start = steps.len();
        self.levels.iter_mut().for_each(|level| steps.append(level));
        self.n_slots = 0;
        start..steps.len()
    }
}

/// Fills the slots of a bundle's guards.
///
/// # Safety
/// The steps' tests must be among `sets`.
#[inline(always)]
pub(super) unsafe fn prepare<S: Simd, R: RowSet>(
    simd: S,
    steps: &[Step],
    sets: TestSets<'_, R>,
    slots: &mut Slots<R>,
) {
    slots[0] = R::default();
    for &Step(step) in steps {
        // SAFETY: the caller vouches for the test.
        let rows = unsafe { excluded(simd, step as u32, sets, slots) };
        slots[(step >> 32) as usize % N_SLOTS].set(rows);
    }
}

/// # Safety
/// The tests that are packed in `words` must be among `sets`.
#[inline(always)]
pub(super) unsafe fn planes<S: Simd, R: RowSet>(
    simd: S,
    words: &[u64],
    sets: TestSets<'_, R>,
    slots: &Slots<R>,
    Planes(planes): &mut Planes<S, R>,
) {
    let mut after = [R::splat(simd, u64::MAX); RUN + 1];
    for (number, run) in (1u32..).zip(words.as_chunks::<{ RUN / 2 }>().0) {
        after[0] = after[RUN];
        for split in 0..RUN {
            // SAFETY: the caller vouches for the test.
            after[split + 1] =
                after[split] & unsafe { excluded(simd, field(run, split), sets, slots) };
        }
        // Within a run, each set goes only to the highest bit that it counts for.
        planes[0] ^= (after[1] ^ after[3]) ^ (after[5] ^ after[7]);
        planes[1] ^= after[2] ^ after[6];
        planes[2] ^= after[4];
        macro_rules! carry {
            ($($bit:literal)*) => {$(
                if !number.is_multiple_of(1 << ($bit - 3)) {
                    continue;
                }
                planes[$bit] ^= after[RUN];
            )*};
        }
        carry!(3 4 5 6 7 8 9 10 11);
    }
    planes[2] ^= planes[3];
    planes[1] ^= planes[2];
    planes[0] ^= planes[1];
}
