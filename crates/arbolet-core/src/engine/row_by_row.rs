//! Predicts one row at a time: across trees as far as the heads reach, and then by the walk.

use core::mem::MaybeUninit;
use core::ops::Range;

use fearless_simd::prelude::*;

use super::across_trees::{AcrossTrees, BAND_MULTIPLE};
use super::buffer::{Line, Scratch, carve, lines_for, zeroed};
use super::row_keys::RowKeys;
use super::totals::write_converted;
use super::walk::{Keys, Lanes};
use super::{Call, Plan};
use crate::forest::{Float, Request, ValuesMut};
use crate::simd::dispatch;

/// Trees whose leaves are found together.
const GROUP_TREES: usize = 4 * BAND_MULTIPLE;
/// 48 KiB, which is enough for two thousand features.
const STACK_LINES: usize = 768;

/// One row's working memory.
struct Room<'a, S> {
    slots: &'a mut [i32],
    derived: &'a mut [f32],
    exits: &'a mut [u8],
    places: &'a mut [u32],
    lanes: &'a mut [u32],
    results: &'a mut [S],
}

impl<'a, S: Float> Room<'a, S> {
    /// The length of each field, in order.
    #[inline(always)]
    fn lengths(plan: &Plan, request: &Request<'_>) -> [usize; 6] {
        let n_trees = plan.trees.len().min(GROUP_TREES);
        let n_places = if adds_exits(plan, request).is_some() { 0 } else { n_trees };
        let (n_slots, n_derived) = (plan.inputs.n_slots(), plan.forest().n_derived());
        [
            n_slots,
            n_derived,
            n_trees.next_multiple_of(64),
            n_places,
            if n_places == 0 { 0 } else { Lanes::room_for(n_places) },
            request.working_width(),
        ]
    }

    #[inline(always)]
    fn n_lines(plan: &Plan, request: &Request<'_>) -> usize {
        let sizes = [4, 4, 1, 4, 4, size_of::<S>()];
        Self::lengths(plan, request)
            .iter()
            .zip(sizes)
            .map(|(length, size)| lines_for::<u8>(length * size))
            .sum()
    }

    #[inline(always)]
    fn new(plan: &Plan, request: &Request<'_>, mut lines: &'a mut [Line]) -> Self {
        let [slots, derived, exits, places, lanes, results] = Self::lengths(plan, request);
        Self {
            slots: carve(&mut lines, slots),
            derived: carve(&mut lines, derived),
            exits: carve(&mut lines, exits),
            places: carve(&mut lines, places),
            lanes: carve(&mut lines, lanes),
            results: carve(&mut lines, results),
        }
    }
}

/// The heads, if their exits give the values to add at once.
#[inline(always)]
fn adds_exits<'a>(plan: &'a Plan, request: &Request<'_>) -> Option<&'a AcrossTrees> {
    let adds_plain_leaves = request.output.is_sum() && plan.has_plain_leaves();
    plan.across_trees.as_ref().filter(|heads| heads.is_complete && adds_plain_leaves)
}

#[inline]
pub(super) fn fits_the_stack(plan: &Plan, request: &Request<'_>) -> bool {
    // Rounding each field up to a line takes less than the kibibyte.
    const FOR_TREES: usize = GROUP_TREES * 21 + 1024;
    let words = plan.inputs.n_slots() + plan.inputs.n_cells + 2 * request.working_width();
    4 * words <= STACK_LINES * size_of::<Line>() - FOR_TREES
}

#[inline(never)]
pub(super) fn predict<T: Float, S: Float>(
    call: &Call<'_, T>,
    out: ValuesMut<'_>,
    scratch: &mut Scratch,
) {
    dispatch!(call.plan.level, simd => predict_rows::<_, T, S>(simd, call, out, scratch));
}

#[inline(always)]
fn predict_rows<V: Simd, T: Float, S: Float>(
    simd: V,
    call: &Call<'_, T>,
    mut out: ValuesMut<'_>,
    scratch: &mut Scratch,
) {
    let Call { plan, rows, request } = *call;
    let forest = plan.forest();
    let n_lines = Room::<S>::n_lines(plan, request);
    let mut stack = [MaybeUninit::uninit(); STACK_LINES];
    let lines = match stack.get_mut(..n_lines) {
        Some(stack) => zeroed(stack),
        None => scratch.buffers().keys.take(n_lines),
    };
    let room = Room::<S>::new(plan, request, lines);
    let keys = RowKeys::new(*call);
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
            let skipped = first % BAND_MULTIPLE;
            if let Some(heads) = &plan.across_trees {
                heads.route(plan.level, &ranks, first - skipped..trees.end, room.exits);
            }
            let exits = &room.exits[skipped..][..trees.len()];
            if let Some(heads) = adds_exits(plan, request) {
                add_values(
                    plan,
                    first,
                    heads.values::<S>(forest),
                    heads.number(first, exits),
                    room.results,
                );
            } else {
                let lanes = Lanes { places: &mut room.places[..trees.len()], room: room.lanes };
                find_leaves(call, index, trees.clone(), exits, room.slots, rounded, lanes);
                record_leaves(call, index, first, &room.places[..trees.len()], room.results);
            }
            first = trees.end;
        }
        forest.end_row(request, index, room.results);
        write_converted(&mut out, index * request.width, &room.results[..request.width]);
    }
}

/// Finds the place of the row's leaf in each of `trees`, from its `exits` if there are heads.
#[inline(never)]
fn find_leaves<T: Float>(
    call: &Call<'_, T>,
    index: usize,
    trees: Range<usize>,
    exits: &[u8],
    slots: &[i32],
    rounded: bool,
    lanes: Lanes<'_>,
) {
    let Plan { walk, level, .. } = call.plan;
    let keys = Keys {
        slots,
        stride: 0,
        rounded,
        fails_exactly: &|_, split| call.fails_exactly(index, split),
    };
    if let Some(heads) = &call.plan.across_trees {
        for (place, exit) in lanes.places.iter_mut().zip(heads.number(trees.start, exits)) {
            *place = heads.place(walk, exit);
        }
        if heads.is_complete {
            return;
        }
    } else if call.plan.forest().is_symmetric() {
        return walk.ask_all(&call.plan.trees[trees], lanes.places, &keys, 0);
    } else {
        lanes.places.copy_from_slice(&walk.roots[trees]);
    }
    walk.descend(*level, lanes, &keys);
}

#[inline(always)]
fn record_leaves<T: Float, S: Float>(
    call: &Call<'_, T>,
    index: usize,
    first_tree: usize,
    places: &[u32],
    results: &mut [S],
) {
    let Call { plan, rows, request } = *call;
    let (forest, first_leaf) = (plan.forest(), plan.walk.first_leaf());
    let leaves = places.iter().map(|place| (place - first_leaf) as usize);
    if request.output.is_sum() && plan.has_plain_leaves() {
        return add_values(plan, first_tree, forest.stored_leaves::<S>(), leaves, results);
    }
    let row = rows.row(index, request);
    for (number, leaf) in (first_tree..).zip(leaves) {
        forest.record(request, number, plan.margins[number] as usize, leaf, &row, results);
    }
}

/// Adds the `values` at `indices`, which belong to consecutive trees.
#[inline(always)]
pub(super) fn add_values<S: Float>(
    plan: &Plan,
    first_tree: usize,
    values: &[S::Stored],
    indices: impl Iterator<Item = usize>,
    sums: &mut [S],
) {
    let values = indices.map(|index| values[index].into());
    if plan.forest().n_margins() == 1 {
        sums[0] = values.fold(sums[0], |sum, value| sum + value);
    } else {
        values
            .zip(&plan.margins[first_tree..])
            .for_each(|(value, &margin)| sums[margin as usize] += value);
    }
}
