//! Estimates what each engine would cost, in cycles, from the shape of the forest.

mod paths;
mod units;

use alloc::vec::Vec;

use paths::Paths;
pub(super) use units::CYCLES_PER_NANOSECOND;
use units::{NARROW_ROUTE, Units, spilled};

use super::across_rows::{BLOCK_ROWS, Form};
use super::across_trees::{self, Layout, MAX_HEAD, MAX_LEVELS, Reach, band_vectors, byte_lanes};
use super::ladder::MAX_RUNGS;
use super::permute::has_wide_permutes;
use super::shape::Visitor;
use super::totals::WORD_ROWS;
use super::{Engine, Plan};
use crate::forest::{Precision, Request, Tree};

/// Trees that are looked at closely.
const SAMPLE_TREES: usize = 16;
/// Above this many results a row, a block's results would outgrow every cache.
const MAX_BLOCK_WIDTH: usize = 1 << 14;
/// Heads take category tests if their bits need at most this many times the forest's bytes.
const MAX_SET_BITS_GROWTH: usize = 4;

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
        let (Plan { trees, inputs, .. }, forest) = (self.plan, self.plan.forest());
        let (n_trees, n_cells) = (trees.len() as f32, inputs.n_cells as f32);
        let (weight, mut visitor) = (n_trees / sample(trees).len() as f32, Visitor::default());
        let (mut routed, mut per_row, mut n_splits) = (0.0, 0.0, 0.0);
        for tree in sample(trees) {
            let form = Form::of(forest, tree, &mut visitor);
            routed += weight * (form.work(tree) + 12.0);
            n_splits += weight * tree.splits.len().min(form.n_positions(tree)) as f32;
            per_row += weight * self.leaf_in_block(form, tree);
        }
        let n_tests = match inputs.categorical.len() {
            0 => n_splits.min((self.n_used_slots * MAX_RUNGS) as f32),
            _ => n_splits,
        };
        let per_block = routed + n_tests + 10.0 * n_cells;
        Costs {
            n_trees,
            one_row: self
                .plan
                .shallow
                .as_ref()
                .map_or_else(|| self.one_row(reach), |shallow| shallow.cycles(trees.len())),
            reading_a_row: 0.8 * n_cells,
            narrow_block: 400.0 + NARROW_ROUTE * per_block,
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
        let n_fields =
            reach.map_or(0, |reach| Layout { reach, n_ladders: self.n_used_slots }.n_fields());
        let lanes = byte_lanes(self.plan.level);
        let band = band_vectors(n_trees.div_ceil(lanes));
        let step =
            self.units.field * n_fields as f32 + self.units.ladder * self.n_used_slots as f32;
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
        // Nodes miss the cache, and in a forest eight times that size, the next cache too.
        let bytes = 16.0 * self.plan.forest().n_splits() as f32;
        let uncached = 1.0 + spilled(bytes) + 2.0 * spilled(bytes / 8.0);
        let step = (self.units.step + 1.5 * gathers as f32) * uncached;
        400.0 + n_trees * (4.0 + step * n_splits)
    }

    /// Going from one row's position in a tree to adding its leaf, in a block.
    fn leaf_in_block(&self, form: Form, tree: &Tree) -> f32 {
        let (forest, n_positions) = (self.plan.forest(), form.n_positions(tree));
        let is_small = !forest.is_linear() && forest.leaf_width() <= 32 && n_positions <= 1024;
        if form == Form::Top {
            let below_top = (self.paths.after_splits[0] - 0.7 * Form::TOP_DEPTH as f32).max(2.0);
            8.0 + self.leaf() + 3.0 * self.units.step * below_top
        } else if has_wide_permutes(self.plan.level) && is_small {
            let table = if forest.sum_precision() == Precision::F64 { 0.25 } else { 0.12 };
            table * forest.leaf_width() as f32 * (1.0 + n_positions as f32 / 200.0)
        } else if self.plan.has_plain_leaves() {
            1.0
        } else {
            self.leaf()
        }
    }

    /// Adding one leaf for one row.
    fn leaf(&self) -> f32 {
        match (self.plan.forest().is_linear(), self.plan.forest().leaf_width()) {
            (true, _) => 20.0,
            (false, 1) => 3.0,
            (false, width) => 8.0 + width as f32 / 4.0,
        }
    }
}

/// Those of the trees that are looked at closely.
fn sample<T>(trees: &[T]) -> impl ExactSizeIterator<Item = &T> {
    trees.iter().step_by(trees.len() / SAMPLE_TREES + 1)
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
