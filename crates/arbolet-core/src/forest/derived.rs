//! Features that are computed from a row's columns before the trees see them.

use super::layout::{LookupEntry, run};
use super::open::require;
use super::{Float, Forest, FormatError, Row};

impl<'a> Forest<'a> {
    /// The number of derived features. Splits number them after the row's own.
    #[inline]
    pub fn n_derived(&self) -> usize {
        self.sections.lookups.len().saturating_add(self.n_projected())
    }

    /// One derived feature of `row`; NaN if it is missing.
    #[inline(never)]
    pub(crate) fn derive<T: Float>(&self, index: usize, row: &Row<'_, T>) -> f32 {
        match index.checked_sub(self.sections.lookups.len()) {
            None => self.look_up(index, row),
            Some(index) => self.project(index, row).into(),
        }
    }

    fn look_up<T: Float>(&self, index: usize, row: &Row<'_, T>) -> f32 {
        let Some(lookup) = self.sections.lookups.get(index) else { return f32::NAN };
        let Some(key) = row.key(lookup.column.get() as usize) else {
            return lookup.if_missing.get();
        };
        let entries = self.lookup_entries(index).unwrap_or_default();
        let found = entries.binary_search_by_key(&key, |entry| entry.key.get());
        let entry = found.ok().and_then(|position| entries.get(position));
        entry.map_or(lookup.if_unknown, |entry| entry.result).get()
    }

    /// Every derived feature of `row`, for engines that want them all before the trees.
    #[cfg(feature = "alloc")]
    pub(crate) fn derive_all<T: Float>(&self, row: &Row<'_, T>, derived: &mut [f32]) {
        self.derive_lanes::<T, f32, 1>(&[*row], derived.as_chunks_mut().0, |value| value);
    }

    /// The same for up to `N` rows: a column for each feature, with a lane for each row.
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn derive_lanes<T: Float, K, const N: usize>(
        &self,
        rows: &[Row<'_, T>],
        columns: &mut [[K; N]],
        convert: impl Fn(f32) -> K,
    ) {
        let (looked_up, projected) = columns.split_at_mut(self.sections.lookups.len());
        for (index, column) in looked_up.iter_mut().enumerate() {
            column.iter_mut().zip(rows).for_each(|(x, row)| *x = convert(self.look_up(index, row)));
        }
        if !projected.is_empty() {
            self.project_all(rows, projected, convert);
        }
    }

    pub(super) fn check_derived(&self) -> Result<(), FormatError> {
        let valid = self.sections.lookups.iter().enumerate().all(|(index, lookup)| {
            let entries = self.lookup_entries(index);
            (lookup.column.get() as usize) < self.n_features()
                && entries.is_some_and(|entries| entries.is_sorted_by(|a, b| a.key < b.key))
        });
        require(valid, "lookup")?;
        self.check_projections()
    }

    fn lookup_entries(&self, index: usize) -> Option<&'a [LookupEntry]> {
        run(self.sections.lookup_entries, self.sections.lookups, index, |lookup| lookup.entries_end)
    }
}
