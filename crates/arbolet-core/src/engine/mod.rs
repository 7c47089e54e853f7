//! The fast engines. Each gives the bits of the plain walk.
//!
//! They all compare 32-bit [keys](crate::forest::key). Where an `f64` value lies too close to an
//! `f64` threshold for that, they notice and ask the forest.

#![expect(clippy::needless_range_loop, reason = "kernels index several arrays by lane")]

mod across_rows;
mod across_trees;
mod buffer;
mod cost;
mod inputs;
mod keys;
mod ladder;
mod linear;
mod permute;
mod row_by_row;
mod row_keys;
mod shallow;
mod shape;
mod totals;
mod vectors;
mod walk;

use alloc::boxed::Box;
use alloc::vec::Vec;

use once_cell::race::OnceBox;

use across_rows::{AcrossRows, Cut};
use across_trees::AcrossTrees;
pub use buffer::Scratch;
use cost::Costs;
use inputs::Inputs;
use linear::LinearLeaves;
use shallow::Shallow;
use walk::Walk;

use crate::forest::{
    AnyRows, Float, Forest, FormatError, Layout, Precision, Request, Rows, Tree, ValuesMut,
};
use crate::simd::Level;

/// A way to find the leaves of some rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// One row at a time, through many trees at once. For a few rows.
    RowByRow,
    /// One tree at a time, for 512 rows at once, with a bit per row. For batches.
    AcrossRows,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 2] = [Self::RowByRow, Self::AcrossRows];
}

self_cell::self_cell! {
    struct OwnedForest {
        owner: Box<[u8]>,
        #[covariant]
        dependent: Forest,
    }
}

/// A forest that is prepared for the fast engines.
pub struct Plan {
    forest: OwnedForest,
    level: Level,
    trees: Vec<Tree>,
    /// Each tree's margin again, packed for the loop that adds leaves.
    margins: Vec<u32>,
    inputs: Inputs,
    walk: Walk,
    linear: Option<LinearLeaves>,
    across_trees: Option<AcrossTrees>,
    shallow: Option<Shallow>,
    /// Prepared by the first batch, so that a caller who sends single rows never pays for it.
    across_rows: OnceBox<Option<AcrossRows>>,
    costs: Costs,
    /// The most results for which one row's working memory fits the stack.
    widest_on_the_stack: usize,
}

impl Plan {
    /// The number of rows of which every engine prefers a multiple.
    pub const BLOCK_ROWS: usize = across_rows::BLOCK_ROWS;

    /// Checks `.arb` bytes and prepares them for the instructions of `level`.
    pub fn new(bytes: Vec<u8>, level: Level) -> Result<Self, FormatError> {
        let owned = OwnedForest::try_new(bytes.into(), |bytes| Forest::open(bytes))?;
        let forest = owned.borrow_dependent();
        let trees: Vec<Tree> = forest.trees().collect();
        let inputs = Inputs::new(forest);
        let walk = Walk::new(forest, &trees, &inputs);
        let linear = LinearLeaves::new(forest, &trees);
        let mut plan = Self {
            forest: owned,
            level,
            margins: trees.iter().map(|tree| tree.margin as u32).collect(),
            trees,
            inputs,
            walk,
            linear,
            across_trees: None,
            shallow: None,
            across_rows: OnceBox::new(),
            costs: Costs::default(),
            widest_on_the_stack: 0,
        };
        plan.shallow = Shallow::new(&plan);
        let survey = cost::Survey::new(&plan);
        let heads =
            survey.best_reach().and_then(|reach| Some((reach, AcrossTrees::new(&plan, reach)?)));
        plan.costs = survey.costs(heads.as_ref().map(|&(reach, _)| reach));
        plan.across_trees = heads.map(|(_, heads)| heads);
        plan.widest_on_the_stack = row_by_row::widest_on_the_stack(&plan);
        Ok(plan)
    }

    /// Has batches route only `depth` levels of each tree with more than `most_leaves`, and walk
    /// the rest, whatever the estimates say. Like the choice of engine, this changes no result.
    pub fn cut(&mut self, most_leaves: usize, depth: u8) {
        self.costs.blocks.cut = Cut::new(most_leaves, depth);
        self.across_rows = OnceBox::new();
    }

    /// The forest itself.
    #[inline]
    pub fn forest(&self) -> &Forest<'_> {
        self.forest.borrow_dependent()
    }

    /// The quickest engine for these rows.
    pub fn engine<T: Float>(&self, rows: &Rows<'_, T>, request: &Request<'_>) -> Engine {
        self.costs.best(rows.len(), matches!(rows.layout, Layout::Dense { .. }), request).0
    }

    /// Roughly how many nanoseconds so many dense rows take on one thread.
    pub fn nanoseconds(&self, n_rows: usize, request: &Request<'_>) -> f32 {
        self.costs.best(n_rows, true, request).1 / cost::CYCLES_PER_NANOSECOND
    }

    /// Where to cut a call in two, so that a few odd rows do not start a block of their own.
    pub fn rows_in_blocks(&self, n_rows: usize, request: &Request<'_>) -> usize {
        let [blocks, words] =
            [Self::BLOCK_ROWS, totals::WORD_ROWS].map(|size| n_rows - n_rows % size);
        let time = |cut| self.nanoseconds(cut, request) + self.nanoseconds(n_rows - cut, request);
        if words > blocks && time(words) < time(blocks) { words } else { blocks }
    }

    /// Whether a call for one row would allocate in an empty [`Scratch`].
    #[inline]
    pub fn one_row_needs_scratch(&self, request: &Request<'_>) -> bool {
        request.working_width() > self.widest_on_the_stack
    }

    /// Predicts `rows` into `out`. A forest too large for `engine` is left to the other.
    ///
    /// # Panics
    /// Unless [`Forest::check_rows`] accepts `rows` and gives the length of `out`.
    #[inline(always)]
    pub fn predict<T: Float, O: Float>(
        &self,
        engine: Engine,
        rows: &Rows<'_, T>,
        request: &Request<'_>,
        out: &mut [O],
        scratch: &mut Scratch,
    ) {
        assert_eq!(out.len(), rows.len() * request.width());
        if out.is_empty() {
            return;
        }
        // Erased, so that the engines are compiled here and once, not in each caller.
        let out = O::erase_mut(out);
        match T::erase_rows(rows) {
            AnyRows::F32(rows) => self.predict_f32(engine, rows, request, out, scratch),
            AnyRows::F64(rows) => self.predict_f64(engine, rows, request, out, scratch),
        }
    }

    fn predict_f32(
        &self,
        engine: Engine,
        rows: &Rows<'_, f32>,
        request: &Request<'_>,
        out: ValuesMut<'_>,
        scratch: &mut Scratch,
    ) {
        Call { plan: self, rows, request }.run(engine, out, scratch);
    }

    fn predict_f64(
        &self,
        engine: Engine,
        rows: &Rows<'_, f64>,
        request: &Request<'_>,
        out: ValuesMut<'_>,
        scratch: &mut Scratch,
    ) {
        Call { plan: self, rows, request }.run(engine, out, scratch);
    }

    /// Whether each leaf is one stored number.
    #[inline(always)]
    fn has_plain_leaves(&self) -> bool {
        self.forest().leaf_width() == 1 && !self.forest().is_linear()
    }

    /// Whether a call adds leaves that hold a number for each of several margins.
    #[inline(always)]
    fn adds_vectors(&self, request: &Request<'_>) -> bool {
        let width = self.forest().leaf_width();
        width > 1 && width == self.forest().n_margins() && request.output.is_sum()
    }

    /// Appends the stored bytes of some plain leaves.
    fn copy_leaves(&self, leaves: impl Iterator<Item = usize>, bytes: &mut Vec<u8>) {
        let forest = self.forest();
        match forest.sum_precision() {
            Precision::F32 => {
                bytes.extend(leaves.flat_map(|leaf| forest.stored_leaves::<f32>()[leaf].to_bytes()))
            }
            Precision::F64 => {
                bytes.extend(leaves.flat_map(|leaf| forest.stored_leaves::<f64>()[leaf].to_bytes()))
            }
        }
    }

    fn across_rows(&self) -> Option<&AcrossRows> {
        self.across_rows.get_or_init(|| Box::new(AcrossRows::new(self))).as_ref()
    }
}

/// What stays the same throughout one call.
#[derive(Clone, Copy)]
struct Call<'a, T> {
    plan: &'a Plan,
    rows: &'a Rows<'a, T>,
    request: &'a Request<'a>,
}

impl<T: Float> Call<'_, T> {
    #[inline(always)]
    fn run(&self, engine: Engine, mut out: ValuesMut<'_>, scratch: &mut Scratch) {
        match self.plan.forest().sum_precision() {
            Precision::F32 => self.run_with::<f32>(engine, &mut out, scratch),
            Precision::F64 => self.run_with::<f64>(engine, &mut out, scratch),
        }
    }

    #[inline(always)]
    fn run_with<S: Float>(&self, engine: Engine, out: &mut ValuesMut<'_>, scratch: &mut Scratch) {
        if let (Engine::RowByRow, Some(shallow)) = (engine, &self.plan.shallow)
            && shallow.predict::<T, S>(self, out)
        {
            return;
        }
        match engine {
            Engine::AcrossRows if let Some(prepared) = self.plan.across_rows() => {
                prepared.predict::<T, S>(self, out, scratch.buffers());
            }
            _ => row_by_row::predict::<T, S>(self, out, scratch),
        }
    }
}
