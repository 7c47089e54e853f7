//! Finds the bits of each row's leaf position from the sets of rows that fail each test.
//!
//! Number a tree's leaves in order, and let `beyond[k]` be the rows whose leaf is `k` or later. A
//! split that cuts the leaves `low..high` at `k` gives
//!
//! ```text
//! beyond[k] = beyond[high] | beyond[low] & failing
//! ```
//!
//! where `beyond[low]` and `beyond[high]` come from splits above it. A row's position is the number
//! of these sets that hold it, so bit `b` of the position is the parity of the `beyond[k]` whose
//! `k` is a multiple of `2^b`.

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use crate::engine::buffer::Line;
use crate::engine::shape::Visitor;
use crate::forest::{Forest, Tree};

const SLOT_BITS: u32 = 12;
pub(super) const N_SLOTS: usize = 1 << SLOT_BITS;
/// The `beyond` sets of a bundle's trees.
pub(super) type Slots = [Line; N_SLOTS];

/// Each tree has whole runs of this many slots. The first run holds the two constant sets.
const RUN: usize = 8;
const NO_ROWS: usize = 0;
const ALL_ROWS: usize = 1;

/// The most leaves in a branching tree. Past that, walking it is quicker anyway.
pub(in crate::engine) const MAX_LEAVES: usize = N_SLOTS - RUN;
/// The most distinct tests.
pub(in crate::engine) const MAX_TESTS: usize = 1 << (u64::BITS - 3 * SLOT_BITS);
/// A bundle ends before it passes this many slots, so that they stay in the first-level cache.
const BUNDLE_SLOTS: usize = 256;

/// One split: three slots and a test. The fields are too narrow to index past the [`Slots`].
#[derive(Clone, Copy)]
struct Step(u64);

impl Step {
    fn new(cut: usize, low: usize, high: usize, test: u32) -> Self {
        Self(
            [high, low, cut]
                .iter()
                .fold(test.into(), |bits, &slot| bits << SLOT_BITS | slot as u64),
        )
    }

    #[inline(always)]
    fn slot(self, field: u32) -> usize {
        (self.0 >> (field * SLOT_BITS)) as usize % N_SLOTS
    }

    #[inline(always)]
    fn test(self) -> usize {
        (self.0 >> (3 * SLOT_BITS)) as usize
    }
}

/// Trees whose splits are applied level by level together, so that none waits for its parent.
pub(super) struct Bundle {
    pub trees: Range<usize>,
    steps: Range<usize>,
}

pub(super) struct Routes {
    bundles: Vec<Bundle>,
    steps: Vec<Step>,
    /// Each branching tree's first slot.
    first_slots: Vec<u16>,
    /// The test of each split, if the trees are symmetric. Their tests are the bits already.
    symmetric_tests: Option<Vec<u32>>,
}

impl Routes {
    pub fn new(forest: &Forest<'_>, trees: &[Tree], test_of_split: Vec<u32>) -> Self {
        let mut routes = Self {
            bundles: Vec::new(),
            steps: Vec::new(),
            first_slots: Vec::new(),
            symmetric_tests: None,
        };
        if forest.is_symmetric() {
            routes.bundles.push(Bundle { trees: 0..trees.len(), steps: 0..0 });
            return Self { symmetric_tests: Some(test_of_split), ..routes };
        }
        routes.steps.reserve_exact(
            trees.iter().map(|tree| tree.leaves.len().next_multiple_of(RUN) - 1).sum(),
        );
        let (mut visitor, mut levels) = (Visitor::default(), Vec::<Vec<Step>>::from([Vec::new()]));
        let mut first = RUN;
        for (number, tree) in trees.iter().enumerate() {
            let n_leaves = tree.leaves.len();
            let slot = |leaf: u32| match leaf as usize {
                0 => ALL_ROWS,
                leaf if leaf == n_leaves => NO_ROWS,
                leaf => first + leaf,
            };
            visitor.visit(forest, tree, |index, split, subtree| {
                let (low, depth) = (subtree.first_leaf, subtree.depth as usize);
                let (cut, high) = (low + split.n_yes as u32 + 1, low + subtree.n_splits + 1);
                levels.resize(levels.len().max(depth + 1), Vec::new());
                levels[depth].push(Step::new(
                    slot(cut),
                    slot(low),
                    slot(high),
                    test_of_split[index],
                ));
            });
            let end = first + n_leaves.next_multiple_of(RUN);
            levels[0].extend(
                (first + n_leaves..end).map(|unused| Step::new(unused, NO_ROWS, NO_ROWS, 0)),
            );
            routes.first_slots.push(first as u16);
            first = end;
            if trees.get(number + 1).is_none_or(|next| end + next.leaves.len() > BUNDLE_SLOTS + RUN)
            {
                let (first_tree, first_step) =
                    routes.bundles.last().map_or((0, 0), |last| (last.trees.end, last.steps.end));
                levels.iter_mut().for_each(|level| routes.steps.append(level));
                routes.bundles.push(Bundle {
                    trees: first_tree..number + 1,
                    steps: first_step..routes.steps.len(),
                });
                first = RUN;
            }
        }
        routes
    }

    /// The bundles that hold any of `trees`.
    #[inline(always)]
    pub fn bundles(&self, trees: Range<usize>) -> &[Bundle] {
        let start = self.bundles.partition_point(|bundle| bundle.trees.end <= trees.start);
        let rest = &self.bundles[start..];
        &rest[..rest.partition_point(|bundle| bundle.trees.start < trees.end)]
    }

    /// Fills the bundle's slots.
    #[inline(always)]
    pub fn route<S: Simd>(&self, simd: S, bundle: &Bundle, failing: &[Line], beyond: &mut Slots) {
        (beyond[NO_ROWS], beyond[ALL_ROWS]) = (Line([0; 8]), Line([u64::MAX; 8]));
        let mut apply = |step: Step| {
            let (low, high) = (beyond[step.slot(1)].load(simd), beyond[step.slot(2)].load(simd));
            beyond[step.slot(0)].store(high | (low & failing[step.test()].load(simd)));
        };
        let (groups, rest) = self.steps[bundle.steps.clone()].as_chunks::<4>();
        for group in groups {
            for &step in group {
                apply(step);
            }
        }
        for &step in rest {
            apply(step);
        }
    }

    /// Bits `FIRST..FIRST + 8` of each row's leaf position in a tree whose bundle is routed.
    #[inline(always)]
    pub fn planes<S: Simd, const FIRST: usize>(
        &self,
        simd: S,
        number: usize,
        tree: &Tree,
        failing: &[Line],
        beyond: &Slots,
    ) -> [u64x8<S>; 8] {
        let mut planes = [u64x8::splat(simd, 0); 8];
        if let Some(tests) = &self.symmetric_tests {
            let tests = &tests[tree.splits.clone()];
            for (bit, plane) in planes.iter_mut().enumerate() {
                if let Some(&test) = tests.get(FIRST + bit) {
                    *plane = failing[test as usize].load(simd);
                }
            }
            return planes;
        }
        let slots =
            &beyond[self.first_slots[number].into()..][..tree.leaves.len().next_multiple_of(RUN)];
        // Bits that span whole runs.
        for (bit, plane) in (FIRST..).zip(&mut planes) {
            let mut slot = 1 << bit;
            while bit >= 3 && slot < slots.len() {
                *plane ^= slots[slot].load(simd);
                slot += 1 << bit;
            }
        }
        if FIRST == 0 {
            // Each slot is read once, for the highest bit that it belongs to.
            for run in slots.as_chunks::<RUN>().0 {
                let slot = |index: usize| run[index].load(simd);
                planes[0] ^= (slot(1) ^ slot(3)) ^ (slot(5) ^ slot(7));
                planes[1] ^= slot(2) ^ slot(6);
                planes[2] ^= slot(4);
            }
            for bit in (0..3).rev() {
                planes[bit] ^= planes[bit + 1];
            }
        }
        planes
    }
}
