//! One row's keys, laid out so that a split needs one load and one comparison.
//!
//! A row has a *slot* for each cell and each way in which splits treat its missing values, and then
//! one for the id of each categorical feature.

use fearless_simd::prelude::*;

use super::Call;
use super::inputs::Inputs;
use super::keys::{MISSING_FAILS, MISSING_PASSES, Reader};
use crate::forest::{Float, Layout, Split, Test};
use crate::simd::dispatch;

impl Inputs {
    /// The number of slots in a row.
    #[inline(always)]
    pub fn n_slots(&self) -> usize {
        self.n_numeric_slots() + self.categorical.len()
    }

    #[inline(always)]
    pub fn n_numeric_slots(&self) -> usize {
        self.n_cells * if self.has_nonzero_tests { 4 } else { 2 }
    }

    /// The slot that `split` reads.
    #[inline(always)]
    pub fn slot(&self, split: &Split) -> usize {
        let region = match split.test {
            Test::AtMost(_) => 0,
            Test::NonzeroAtMost(_) => 2,
            Test::InSet(_) => {
                return self.n_numeric_slots() + self.categorical_position(split.feature);
            }
        };
        (region + usize::from(split.missing_passes)) * self.n_cells + self.used_cell(split.feature)
    }
}

/// Fills the slots of a call's rows.
#[derive(Clone, Copy)]
pub(super) struct RowKeys<'a, T> {
    call: Call<'a, T>,
    inputs: &'a Inputs,
    pub reader: Reader,
}

impl<'a, T: Float> RowKeys<'a, T> {
    #[inline(always)]
    pub fn new(call: Call<'a, T>) -> Self {
        Self {
            call,
            inputs: &call.plan.inputs,
            reader: Reader::new(call.plan.forest(), call.request),
        }
    }

    /// Reads row `index` into `slots`, which hold row `previous` if that is given.
    ///
    /// `derived` is room for the derived features.
    #[inline(never)]
    pub fn read(
        &self,
        index: usize,
        previous: Option<usize>,
        slots: &mut [i32],
        derived: &mut [f32],
    ) {
        let (rows, n_own) = (self.call.rows, self.inputs.own.len());
        match rows.layout {
            Layout::Dense { row_stride, column_stride: 1, column_of: None }
                if self.inputs.reads_whole_rows() && n_own > 0 =>
            {
                let row = &rows.values[index * row_stride..][..n_own];
                dispatch!(self.call.plan.level, simd => self.read_whole_row(simd, row, slots));
            }
            Layout::Dense { .. } => self.read_cells(index, slots),
            Layout::Sparse { .. } => self.read_entries(index, previous, slots),
        }
        if !derived.is_empty() {
            self.derive(index, slots, derived);
        }
        if !self.inputs.categorical.is_empty() {
            self.read_categories(index, slots);
        }
    }

    #[inline(always)]
    fn read_whole_row<S: Simd>(&self, simd: S, row: &[T], slots: &mut [i32]) {
        let lanes = S::i32s::LEN;
        let (failing, rest) = slots.split_at_mut(self.inputs.n_cells);
        if let Some(last) = row.len().checked_sub(lanes) {
            // The last vector overlaps the one before it.
            for vector in 0..row.len().div_ceil(lanes) {
                let start = last.min(vector * lanes);
                let keys = self.reader.keys(simd, &row[start..start + lanes]);
                let missing = S::i32s::splat(simd, MISSING_PASSES);
                keys.store_slice(&mut failing[start..start + lanes]);
                keys.simd_eq(MISSING_FAILS)
                    .select(missing, keys)
                    .store_slice(&mut rest[start..start + lanes]);
            }
        } else {
            for ((&value, failing), passing) in row.iter().zip(failing).zip(rest) {
                *failing = self.reader.key(value);
                *passing = passing_key(*failing);
            }
        }
        if self.inputs.has_nonzero_tests {
            let (plain, nonzero) = slots.split_at_mut(2 * self.inputs.n_cells);
            let (failing, passing) = nonzero.split_at_mut(self.inputs.n_cells);
            for ((&key, failing), passing) in plain[..row.len()].iter().zip(failing).zip(passing) {
                *failing = self.reader.without_zero(key);
                *passing = passing_key(*failing);
            }
        }
    }

    #[inline(never)]
    fn read_cells(&self, index: usize, slots: &mut [i32]) {
        let row = self.call.rows.row(index, self.call.request);
        for (cell, &feature) in self.inputs.own.iter().enumerate() {
            self.set(slots, cell, self.reader.key(row.cell(feature as usize)));
        }
    }

    #[inline(never)]
    fn read_entries(&self, index: usize, previous: Option<usize>, slots: &mut [i32]) {
        let absent = self.reader.key(self.call.request.absent.value::<T>());
        match previous {
            Some(previous) => self.call.entries(previous, |cell, _| self.set(slots, cell, absent)),
            None => (0..self.inputs.own.len()).for_each(|cell| self.set(slots, cell, absent)),
        }
        self.call.entries(index, |cell, value| self.set(slots, cell, self.reader.key(value)));
    }

    #[inline(never)]
    fn derive(&self, index: usize, slots: &mut [i32], derived: &mut [f32]) {
        self.call.plan.forest().derive_all(&self.call.rows.row(index, self.call.request), derived);
        for (cell, &value) in (self.inputs.own.len()..).zip(&*derived) {
            self.set(slots, cell, Reader::derived_key(value));
        }
    }

    #[inline(never)]
    fn read_categories(&self, index: usize, slots: &mut [i32]) {
        let (numeric, ids) = slots.split_at_mut(self.inputs.n_numeric_slots());
        for (categorical, id) in self.inputs.categorical.iter().zip(ids) {
            let key = match self.reader.rounds::<T>() {
                true => self.call.exact_key(index, categorical.feature),
                false => self.reader.exact(numeric[self.inputs.used_cell(categorical.feature)]),
            };
            *id = categorical.id(self.call.plan.forest(), key) as i32;
        }
    }

    #[inline(always)]
    fn set(&self, slots: &mut [i32], cell: usize, key: i32) {
        let n_cells = self.inputs.n_cells;
        (slots[cell], slots[n_cells + cell]) = (key, passing_key(key));
        if self.inputs.has_nonzero_tests {
            let key = self.reader.without_zero(key);
            (slots[2 * n_cells + cell], slots[3 * n_cells + cell]) = (key, passing_key(key));
        }
    }
}

#[inline(always)]
fn passing_key(key: i32) -> i32 {
    if key == MISSING_FAILS { MISSING_PASSES } else { key }
}

impl<T: Float> Call<'_, T> {
    /// Calls `visit` with the cell and the value of each entry of a sparse row that has a cell.
    #[inline(always)]
    pub fn entries(&self, index: usize, mut visit: impl FnMut(usize, T)) {
        let Layout::Sparse { offsets, columns, .. } = self.rows.layout else { return };
        let entries = offsets[index]..offsets[index + 1];
        for (&column, &value) in columns[entries.clone()].iter().zip(&self.rows.values[entries]) {
            if let Some(cell) = self.plan.inputs.cell(column as usize) {
                visit(cell, value);
            }
        }
    }

    /// A feature's key at the thresholds' precision, as the plain walk finds it.
    #[inline]
    pub fn exact_key(&self, index: usize, feature: usize) -> Option<i64> {
        self.plan.forest().feature_key(feature, &self.rows.row(index, self.request))
    }

    /// Whether row `index` fails a split, as the plain walk finds it.
    #[cold]
    pub fn fails_exactly(&self, index: usize, split: usize) -> bool {
        let split = super::shape::split_at(self.plan.forest(), split);
        !self.plan.forest().passes(&split, self.exact_key(index, split.feature))
    }
}
