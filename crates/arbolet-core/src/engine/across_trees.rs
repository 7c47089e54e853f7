//! The across-trees engine: one row through many trees at once, with a byte per tree.
//!
//! The row is ranked once, into a table of bytes. A tree's *head* is its first splits, breadth
//! first, and its *exits* are the places where the head ends, numbered as they appear. The row
//! starts at exit 0, and step `i` says: if it is at exit `from` and fails this test, it moves to
//! exit `i + 1`. A vector holds that step for as many trees as it has bytes.
//!
//! A small tree fits its head whole. In a large one the head takes the splits that every row meets,
//! and the [walk](super::walk) goes on from the exit.

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::i32x16;
use fearless_simd::prelude::*;
use zerocopy::{FromBytes, IntoBytes};

use super::buffer::{Line, lines_for};
use super::keys::{self, MISSING_FAILS, MISSING_PASSES};
use super::ladder::{self, Ladders, Thresholds};
use super::permute::{has_byte_shuffles, has_wide_permutes, pick_u8};
use super::shape::split_at;
use super::walk::Walk;
use crate::forest::{Float, Forest, Precision, Test, Tree};
use crate::simd::{Level, dispatch};

/// The most splits in a head.
pub(super) const MAX_HEAD: usize = u8::MAX as usize;
/// Vectors that step together, to hide the latency of each.
const IN_FLIGHT: usize = 4;
/// Every band's number of trees divides this.
pub(super) const BAND_MULTIPLE: usize = IN_FLIGHT * 64;

/// The most ladders that a row's table of ranks can serve quickly.
pub(super) fn max_ladders(level: Level) -> usize {
    if has_wide_permutes(level) { 256 } else { 64 }
}

pub(super) struct AcrossTrees {
    ladders: Vec<Ladder>,
    /// For each ladder, every sixteenth key and then all of them, padded with the greatest key.
    pivots: Vec<Line>,
    thresholds: Vec<i64>,
    bands: Vec<Band>,
    band_trees: usize,
    /// For each band, step and vector: the ladders, the ranks, and the exits that move.
    steps: Vec<Line>,
    /// For each tree: where its exits start or, if the trees are symmetric, its leaves.
    bases: Vec<u32>,
    /// The place of each exit. Symmetric trees need none.
    exits: Vec<u32>,
    /// The value at each exit, if that is all there is to know of it. This saves one row a cache
    /// miss for each tree.
    values: Vec<u8>,
    /// The size of the largest head.
    pub n_splits: usize,
    /// Whether every exit is a leaf.
    pub is_complete: bool,
}

struct Ladder {
    slot: u32,
    first_pivots: u32,
    feature: usize,
    thresholds: Range<usize>,
}

/// Trees that take their steps together.
struct Band {
    bytes: Range<usize>,
    n_vectors: usize,
}

/// One step of one tree.
#[derive(Clone, Copy)]
struct Step {
    ticket: u32,
    /// In a symmetric tree: the bit that failing sets.
    from: u8,
}

/// Lists a tree's head: calls `visit` with each split's place and exit, and appends the exits.
pub(super) fn grow_head(
    walk: &Walk,
    root: u32,
    n_splits: usize,
    exits: &mut Vec<u32>,
    mut visit: impl FnMut(u32, u8),
) {
    let base = exits.len();
    exits.push(root);
    let mut queue = [0u8; 2 * MAX_HEAD + 1];
    let (mut turn, mut n_queued) = (0, 1);
    while turn < n_queued && exits.len() - base <= n_splits {
        let from = queue[turn];
        turn += 1;
        let place = exits[base + usize::from(from)];
        if let Some(node) = walk.numeric_node(place) {
            visit(place, from);
            queue[n_queued..][..2].copy_from_slice(&[from, (exits.len() - base) as u8]);
            n_queued += 2;
            exits[base + usize::from(from)] = node.next[0];
            exits.push(node.next[1]);
        }
    }
}

impl AcrossTrees {
    /// Prepares heads of up to `n_splits` splits, unless they need too many ladders.
    ///
    /// Symmetric trees must have numeric splits only, and at most eight.
    pub fn new(
        forest: &Forest<'_>,
        trees: &[Tree],
        walk: &Walk,
        n_splits: usize,
        level: Level,
    ) -> Option<Self> {
        let (mut thresholds, mut features) = (Thresholds::default(), hashbrown::HashMap::new());
        let (mut steps, mut heads) = (Vec::new(), Vec::new());
        let (mut bases, mut exits) = (Vec::new(), Vec::new());
        let mut places = Vec::new();
        for (tree, &root) in trees.iter().zip(&walk.roots) {
            let first_step = steps.len();
            let mut add_step = |place: u32, from| {
                if let (Some(node), Test::AtMost(exact) | Test::NonzeroAtMost(exact)) =
                    (walk.numeric_node(place), split_at(forest, place as usize).test)
                {
                    let ticket = thresholds.insert(node.slot as usize, exact);
                    if ticket as usize == places.len() {
                        places.push(place);
                    }
                    steps.push(Step { ticket, from });
                }
            };
            if forest.is_symmetric() {
                bases.push(tree.leaves.start as u32);
                tree.splits
                    .clone()
                    .zip(0..)
                    .for_each(|(place, bit)| add_step(place as u32, 1 << bit));
            } else {
                bases.push(exits.len() as u32);
                grow_head(walk, root, n_splits, &mut exits, add_step);
            }
            heads.push(first_step..steps.len());
        }
        let sorted = thresholds.sort();
        if sorted.ladders.len() > max_ladders(level) {
            return None;
        }
        for (rung, &place) in sorted.rungs.iter().zip(&places) {
            features
                .entry(rung.ladder as usize)
                .or_insert_with(|| split_at(forest, place as usize).feature);
        }

        let lanes = dispatch!(level, simd => lanes_of(simd));
        let (bands, bytes) = lay_out_bands(&heads, &steps, &sorted, lanes);
        let mut lines = alloc::vec![Line::default(); lines_for::<u8>(bytes.len())];
        lines.as_mut_bytes()[..bytes.len()].copy_from_slice(&bytes);
        let mut pivots = Vec::new();
        let ladders = sorted.ladders.iter().enumerate().map(|(number, ladder)| Ladder {
            slot: ladder.source as u32,
            first_pivots: push_pivots(
                forest,
                &sorted.thresholds[ladder.thresholds.clone()],
                &mut pivots,
            ),
            feature: features[&number],
            thresholds: ladder.thresholds.clone(),
        });
        let is_complete = exits.iter().all(|&place| place >= walk.first_leaf());
        let leaves =
            exits.iter().filter(|_| is_complete).map(|place| (place - walk.first_leaf()) as usize);
        let values = match forest.sum_precision() {
            Precision::F32 => {
                leaves.flat_map(|leaf| forest.stored_leaf::<f32>(leaf)[0].to_bytes()).collect()
            }
            Precision::F64 => {
                leaves.flat_map(|leaf| forest.stored_leaf::<f64>(leaf)[0].to_bytes()).collect()
            }
        };
        Some(Self {
            values,
            ladders: ladders.collect(),
            pivots,
            thresholds: sorted.thresholds,
            bands,
            band_trees: IN_FLIGHT * lanes,
            steps: lines,
            bases,
            n_splits: heads.iter().map(Range::len).max().unwrap_or(0),
            is_complete,
            exits,
        })
    }

    /// Finds the row's rank on each ladder. `exact_key` is asked if the keys are `rounded`.
    #[inline(always)]
    pub fn rank<S: Simd>(
        &self,
        simd: S,
        slots: &[i32],
        ranks: &mut [u8; 256],
        rounded: bool,
        exact_key: impl Fn(usize) -> Option<i64>,
    ) {
        for (ladder, rank) in self.ladders.iter().zip(ranks) {
            let (key, first) = (slots[ladder.slot as usize], ladder.first_pivots as usize);
            let line = count_below(simd, &self.pivots[first], key);
            let pivots = &self.pivots[first + 1 + line];
            *rank = (16 * line + count_below(simd, pivots, key)) as u8;
            if rounded && key != MISSING_FAILS && key != MISSING_PASSES {
                let is_close =
                    any_close(simd, &self.pivots[first], key) | any_close(simd, pivots, key);
                if let Some(key) = is_close.then(|| exact_key(ladder.feature)).flatten() {
                    *rank = ladder::exact_rank(&self.thresholds[ladder.thresholds.clone()], key);
                }
            }
        }
    }

    /// Finds the row's exit from each of `trees`, which start at a [`BAND_MULTIPLE`].
    pub fn route(&self, level: Level, ranks: &[u8; 256], trees: Range<usize>, exits: &mut [u8]) {
        dispatch!(level, simd => self.route_with(simd, ranks, trees, exits));
    }

    #[inline(always)]
    fn route_with<S: Simd>(
        &self,
        simd: S,
        ranks: &[u8; 256],
        trees: Range<usize>,
        exits: &mut [u8],
    ) {
        let bands = &self.bands[trees.start / self.band_trees..trees.end.div_ceil(self.band_trees)];
        for (band, exits) in bands.iter().zip(exits.chunks_mut(self.band_trees)) {
            let steps = &self.steps.as_bytes()[band.bytes.clone()];
            let (n_ladders, symmetric) = (self.ladders.len(), self.exits.is_empty());
            match (band.n_vectors, symmetric) {
                (1, false) => route_band::<S, 1, false>(simd, steps, ranks, n_ladders, exits),
                (2, false) => route_band::<S, 2, false>(simd, steps, ranks, n_ladders, exits),
                (_, false) => {
                    route_band::<S, IN_FLIGHT, false>(simd, steps, ranks, n_ladders, exits)
                }
                (1, true) => route_band::<S, 1, true>(simd, steps, ranks, n_ladders, exits),
                (2, true) => route_band::<S, 2, true>(simd, steps, ranks, n_ladders, exits),
                (_, true) => route_band::<S, IN_FLIGHT, true>(simd, steps, ranks, n_ladders, exits),
            }
        }
    }

    /// Numbers the `exits` of consecutive trees among those of all trees.
    #[inline(always)]
    pub fn number<'a>(
        &'a self,
        first_tree: usize,
        exits: &'a [u8],
    ) -> impl Iterator<Item = usize> + 'a {
        self.bases[first_tree..]
            .iter()
            .zip(exits)
            .map(|(&base, &exit)| base as usize + usize::from(exit))
    }

    /// The place of a numbered exit.
    #[inline(always)]
    pub fn place(&self, walk: &Walk, exit: usize) -> u32 {
        self.exits.get(exit).copied().unwrap_or(walk.first_leaf() + exit as u32)
    }

    /// The value at each numbered exit, if the heads are complete and the leaves plain.
    #[inline(always)]
    pub fn values<'a, S: Float>(&'a self, forest: &Forest<'a>) -> &'a [S::Stored] {
        match self.exits.is_empty() {
            true => forest.stored_leaves::<S>(),
            false => FromBytes::ref_from_bytes(&self.values).unwrap_or_default(),
        }
    }
}

fn lanes_of<S: Simd>(_: S) -> usize {
    S::u8s::LEN
}

fn lay_out_bands(
    heads: &[Range<usize>],
    steps: &[Step],
    sorted: &Ladders,
    lanes: usize,
) -> (Vec<Band>, Vec<u8>) {
    let (mut bands, mut bytes) = (Vec::new(), Vec::new());
    for heads in heads.chunks(IN_FLIGHT * lanes) {
        let (start, n_vectors) = (bytes.len(), heads.len().div_ceil(lanes).next_power_of_two());
        // Shorter heads are padded with steps that no rank fails.
        for _ in 0..n_vectors * heads.iter().map(Range::len).max().unwrap_or(0) {
            for padding in [0, u8::MAX, 0] {
                bytes.resize(bytes.len() + lanes, padding);
            }
        }
        for (tree, head) in heads.iter().enumerate() {
            let mut at = start + tree / lanes * 3 * lanes + tree % lanes;
            for step in &steps[head.clone()] {
                let rung = sorted.rungs[step.ticket as usize];
                (bytes[at], bytes[at + lanes], bytes[at + 2 * lanes]) =
                    (rung.ladder as u8, rung.rank, step.from);
                at += n_vectors * 3 * lanes;
            }
        }
        bands.push(Band { bytes: start..bytes.len(), n_vectors });
    }
    (bands, bytes)
}

/// Appends one ladder's pivots, and returns where they start.
fn push_pivots(forest: &Forest<'_>, thresholds: &[i64], pivots: &mut Vec<Line>) -> u32 {
    let first = pivots.len();
    let key = |rung: usize| {
        thresholds.get(rung).map_or(i32::MAX, |&exact| keys::threshold(forest, exact))
    };
    let mut push = |start: usize, stride: usize| {
        let keys: [i32; 16] = core::array::from_fn(|lane| key(start + lane * stride));
        pivots.push(Line::of(&keys));
    };
    push(15, 16);
    (0..=thresholds.len()).step_by(16).for_each(|start| push(start, 1));
    first as u32
}

#[inline(always)]
fn count_below<S: Simd>(simd: S, pivots: &Line, key: i32) -> usize {
    i32x16::load_array(simd, *pivots.as_array()).simd_lt(key).to_bitmask().count_ones() as usize
}

/// [`keys::too_close`] for any of the pivots.
#[inline(always)]
fn any_close<S: Simd>(simd: S, pivots: &Line, key: i32) -> bool {
    let distance = i32x16::splat(simd, key) - i32x16::load_array(simd, *pivots.as_array());
    (distance & !1).simd_eq(0).any_true()
}

#[inline(always)]
fn route_band<S: Simd, const VECTORS: usize, const SYMMETRIC: bool>(
    simd: S,
    steps: &[u8],
    ranks: &[u8; 256],
    n_ladders: usize,
    exits: &mut [u8],
) {
    // The size of the table is a constant in each arm, so that it stays in registers.
    let unit = if has_wide_permutes(simd.level()) { 64 } else { 16 };
    if !has_byte_shuffles(simd.level()) {
        unreachable!("the cost model gives such a processor no heads");
    }
    match n_ladders.div_ceil(unit) {
        0 | 1 => take_steps::<S, VECTORS, SYMMETRIC>(simd, steps, ranks, unit, exits),
        2 => take_steps::<S, VECTORS, SYMMETRIC>(simd, steps, ranks, 2 * unit, exits),
        3 => take_steps::<S, VECTORS, SYMMETRIC>(simd, steps, ranks, 3 * unit, exits),
        _ => take_steps::<S, VECTORS, SYMMETRIC>(simd, steps, ranks, 4 * unit, exits),
    }
}

#[inline(always)]
fn take_steps<S: Simd, const VECTORS: usize, const SYMMETRIC: bool>(
    simd: S,
    steps: &[u8],
    ranks: &[u8; 256],
    n_ladders: usize,
    exits: &mut [u8],
) {
    let lanes = S::u8s::LEN;
    let mut at = [S::u8s::splat(simd, 0); VECTORS];
    let mut next = S::u8s::splat(simd, 0);
    for step in steps.chunks_exact(VECTORS * 3 * lanes) {
        next += 1;
        for (vector, at) in at.iter_mut().enumerate() {
            let field = |field: usize| {
                S::u8s::from_slice(simd, &step[(vector * 3 + field) * lanes..][..lanes])
            };
            let fails = pick_u8(simd, ranks, n_ladders, field(0)).simd_gt(field(1));
            *at = match SYMMETRIC {
                true => fails.select(*at | field(2), *at),
                false => (fails & at.simd_eq(field(2))).select(next, *at),
            };
        }
    }
    for (at, exits) in at.iter().zip(exits.chunks_exact_mut(lanes)) {
        at.store_slice(exits);
    }
}
