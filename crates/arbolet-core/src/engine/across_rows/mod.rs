//! The across-rows engine: a block of 512 rows through one tree at a time, with a bit per row.
//!
//! 1. [`outcomes`] finds, for each distinct test, the set of rows that fail it.
//! 2. [`route`] combines those sets into the bits of each row's leaf position, with one logical
//!    operation per split.
//! 3. [`leaves`] turns the bits into bytes, looks the leaves up, and adds them.

mod categories;
mod leaves;
mod outcomes;
mod ranks;
mod route;
#[cfg(target_arch = "x86_64")]
mod tables;
mod tile;

use fearless_simd::prelude::*;

use super::buffer::{Buffers, Line};
use super::totals::{Totals, WORD_ROWS};
use super::{Call, Plan};
use crate::forest::{Float, ValuesMut};
use crate::simd::dispatch;
use leaves::Leaves;
use outcomes::Tests;
pub(super) use route::MAX_LEAVES;
pub(super) use route::MAX_TESTS;
use route::Routes;

/// The rows whose bits fill a [`Line`].
pub(super) const BLOCK_ROWS: usize = 8 * WORD_ROWS;

pub(super) struct AcrossRows {
    tests: Tests,
    routes: Routes,
    leaves: Leaves,
}

impl AcrossRows {
    pub fn new(plan: &Plan) -> Self {
        let (tests, test_of_split) = Tests::new(plan.forest(), &plan.inputs);
        let routes = Routes::new(plan.forest(), &plan.trees, test_of_split);
        Self { tests, routes, leaves: Leaves::new(plan) }
    }
}

pub(super) fn predict<T: Float, S: Float>(
    call: Call<'_, T>,
    mut out: ValuesMut<'_>,
    buffers: &mut Buffers,
) {
    let (engine, n_rows) = (call.plan.across_rows(), call.rows.len());
    let failing = buffers.sets.take::<Line>(engine.tests.len());
    let mut tester = engine.tests.tester(call, &mut buffers.keys, &mut buffers.ranks);
    let has_tables = engine.leaves.has_tables(call.request);
    for first in (0..n_rows).step_by(BLOCK_ROWS) {
        let block = first..n_rows.min(first + BLOCK_ROWS);
        tester.test(block.clone(), failing);
        let mut totals = Totals::<T, S>::new(call, block.clone(), has_tables, &mut buffers.totals);
        let beyond = buffers.routes.take(route::N_SLOTS).try_into().expect("that many were taken");
        dispatch!(call.plan.level, simd => {
            add_trees(simd, engine, call, failing, beyond, block.len(), &mut totals);
        });
        totals.finish(&mut out);
    }
}

#[inline(always)]
fn add_trees<V: Simd, T: Float, S: Float>(
    simd: V,
    engine: &AcrossRows,
    call: Call<'_, T>,
    failing: &[Line],
    beyond: &mut route::Slots,
    n_rows: usize,
    totals: &mut Totals<'_, T, S>,
) {
    let (trees, wanted) = (&call.plan.trees, call.request.trees());
    let has_tables = engine.leaves.has_tables(call.request);
    for bundle in engine.routes.bundles(wanted.clone()) {
        engine.routes.route(simd, bundle, failing, beyond);
        for number in bundle.trees.start.max(wanted.start)..bundle.trees.end.min(wanted.end) {
            let tree = &trees[number];
            let planes = engine.routes.planes::<V, 0>(simd, number, tree, failing, beyond);
            let low = leaves::bytes(simd, planes);
            if tree.leaves.len() > 256 {
                let high = leaves::bytes(
                    simd,
                    engine.routes.planes::<V, 8>(simd, number, tree, failing, beyond),
                );
                leaves::record_wide(simd, number, &low, &high, n_rows, totals);
            } else if has_tables {
                engine.leaves.add(simd, number, tree, &low, totals);
            } else {
                leaves::record(simd, number, &low, n_rows, totals);
            }
        }
    }
}
