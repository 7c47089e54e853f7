//! Finds the rows that fail each category test: every row goes into the bucket of its id, and a
//! test is a union of buckets.

use alloc::vec::Vec;

use fearless_simd::prelude::*;

use super::sets::RowSet;
use crate::engine::buffer::Line;
use crate::engine::inputs::Categorical;
use crate::forest::Forest;

/// The distinct category tests of a forest.
#[derive(Default)]
pub(super) struct CategoryTests {
    /// The buckets of each test in turn.
    buckets: Vec<u32>,
    unions: Vec<Union>,
}

struct Union {
    n_buckets: u32,
    /// Whether the buckets are those that pass. A test lists the smaller side.
    passes: bool,
    test: u32,
    start: u32,
}

impl CategoryTests {
    pub fn len(&self) -> usize {
        self.unions.len()
    }

    /// Adds a test of a feature whose buckets start at `first_bucket`, and returns its number.
    pub fn push(
        &mut self,
        forest: &Forest<'_>,
        categorical: &Categorical,
        first_bucket: u32,
        set: u32,
        missing_passes: bool,
    ) -> u32 {
        let start = self.buckets.len();
        self.buckets
            .extend(categorical.passing(forest, set, missing_passes).map(|id| first_bucket + id));
        let passes = 2 * (self.buckets.len() - start) <= categorical.n_ids;
        if !passes {
            let mut fails = alloc::vec![true; categorical.n_ids];
            self.buckets
                .drain(start..)
                .for_each(|bucket| fails[(bucket - first_bucket) as usize] = false);
            self.buckets.extend(
                (first_bucket..).zip(fails).filter_map(|(bucket, fails)| fails.then_some(bucket)),
            );
        }
        let (test, n_buckets) = (self.unions.len() as u32, (self.buckets.len() - start) as u32);
        self.unions.push(Union { n_buckets, passes, test, start: start as u32 });
        test
    }

    /// Puts tests of one size together, so that the processor can foresee where each ends.
    pub fn sort(&mut self) {
        self.unions.sort_by_key(|union| union.n_buckets);
        let mut sorted = Vec::with_capacity(self.buckets.len());
        for union in &mut self.unions {
            let start = core::mem::replace(&mut union.start, sorted.len() as u32) as usize;
            sorted.extend_from_slice(&self.buckets[start..][..union.n_buckets as usize]);
        }
        self.buckets = sorted;
    }

    #[inline(always)]
    pub fn test<S: Simd, R: RowSet>(&self, simd: S, buckets: &[Line], failing: &mut [R]) {
        for union in &self.unions {
            let members = &self.buckets[union.start as usize..][..union.n_buckets as usize];
            let (groups, rest) = members.as_chunks::<4>();
            let bucket = |bucket: u32| R::start_of(simd, &buckets[bucket as usize]);
            // Buckets are disjoint, so starting from every row takes the complement.
            let mut rows = R::splat(simd, u64::from(union.passes).wrapping_neg());
            for &[a, b, c, d] in groups {
                rows ^= (bucket(a) | bucket(b)) | (bucket(c) | bucket(d));
            }
            for &member in rest {
                rows ^= bucket(member);
            }
            failing[union.test as usize].set(rows);
        }
    }
}
