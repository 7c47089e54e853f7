//! Finds each row's *position* in a tree from the sets of rows that fail each test.
//!
//! Positions are found as *planes*: a set of rows for each of their bits. Loads and stores bound
//! the speed, so each tree takes the form that needs fewest: [`perfect`] if it is bushy, and
//! [`ordered`] otherwise. The tests of a symmetric tree are its planes already.

mod ordered;
mod perfect;

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

pub(super) use ordered::{MAX_LEAVES, MAX_TESTS, N_SLOTS, Slots};

use super::positions::Positions;
use crate::engine::Plan;
use crate::engine::buffer::Line;
use crate::engine::shape::Visitor;
use crate::forest::Tree;
use crate::simd::{Level, dispatch};

/// The most trees whose positions are found together.
pub(super) const BUNDLE_TREES: usize = 16;

/// Bits of the rows' positions, lowest first.
type Planes<S> = [u64x8<S>; 16];

/// The rows that fail each test, with a set for every test of some [`Routes`].
#[derive(Clone, Copy)]
struct TestSets<'a>(&'a [Line]);

impl TestSets<'_> {
    /// A bounds check here would cost as much as the load.
    ///
    /// # Safety
    /// `test` must come from those routes.
    #[inline(always)]
    unsafe fn failing<S: Simd>(self, simd: S, test: u32) -> u64x8<S> {
        // SAFETY: `Routes::new` checks each test, and `Routes::route` the number of sets.
        unsafe { self.0.get_unchecked(test as usize) }.load(simd)
    }
}

/// Trees that are routed together, so that no step waits for the one before.
pub(super) struct Bundle {
    pub trees: Range<usize>,
    steps: Range<usize>,
}

#[derive(Clone, Copy)]
enum Form {
    Symmetric,
    Perfect { first_leaf_at: u32 },
    Ordered,
}

struct Route {
    form: Form,
    n_positions: u32,
    /// Its part of [`Routes::words`].
    words: Range<u32>,
}

pub(super) struct Routes {
    bundles: Vec<Bundle>,
    routes: Vec<Route>,
    steps: Vec<ordered::Step>,
    /// The tests of each tree, in its form. Two share a load.
    words: Vec<u64>,
    /// For perfect trees: the leaf at each position.
    leaf_at: Vec<u16>,
    n_tests: usize,
}

/// The work that routing `tree` takes, in units of one split of an ordered tree, and its positions.
pub(in crate::engine) fn estimate(tree: &Tree, depth: usize) -> (f32, usize) {
    match perfect::pays(tree, depth) {
        true => (perfect::COST * (1 << depth) as f32, 1 << depth),
        false => (tree.leaves.len() as f32, tree.leaves.len()),
    }
}

impl Routes {
    /// Test 0 must be one that no row fails.
    pub fn new(plan: &Plan, test_of_split: &[u32], n_tests: usize) -> Self {
        assert!(
            (1..=MAX_TESTS).contains(&n_tests)
                && test_of_split.iter().all(|&test| (test as usize) < n_tests)
        );
        let forest = plan.forest();
        let (mut bundles, mut routes, mut steps) = (Vec::<Bundle>::new(), Vec::new(), Vec::new());
        let (mut words, mut leaf_at, mut fields) = (Vec::new(), Vec::new(), Vec::new());
        let (mut visitor, mut bundler) = (Visitor::default(), ordered::Bundler::default());
        for (number, tree) in plan.trees.iter().enumerate() {
            let tests = &test_of_split[tree.splits.clone()];
            let depth = if forest.is_symmetric() { 0 } else { visitor.depth(forest, tree) };
            fields.clear();
            let (form, n_positions) = if forest.is_symmetric() {
                fields.extend(tests);
                (Form::Symmetric, tree.leaves.len())
            } else if perfect::pays(tree, depth) {
                let form = Form::Perfect { first_leaf_at: leaf_at.len() as u32 };
                perfect::fill_out(plan, number, depth, test_of_split, &mut fields, &mut leaf_at);
                (form, 1 << depth)
            } else {
                bundler.push(forest, tree, tests, &mut visitor, &mut fields);
                (Form::Ordered, tree.leaves.len())
            };
            let start = words.len() as u32;
            words.extend(
                fields
                    .chunks(2)
                    .map(|pair| u64::from(pair[0]) | u64::from(*pair.get(1).unwrap_or(&0)) << 32),
            );
            routes.push(Route {
                form,
                n_positions: n_positions as u32,
                words: start..words.len() as u32,
            });

            let first_tree = bundles.last().map_or(0, |last| last.trees.end);
            let has_room = |next| number + 1 - first_tree < BUNDLE_TREES && bundler.has_room(next);
            if !plan.trees.get(number + 1).is_some_and(has_room) {
                bundles.push(Bundle {
                    trees: first_tree..number + 1,
                    steps: bundler.finish(&mut steps),
                });
            }
        }
        words.shrink_to_fit();
        Self { bundles, routes, steps, words, leaf_at, n_tests }
    }

    /// The bundles that hold any of `trees`.
    pub fn bundles(&self, trees: Range<usize>) -> &[Bundle] {
        let start = self.bundles.partition_point(|bundle| bundle.trees.end <= trees.start);
        let rest = &self.bundles[start..];
        &rest[..rest.partition_point(|bundle| bundle.trees.start < trees.end)]
    }

    #[inline(always)]
    pub fn n_positions(&self, tree: usize) -> usize {
        self.routes[tree].n_positions as usize
    }

    /// Which of a tree's leaves is at each position, unless they are simply in order.
    #[inline(always)]
    pub fn leaf_at(&self, tree: usize) -> Option<&[u16]> {
        let Form::Perfect { first_leaf_at } = self.routes[tree].form else { return None };
        Some(&self.leaf_at[first_leaf_at as usize..][..self.n_positions(tree)])
    }

    /// Finds the rows' positions in each tree of a bundle.
    #[inline(never)]
    pub fn route(
        &self,
        level: Level,
        bundle: &Bundle,
        failing: &[Line],
        slots: &mut Slots,
        positions: &mut [Positions],
    ) {
        assert!(failing.len() >= self.n_tests);
        dispatch!(level, simd => self.route_with(simd, bundle, TestSets(failing), slots, positions));
    }

    #[inline(always)]
    fn route_with<S: Simd>(
        &self,
        simd: S,
        bundle: &Bundle,
        sets: TestSets<'_>,
        slots: &mut Slots,
        positions: &mut [Positions],
    ) {
        // SAFETY: the steps are those of these routes.
        unsafe { ordered::prepare(simd, &self.steps[bundle.steps.clone()], sets, slots) };
        for (route, positions) in self.routes[bundle.trees.clone()].iter().zip(positions) {
            let words = &self.words[route.words.start as usize..route.words.end as usize];
            let n_positions = route.n_positions as usize;
            // SAFETY: the words are those of these routes, and are read in their own form.
            let planes = unsafe {
                match route.form {
                    Form::Symmetric => symmetric_planes(simd, words, sets),
                    Form::Perfect { .. } => perfect::planes(simd, words, n_positions, sets),
                    Form::Ordered => ordered::planes(simd, words, sets, slots),
                }
            };
            positions.set(simd, &planes, n_positions);
        }
    }
}

/// One of the 32-bit fields that `words` hold in pairs.
#[inline(always)]
fn field(words: &[u64], index: usize) -> u32 {
    (words[index / 2] >> (32 * (index % 2))) as u32
}

/// # Safety
/// The fields of `words` must be tests of `sets`.
#[inline(always)]
unsafe fn symmetric_planes<S: Simd>(simd: S, words: &[u64], sets: TestSets<'_>) -> Planes<S> {
    let mut planes = [u64x8::splat(simd, 0); 16];
    for pair in 0..8 {
        let Some(word) = words.get(pair..=pair) else { break };
        for half in 0..2 {
            // SAFETY: the caller vouches for the fields.
            planes[2 * pair + half] = unsafe { sets.failing(simd, field(word, half)) };
        }
    }
    planes
}
