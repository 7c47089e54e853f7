//! The interleaved walk: many independent *lanes* each take one step per pass, without a branch.
//!
//! A lane is one tree for a single row, or one row for a single tree. Lanes that reach a leaf drop
//! out of the next pass, so the work follows the paths taken and not the deepest one.

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::inputs::Inputs;
use super::keys;
use super::shape::{Visitor, splits_of};
use crate::forest::{Forest, Split, Test, Tree};

/// The most lanes in one walk.
pub(super) const MAX_LANES: usize = 1 << u16::BITS;

/// A split, at its index in the forest.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(super) struct Node {
    /// The greatest key that passes, or where a category set starts among the bits.
    threshold: i32,
    pub slot: u32,
    /// The *places* on the *yes* and the *no* side: a split's index, or a leaf's after all of those.
    pub next: [u32; 2],
}

pub(super) struct Walk {
    nodes: Vec<Node>,
    /// Each tree's first place.
    pub roots: Vec<u32>,
    /// Slots from here on hold category ids.
    first_id_slot: u32,
    /// For each category test, a bit per id: whether it fails. A numeric test's result indexes the
    /// first two bits, so that both kinds take the same path.
    bits: Vec<u32>,
}

/// Where the bits of a set that found no room start: past the end, which sends it to the forest.
const NO_ROOM: i32 = 1 << 30;

impl Walk {
    pub fn new(forest: &Forest<'_>, trees: &[Tree], inputs: &Inputs) -> Self {
        let n_splits = forest.n_splits();
        let mut sets = SetBits::new(forest, inputs);
        let mut node = |split: &Split, next| {
            let threshold = match split.test {
                Test::AtMost(exact) | Test::NonzeroAtMost(exact) => keys::threshold(forest, exact),
                Test::InSet(set) => sets.start(split, set),
            };
            Node { threshold, slot: inputs.slot(split) as u32, next }
        };
        let (mut nodes, mut roots) =
            (Vec::with_capacity(n_splits), Vec::with_capacity(trees.len()));
        let mut visitor = Visitor::default();
        for tree in trees {
            let first_leaf = (n_splits + tree.leaves.start) as u32;
            roots.push(if tree.splits.is_empty() { first_leaf } else { tree.splits.start as u32 });
            if forest.is_symmetric() {
                nodes.extend(
                    splits_of(forest, tree).map(|(_, split)| node(&split, [first_leaf; 2])),
                );
                continue;
            }
            visitor.visit(forest, tree, |index, split, subtree| {
                let [yes, no] = subtree.sides(&split);
                let next = [(yes, index + 1), (no, index + 1 + split.n_yes)].map(|(side, root)| {
                    if side.n_splits > 0 { root as u32 } else { first_leaf + side.first_leaf }
                });
                nodes.push(node(&split, next));
            });
        }
        Self { nodes, roots, first_id_slot: inputs.n_numeric_slots() as u32, bits: sets.bits }
    }

    /// The place of the forest's first leaf.
    #[inline(always)]
    pub fn first_leaf(&self) -> u32 {
        self.nodes.len() as u32
    }

    /// The split at a place, if it is one and compares numbers.
    #[inline(always)]
    pub fn numeric_node(&self, place: u32) -> Option<&Node> {
        self.nodes.get(place as usize).filter(|node| node.slot < self.first_id_slot)
    }

    /// Moves each lane from its place to a leaf. `pending` is room for as many lane numbers.
    ///
    /// A lane's slots start at its number times `stride`. `fails_exactly` takes a lane and a split,
    /// and is asked about close keys if the keys are `rounded`.
    pub fn descend(
        &self,
        lanes: Lanes<'_>,
        slots: &[i32],
        stride: usize,
        rounded: bool,
        fails_exactly: &dyn Fn(usize, usize) -> bool,
    ) {
        match (self.bits.is_empty(), rounded) {
            (true, false) => self.descend_as::<false, false>(lanes, slots, stride, fails_exactly),
            (true, true) => self.descend_as::<false, true>(lanes, slots, stride, fails_exactly),
            (false, false) => self.descend_as::<true, false>(lanes, slots, stride, fails_exactly),
            (false, true) => self.descend_as::<true, true>(lanes, slots, stride, fails_exactly),
        }
    }

    #[inline(never)]
    fn descend_as<const SETS: bool, const ROUNDED: bool>(
        &self,
        Lanes { places, pending }: Lanes<'_>,
        slots: &[i32],
        stride: usize,
        fails_exactly: &dyn Fn(usize, usize) -> bool,
    ) {
        let nodes = &self.nodes[..];
        let mut n_pending = 0;
        for (lane, &place) in places.iter().enumerate() {
            pending[n_pending] = lane as u16;
            n_pending += usize::from((place as usize) < nodes.len());
        }
        while n_pending > 0 {
            let pending = &mut pending[..core::mem::take(&mut n_pending)];
            for turn in 0..pending.len() {
                let lane = usize::from(pending[turn]);
                let place = places[lane] as usize;
                let node = &nodes[place];
                let key = slots[lane * stride + node.slot as usize];
                let fails = self
                    .fails::<SETS, ROUNDED>(node, key)
                    .unwrap_or_else(|| fails_exactly(lane, place));
                let next = node.next[usize::from(fails)];
                places[lane] = next;
                pending[n_pending] = lane as u16;
                n_pending += usize::from((next as usize) < nodes.len());
            }
        }
    }

    /// Finds the place of one row's leaf in each of some symmetric trees.
    pub fn ask_all(
        &self,
        trees: &[Tree],
        places: &mut [u32],
        slots: &[i32],
        rounded: bool,
        fails_exactly: &dyn Fn(usize) -> bool,
    ) {
        match self.bits.is_empty() && !rounded {
            true => self.ask_all_as::<false>(trees, places, slots, fails_exactly),
            false => self.ask_all_as::<true>(trees, places, slots, fails_exactly),
        }
    }

    fn ask_all_as<const CAREFUL: bool>(
        &self,
        trees: &[Tree],
        places: &mut [u32],
        slots: &[i32],
        fails_exactly: &dyn Fn(usize) -> bool,
    ) {
        for (tree, place) in trees.iter().zip(places) {
            let mut position = 0;
            for (index, node) in tree.splits.clone().zip(&self.nodes[tree.splits.clone()]).rev() {
                let fails = self.fails::<CAREFUL, CAREFUL>(node, slots[node.slot as usize]);
                position = 2 * position + u32::from(fails.unwrap_or_else(|| fails_exactly(index)));
            }
            *place = self.first_leaf() + tree.leaves.start as u32 + position;
        }
    }

    /// `None` where only the forest can tell.
    #[inline(always)]
    fn fails<const SETS: bool, const ROUNDED: bool>(&self, node: &Node, key: i32) -> Option<bool> {
        if ROUNDED && keys::too_close(key, node.threshold) {
            return None;
        }
        if !SETS {
            return Some(key > node.threshold);
        }
        let bit = core::hint::select_unpredictable(
            node.slot >= self.first_id_slot,
            node.threshold.wrapping_add(key) as u32,
            u32::from(key > node.threshold),
        );
        self.bits.get(bit as usize / 32).map(|word| word >> (bit % 32) & 1 != 0)
    }
}

/// The state of a walk's lanes.
pub(super) struct Lanes<'a> {
    pub places: &'a mut [u32],
    /// Room for the numbers of those that have not reached a leaf.
    pub pending: &'a mut [u16],
}

/// Builds [`Walk::bits`].
struct SetBits<'a> {
    forest: &'a Forest<'a>,
    inputs: &'a Inputs,
    starts: HashMap<(usize, u32, bool), i32>,
    bits: Vec<u32>,
    most_words: usize,
}

impl<'a> SetBits<'a> {
    fn new(forest: &'a Forest<'a>, inputs: &'a Inputs) -> Self {
        // Many small sets of a feature with many ids would take far more room than the file does.
        let most_words = (forest.as_bytes().len() * 4).min(NO_ROOM as usize / 32);
        let bits = if inputs.categorical.is_empty() { Vec::new() } else { alloc::vec![0b10] };
        Self { forest, inputs, starts: HashMap::new(), bits, most_words }
    }

    fn start(&mut self, split: &Split, set: u32) -> i32 {
        *self.starts.entry((split.feature, set, split.missing_passes)).or_insert_with(|| {
            let categorical =
                &self.inputs.categorical[self.inputs.categorical_position(split.feature)];
            let (start, n_words) = (self.bits.len(), categorical.n_ids.div_ceil(32));
            if start + n_words > self.most_words {
                return NO_ROOM;
            }
            self.bits.resize(start + n_words, u32::MAX);
            for id in categorical.passing(self.forest, set, split.missing_passes) {
                self.bits[start + id as usize / 32] &= !(1 << (id % 32));
            }
            start as i32 * 32
        })
    }
}
