//! Predicts a batch by walking all its rows down one tree before the next, so that a forest that
//! outgrows the cache is fetched once per block of rows.

use super::Call;
use super::buffer::{Buffers, carve, lines_for};
use super::row_keys::RowKeys;
use super::totals::{Totals, WORD_ROWS};
use super::walk::{Keys, Lanes};
use crate::forest::{Float, Request, ValuesMut};
use crate::simd::dispatch;

/// What a block's keys and totals may take of the second-level cache.
const BLOCK_BYTES: usize = 384 << 10;

/// How many rows walk together.
pub(super) fn block_rows(n_slots: usize, request: &Request<'_>) -> usize {
    let row_bytes = 4 * n_slots + 8 * request.working_width() + 20;
    (BLOCK_BYTES / row_bytes).next_multiple_of(WORD_ROWS).max(WORD_ROWS)
}

pub(super) fn predict<T: Float, S: Float>(
    call: &Call<'_, T>,
    mut out: ValuesMut<'_>,
    buffers: &mut Buffers,
) {
    let Call { plan, rows, request } = *call;
    let (n_slots, n_derived) = (plan.inputs.n_slots(), plan.forest().n_derived());
    let block_rows = block_rows(n_slots, request).min(rows.len().next_multiple_of(WORD_ROWS));
    let n_lines = lines_for::<f32>(n_derived)
        + lines_for::<u32>(block_rows)
        + lines_for::<u32>(Lanes::room_for(block_rows));
    let mut lines = buffers.routes.take(n_lines);
    let derived = carve::<f32>(&mut lines, n_derived);
    let places = carve::<u32>(&mut lines, block_rows);
    let room = carve(&mut lines, Lanes::room_for(block_rows));
    let slots = buffers.keys.take::<i32>(block_rows * n_slots);
    let keys = RowKeys::new(*call);
    let rounded = keys.reader.rounds::<T>();

    for first in (0..rows.len()).step_by(block_rows) {
        let block = first..rows.len().min(first + block_rows);
        dispatch!(plan.level, simd => for (lane, index) in block.clone().enumerate() {
            let previous = index.checked_sub(block_rows);
            keys.read(simd, index, previous, &mut slots[lane * n_slots..][..n_slots], derived);
        });
        let mut totals = Totals::<S>::new(call, block.clone(), false, &mut buffers.totals);
        let positions = &mut places[..block.len().next_multiple_of(WORD_ROWS)];
        positions.fill(0);
        let fails_exactly = &|lane, split| call.fails_exactly(first + lane, split);
        let keys = Keys { slots, stride: n_slots, rounded, fails_exactly };
        for number in request.trees() {
            let places = &mut positions[..block.len()];
            let tree = &plan.trees[number..=number];
            if plan.forest().is_symmetric() {
                for (lane, place) in places.chunks_mut(1).enumerate() {
                    plan.walk.ask_all(tree, place, &keys, lane);
                }
            } else {
                places.fill(plan.walk.roots[number]);
                plan.walk.descend(plan.level, Lanes { places, room }, &keys);
            }
            let first_leaf = plan.walk.first_leaf() + tree[0].leaves.start as u32;
            places.iter_mut().for_each(|place| *place -= first_leaf);
            totals.record(number, positions);
        }
        totals.finish(&mut out);
    }
}
