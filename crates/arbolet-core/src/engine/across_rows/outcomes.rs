//! Finds the rows of a block that fail each distinct test. Missing values, zeros and categories
//! end here: nothing later knows of them.

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::prelude::*;

use hashbrown::HashMap;

use super::categories::CategoryTests;
use super::ranks::{self, AtLeast};
use super::sets::RowSet;
use super::tile::{TILE_CELLS, Tiles};
use crate::engine::buffer::{Buffer, Line};
use crate::engine::inputs::Inputs;
use crate::engine::ladder::{self, Thresholds};
use crate::engine::shape::split_at;
use crate::engine::totals::WORD_ROWS;
use crate::engine::{Call, keys};
use crate::forest::{Float, Forest, Test};
use crate::simd::dispatch;

/// The distinct tests of a forest: one that no row fails, the category tests, and the numeric ones.
pub(super) struct Tests {
    /// What is done with each cell, in the order of the cells.
    jobs: Vec<Job>,
    search_trees: Vec<Line>,
    thresholds: Vec<i64>,
    numeric: Vec<NumericTest>,
    categories: CategoryTests,
    n_buckets: usize,
    n_planes: usize,
}

struct Job {
    cell: usize,
    task: Task,
}

enum Task {
    Rank(Ladder),
    /// Sort rows into the buckets of the categorical feature at this position.
    Sort {
        position: usize,
        first_bucket: usize,
    },
}

struct Ladder {
    zero_is_missing: bool,
    search_tree: usize,
    planes: Range<usize>,
    thresholds: Range<usize>,
    tests: Range<usize>,
}

#[derive(Clone, Copy)]
struct NumericTest {
    least_failing_rank: u8,
    /// All ones or all zeros.
    missing_passes: i8,
}

impl Tests {
    /// The tests of `splits`, and the number of each one's test.
    pub fn new(forest: &Forest<'_>, inputs: &Inputs, splits: &[u32]) -> (Self, Vec<u32>) {
        let (mut jobs, mut first_buckets, mut n_buckets) = (Vec::new(), Vec::new(), 0);
        for (position, categorical) in inputs.categorical.iter().enumerate() {
            let task = Task::Sort { position, first_bucket: n_buckets };
            jobs.push(Job { cell: inputs.used_cell(categorical.feature), task });
            first_buckets.push(n_buckets as u32);
            n_buckets += categorical.n_ids;
        }

        // A numeric split holds its threshold's ticket until the thresholds are sorted.
        let (mut thresholds, mut categories) = (Thresholds::default(), CategoryTests::default());
        let (mut known_sets, mut missing_sides) = (HashMap::new(), Vec::<[bool; 2]>::new());
        let splits = splits.iter().map(|&index| split_at(forest, index as usize));
        let first_numbers = splits.clone().map(|split| match split.test {
            Test::AtMost(exact) | Test::NonzeroAtMost(exact) => {
                let zero_is_missing = matches!(split.test, Test::NonzeroAtMost(_));
                let source = 2 * inputs.used_cell(split.feature) + usize::from(zero_is_missing);
                let ticket = thresholds.insert(source, exact);
                missing_sides.resize(missing_sides.len().max(ticket as usize + 1), [false; 2]);
                missing_sides[ticket as usize][usize::from(split.missing_passes)] = true;
                ticket
            }
            Test::InSet(set) => {
                *known_sets.entry((split.feature, set, split.missing_passes)).or_insert_with(|| {
                    let position = inputs.categorical_position(split.feature);
                    let categorical = &inputs.categorical[position];
                    1 + categories.push(
                        forest,
                        categorical,
                        first_buckets[position],
                        set,
                        split.missing_passes,
                    )
                })
            }
        });
        let mut numbers: Vec<u32> = first_numbers.collect();
        categories.sort();

        let sorted = thresholds.sort();
        let mut tickets = alloc::vec![0; sorted.rungs.len()];
        for (ticket, rung) in sorted.rungs.iter().enumerate() {
            tickets
                [sorted.ladders[rung.ladder as usize].thresholds.start + usize::from(rung.rank)] =
                ticket;
        }
        let mut tests_of_ticket = alloc::vec![[0; 2]; tickets.len()];
        let (mut numeric, mut search_trees, mut n_planes) = (Vec::new(), Vec::new(), 0);
        for ladder::Ladder { source, thresholds } in sorted.ladders {
            let first_test = numeric.len();
            for (&ticket, least_failing_rank) in tickets[thresholds.clone()].iter().zip(1..=u8::MAX)
            {
                for side in (0..2).filter(|&side| missing_sides[ticket][side]) {
                    tests_of_ticket[ticket][side] = (1 + categories.len() + numeric.len()) as u32;
                    numeric.push(NumericTest { least_failing_rank, missing_passes: -(side as i8) });
                }
            }
            let exact = sorted.thresholds[thresholds.clone()].iter();
            let keys: Vec<i32> = exact.map(|&exact| keys::threshold(forest, exact)).collect();
            let ladder = Ladder {
                zero_is_missing: source % 2 == 1,
                search_tree: search_trees.len(),
                planes: n_planes..n_planes + 1 + ranks::depth(keys.len()),
                thresholds,
                tests: first_test..numeric.len(),
            };
            ranks::push_search_tree(&keys, &mut search_trees);
            n_planes = ladder.planes.end;
            jobs.push(Job { cell: source / 2, task: Task::Rank(ladder) });
        }
        for (number, split) in numbers.iter_mut().zip(splits) {
            if !matches!(split.test, Test::InSet(_)) {
                *number = tests_of_ticket[*number as usize][usize::from(split.missing_passes)];
            }
        }
        jobs.sort_by_key(|job| job.cell);
        let thresholds = sorted.thresholds;
        (Self { jobs, search_trees, thresholds, numeric, categories, n_buckets, n_planes }, numbers)
    }

    pub fn len(&self) -> usize {
        1 + self.categories.len() + self.numeric.len()
    }

    pub fn tester<'a, T: Float>(
        &'a self,
        call: Call<'a, T>,
        keys: &'a mut Buffer,
        sets: &'a mut Buffer,
    ) -> Tester<'a, T> {
        let (buckets, planes) =
            sets.take(self.n_buckets + self.n_planes).split_at_mut(self.n_buckets);
        Tester { tests: self, call, tiles: Tiles::new(call, keys), buckets, planes }
    }
}

/// Tests the blocks of one call.
pub(super) struct Tester<'a, T> {
    tests: &'a Tests,
    call: Call<'a, T>,
    tiles: Tiles<'a, T>,
    buckets: &'a mut [Line],
    planes: &'a mut [Line],
}

impl<T: Float> Tester<'_, T> {
    /// Ranks and sorts a block of rows.
    pub fn read(&mut self, block: Range<usize>) {
        let level = self.call.plan.level;
        self.buckets.fill(Line::default());
        for (word, first) in block.clone().step_by(WORD_ROWS).enumerate() {
            let rows = first..block.end.min(first + WORD_ROWS);
            self.tiles.begin(rows.clone());
            match self.tiles.reader.rounds::<T>() {
                true => dispatch!(level, simd => self.read_word::<_, true>(simd, rows, word)),
                false => dispatch!(level, simd => self.read_word::<_, false>(simd, rows, word)),
            }
        }
    }

    /// Fills `failing` for the block that was read.
    pub fn test<R: RowSet>(&self, failing: &mut [R]) {
        failing[0] = R::default();
        let (category_tests, numeric_tests) =
            failing[1..].split_at_mut(self.tests.categories.len());
        dispatch!(self.call.plan.level, simd => {
            self.tests.categories.test(simd, self.buckets, category_tests);
            self.test_ranks(simd, numeric_tests);
        });
    }

    /// Ranks and sorts a word of rows.
    #[inline(always)]
    fn read_word<S: Simd, const ROUNDED: bool>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        word: usize,
    ) {
        let (inputs, forest, reader) =
            (&self.call.plan.inputs, self.call.plan.forest(), self.tiles.reader);
        let mut tile = usize::MAX;
        for &Job { cell, ref task } in &self.tests.jobs {
            if tile != cell / TILE_CELLS {
                tile = cell / TILE_CELLS;
                self.tiles.read(simd, tile * TILE_CELLS);
            }
            let mut column = self.tiles.column(cell);
            match *task {
                Task::Rank(ref ladder) => {
                    let mut nonzero;
                    if ladder.zero_is_missing {
                        nonzero = *column;
                        nonzero.iter_mut().for_each(|key| *key = reader.without_zero(*key));
                        column = &nonzero;
                    }
                    let tree = &self.tests.search_trees[ladder.search_tree..];
                    let planes = &mut self.planes[ladder.planes.clone()];
                    let mut close = ranks::search::<S, ROUNDED>(simd, tree, column, planes, word);
                    close &= u64::MAX >> (WORD_ROWS - rows.len());
                    while close != 0 {
                        let lane = close.trailing_zeros() as usize;
                        if let Some(key) =
                            self.call.exact_key(rows.start + lane, inputs.feature(cell))
                        {
                            let rank = ladder::exact_rank(
                                &self.tests.thresholds[ladder.thresholds.clone()],
                                key,
                            );
                            ranks::set_rank(planes, word * WORD_ROWS + lane, rank);
                        }
                        close &= close - 1;
                    }
                }
                Task::Sort { position, first_bucket } => {
                    let categorical = &inputs.categorical[position];
                    for (lane, (index, &key)) in rows.clone().zip(column).enumerate() {
                        let key = if ROUNDED {
                            self.call.exact_key(index, categorical.feature)
                        } else {
                            reader.exact(key)
                        };
                        self.buckets[first_bucket + categorical.id(forest, key) as usize].0
                            [word] |= 1 << lane;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn test_ranks<S: Simd, R: RowSet>(&self, simd: S, failing: &mut [R]) {
        let mut at_least = AtLeast::<R>::new();
        for job in &self.tests.jobs {
            let Task::Rank(ladder) = &job.task else { continue };
            let planes = &self.planes[ladder.planes.clone()];
            at_least.load(simd, &planes[1..]);
            let missing = R::start_of(simd, &planes[0]);
            let tests = &self.tests.numeric[ladder.tests.clone()];
            for (test, failing) in tests.iter().zip(&mut failing[ladder.tests.clone()]) {
                let passing = missing & R::splat(simd, test.missing_passes as u64);
                failing.set(at_least.rows(simd, test.least_failing_rank) & !passing);
            }
        }
    }
}
