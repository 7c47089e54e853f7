//! The steps of all heads, in *bands* of trees that take them together.

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::prelude::*;
use zerocopy::IntoBytes;

use super::Ranks;
use crate::engine::Plan;
use crate::engine::buffer::{Line, lines_for};
use crate::engine::ladder::Ladders;
use crate::engine::permute::{has_byte_shuffles, has_wide_permutes, pick_u8};
use crate::engine::shape::split_at;
use crate::forest::Test;
use crate::simd::{Level, dispatch};

const MAX_VECTORS: usize = 5;
/// The most trees in a band.
pub(in crate::engine) const MAX_BAND_TREES: usize = MAX_VECTORS * 64;
/// A step of one vector has this many fields: the ladders, the ranks, and the exits that move.
const FIELDS: usize = 3;

/// The trees in one vector.
pub(in crate::engine) fn byte_lanes(level: Level) -> usize {
    fn of<S: Simd>(_: S) -> usize {
        S::u8s::LEN
    }
    dispatch!(level, simd => of(simd))
}

/// The vectors in a band: enough to hide the latency of each, with the least padding.
pub(in crate::engine) fn band_vectors(n_vectors: usize) -> usize {
    let padded = |size: &usize| n_vectors.next_multiple_of(*size);
    [MAX_VECTORS, 4, 3].into_iter().min_by_key(padded).filter(|_| n_vectors > 1).unwrap_or(1)
}

/// One step of one tree.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub question: Question,
    /// In a symmetric tree: the bit that failing sets.
    pub from: u8,
}

#[derive(Clone, Copy)]
pub(super) enum Question {
    Rank { ticket: u32 },
    Set { split: u32 },
}

pub(in crate::engine) struct Steps {
    /// The trees in each band.
    pub band_trees: usize,
    n_ladders: usize,
    symmetric: bool,
    /// Which steps of one vector each band has.
    bands: Vec<Range<usize>>,
    fields: Vec<Line>,
    /// For each id of each categorical feature, a bit for every step of every tree: whether it is a
    /// category test that the id fails.
    set_bits: Vec<Line>,
    first_ids: Vec<usize>,
    lines_per_id: usize,
}

impl Steps {
    /// `heads` are each tree's range of `steps`.
    pub(super) fn new(
        plan: &Plan,
        heads: &[Range<usize>],
        steps: &[Step],
        sorted: &Ladders,
    ) -> Self {
        let lanes = byte_lanes(plan.level);
        let vectors = band_vectors(heads.len().div_ceil(lanes));
        let mut n_steps = 0;
        let bands = heads.chunks(vectors * lanes).map(|heads| {
            let start = n_steps;
            n_steps += vectors * heads.iter().map(Range::len).max().unwrap_or(0);
            start..n_steps
        });
        let bands: Vec<_> = bands.collect();

        let mut fields = alloc::vec![Line::default(); lines_for::<u8>(n_steps * FIELDS * lanes)];
        let (bytes, mut sets) = (fields.as_mut_bytes(), Vec::new());
        // No rank fails the steps that pad a shorter head, nor those of category tests.
        bytes.chunks_mut(lanes).skip(1).step_by(FIELDS).for_each(|ranks| ranks.fill(u8::MAX));
        for (tree, head) in heads.iter().enumerate() {
            let (first, lane) =
                (bands[tree / (vectors * lanes)].start + tree / lanes % vectors, tree % lanes);
            for (number, step) in (first..).step_by(vectors).zip(&steps[head.clone()]) {
                let at = number * FIELDS * lanes + lane;
                bytes[at + 2 * lanes] = step.from;
                match step.question {
                    Question::Set { split } => sets.push((number * lanes + lane, split)),
                    Question::Rank { ticket } => {
                        let rung = sorted.rungs[ticket as usize];
                        (bytes[at], bytes[at + lanes]) = (rung.ladder as u8, rung.rank);
                    }
                }
            }
        }
        let mut steps = Self {
            band_trees: vectors * lanes,
            n_ladders: sorted.ladders.len(),
            symmetric: plan.forest().is_symmetric(),
            bands,
            fields,
            set_bits: Vec::new(),
            first_ids: Vec::new(),
            lines_per_id: if sets.is_empty() { 0 } else { (n_steps * lanes).div_ceil(512) },
        };
        steps.mark_sets(plan, &sets);
        steps
    }

    /// Fills [`Self::set_bits`] from the bit and the split of each category test.
    fn mark_sets(&mut self, plan: &Plan, sets: &[(usize, u32)]) {
        let (forest, words_per_id) = (plan.forest(), 8 * self.lines_per_id);
        for categorical in plan.inputs.categorical.iter().filter(|_| !sets.is_empty()) {
            let own = sets.iter().map(|&(bit, split)| (bit, split_at(forest, split as usize)));
            let own = own.filter(|(_, split)| split.feature == categorical.feature);
            let mut all_fail = alloc::vec![Line::default(); self.lines_per_id];
            own.clone().for_each(|(bit, _)| all_fail[bit / 512].0[bit / 64 % 8] |= 1 << (bit % 64));
            let start = self.set_bits.len();
            self.first_ids.push(start / self.lines_per_id);
            (0..categorical.n_ids).for_each(|_| self.set_bits.extend_from_slice(&all_fail));
            for (bit, split) in own {
                let Test::InSet(set) = split.test else { continue };
                for id in categorical.passing(forest, set, split.missing_passes) {
                    let word = id as usize * words_per_id + bit / 64;
                    self.set_bits[start + word / 8].0[word % 8] &= !(1 << (bit % 64));
                }
            }
        }
        self.set_bits.shrink_to_fit();
    }

    /// The room that [`Self::test_sets`] fills.
    #[inline(always)]
    pub fn set_lines(&self) -> usize {
        self.lines_per_id
    }

    /// Finds the category tests that a row with these `ids` fails.
    #[inline(always)]
    pub fn test_sets<S: Simd>(&self, simd: S, ids: &[i32], failed: &mut [Line]) {
        for (feature, (first, &id)) in self.first_ids.iter().zip(ids).enumerate() {
            for (failed, bits) in
                failed.iter_mut().zip(&self.set_bits[(first + id as usize) * self.lines_per_id..])
            {
                failed.store(if feature == 0 {
                    bits.load(simd)
                } else {
                    failed.load(simd) | bits.load(simd)
                });
            }
        }
    }

    /// Finds the row's exit from each tree of the bands that hold `trees`.
    #[inline(never)]
    pub fn take(
        &self,
        level: Level,
        ranks: &Ranks,
        failed_sets: &[Line],
        trees: Range<usize>,
        exits: &mut [u8],
    ) {
        let bands = &self.bands[trees.start / self.band_trees..trees.end.div_ceil(self.band_trees)];
        dispatch!(level, simd => for (band, exits) in bands.iter().zip(exits.chunks_mut(self.band_trees)) {
            self.take_band(simd, band.clone(), ranks, failed_sets.as_bytes(), exits);
        });
    }

    #[inline(always)]
    fn take_band<S: Simd>(
        &self,
        simd: S,
        band: Range<usize>,
        ranks: &Ranks,
        failed_sets: &[u8],
        exits: &mut [u8],
    ) {
        assert!(has_byte_shuffles(simd.level()), "the cost model gives other processors no heads");
        let lanes = S::u8s::LEN;
        let band = Band {
            fields: &self.fields.as_bytes()[band.start * FIELDS * lanes..band.end * FIELDS * lanes],
            failed_sets: failed_sets
                .get(band.start * lanes / 8..band.end * lanes / 8)
                .unwrap_or_default(),
            ranks,
            symmetric: self.symmetric,
        };
        match self.band_trees / lanes {
            1 => band.take::<S, 1>(simd, self.n_ladders, exits),
            3 => band.take::<S, 3>(simd, self.n_ladders, exits),
            4 => band.take::<S, 4>(simd, self.n_ladders, exits),
            _ => band.take::<S, MAX_VECTORS>(simd, self.n_ladders, exits),
        }
    }
}

// The kinds of band. A symmetric one has no category tests.
const NUMERIC: u8 = 0;
const WITH_SETS: u8 = 1;
const SYMMETRIC: u8 = 2;

/// One row's way through one band.
struct Band<'a> {
    fields: &'a [u8],
    /// Empty if the heads have no category tests.
    failed_sets: &'a [u8],
    ranks: &'a Ranks,
    symmetric: bool,
}

impl Band<'_> {
    #[inline(always)]
    fn take<S: Simd, const VECTORS: usize>(&self, simd: S, n_ladders: usize, exits: &mut [u8]) {
        // A table of constant size stays in registers. Without wide permutes it could not anyway.
        let is_small = has_wide_permutes(simd.level()) && n_ladders <= 128;
        let n_ladders = if has_wide_permutes(simd.level()) { 256 } else { n_ladders };
        match (self.symmetric, self.failed_sets.is_empty()) {
            (true, _) => self.take_as::<S, VECTORS, SYMMETRIC>(simd, n_ladders, exits),
            (_, false) => self.take_as::<S, VECTORS, WITH_SETS>(simd, n_ladders, exits),
            _ if is_small => self.take_as::<S, VECTORS, NUMERIC>(simd, 128, exits),
            _ => self.take_as::<S, VECTORS, NUMERIC>(simd, n_ladders, exits),
        }
    }

    #[inline(always)]
    fn take_as<S: Simd, const VECTORS: usize, const KIND: u8>(
        &self,
        simd: S,
        n_ladders: usize,
        exits: &mut [u8],
    ) {
        let lanes = S::u8s::LEN;
        let mut at = [S::u8s::splat(simd, 0); VECTORS];
        let mut next = S::u8s::splat(simd, 0);
        for (number, step) in self.fields.chunks_exact(VECTORS * FIELDS * lanes).enumerate() {
            next += 1;
            for vector in 0..VECTORS {
                let field = |field: usize| {
                    S::u8s::from_slice(simd, &step[(vector * FIELDS + field) * lanes..][..lanes])
                };
                let mut fails = pick_u8(simd, self.ranks, n_ladders, field(0)).simd_gt(field(1));
                if KIND == WITH_SETS {
                    let (mut bits, start) = ([0; 8], (number * VECTORS + vector) * lanes / 8);
                    bits[..lanes / 8].copy_from_slice(&self.failed_sets[start..][..lanes / 8]);
                    fails |= S::mask8s::from_bitmask(simd, u64::from_le_bytes(bits));
                }
                at[vector] = match KIND {
                    SYMMETRIC => fails.select(at[vector] | field(2), at[vector]),
                    _ => (fails & at[vector].simd_eq(field(2))).select(next, at[vector]),
                };
            }
        }
        for vector in 0..VECTORS {
            at[vector].store_slice(&mut exits[vector * lanes..][..lanes]);
        }
    }
}
