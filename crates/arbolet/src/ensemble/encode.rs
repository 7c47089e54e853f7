//! Writes an [`Ensemble`] as `.arb` bytes.

use std::mem::offset_of;

use arbolet_core::forest::key;
use arbolet_core::forest::layout::{
    self, CategoryWord, Flags, Header, LinearLeaf, LinearTerm, LinkRecord, LookupEntry,
    LookupRecord, ProjectionRecord, Section, SectionHeader, SplitFlags, TermRecord,
};
use foldhash::HashMap;
use zerocopy::IntoBytes;
use zerocopy::little_endian::U32;

use super::flatten::Flat;
use super::{Codes, Ensemble, InterceptOrder, Leaf, LeafValue, LinkStep, Test};
use crate::{Absent, Error, Float, Precision, Result};

impl Ensemble {
    /// Checks the trees and writes the model in its stored form.
    pub fn to_arb(&self) -> Result<Vec<u8>> {
        check_limit("features", self.n_all_features(), layout::MAX_FEATURES)?;
        check_limit("outputs", self.intercepts.len(), layout::MAX_MARGINS)?;
        let flat = Flat::new(self)?;
        let (leaf_values, leaf_vectors) = pool_leaves(&flat);
        let leaf_numbers: Vec<u32> = flat.leaves.iter().map(|leaf| leaf.number).collect();

        let split_fields =
            flat.splits.iter().map(|(split, n_yes)| n_yes | split.feature << SplitFlags::BITS);
        let indices = split_fields.chain(leaf_vectors.iter().chain(&leaf_numbers).copied());
        let wide = indices.max().is_some_and(|greatest| greatest > u16::MAX.into());

        let mut file = Writer { bytes: vec![0; size_of::<Header>()], ensemble: self, wide };
        file.section(Section::TREES, flat.trees.as_bytes());
        file.splits(&flat);
        file.floats(Section::LEAF_VALUES, &leaf_values);
        file.indices(Section::LEAF_VECTORS, &leaf_vectors);
        file.floats(Section::INTERCEPTS, &self.intercepts);
        if let Some(averaging) = &self.averaging {
            file.floats(Section::DIVISORS, &averaging.divisors);
        }
        file.link(Section::LINK, &self.link);
        file.link(Section::CLASS_LINK, &self.class_link);
        file.linear_leaves(&flat.leaves);
        file.lookups();
        file.projections();
        file.indices(Section::LEAF_NUMBERS, &leaf_numbers);
        file.section(
            Section::METADATA,
            &serde_json::to_vec(&self.metadata).map_err(Error::invalid_model)?,
        );
        file.finish(&flat)
    }

    /// The greatest key, at the thresholds' precision, of a value that is at most `value`.
    fn key_at_most(&self, value: f64) -> i64 {
        let nothing = -key::INFINITY_64 - 1;
        let key = if value.is_nan() { nothing } else { key::of_f64(value) };
        match self.threshold_precision {
            Precision::F32 => key::narrow_down(key).into(),
            Precision::F64 => key,
        }
    }

    fn key_below(&self, value: f64) -> i64 {
        self.key_at_most(if value == f64::NEG_INFINITY { f64::NAN } else { value.next_down() })
    }
}

fn check_limit(what: &str, count: usize, limit: usize) -> Result<()> {
    if count > limit {
        return Err(Error::unsupported(format!(
            "the model has {count} {what}; the limit is {limit}"
        )));
    }
    Ok(())
}

/// The leaves' values and, for vector leaves, which of the distinct vectors each leaf has.
fn pool_leaves(flat: &Flat<'_>) -> (Vec<f64>, Vec<u32>) {
    let vectors = flat.leaves.iter().map(|leaf| leaf.value.stored());
    if flat.leaf_width == 1 {
        return (vectors.map(|values| values[0]).collect(), Vec::new());
    }
    let (mut pool, mut known) = (Vec::new(), HashMap::default());
    let indices = vectors.map(|vector| {
        let next = known.len() as u32;
        *known.entry(vector.as_bytes()).or_insert_with(|| {
            pool.extend(vector);
            next
        })
    });
    let indices = indices.collect();
    (pool, indices)
}

/// Category sets, each distinct one once.
#[derive(Default)]
struct CategorySets<'a> {
    known: HashMap<&'a [u8], u32>,
    ends: Vec<U32>,
    words: Vec<CategoryWord>,
}

impl<'a> CategorySets<'a> {
    fn number(&mut self, codes: &'a Codes) -> u32 {
        *self.known.entry(codes.words.as_bytes()).or_insert_with(|| {
            self.words.extend_from_slice(&codes.words);
            self.ends.push((self.words.len() as u32).into());
            self.ends.len() as u32 - 1
        })
    }
}

struct Writer<'a> {
    bytes: Vec<u8>,
    ensemble: &'a Ensemble,
    wide: bool,
}

impl Writer<'_> {
    fn section(&mut self, kind: u32, content: &[u8]) {
        self.start_section(kind, content.len());
        self.bytes.extend_from_slice(content);
    }

    /// The caller then appends `length` bytes.
    fn start_section(&mut self, kind: u32, length: usize) {
        if length > 0 {
            let header = SectionHeader { kind: kind.into(), length: (length as u32).into() };
            self.bytes.extend_from_slice(header.as_bytes());
            self.bytes.reserve(length);
        }
    }

    fn floats(&mut self, kind: u32, values: &[f64]) {
        match self.ensemble.sum_precision {
            Precision::F32 => self.numbers(kind, values, |value| (value as f32).to_le_bytes()),
            Precision::F64 => self.numbers(kind, values, f64::to_le_bytes),
        }
    }

    fn numbers<T: Copy, const N: usize>(
        &mut self,
        kind: u32,
        values: &[T],
        encode: impl Fn(T) -> [u8; N],
    ) {
        self.start_section(kind, N * values.len());
        self.bytes.extend(values.iter().flat_map(|&value| encode(value)));
    }

    fn indices(&mut self, kind: u32, indices: &[u32]) {
        match self.wide {
            false => self.numbers(kind, indices, |index| (index as u16).to_le_bytes()),
            true => self.numbers(kind, indices, u32::to_le_bytes),
        }
    }

    fn push_index(&self, content: &mut Vec<u8>, index: u32) {
        match self.wide {
            false => content.extend((index as u16).to_le_bytes()),
            true => content.extend(index.to_le_bytes()),
        }
    }

    fn splits(&mut self, flat: &Flat<'_>) {
        let ensemble = self.ensemble;
        let (mut content, mut sets) = (Vec::new(), CategorySets::default());
        for &(split, n_yes) in &flat.splits {
            let (threshold, kind) = match &split.test {
                Test::Below(value) => (ensemble.key_below(*value), 0),
                Test::AtMost(value) => (ensemble.key_at_most(*value), 0),
                Test::NonzeroAtMost(value) => {
                    (ensemble.key_at_most(*value), SplitFlags::ZERO_IS_MISSING)
                }
                Test::InSet(codes) => (sets.number(codes).into(), SplitFlags::CATEGORICAL),
            };
            match ensemble.threshold_precision {
                Precision::F32 => content.extend((threshold as i32).to_le_bytes()),
                Precision::F64 => content.extend(threshold.to_le_bytes()),
            }
            let missing = if split.missing_passes { SplitFlags::MISSING_PASSES } else { 0 };
            self.push_index(&mut content, split.feature << SplitFlags::BITS | kind | missing);
            self.push_index(&mut content, n_yes);
        }
        self.section(Section::SPLITS, &content);
        self.section(Section::CATEGORY_SETS, sets.ends.as_bytes());
        self.section(Section::CATEGORY_WORDS, sets.words.as_bytes());
    }

    fn link(&mut self, kind: u32, steps: &[LinkStep]) {
        self.section(kind, steps.iter().map(LinkRecord::from).collect::<Vec<_>>().as_bytes());
    }

    fn linear_leaves(&mut self, leaves: &[&Leaf]) {
        if !leaves.iter().any(|leaf| matches!(leaf.value, LeafValue::Linear(_))) {
            return;
        }
        let (mut records, mut terms) = (Vec::new(), Vec::new());
        for leaf in leaves {
            let mut constant = leaf.value.stored()[0];
            if let LeafValue::Linear(linear) = &leaf.value {
                constant = linear.constant;
                terms.extend(linear.terms.iter().map(|&(feature, coefficient)| LinearTerm {
                    feature: feature.into(),
                    coefficient: coefficient.into(),
                }));
            }
            records.push(LinearLeaf {
                constant: constant.into(),
                terms_end: (terms.len() as u32).into(),
            });
        }
        self.section(Section::LINEAR_LEAVES, records.as_bytes());
        self.section(Section::LINEAR_TERMS, terms.as_bytes());
    }

    fn lookups(&mut self) {
        let (mut records, mut all_entries) = (Vec::new(), Vec::new());
        for lookup in &self.ensemble.derived {
            let entry = |&(value, result): &(f64, f32)| LookupEntry {
                key: value.key(self.ensemble.threshold_precision).into(),
                result: result.into(),
            };
            let mut entries: Vec<_> = lookup.entries.iter().map(entry).collect();
            entries.sort_by_key(|entry| entry.key);
            entries.dedup_by_key(|entry| entry.key);
            all_entries.extend(entries);
            records.push(LookupRecord {
                column: lookup.column.into(),
                entries_end: (all_entries.len() as u32).into(),
                if_missing: lookup.if_missing.into(),
                if_unknown: lookup.if_unknown.into(),
            });
        }
        self.section(Section::LOOKUPS, records.as_bytes());
        self.section(Section::LOOKUP_ENTRIES, all_entries.as_bytes());
    }

    fn projections(&mut self) {
        let projections = &self.ensemble.projections;
        let (mut records, mut terms, mut n_features, mut n_bytes) = (Vec::new(), Vec::new(), 0, 0);
        for projection in projections {
            terms.extend(projection.terms.iter().map(TermRecord::from));
            n_features += projection.n_features();
            n_bytes += projection.table.len();
            records.push(ProjectionRecord {
                terms_end: (terms.len() as u32).into(),
                features_end: (n_features as u32).into(),
                table_end: (n_bytes as u32).into(),
                slot_mask: (projection.slot_mask as u32).into(),
            });
        }
        self.section(Section::PROJECTIONS, records.as_bytes());
        self.section(Section::PROJECTION_TERMS, terms.as_bytes());
        self.start_section(Section::PROJECTION_TABLES, n_bytes);
        projections.iter().for_each(|projection| self.bytes.extend_from_slice(&projection.table));
    }

    fn finish(mut self, flat: &Flat<'_>) -> Result<Vec<u8>> {
        check_limit("bytes", self.bytes.len(), u32::MAX as usize)?;
        let ensemble = self.ensemble;
        let flags = [
            (Flags::F64_THRESHOLDS, ensemble.threshold_precision == Precision::F64),
            (Flags::F64_SUMS, ensemble.sum_precision == Precision::F64),
            (Flags::WIDE_INDICES, self.wide),
            (Flags::SYMMETRIC, flat.symmetric),
            (Flags::ABSENT_IS_ZERO, ensemble.absent == Absent::Zero),
            (Flags::TRUNCATE_NEGATIVE_CATEGORIES, ensemble.truncate_negative_categories),
            (Flags::INTERCEPT_LAST, ensemble.intercept_order != InterceptOrder::First),
            (
                Flags::REPLACEABLE_INTERCEPT,
                ensemble.intercept_order == InterceptOrder::LastReplaceable,
            ),
            (
                Flags::UNDIVIDED_MARGINS,
                ensemble.averaging.as_ref().is_some_and(|a| a.undivided_margins),
            ),
        ];
        let count = |count: usize| U32::new(count.try_into().unwrap_or(u32::MAX));
        let header = Header {
            magic: layout::MAGIC,
            version: layout::VERSION.into(),
            checksum: U32::ZERO,
            length: U32::ZERO,
            flags: flags.iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum::<u32>().into(),
            n_features: count(ensemble.n_features),
            n_margins: count(ensemble.intercepts.len()),
            leaf_width: count(flat.leaf_width),
            default_iterations: count(
                ensemble.default_iterations.unwrap_or(ensemble.iterations.len()),
            ),
            scale: ensemble.scale.into(),
            missing: ensemble.missing.unwrap_or(f64::NAN).into(),
            zero_band: ensemble.key_at_most(ensemble.zero_band.into()).into(),
        };
        self.bytes[..size_of::<Header>()].copy_from_slice(header.as_bytes());
        Ok(seal(self.bytes))
    }
}

/// Fills in a file's length and checksum.
pub(crate) fn seal(mut file: Vec<u8>) -> Vec<u8> {
    let length = file.len() as u32;
    file[offset_of!(Header, length)..][..4].copy_from_slice(&length.to_le_bytes());
    let checksum = layout::checksum(&file);
    file[offset_of!(Header, checksum)..][..4].copy_from_slice(&checksum.to_le_bytes());
    file
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/arb-format.md")]
struct Manual;
