//! Projections: features that a hash table gives for a combination of facts about a row.
//!
//! They carry statistics of categories, such as CatBoost's counters. A table is searched in place:
//! from slot `hash & slot_mask` onwards, until a slot holds the hash or is empty. An empty slot
//! holds the features of an unknown combination, so the search ends the same way in both cases.

use super::layout::{ProjectionRecord, TermRecord};
use super::open::require;
use super::{Float, Forest, FormatError, Precision, Row, key};

/// The hash in an empty slot.
pub const EMPTY: u64 = u64::MAX;
/// The bytes before a slot's features.
pub const HASH_SIZE: usize = size_of::<u64>();
/// A search gives up after this many slots, and a writer must place every hash within them.
pub const MAX_PROBES: usize = 4096;

/// Stands for a value that is no code. No sign-extended code equals it.
const NO_CODE: u64 = 1 << 32;

/// Something to know about a column's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fact {
    /// The value itself, which is a 32-bit code, signed or not.
    Code,
    /// Whether it is this code.
    Is(i32),
    /// Whether, rounded to `f32`, it is above this threshold. A missing value is not.
    Above(f32),
    /// The same, but a missing value is.
    AboveOrMissing(f32),
}

/// One of the things that a projection hashes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The column.
    pub column: u32,
    /// What counts about it.
    pub fact: Fact,
}

impl From<&Term> for TermRecord {
    fn from(term: &Term) -> Self {
        let (fact, operand) = match term.fact {
            Fact::Code => (1, 0),
            Fact::Is(code) => (2, code as u32),
            Fact::Above(threshold) => (3, threshold.to_bits()),
            Fact::AboveOrMissing(threshold) => (4, threshold.to_bits()),
        };
        Self { column: term.column.into(), fact: fact.into(), operand: operand.into() }
    }
}

impl TermRecord {
    #[inline(always)]
    fn decode(&self) -> Option<Term> {
        let operand = self.operand.get();
        let fact = match self.fact.get() {
            1 => Fact::Code,
            2 => Fact::Is(operand as i32),
            3 => Fact::Above(f32::from_bits(operand)),
            4 => Fact::AboveOrMissing(f32::from_bits(operand)),
            _ => return None,
        };
        Some(Term { column: self.column.get(), fact })
    }
}

impl Term {
    /// The number that is hashed for `row`: a sign-extended code, or 0 or 1.
    #[inline(always)]
    fn value<T: Float>(&self, row: &Row<'_, T>) -> u64 {
        let column = self.column as usize;
        let above = |threshold: f32| {
            row.get(column).map(|value| value.key(Precision::F32) > key::of_f32(threshold).into())
        };
        match self.fact {
            Fact::Code => code(row.cell(column)),
            Fact::Is(wanted) => (code(row.cell(column)) == wanted as u64).into(),
            Fact::Above(threshold) => above(threshold).unwrap_or(false).into(),
            Fact::AboveOrMissing(threshold) => above(threshold).unwrap_or(true).into(),
        }
    }
}

#[inline(always)]
fn code<T: Float>(value: T) -> u64 {
    let key = value.key(Precision::F64);
    key::truncate(key.wrapping_abs()).map_or(NO_CODE, |magnitude| {
        (if key < 0 { magnitude.wrapping_neg() } else { magnitude }) as i32 as u64
    })
}

/// Adds a term's value to a hash, which starts as 0.
#[inline(always)]
pub fn mix(hash: u64, value: u64) -> u64 {
    const FACTOR: u64 = 0x4906_ba49_4954_cb65;
    FACTOR.wrapping_mul(hash.wrapping_add(FACTOR.wrapping_mul(value)))
}

/// Where the slot for `hash` starts in `table`: the one that holds it, or else an empty one.
#[inline(always)]
pub fn find_slot(table: &[u8], slot_mask: usize, n_features: usize, hash: u64) -> Option<usize> {
    for probe in 0..MAX_PROBES {
        let start = ((hash as usize).wrapping_add(probe) & slot_mask) * (HASH_SIZE + n_features);
        let held = u64::from_le_bytes(*table.get(start..)?.first_chunk()?);
        if (held == hash) | (held == EMPTY) {
            return Some(start);
        }
    }
    None
}

/// One projection's parts.
struct Projection<'a> {
    terms: &'a [TermRecord],
    first_feature: usize,
    n_features: usize,
    table: &'a [u8],
    slot_mask: usize,
}

impl<'a> Projection<'a> {
    #[inline(always)]
    fn features<T: Float>(&self, row: &Row<'_, T>) -> Option<&'a [u8]> {
        let terms = self.terms.iter().filter_map(TermRecord::decode);
        let hash = terms.fold(0, |hash, term| mix(hash, term.value(row)));
        let start = find_slot(self.table, self.slot_mask, self.n_features, hash)? + HASH_SIZE;
        self.table.get(start..start + self.n_features)
    }

    fn is_valid(&self, n_columns: usize) -> bool {
        let n_slots = self.slot_mask.wrapping_add(1);
        let term_is_valid = |term: Term| (term.column as usize) < n_columns;
        n_slots.is_power_of_two()
            && n_slots.checked_mul(self.n_features.saturating_add(HASH_SIZE))
                == Some(self.table.len())
            && self.terms.iter().all(|term| term.decode().is_some_and(term_is_valid))
    }
}

impl<'a> Forest<'a> {
    /// Whether some columns hold 32-bit hashes, which `f32` rows cannot carry and so are refused.
    #[inline]
    pub fn needs_f64_rows(&self) -> bool {
        !self.sections.projections.is_empty()
    }

    #[inline]
    pub(super) fn n_projected(&self) -> usize {
        self.sections.projections.last().map_or(0, |last| last.features_end.get() as usize)
    }

    /// One of the projections' features.
    pub(super) fn project<T: Float>(&self, feature: usize, row: &Row<'_, T>) -> u8 {
        let is_before = |record: &ProjectionRecord| record.features_end.get() as usize <= feature;
        let value = || {
            let projection =
                self.projection(self.sections.projections.partition_point(is_before))?;
            projection.features(row)?.get(feature.wrapping_sub(projection.first_feature)).copied()
        };
        value().unwrap_or(0)
    }

    /// All of the projections' features.
    #[cfg(feature = "alloc")]
    pub(super) fn project_all<T: Float>(&self, row: &Row<'_, T>, values: &mut [f32]) {
        for projection in (0..self.sections.projections.len()).map_while(|i| self.projection(i)) {
            let values = &mut values[projection.first_feature..][..projection.n_features];
            match projection.features(row) {
                Some(found) => values.iter_mut().zip(found).for_each(|(to, &x)| *to = x.into()),
                None => values.fill(0.0),
            }
        }
    }

    pub(super) fn check_projections(&self) -> Result<(), FormatError> {
        let is_valid =
            |index| self.projection(index).is_some_and(|p| p.is_valid(self.n_features()));
        require((0..self.sections.projections.len()).all(is_valid), "projection")
    }

    #[inline(always)]
    fn projection(&self, index: usize) -> Option<Projection<'a>> {
        let ends = |record: &ProjectionRecord| {
            [record.terms_end, record.features_end, record.table_end].map(|end| end.get() as usize)
        };
        let record = self.sections.projections.get(index)?;
        let [terms_end, features_end, table_end] = ends(record);
        let [first_term, first_feature, table_start] =
            self.sections.projections.get(index.wrapping_sub(1)).map_or([0; 3], ends);
        Some(Projection {
            terms: self.sections.projection_terms.get(first_term..terms_end)?,
            first_feature,
            n_features: features_end.checked_sub(first_feature)?,
            table: self.sections.projection_tables.get(table_start..table_end)?,
            slot_mask: record.slot_mask.get() as usize,
        })
    }
}
