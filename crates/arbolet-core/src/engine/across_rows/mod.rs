//! The across-rows engine: a block of 512 rows through one tree at a time, with a bit per row.
//!
//! 1. [`outcomes`] finds, for each distinct test, the set of rows that fail it.
//! 2. [`route`] combines those sets into each row's position in a tree.
//! 3. [`leaves`] looks up the leaves at those positions, and adds them.

mod categories;
mod leaves;
mod outcomes;
mod positions;
mod ranks;
mod route;
#[cfg(target_arch = "x86_64")]
mod tables;
mod tile;

use leaves::Leaves;
use outcomes::Tests;
use positions::Positions;
use route::Routes;
pub(super) use route::estimate;

use super::buffer::{Buffers, Line, carve, lines_for};
use super::totals::{Totals, WORD_ROWS};
use super::{Call, Plan};
use crate::forest::{Float, Forest, Tree, ValuesMut};

/// The rows whose bits fill a [`Line`].
pub(super) const BLOCK_ROWS: usize = 8 * WORD_ROWS;

pub(super) struct AcrossRows {
    tests: Tests,
    routes: Routes,
    leaves: Leaves,
}

impl AcrossRows {
    /// `None` if a tree has too many leaves, or the forest too many distinct tests.
    pub fn new(plan: &Plan) -> Option<Self> {
        if !fits(plan.forest(), &plan.trees) {
            return None;
        }
        let (tests, test_of_split) = Tests::new(plan.forest(), &plan.inputs);
        if tests.len() > route::MAX_TESTS {
            return None;
        }
        let routes = Routes::new(plan, &test_of_split, tests.len());
        Some(Self { leaves: Leaves::new(plan, &routes), tests, routes })
    }
}

/// Whether no tree is too large for this engine.
pub(super) fn fits(forest: &Forest<'_>, trees: &[Tree]) -> bool {
    forest.is_symmetric() || trees.iter().all(|tree| tree.leaves.len() <= route::MAX_LEAVES)
}

pub(super) fn predict<T: Float, S: Float>(
    AcrossRows { tests, routes, leaves }: &AcrossRows,
    call: &Call<'_, T>,
    mut out: ValuesMut<'_>,
    buffers: &mut Buffers,
) {
    let wanted = call.request.trees();
    let failing = buffers.sets.take::<Line>(tests.len());
    let mut tester = tests.tester(*call, &mut buffers.keys, &mut buffers.ranks);
    let mut lines =
        buffers.routes.take(route::N_SLOTS + lines_for::<Positions>(route::BUNDLE_TREES));
    let positions = carve::<Positions>(&mut lines, route::BUNDLE_TREES);
    let slots: &mut route::Slots = lines.try_into().expect("that many were taken");

    for first in (0..call.rows.len()).step_by(BLOCK_ROWS) {
        let block = first..call.rows.len().min(first + BLOCK_ROWS);
        tester.test(block.clone(), failing);
        let mut totals =
            Totals::<S>::new(call, block, leaves.adds_columns(call.request), &mut buffers.totals);
        for bundle in routes.bundles(wanted.clone()) {
            routes.route(call.plan.level, bundle, failing, slots, positions);
            let trees = bundle.trees.start.max(wanted.start)..bundle.trees.end.min(wanted.end);
            leaves.record(
                routes,
                trees.clone(),
                &positions[trees.start - bundle.trees.start..],
                &mut totals,
            );
        }
        totals.finish(&mut out);
    }
}
