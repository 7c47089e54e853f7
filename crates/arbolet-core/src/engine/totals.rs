//! Gathers the results of a block of rows, one tree at a time.

use core::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x4};

use super::buffer::Buffer;
use super::{Call, Plan};
use crate::forest::{Float, Output, Request, ValuesMut};
use crate::simd::dispatch;

/// The rows whose bits fill a `u64`, and whose leaf positions fill one of the widest vectors.
pub(super) const WORD_ROWS: usize = 64;

/// Enters leaves that take work of their own in results that are listed row by row.
trait RecordByRow<S> {
    fn record(&self, first_row: usize, number: usize, positions: &[u32], values: &mut [S]);
}

impl<T: Float, S: Float> RecordByRow<S> for Call<'_, T> {
    fn record(&self, first_row: usize, number: usize, positions: &[u32], values: &mut [S]) {
        let Self { plan, rows, request } = *self;
        let (forest, tree) = (plan.forest(), &plan.trees[number]);
        let results = values.chunks_exact_mut(request.working_width());
        let results = (first_row..).zip(results).zip(positions);
        dispatch!(plan.level, _simd => for ((index, results), &position) in results {
            let leaf = tree.leaves.start + position as usize;
            forest.record(request, number, tree.margin, leaf, &rows.row(index, request), results);
        });
    }
}

pub(super) struct Totals<'a, S> {
    pub plan: &'a Plan,
    pub request: &'a Request<'a>,
    /// Hides the type of the rows, which only linear leaves read.
    leaves: &'a dyn RecordByRow<S>,
    rows: Range<usize>,
    values: &'a mut [S],
    /// Whether `values` lists each word of rows column by column, so that vectors run along the
    /// rows. Otherwise it lists row by row, which suits leaves that take work of their own.
    by_column: bool,
}

impl<'a, S: Float> Totals<'a, S> {
    /// Starts the results of `rows`. A caller that fills [`Self::columns`] itself `has_tables`.
    pub fn new<T: Float>(
        call: &'a Call<'a, T>,
        rows: Range<usize>,
        has_tables: bool,
        buffer: &'a mut Buffer,
    ) -> Self {
        let (forest, request) = (call.plan.forest(), call.request);
        let by_column =
            call.plan.has_plain_leaves() || has_tables || request.output == Output::Leaves;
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
        Self { plan: call.plan, request, leaves: call, rows, values, by_column }
    }

    #[inline(always)]
    pub fn n_rows(&self) -> usize {
        self.rows.len()
    }

    /// The number of rows, rounded up to whole words.
    #[inline(always)]
    pub fn padded_rows(&self) -> usize {
        self.rows.len().next_multiple_of(WORD_ROWS)
    }

    /// One column's values, for each word of rows.
    #[inline(always)]
    pub fn columns(&mut self, column: usize) -> impl Iterator<Item = &mut [S; WORD_ROWS]> {
        let (width, mut rest) = (self.request.working_width(), self.values.as_chunks_mut().0);
        core::iter::from_fn(move || rest.split_off_mut(..width)?.get_mut(column))
    }

    /// Enters which of its leaves each row reaches in tree `number`. There must be one of the
    /// tree's leaves for each of the [padded rows](Self::padded_rows).
    #[inline(never)]
    pub fn record(&mut self, number: usize, leaves: &[u32]) {
        let (forest, tree) = (self.plan.forest(), &self.plan.trees[number]);
        let words = leaves.as_chunks::<WORD_ROWS>().0;
        if self.by_column && self.request.output.is_sum() {
            let values = &forest.stored_leaves::<S>()[tree.leaves.clone()];
            return dispatch!(self.plan.level, simd => self.add(simd, tree.margin, leaves, values));
        }
        for (first, leaves) in (0..self.rows.len()).step_by(WORD_ROWS).zip(words) {
            self.record_word(number, first, leaves);
        }
    }

    /// Adds to a margin the plain `leaves` at the rows' `positions`.
    #[inline(always)]
    pub fn add<V: Simd, P: Copy + Into<u32>>(
        &mut self,
        simd: V,
        margin: usize,
        positions: &[P],
        leaves: &[S::Stored],
    ) {
        let value = |position: P| leaves[position.into() as usize].into().to_f64();
        for (column, positions) in self.columns(margin).zip(positions.as_chunks::<WORD_ROWS>().0) {
            let value = |row: usize| value(positions[row]);
            match S::erase_mut(column) {
                ValuesMut::F32(sums) => {
                    add_each::<V, f32x8<V>>(simd, sums, |row| value(row) as f32)
                }
                ValuesMut::F64(sums) => add_each::<V, f64x4<V>>(simd, sums, value),
            }
        }
    }

    /// Enters anything but sums of plain leaves, for the word that starts `first` rows in.
    fn record_word(&mut self, number: usize, first: usize, positions: &[u32; WORD_ROWS]) {
        let (forest, tree) = (self.plan.forest(), &self.plan.trees[number]);
        let values = &mut self.values[first * self.request.working_width()..];
        if !self.by_column {
            let positions = &positions[..WORD_ROWS.min(self.rows.len() - first)];
            return self.leaves.record(self.rows.start + first, number, positions, values);
        }
        let column = &mut values.as_chunks_mut::<WORD_ROWS>().0[number - self.request.trees.start];
        let results = column
            .iter_mut()
            .zip(positions.iter().map(|&position| tree.leaves.start + position as usize));
        if self.request.output == Output::Leaves {
            results.for_each(|(result, leaf)| {
                *result = S::from_f64((forest.leaf_number(leaf).unwrap_or(0) as u32).into())
            });
        } else {
            let values = forest.stored_leaves::<S>();
            results.for_each(|(result, leaf)| *result = values[leaf].into());
        }
    }

    /// Completes the results and writes them to their rows of `out`.
    #[inline(never)]
    pub fn finish(self, out: &mut ValuesMut<'_>) {
        dispatch!(self.plan.level, simd => self.finish_with(simd, out));
    }

    #[inline(always)]
    fn finish_with<V: Simd>(self, _: V, out: &mut ValuesMut<'_>) {
        let (forest, request) = (self.plan.forest(), self.request);
        let (width, working_width) = (request.width(), request.working_width());
        if !self.by_column {
            for (index, results) in self.rows.zip(self.values.chunks_mut(working_width)) {
                finish_row(self.plan, request, index, results, out);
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

/// Adds a value to each sum. Left to itself, the compiler would load and store the sums one by one.
#[inline(always)]
fn add_each<V: Simd, Vector: SimdBase<V>>(
    simd: V,
    sums: &mut [Vector::Element],
    value: impl Fn(usize) -> Vector::Element,
) {
    for (number, sums) in sums.chunks_exact_mut(Vector::LEN).enumerate() {
        let values = Vector::from_fn(
            simd,
            #[inline(always)]
            |lane| value(number * Vector::LEN + lane),
        );
        (Vector::from_slice(simd, sums) + values).store_slice(sums);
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
fn write_converted<S: Float>(out: &mut ValuesMut<'_>, start: usize, results: &[S]) {
    match out {
        ValuesMut::F32(out) => convert(&mut out[start..], results),
        ValuesMut::F64(out) => convert(&mut out[start..], results),
    }
}

#[inline(always)]
fn convert<S: Float, O: Float>(out: &mut [O], results: &[S]) {
    out.iter_mut().zip(results).for_each(|(out, result)| *out = O::from_f64(result.to_f64()));
}

/// Completes one row's results, and writes them to its place in `out`.
#[inline(always)]
pub(super) fn finish_row<S: Float>(
    plan: &Plan,
    request: &Request<'_>,
    index: usize,
    results: &mut [S],
    out: &mut ValuesMut<'_>,
) {
    #[inline(never)]
    fn in_general<S: Float>(
        plan: &Plan,
        request: &Request<'_>,
        index: usize,
        results: &mut [S],
        out: &mut ValuesMut<'_>,
    ) {
        plan.forest().end_row(request, index, results);
        write_converted(out, index * request.width(), &results[..request.width()]);
    }
    match results {
        &mut [sum] if plan.forest().sums_are_results(request) && !sum.is_nan() => {
            write_converted(out, index, &[sum])
        }
        _ => in_general(plan, request, index, results, out),
    }
}
