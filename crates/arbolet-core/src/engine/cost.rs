//! Estimates what each engine would cost, in cycles, from the shape of the forest.
//!
//! The unit costs were measured on a Zen 5 core. They need only be right to within a half, since
//! engines cost about the same where the choice is close.

use alloc::vec::Vec;

use super::across_rows::{self, BLOCK_ROWS};
use super::across_trees::{self, AcrossTrees, MAX_HEAD, grow_head};
use super::inputs::Inputs;
use super::ladder::MAX_RUNGS;
use super::permute::{has_byte_shuffles, has_wide_permutes};
use super::shape::Visitor;
use super::totals::WORD_ROWS;
use super::walk::Walk;
use super::{Engine, interleaved};
use crate::forest::{Forest, Precision, Request, Tree};
use crate::simd::Level;

pub(super) const CYCLES_PER_NANOSECOND: f32 = 3.5;

/// What the second-level cache holds of a forest.
const CACHED_BYTES: f32 = (768 << 10) as f32;
/// Trees that are looked at closely.
const SAMPLE_TREES: usize = 16;
/// Above this many results a row, a block's results would outgrow every cache.
const MAX_BLOCK_WIDTH: usize = 1 << 14;

/// Cycles for the operations whose cost depends on the instruction set.
struct Units {
    /// One split of the across-rows engine, for a block.
    route: f32,
    /// One row's key and rank on one ladder, in a block.
    rank: f32,
    /// One step of one tree's head, for each table of ranks that a permute can pick from.
    head_step: f32,
    ranks_per_table: f32,
}

impl Units {
    fn of(level: Level) -> Self {
        if has_wide_permutes(level) {
            Self { route: 2.6, rank: 1.2, head_step: 0.02, ranks_per_table: 128.0 }
        } else if has_byte_shuffles(level) {
            Self { route: 4.5, rank: 3.5, head_step: 0.03, ranks_per_table: 16.0 }
        } else {
            Self { route: 9.0, rank: 12.0, head_step: f32::INFINITY, ranks_per_table: 16.0 }
        }
    }
}

/// The facts about a forest that costs follow from.
pub(super) struct Survey<'a> {
    forest: &'a Forest<'a>,
    trees: &'a [Tree],
    inputs: &'a Inputs,
    level: Level,
    units: Units,
    n_used_slots: f32,
    is_numeric: bool,
    /// For each size of head: how many splits of a tree a row is expected to meet after it.
    walked_after: Vec<f32>,
}

impl<'a> Survey<'a> {
    pub fn new(
        forest: &'a Forest<'a>,
        trees: &'a [Tree],
        inputs: &'a Inputs,
        walk: &Walk,
        level: Level,
    ) -> Self {
        let mut used = alloc::vec![false; inputs.n_numeric_slots()];
        for node in (0..walk.first_leaf()).filter_map(|place| walk.numeric_node(place)) {
            used[node.slot as usize] = true;
        }
        Self {
            forest,
            trees,
            inputs,
            level,
            units: Units::of(level),
            n_used_slots: used.iter().filter(|&&used| used).count() as f32,
            is_numeric: inputs.categorical.is_empty(),
            walked_after: walked_after_heads(forest, trees, walk),
        }
    }

    /// The size of head with which one row is quickest, if any.
    pub fn best_head(&self) -> Option<usize> {
        let largest = self.trees.iter().map(|tree| tree.splits.len()).max()?;
        if self.n_used_slots > across_trees::max_ladders(self.level) as f32 {
            return None;
        }
        let can_complete =
            self.is_numeric && largest <= if self.forest.is_symmetric() { 8 } else { MAX_HEAD };
        let partial = (1..=largest.min(MAX_HEAD)).filter(|_| !self.forest.is_symmetric());
        let heads = partial
            .map(|n_splits| (n_splits, false))
            .chain(can_complete.then_some((largest, true)));
        let (n_splits, cycles) = heads
            .map(|(n_splits, is_complete)| (n_splits, self.one_row(Some((n_splits, is_complete)))))
            .min_by(|a, b| a.1.total_cmp(&b.1))?;
        (cycles < self.one_row(None)).then_some(n_splits)
    }

    pub fn costs(&self, heads: Option<&AcrossTrees>) -> Costs {
        let (forest, n_trees) = (self.forest, self.trees.len() as f32);
        let (n_splits, n_cells) = (forest.n_splits() as f32, self.inputs.n_cells as f32);
        let n_tests = n_splits.min(
            self.n_used_slots * MAX_RUNGS as f32 + if self.is_numeric { 0.0 } else { n_splits },
        );
        let has_tables = has_wide_permutes(self.level) && !forest.is_linear();
        let table = if forest.sum_precision() == Precision::F64 { 0.25 } else { 0.12 };
        let (mut routed, mut leaves, mut visitor) = (0.0, 0.0, Visitor::default());
        for tree in sample(self.trees) {
            let (work, n_positions) = match forest.is_symmetric() {
                true => (0.0, tree.leaves.len()),
                false => across_rows::estimate(tree, visitor.depth(forest, tree)),
            };
            let weight = n_trees / sample(self.trees).len() as f32;
            routed += weight * work;
            leaves += weight
                * match has_tables && n_positions <= 1024 {
                    true => table * forest.leaf_width() as f32 * (1.0 + n_positions as f32 / 200.0),
                    false => self.leaf() * 0.6,
                };
        }
        let uncached = 2.0 * spilled(64.0 * n_tests);
        Costs {
            n_trees,
            one_row: self.one_row(heads.map(|heads| (heads.n_splits, heads.is_complete))),
            across_rows: across_rows::fits(forest, self.trees).then(|| Block {
                per_block: self.units.route * (routed + 12.0 * n_trees + n_tests + 10.0 * n_cells)
                    + uncached * n_splits,
                per_row: self.units.rank * n_cells.max(n_tests / MAX_RUNGS as f32) + leaves,
            }),
            interleaved: Block {
                per_block: 200.0 * n_trees + 2.0 * n_splits * spilled(self.walk_bytes()),
                per_row: 0.5 * n_cells
                    + n_trees * (self.walk_step() * self.walked_after[0] + 2.0 + self.leaf()),
            },
            n_slots: self.inputs.n_slots(),
        }
    }

    /// One row, with a head of this size that completes the trees or not.
    fn one_row(&self, head: Option<(usize, bool)>) -> f32 {
        let n_trees = self.trees.len() as f32;
        let fixed = 60.0 + 0.4 * self.inputs.n_cells as f32 + n_trees * self.leaf();
        let step = self.walk_step() * (1.0 + 2.0 * spilled(self.walk_bytes()));
        let walk = |n_splits: usize| match self.forest.is_symmetric() {
            true => 1.2 * self.forest.n_splits() as f32,
            false => 150.0 + n_trees * (1.0 + step * self.walked_after[n_splits]),
        };
        let Some((n_splits, is_complete)) = head else { return fixed + walk(0) };
        let tables = libm::ceilf(self.n_used_slots / self.units.ranks_per_table);
        let bytes = 3.0 * n_trees * n_splits as f32;
        let steps =
            self.units.head_step * (1.0 + tables) * n_trees.max(128.0) * (1.0 + spilled(bytes));
        fixed
            + 5.0 * self.n_used_slots
            + n_trees
            + n_splits as f32 * steps
            + if is_complete { 0.0 } else { walk(n_splits) }
    }

    fn walk_step(&self) -> f32 {
        if self.is_numeric { 2.2 } else { 3.2 }
    }

    fn walk_bytes(&self) -> f32 {
        16.0 * self.forest.n_splits() as f32
    }

    /// Adding one leaf for one row.
    fn leaf(&self) -> f32 {
        match (self.forest.is_linear(), self.forest.leaf_width()) {
            (true, _) => 40.0,
            (false, 1) => 2.0,
            (false, width) => 8.0 + width as f32 / 4.0,
        }
    }
}

/// Those of the trees that are looked at closely.
fn sample<T>(trees: &[T]) -> impl ExactSizeIterator<Item = &T> {
    trees.iter().step_by(trees.len() / SAMPLE_TREES + 1)
}

/// The share of so many bytes that the second-level cache does not hold.
fn spilled(bytes: f32) -> f32 {
    1.0 - CACHED_BYTES / bytes.max(CACHED_BYTES)
}

/// See [`Survey::walked_after`].
///
/// Files hold no row counts that we could trust. So the share of rows that meet a split is taken as
/// the mean of two guesses: that every split halves its rows, and that every leaf gets as many.
fn walked_after_heads(forest: &Forest<'_>, trees: &[Tree], walk: &Walk) -> Vec<f32> {
    let mut walked = alloc::vec![0.0; MAX_HEAD + 1];
    let sample = sample(trees).zip(sample(&walk.roots));
    let weight = 1.0 / sample.len() as f32;
    let (mut visitor, mut shares, mut exits) = (Visitor::default(), Vec::new(), Vec::new());
    for (tree, &root) in sample {
        if forest.is_symmetric() {
            walked[0] += weight * tree.splits.len() as f32;
            continue;
        }
        shares.clear();
        visitor.visit(forest, tree, |_, _, subtree| {
            let by_depth = 1.0 / (1u32 << subtree.depth.min(31)) as f32;
            shares.push(
                weight
                    * by_depth.midpoint((subtree.n_splits + 1) as f32 / tree.leaves.len() as f32),
            );
        });
        let (mut left, mut sizes) = (shares.iter().sum::<f32>(), walked.iter_mut());
        grow_head(walk, root, MAX_HEAD, &mut exits, |place, _| {
            sizes.next().into_iter().for_each(|walked| *walked += left);
            left -= shares[place as usize - tree.splits.start];
        });
        sizes.for_each(|walked| *walked += left);
    }
    walked
}

/// The cost of an engine that takes rows in blocks.
struct Block {
    per_block: f32,
    per_row: f32,
}

pub(super) struct Costs {
    n_trees: f32,
    one_row: f32,
    across_rows: Option<Block>,
    interleaved: Block,
    n_slots: usize,
}

impl Costs {
    /// The quickest engine for a call, and its cycles.
    pub fn best(&self, n_rows: usize, request: &Request<'_>) -> (Engine, f32) {
        let mut best = (Engine::RowByRow, n_rows as f32 * self.one_row);
        let mut consider = |engine, block: &Block, block_rows: usize, n_rows: usize| {
            let cycles = 400.0
                + n_rows.div_ceil(block_rows) as f32 * block.per_block
                + n_rows as f32 * block.per_row;
            if cycles < best.1 && request.working_width() <= MAX_BLOCK_WIDTH {
                best = (engine, cycles);
            }
        };
        if let Some(block) = &self.across_rows {
            consider(Engine::AcrossRows, block, BLOCK_ROWS, n_rows.next_multiple_of(WORD_ROWS));
        }
        consider(
            Engine::Interleaved,
            &self.interleaved,
            interleaved::block_rows(self.n_slots, request),
            n_rows,
        );
        (best.0, best.1 * request.trees.len() as f32 / self.n_trees.max(1.0))
    }
}
