//! Predicts one row at a time: across trees as far as the heads reach, and then by the walk.

use core::mem::MaybeUninit;
use core::ops::Range;

use fearless_simd::prelude::*;

use super::across_trees::BAND_MULTIPLE;
use super::buffer::{Line, Scratch, carve, lines_for, zeroed};
use super::row_keys::RowKeys;
use super::totals::write_converted;
use super::walk::Lanes;
use super::{Call, Plan};
use crate::forest::{Float, Request, ValuesMut};
use crate::simd::dispatch;

/// Trees whose leaves are found together.
const GROUP_TREES: usize = 4 * BAND_MULTIPLE;
/// 32 KiB, which is enough for three thousand features.
const STACK_LINES: usize = 512;

/// One row's working memory.
struct Room<'a, S> {
    slots: &'a mut [i32],
    derived: &'a mut [f32],
    exits: &'a mut [u8],
    places: &'a mut [u32],
    pending: &'a mut [u16],
    results: &'a mut [S],
}

impl<'a, S: Float> Room<'a, S> {
    /// The length of each field, in order.
    #[inline(always)]
    fn lengths(plan: &Plan, request: &Request<'_>) -> [usize; 6] {
        let n_trees = plan.trees.len().min(GROUP_TREES);
        let (n_slots, n_derived) = (plan.inputs.n_slots(), plan.forest().n_derived());
        [
            n_slots,
            n_derived,
            n_trees.next_multiple_of(64),
            n_trees,
            n_trees,
            request.working_width(),
        ]
    }

    #[inline(always)]
    fn n_lines(plan: &Plan, request: &Request<'_>) -> usize {
        let sizes = [4, 4, 1, 4, 2, size_of::<S>()];
        Self::lengths(plan, request)
            .iter()
            .zip(sizes)
            .map(|(length, size)| lines_for::<u8>(length * size))
            .sum()
    }

    #[inline(always)]
    fn new(plan: &Plan, request: &Request<'_>, mut lines: &'a mut [Line]) -> Self {
        let [slots, derived, exits, places, pending, results] = Self::lengths(plan, request);
        Self {
            slots: carve(&mut lines, slots),
            derived: carve(&mut lines, derived),
            exits: carve(&mut lines, exits),
            places: carve(&mut lines, places),
            pending: carve(&mut lines, pending),
            results: carve(&mut lines, results),
        }
    }
}

#[inline]
pub(super) fn fits_the_stack(plan: &Plan, request: &Request<'_>) -> bool {
    Room::<f64>::n_lines(plan, request) <= STACK_LINES
}

pub(super) fn predict<T: Float, S: Float>(
    call: Call<'_, T>,
    out: ValuesMut<'_>,
    scratch: &mut Scratch,
) {
    dispatch!(call.plan.level, simd => predict_rows::<_, T, S>(simd, call, out, scratch));
}

#[inline(always)]
fn predict_rows<V: Simd, T: Float, S: Float>(
    simd: V,
    call: Call<'_, T>,
    mut out: ValuesMut<'_>,
    scratch: &mut Scratch,
) {
    let Call { plan, rows, request } = call;
    let forest = plan.forest();
    let n_lines = Room::<S>::n_lines(plan, request);
    let mut stack = [MaybeUninit::uninit(); STACK_LINES];
    let lines = match stack.get_mut(..n_lines) {
        Some(stack) => zeroed(stack),
        None => scratch.buffers().keys.take(n_lines),
    };
    let mut room = Room::<S>::new(plan, request, lines);
    let keys = RowKeys::new(call);
    let rounded = keys.reader.rounds::<T>();
    let mut ranks = [0; 256];

    for index in 0..rows.len() {
        keys.read(simd, index, index.checked_sub(1), room.slots, room.derived);
        if let Some(heads) = &plan.across_trees {
            heads.rank(simd, room.slots, &mut ranks, rounded, |feature| {
                call.exact_key(index, feature)
            });
        }
        forest.begin_row(request, index, room.results);
        let mut first = request.trees.start;
        while first < request.trees.end {
            let trees = first..request.trees.end.min(first - first % BAND_MULTIPLE + GROUP_TREES);
            find_leaves(simd, call, index, trees.clone(), &ranks, rounded, &mut room);
            record_leaves(call, index, first, &room.places[..trees.len()], room.results);
            first = trees.end;
        }
        forest.end_row(request, index, room.results);
        write_converted(&mut out, index * request.width, &room.results[..request.width]);
    }
}

/// Leaves the place of each tree's leaf at the start of the room's places.
#[inline(always)]
fn find_leaves<V: Simd, T: Float, S>(
    simd: V,
    call: Call<'_, T>,
    index: usize,
    trees: Range<usize>,
    ranks: &[u8; 256],
    rounded: bool,
    room: &mut Room<'_, S>,
) {
    let plan = call.plan;
    let places = &mut room.places[..trees.len()];
    if let Some(heads) = &plan.across_trees {
        let skipped = trees.start % BAND_MULTIPLE;
        heads.route(simd, ranks, trees.start - skipped..trees.end, room.exits);
        heads.find_places(trees.start, &room.exits[skipped..], places);
        if heads.is_complete {
            return;
        }
    } else if plan.forest().is_symmetric() {
        let fails_exactly = |split| call.fails_exactly(index, split);
        return plan.walk.ask_all(&plan.trees[trees], places, room.slots, rounded, &fails_exactly);
    } else {
        places.copy_from_slice(&plan.walk.roots[trees]);
    }
    let lanes = Lanes { places, pending: room.pending };
    plan.walk.descend(lanes, room.slots, 0, rounded, &|_, split| call.fails_exactly(index, split));
}

#[inline(always)]
fn record_leaves<T: Float, S: Float>(
    call: Call<'_, T>,
    index: usize,
    first_tree: usize,
    places: &[u32],
    results: &mut [S],
) {
    let Call { plan, rows, request } = call;
    let forest = plan.forest();
    let leaves = places.iter().map(|place| (place - plan.walk.first_leaf()) as usize);
    let values = forest.stored_leaves::<S>();
    if !request.output.is_sum() || forest.leaf_width() > 1 || forest.is_linear() {
        let row = rows.row(index, request);
        for (number, leaf) in (first_tree..).zip(leaves) {
            forest.record(request, number, plan.trees[number].margin, leaf, &row, results);
        }
    } else if forest.n_margins() == 1 {
        results[0] = leaves.fold(results[0], |sum, leaf| sum + values[leaf].into());
    } else {
        for (tree, leaf) in plan.trees[first_tree..].iter().zip(leaves) {
            results[tree.margin] += values[leaf].into();
        }
    }
}
