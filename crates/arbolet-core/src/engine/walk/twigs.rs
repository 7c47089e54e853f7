//! Takes a row through about four levels of a tree in one step.
//!
//! A *twig* is up to fifteen connected splits, with a vector lane for each. One permute of the row
//! and one comparison answer them all. A row that fails a split cannot leave the twig on that
//! split's *yes* side, so it leaves by the first *exit*, from the left, that is not ruled out so.
//!
//! Twigs have places of their own, after those of the leaves.

use alloc::vec::Vec;
use core::hint::select_unpredictable;
use core::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, mask32x16, u32x16};
use zerocopy::{Immutable, IntoBytes};

use super::{Keys, Lanes, Walk};
use crate::engine::Plan;
use crate::engine::keys::too_close;
use crate::engine::permute::{first_values, has_wide_permutes, pick_i32, with_wide_permutes};
use crate::simd::Level;

const LANES: usize = 16;
/// Permuting a wider row costs more than the steps that it saves.
const MAX_CELLS: usize = 4 * LANES;
/// This leaves room for the places of twigs, however small they are.
const MAX_PLACES: usize = 1 << 29;

// The parts of a lane's word, above the cell that its split reads.
const EXIT_SHIFT: u32 = 15;
const MISSING_PASSES_SHIFT: u32 = 31;

/// Twigs side by side. Each takes a lane for each exit, and has no split in its first lane.
#[derive(Clone, Copy, Default, IntoBytes, Immutable)]
#[repr(C, align(64))]
struct Bundle {
    /// The greatest key that passes. In a twig's first lane, the walk's place of its root.
    thresholds: [i32; LANES],
    /// For a split, its cell and whether a missing value passes. For an exit, a bit for the lane of
    /// each split that has it on its *yes* side.
    words: [u32; LANES],
    /// The place that each exit leads to.
    exits: [u32; LANES],
}

pub(in crate::engine) struct Twigs {
    bundles: Vec<Bundle>,
    n_lanes: usize,
    first_place: u32,
    n_cells: usize,
    /// Each tree's bundles.
    trees: Vec<Range<usize>>,
}

impl Twigs {
    /// Room for a forest's twigs, unless they would not suit it.
    pub fn new(plan: &Plan) -> Option<Self> {
        let n_places = plan.walk.nodes.len() + plan.trees.last()?.leaves.end;
        let (first_place, n_cells) = (n_places as u32, plan.inputs.n_cells);
        (has_wide_permutes(plan.level) && n_cells <= MAX_CELLS && n_places <= MAX_PLACES).then_some(
            Self { bundles: Vec::new(), n_lanes: 0, first_place, n_cells, trees: Vec::new() },
        )
    }

    /// How many of a row's slots a step reads.
    pub fn row_width(&self) -> usize {
        self.n_cells.next_power_of_two().max(LANES)
    }

    /// Cuts the next tree into twigs from `places` down, and turns those into the twigs' places.
    pub fn push_tree(&mut self, walk: &Walk, places: &mut [u32]) {
        let (start, mut exits) = (self.n_lanes / LANES, Vec::new());
        let mut lane = self.n_lanes;
        for place in places {
            *place = self.push_twig(walk, *place, &mut exits);
        }
        // Each new twig adds its own exits to those that wait.
        while lane < self.n_lanes {
            let place = self.bundles[lane / LANES].exits[lane % LANES];
            self.bundles[lane / LANES].exits[lane % LANES] =
                self.push_twig(walk, place, &mut exits);
            lane += 1;
        }
        self.trees.push(start..self.bundles.len());
    }

    /// Returns the place of a new twig at `root`, or `root` if twigs cannot take its split.
    fn push_twig(&mut self, walk: &Walk, root: u32, exits: &mut Vec<Exit>) -> u32 {
        let node = |place| walk.node(place).filter(|node| (node.slot as usize) < 2 * self.n_cells);
        if node(root).is_none() {
            return root;
        }
        let (mut thresholds, mut words) = ([root as i32; LANES], [0; LANES]);
        exits.clear();
        exits.push(Exit { place: root, depth: 0, yes_of: 0 });
        for lane in 1..LANES {
            let splits = exits
                .iter()
                .enumerate()
                .filter_map(|(at, exit)| Some((at, *exit, node(exit.place)?)));
            let Some((at, exit, split)) = splits.min_by_key(|(_, exit, _)| exit.depth) else {
                break;
            };
            let (passes, cell) =
                (split.slot / self.n_cells as u32, split.slot % self.n_cells as u32);
            thresholds[lane] = split.threshold + passes as i32;
            words[lane] = passes << MISSING_PASSES_SHIFT | cell;
            let (depth, [yes, no]) = (exit.depth + 1, split.next);
            exits[at] = Exit { place: yes, depth, yes_of: exit.yes_of | 1 << lane };
            exits.insert(at + 1, Exit { place: no, depth, ..exit });
        }

        if self.n_lanes + exits.len() > self.bundles.len() * LANES {
            self.n_lanes = self.bundles.len() * LANES;
            self.bundles.push(Bundle { exits: [walk.first_leaf(); LANES], ..Bundle::default() });
        }
        let (bundle, first) = (&mut self.bundles[self.n_lanes / LANES], self.n_lanes % LANES);
        for (lane, exit) in exits.iter().enumerate() {
            bundle.thresholds[first + lane] = thresholds[lane];
            bundle.words[first + lane] = words[lane] | exit.yes_of << first << EXIT_SHIFT;
            bundle.exits[first + lane] = exit.place;
        }
        self.n_lanes += exits.len();
        self.first_place + (self.n_lanes - exits.len()) as u32
    }

    /// The memory that holds a tree's twigs.
    pub fn bytes_of(&self, tree: usize) -> &[u8] {
        self.bundles[self.trees[tree].clone()].as_bytes()
    }

    /// Moves each lane out of the twigs: to a leaf, or to a split that is left to the walk.
    #[inline(never)]
    pub fn descend(&self, level: Level, lanes: &mut Lanes<'_>, keys: &Keys<'_>) {
        macro_rules! descend {
            ($($width:literal)*) => {
                match (self.row_width(), keys.rounded) {
                    $(($width, false) => with_wide_permutes!(level, simd => self.descend_with::<_, $width, false>(simd, lanes, keys)),
                    ($width, true) => with_wide_permutes!(level, simd => self.descend_with::<_, $width, true>(simd, lanes, keys)),)*
                    _ => None,
                }
            };
        }
        descend!(16 32 64).expect("twigs are made only where they can be taken");
    }

    #[inline(always)]
    fn descend_with<S: Simd, const WIDTH: usize, const ROUNDED: bool>(
        &self,
        simd: S,
        Lanes { places, room, upcoming }: &mut Lanes<'_>,
        keys: &Keys<'_>,
    ) -> Option<()> {
        let (bundles, first_place, slots, stride) =
            (&self.bundles[..], self.first_place, keys.slots, keys.stride);
        let mut ahead = core::mem::take(upcoming);
        loop {
            let (mut numbers, mut n_pending) = (u32x16::from_fn(simd, |lane| lane as u32), 0);
            for places in places.chunks(LANES) {
                let pending =
                    u32x16::load_array(simd, first_values(simd, places)).simd_ge(first_place);
                numbers.compress(pending).store_slice(&mut room[n_pending..][..LANES]);
                n_pending += pending.to_bitmask().count_ones() as usize;
                numbers += LANES as u32;
            }
            if n_pending == 0 {
                return Some(());
            }
            for numbers in room[..n_pending].chunks(4) {
                ahead.fetch_some();
                for &number in numbers {
                    let (place, row) =
                        (&mut places[number as usize], &slots[number as usize * stride..][..WIDTH]);
                    let lane = (*place - first_place) as usize;
                    *place =
                        bundles[lane / LANES].step::<S, WIDTH, ROUNDED>(simd, lane % LANES, row);
                }
            }
        }
    }
}

/// A way out of a twig that is being grown.
#[derive(Clone, Copy)]
struct Exit {
    place: u32,
    depth: u32,
    /// A bit for each split that has it on its *yes* side.
    yes_of: u32,
}

impl Bundle {
    /// Where a row leaves the twig at lane `first`. If `ROUNDED` keys cannot tell, that is the root.
    #[inline(always)]
    fn step<S: Simd, const WIDTH: usize, const ROUNDED: bool>(
        &self,
        simd: S,
        first: usize,
        row: &[i32],
    ) -> u32 {
        let words: i32x16<S> = u32x16::load_array(simd, self.words).bitcast();
        let cells = S::i32s::from_slice(simd, &words.as_slice()[..S::i32s::LEN]);
        let keys = i32x16::from_slice(simd, pick_i32(simd, row, WIDTH, cells).as_slice());
        // Where missing values pass, keys and thresholds are one higher. That wraps the greatest
        // key, a missing value's, round to the least.
        let (passes, thresholds) =
            (words >> MISSING_PASSES_SHIFT, i32x16::load_array(simd, self.thresholds));
        let fails = (keys - passes).simd_gt(thresholds);
        // The exits are loaded whole, since loading the one that is found would wait twice.
        let (exits, own) = (
            u32x16::load_array(simd, self.exits),
            mask32x16::from_bitmask(simd, u64::MAX << first),
        );
        let exit = |fails: mask32x16<S>| {
            let is_open = (words & (fails.to_bitmask() << EXIT_SHIFT) as i32).simd_eq(0);
            exits.compress(is_open & own)[0]
        };
        let close = too_close(keys, thresholds + passes);
        if ROUNDED && close.any_true() {
            // Failing more splits never gives an earlier exit, so the two extremes decide.
            let (earliest, latest) = (exit(fails & !close), exit(fails | close));
            return select_unpredictable(
                earliest == latest,
                earliest,
                self.thresholds[first] as u32,
            );
        }
        exit(fails)
    }
}
