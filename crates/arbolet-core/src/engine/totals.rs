//! Gathers the results of a block of rows, one tree at a time.

use core::ops::Range;

use fearless_simd::prelude::*;

use super::Call;
use super::buffer::Buffer;
use crate::forest::{Float, Output, ValuesMut};
use crate::simd::dispatch;

/// The rows whose bits fill a `u64`, and whose leaf positions fill one of the widest vectors.
pub(super) const WORD_ROWS: usize = 64;

pub(super) struct Totals<'a, T, S> {
    call: Call<'a, T>,
    rows: Range<usize>,
    values: &'a mut [S],
    /// Whether `values` lists each word of rows column by column, so that vectors run along the
    /// rows. Otherwise it lists row by row, which suits leaves that take work of their own.
    by_column: bool,
}

impl<'a, T: Float, S: Float> Totals<'a, T, S> {
    /// Starts the results of `rows`. A caller that fills [`Self::columns`] itself `has_tables`.
    pub fn new(
        call: Call<'a, T>,
        rows: Range<usize>,
        has_tables: bool,
        buffer: &'a mut Buffer,
    ) -> Self {
        let (forest, request) = (call.plan.forest(), call.request);
        let has_plain_leaves = forest.leaf_width() == 1 && !forest.is_linear();
        let by_column = has_plain_leaves || has_tables || request.output == Output::Leaves;
        let width = request.working_width();
        let values = buffer.take::<S>(rows.len().next_multiple_of(WORD_ROWS) * width);
        if !by_column {
            for (index, results) in rows.clone().zip(values.chunks_mut(width)) {
                forest.begin_row(request, index, results);
            }
        } else if request.output.is_sum() {
            for (word, columns) in
                values.as_chunks_mut::<WORD_ROWS>().0.chunks_mut(width).enumerate()
            {
                let first = rows.start + word * WORD_ROWS;
                for (margin, column) in columns.iter_mut().enumerate() {
                    *column = match request.base_margin {
                        None => [forest.start(request, first, margin); WORD_ROWS],
                        Some(_) => {
                            core::array::from_fn(|lane| forest.start(request, first + lane, margin))
                        }
                    };
                }
            }
        }
        Self { call, rows, values, by_column }
    }

    /// One column's values, for each word of rows.
    #[inline(always)]
    pub fn columns(&mut self, column: usize) -> impl Iterator<Item = &mut [S; WORD_ROWS]> {
        let width = self.call.request.working_width();
        self.values
            .as_chunks_mut()
            .0
            .chunks_exact_mut(width)
            .map(move |columns| &mut columns[column])
    }

    /// Enters where each row's leaf stands in tree `number`. Positions past the last row must be in
    /// the tree too.
    #[inline(always)]
    pub fn record<P: Copy + Into<u32>>(&mut self, number: usize, positions: &[P]) {
        let Call { plan, request, .. } = self.call;
        let (forest, tree) = (plan.forest(), &plan.trees[number]);
        if !self.by_column {
            return self.record_by_row(number, positions);
        }
        let words = positions.chunks(WORD_ROWS);
        if request.output == Output::Leaves {
            for (column, positions) in self.columns(number - request.trees.start).zip(words) {
                for (result, &position) in column.iter_mut().zip(positions) {
                    let number = forest.leaf_number(tree.leaves.start + position.into() as usize);
                    *result = S::from_f64((number.unwrap_or(0) as u32).into());
                }
            }
            return;
        }
        let leaves = &forest.stored_leaves::<S>()[tree.leaves.clone()];
        let value = |position: P| leaves[position.into() as usize].into();
        if request.output.is_sum() {
            for (column, positions) in self.columns(tree.margin).zip(words) {
                column
                    .iter_mut()
                    .zip(positions)
                    .for_each(|(sum, &position)| *sum += value(position));
            }
        } else {
            for (column, positions) in self.columns(number - request.trees.start).zip(words) {
                column
                    .iter_mut()
                    .zip(positions)
                    .for_each(|(result, &position)| *result = value(position));
            }
        }
    }

    #[inline(never)]
    fn record_by_row<P: Copy + Into<u32>>(&mut self, number: usize, positions: &[P]) {
        let Call { plan, rows, request } = self.call;
        let tree = &plan.trees[number];
        let results = self.values.chunks_exact_mut(request.working_width());
        for ((index, results), &position) in self.rows.clone().zip(results).zip(positions) {
            let leaf = tree.leaves.start + position.into() as usize;
            plan.forest().record(
                request,
                number,
                tree.margin,
                leaf,
                &rows.row(index, request),
                results,
            );
        }
    }

    /// Completes the results and writes them to their rows of `out`.
    pub fn finish(self, out: &mut ValuesMut<'_>) {
        dispatch!(self.call.plan.level, simd => self.finish_with(simd, out));
    }

    #[inline(always)]
    fn finish_with<V: Simd>(self, _: V, out: &mut ValuesMut<'_>) {
        let (forest, request) = (self.call.plan.forest(), self.call.request);
        let (width, working_width) = (request.width(), request.working_width());
        if !self.by_column {
            for (index, results) in self.rows.zip(self.values.chunks_mut(working_width)) {
                forest.end_row(request, index, results);
                write_converted(out, index * width, &results[..width]);
            }
            return;
        }
        let words = self.values.as_chunks_mut::<WORD_ROWS>().0.chunks_mut(working_width);
        for (first, columns) in self.rows.clone().step_by(WORD_ROWS).zip(words) {
            if request.output.is_sum() {
                forest.finish(request, first, columns);
            }
            let cells = first * width..self.rows.end.min(first + WORD_ROWS) * width;
            match out {
                ValuesMut::F32(out) => write_transposed(&mut out[cells], &columns[..width]),
                ValuesMut::F64(out) => write_transposed(&mut out[cells], &columns[..width]),
            }
        }
    }
}

#[inline(always)]
fn write_transposed<S: Float, O: Float>(out: &mut [O], columns: &[[S; WORD_ROWS]]) {
    if let [column] = columns {
        return convert(out, column);
    }
    for (lane, row) in (0..WORD_ROWS).zip(out.chunks_exact_mut(columns.len())) {
        row.iter_mut()
            .zip(columns)
            .for_each(|(out, column)| *out = O::from_f64(column[lane].to_f64()));
    }
}

/// Writes `results` to `out` from `start` on.
#[inline(always)]
pub(super) fn write_converted<S: Float>(out: &mut ValuesMut<'_>, start: usize, results: &[S]) {
    match out {
        ValuesMut::F32(out) => convert(&mut out[start..], results),
        ValuesMut::F64(out) => convert(&mut out[start..], results),
    }
}

#[inline(always)]
fn convert<S: Float, O: Float>(out: &mut [O], results: &[S]) {
    out.iter_mut().zip(results).for_each(|(out, result)| *out = O::from_f64(result.to_f64()));
}
