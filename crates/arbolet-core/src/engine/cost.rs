//! Estimates what each engine would cost, in cycles, from the shape of the forest.
//!
//! The unit costs were measured on a Zen 5 core. They need only be right to within a half, since
//! engines cost about the same where the choice is close.

use alloc::vec::Vec;

use super::across_rows::{BLOCK_ROWS, Form};
use super::across_trees::{self, Layout, MAX_HEAD, Reach, band_vectors, byte_lanes, grow_head};
use super::ladder::MAX_RUNGS;
use super::permute::{has_byte_shuffles, has_wide_permutes};
use super::shape::Visitor;
use super::totals::WORD_ROWS;
use super::{Engine, Plan};
use crate::forest::{Precision, Request};
use crate::simd::Level;

pub(super) const CYCLES_PER_NANOSECOND: f32 = 4.0;

/// What the second-level cache holds of a forest.
const CACHED_BYTES: f32 = (768 << 10) as f32;
/// Trees that are looked at closely.
const SAMPLE_TREES: usize = 16;
/// Above this many results a row, a block's results would outgrow every cache.
const MAX_BLOCK_WIDTH: usize = 1 << 14;
/// Heads take category tests if their bits need at most this many times the forest's bytes.
const MAX_SET_BITS_GROWTH: usize = 2;

const MAX_LEVELS: usize = (MAX_HEAD + 1).ilog2() as usize;

/// Cycles for the operations whose cost depends on the instruction set.
struct Units {
    /// One split of an ordered tree, for a block.
    route: f32,
    /// The same for a block of one word.
    narrow_route: f32,
    /// One row's key and rank on one ladder, in a block.
    rank: f32,
    /// Each field in one step of one vector of heads, and what each ladder adds to the step.
    head_field: f32,
    head_ladder: f32,
    /// One step of one lane of the walk.
    walk_step: f32,
}

impl Units {
    fn of(level: Level) -> Self {
        let narrow_route = 2.8;
        if has_wide_permutes(level) {
            Self {
                route: 4.0,
                narrow_route,
                rank: 1.2,
                head_field: 1.07,
                head_ladder: 0.006,
                walk_step: 2.4,
            }
        } else if has_byte_shuffles(level) {
            Self {
                route: 6.0,
                narrow_route,
                rank: 3.5,
                head_field: 0.5,
                head_ladder: 0.06,
                walk_step: 4.0,
            }
        } else {
            Self {
                route: 11.0,
                narrow_route,
                rank: 12.0,
                head_field: f32::INFINITY,
                head_ladder: 0.0,
                walk_step: 6.0,
            }
        }
    }
}

/// The facts about a forest that costs follow from.
pub(super) struct Survey<'a> {
    plan: &'a Plan,
    units: Units,
    n_used_slots: usize,
    /// The most splits in a tree.
    largest: usize,
    /// Whether heads can take every kind of split that the forest has.
    takes_sets: bool,
    /// The deepest tree, if that is known to have no more than [`MAX_LEVELS`].
    deepest: Option<usize>,
    paths: Paths,
}

impl<'a> Survey<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let mut used = alloc::vec![false; plan.inputs.n_numeric_slots()];
        for node in (0..plan.walk.first_leaf()).filter_map(|place| plan.walk.numeric_node(place)) {
            used[node.slot as usize] = true;
        }
        let largest = plan.trees.iter().map(|tree| tree.splits.len()).max().unwrap_or(0);
        let n_ids: usize =
            plan.inputs.categorical.iter().map(|categorical| categorical.n_ids).sum();
        let set_bytes =
            n_ids.saturating_mul(plan.trees.len().next_multiple_of(64) * largest.min(MAX_HEAD) / 8);
        let takes_sets =
            set_bytes / MAX_SET_BITS_GROWTH <= plan.forest().as_bytes().len().max(1 << 16);
        let mut visitor = Visitor::default();
        let mut depths = plan.trees.iter().map(|tree| {
            let is_small = largest <= MAX_HEAD && !plan.forest().is_symmetric();
            is_small
                .then(|| visitor.depth(plan.forest(), tree))
                .filter(|&depth| depth <= MAX_LEVELS)
        });
        Self {
            plan,
            units: Units::of(plan.level),
            n_used_slots: used.iter().filter(|&&used| used).count(),
            largest,
            takes_sets,
            deepest: depths.try_fold(0, |deepest, depth| Some(deepest.max(depth?))),
            paths: Paths::new(plan, takes_sets),
        }
    }

    /// The reach of the heads with which one row is quickest, if any.
    pub fn best_reach(&self) -> Option<Reach> {
        let (is_numeric, mut reaches) = (self.plan.inputs.categorical.is_empty(), Vec::new());
        if self.plan.forest().is_symmetric() {
            reaches.extend((is_numeric && self.largest <= MAX_LEVELS).then_some(Reach::Symmetric));
        } else {
            let takes_sets = self.takes_sets;
            reaches.extend(
                (1..=self.largest.min(MAX_HEAD)).map(|count| Reach::Splits { count, takes_sets }),
            );
            reaches.extend((1..=MAX_LEVELS).filter(|_| is_numeric).map(Reach::Levels));
        }
        let possible = reaches
            .into_iter()
            .filter(|_| self.n_used_slots <= across_trees::max_ladders(self.plan.level))
            .map(Some);
        let costs = possible.chain([None]).map(|reach| (reach, self.one_row(reach)));
        costs.min_by(|a, b| a.1.total_cmp(&b.1))?.0
    }

    pub fn costs(&self, reach: Option<Reach>) -> Costs {
        let Plan { trees, inputs, level, .. } = self.plan;
        let (forest, n_trees, n_cells) =
            (self.plan.forest(), trees.len() as f32, inputs.n_cells as f32);
        let has_tables =
            has_wide_permutes(*level) && !forest.is_linear() && forest.leaf_width() <= 32;
        let table = if forest.sum_precision() == Precision::F64 { 0.25 } else { 0.12 };
        let (mut routed, mut per_row, mut n_splits, mut visitor) =
            (0.0, 0.0, 0.0, Visitor::default());
        for tree in sample(trees) {
            let (form, weight) =
                (Form::of(forest, tree, &mut visitor), n_trees / sample(trees).len() as f32);
            let n_positions = form.n_positions(tree);
            let below_top = (self.paths.after_splits[0] - 0.7 * Form::TOP_DEPTH as f32).max(2.0);
            let leaves = match form {
                Form::Top => 8.0 + self.leaf() + 3.0 * self.units.walk_step * below_top,
                _ if has_tables && n_positions <= 1024 => {
                    table * forest.leaf_width() as f32 * (1.0 + n_positions as f32 / 200.0)
                }
                _ if self.plan.has_plain_leaves() => 1.0,
                _ => self.leaf(),
            };
            routed += weight * (form.work(tree) + 12.0);
            n_splits += weight * tree.splits.len().min(n_positions) as f32;
            per_row += weight * leaves;
        }
        let n_tests = match inputs.categorical.len() {
            0 => n_splits.min((self.n_used_slots * MAX_RUNGS) as f32),
            _ => n_splits,
        };
        let per_block = routed + n_tests + 10.0 * n_cells;
        Costs {
            n_trees,
            one_row: self.one_row(reach),
            reading_a_row: 0.8 * n_cells,
            narrow_block: 400.0 + self.units.narrow_route * per_block,
            block: 400.0 + self.units.route * per_block + 2.0 * n_splits * spilled(64.0 * n_tests),
            row_in_block: per_row
                + 10.0 * forest.n_derived() as f32
                + self.units.rank * n_cells.max(n_tests / MAX_RUNGS as f32),
        }
    }

    /// One row, with heads of this reach.
    fn one_row(&self, reach: Option<Reach>) -> f32 {
        let (forest, n_trees) = (self.plan.forest(), self.plan.trees.len());
        let leaves = 150.0 + 30.0 * forest.n_derived() as f32 + n_trees as f32 * self.leaf();
        let (n_steps, walked) = match reach {
            None if forest.is_symmetric() => return leaves + 1.5 * forest.n_splits() as f32,
            None => return leaves + self.walk(self.paths.after_splits[0]),
            Some(Reach::Symmetric) => (self.largest, None),
            Some(Reach::Levels(depth)) => {
                let is_complete = self.deepest.is_some_and(|deepest| deepest <= depth);
                ((1 << depth) - 1, (!is_complete).then(|| self.paths.after_levels[depth]))
            }
            Some(Reach::Splits { count, takes_sets }) => {
                let is_complete = takes_sets && count == self.largest;
                (count, (!is_complete).then(|| self.paths.after_splits[count]))
            }
        };
        let (lanes, n_fields) = (
            byte_lanes(self.plan.level),
            reach.map_or(0, |reach| Layout { reach, n_ladders: self.n_used_slots }.n_fields()),
        );
        let band = band_vectors(n_trees.div_ceil(lanes));
        let step = self.units.head_field * n_fields as f32
            + self.units.head_ladder * self.n_used_slots as f32;
        let uncached = 1.0 + spilled((n_fields * n_trees * n_steps) as f32);
        // A narrow band waits for its own last step.
        let steps = (n_trees.div_ceil(band * lanes) * n_steps) as f32
            * (band as f32 * step * uncached).max(8.0);
        leaves
            + 6.0 * self.n_used_slots as f32
            + steps
            + walked.map_or(0.0, |walked| self.walk(walked))
    }

    /// One row's walk through so many splits of each tree.
    fn walk(&self, n_splits: f32) -> f32 {
        let (n_trees, inputs) = (self.plan.trees.len() as f32, &self.plan.inputs);
        let gathers =
            usize::from(inputs.n_slots() > 256) + usize::from(!inputs.categorical.is_empty());
        let uncached = 1.0
            + spilled(16.0 * self.plan.forest().n_splits() as f32)
            + 2.0 * spilled(2.0 * self.plan.forest().n_splits() as f32);
        let step = (self.units.walk_step + 1.5 * gathers as f32) * uncached;
        400.0 + n_trees * (4.0 + step * n_splits)
    }

    /// Adding one leaf for one row.
    fn leaf(&self) -> f32 {
        match (self.plan.forest().is_linear(), self.plan.forest().leaf_width()) {
            (true, _) => 40.0,
            (false, 1) => 3.0,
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

/// How many splits of a tree a row is expected to meet after a head of each size.
///
/// `.arb` holds no row counts. So the share of rows that meet a split is taken to lie between two
/// guesses: that every split halves its rows, and that every leaf gets as many.
struct Paths {
    after_splits: [f32; MAX_HEAD + 1],
    after_levels: [f32; MAX_LEVELS + 1],
}

impl Paths {
    fn new(plan: &Plan, takes_sets: bool) -> Self {
        let mut paths = Self { after_splits: [0.0; _], after_levels: [0.0; _] };
        let sample = sample(&plan.trees).zip(sample(&plan.walk.roots));
        let weight = 1.0 / sample.len() as f32;
        let (mut visitor, mut shares, mut exits) = (Visitor::default(), Vec::new(), Vec::new());
        for (tree, &root) in sample.filter(|_| !plan.forest().is_symmetric()) {
            shares.clear();
            visitor.visit(plan.forest(), tree, |_, _, subtree| {
                let by_depth = 1.0 / (1u32 << subtree.depth.min(31)) as f32;
                let by_leaves = (subtree.n_splits + 1) as f32 / tree.leaves.len() as f32;
                let share = weight * (0.75 * by_depth + 0.25 * by_leaves);
                paths.after_levels[MAX_LEVELS.min(subtree.depth as usize)] += share;
                shares.push(share);
            });
            let (mut left, mut sizes) = (shares.iter().sum::<f32>(), paths.after_splits.iter_mut());
            grow_head(&plan.walk, root, MAX_HEAD, takes_sets, &mut exits, |place, _| {
                sizes.next().into_iter().for_each(|walked| *walked += left);
                left -= shares[place as usize - tree.splits.start];
            });
            sizes.for_each(|walked| *walked += left);
        }
        for level in (0..MAX_LEVELS).rev() {
            paths.after_levels[level] += paths.after_levels[level + 1];
        }
        paths
    }
}

#[derive(Default)]
pub(super) struct Costs {
    n_trees: f32,
    one_row: f32,
    /// What a dense row adds to that.
    reading_a_row: f32,
    narrow_block: f32,
    block: f32,
    row_in_block: f32,
}

impl Costs {
    /// The quickest engine for a call, and its cycles.
    pub fn best(&self, n_rows: usize, is_dense: bool, request: &Request<'_>) -> (Engine, f32) {
        let reading = if is_dense { self.reading_a_row } else { 0.0 };
        let row_by_row = n_rows as f32 * (self.one_row + reading);
        let blocks = match n_rows {
            ..=WORD_ROWS => self.narrow_block,
            _ => n_rows.div_ceil(BLOCK_ROWS) as f32 * self.block,
        };
        let across_rows = blocks + n_rows.next_multiple_of(WORD_ROWS) as f32 * self.row_in_block;
        let (engine, cycles) =
            match across_rows < row_by_row && request.working_width() <= MAX_BLOCK_WIDTH {
                true => (Engine::AcrossRows, across_rows),
                false => (Engine::RowByRow, row_by_row),
            };
        (engine, cycles * request.trees.len() as f32 / self.n_trees.max(1.0))
    }
}
