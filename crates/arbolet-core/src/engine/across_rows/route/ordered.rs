//! Routes a tree of any shape, by passing over its leaves in order.
//!
//! A row that fails a split cannot end on its *yes* side, and a row's leaf is the first that is not
//! ruled out so. Split `k`, counted from the left, stands just after leaf `k`. The rows that it or a
//! split above it rules out of that leaf are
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
use fearless_simd::u64x8;

use super::{Planes, TestSets, field};
use crate::engine::buffer::Line;
use crate::engine::shape::Visitor;
use crate::forest::{Forest, Tree};

const SLOT_BITS: u32 = 12;
/// The most leaves in a tree. Past that, walking it is quicker anyway.
pub const MAX_LEAVES: usize = 1 << SLOT_BITS;
/// The most distinct tests.
pub const MAX_TESTS: usize = 1 << (u32::BITS - SLOT_BITS);

/// Splits whose parities are found together.
const RUN: usize = 8;
pub const N_SLOTS: usize = MAX_LEAVES + MAX_LEAVES / RUN;
/// `excluded` for each split that is a guard, after an empty set. Then the end of each run.
pub type Slots = [Line; N_SLOTS];
/// A bundle ends near this many slots, so that they stay in the first-level cache.
const BUNDLE_SLOTS: usize = 192;

/// A split's test and the slot of its guard.
fn pack(test: u32, guard: u32) -> u32 {
    test << SLOT_BITS | guard
}

/// # Safety
/// The packed test must be one of `sets`.
#[inline(always)]
unsafe fn excluded<S: Simd>(simd: S, packed: u32, sets: TestSets<'_>, slots: &Slots) -> u64x8<S> {
    // SAFETY: the caller vouches for the test.
    let failing = unsafe { sets.failing(simd, packed >> SLOT_BITS) };
    failing | slots[packed as usize % MAX_LEAVES].load(simd)
}

/// Fills the slot of a guard: the slot's number, and the guard packed.
#[derive(Clone, Copy)]
pub(super) struct Step(u64);

/// Gives out the slots of one bundle, and lists its steps level by level.
#[derive(Default)]
pub(super) struct Bundler {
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
    pub fn push(
        &mut self,
        forest: &Forest<'_>,
        tree: &Tree,
        tests: &[u32],
        visitor: &mut Visitor,
        fields: &mut Vec<u32>,
    ) {
        // No row fails the padding, which ends the running intersection.
        fields.resize(tests.len().next_multiple_of(RUN), pack(0, 0));
        self.guards.resize(tests.len(), (0, 0));
        self.guards.fill((0, 0));
        visitor.visit(forest, tree, |index, split, subtree| {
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
        assert!((self.n_slots as usize) < MAX_LEAVES);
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
pub(super) unsafe fn prepare<S: Simd>(
    simd: S,
    steps: &[Step],
    sets: TestSets<'_>,
    slots: &mut Slots,
) {
    slots[0] = Line::default();
    for &Step(step) in steps {
        // SAFETY: the caller vouches for the test.
        let rows = unsafe { excluded(simd, step as u32, sets, slots) };
        slots[(step >> 32) as usize % MAX_LEAVES].store(rows);
    }
}

/// # Safety
/// The tests that are packed in `words` must be among `sets`.
#[inline(always)]
pub(super) unsafe fn planes<S: Simd>(
    simd: S,
    words: &[u64],
    sets: TestSets<'_>,
    slots: &mut Slots,
) -> Planes<S> {
    // Each set goes only to the highest bit that it counts for, which gives a Gray code.
    let mut gray = [u64x8::splat(simd, 0); 16];
    let mut after = [u64x8::splat(simd, u64::MAX); RUN + 1];
    let runs = words.as_chunks::<{ RUN / 2 }>().0;
    for (number, run) in runs.iter().enumerate().take(MAX_LEAVES / RUN) {
        after[0] = after[RUN];
        for split in 0..RUN {
            // SAFETY: the caller vouches for the test.
            after[split + 1] =
                after[split] & unsafe { excluded(simd, field(run, split), sets, slots) };
        }
        add_run(
            &mut gray,
            #[inline(always)]
            |split| after[split],
        );
        slots[MAX_LEAVES + number].store(after[RUN]);
    }
    // The ends of eight runs make a run of the next three bits, and so on.
    for level in 1..4 {
        let stride = RUN.pow(level as u32 - 1);
        let mut start = 0;
        while start + stride <= runs.len() {
            add_run(
                &mut gray[3 * level..],
                #[inline(always)]
                |index| {
                    let n_runs = start + index * stride;
                    let slot = core::hint::select_unpredictable(
                        n_runs <= runs.len(),
                        MAX_LEAVES + n_runs - 1,
                        0,
                    );
                    slots[slot].load(simd)
                },
            );
            start += RUN * stride;
        }
    }
    for bit in (0..11).rev() {
        gray[bit] ^= gray[bit + 1];
    }
    gray
}

/// Adds sets 1 to 7 of a run to three bits of the Gray code.
#[inline(always)]
fn add_run<S: Simd>(gray: &mut [u64x8<S>], set: impl Fn(usize) -> u64x8<S>) {
    gray[0] ^= (set(1) ^ set(3)) ^ (set(5) ^ set(7));
    gray[1] ^= set(2) ^ set(6);
    gray[2] ^= set(4);
}
