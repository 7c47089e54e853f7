//! Adds leaves that hold a number for each margin, such as a classification forest's.

use super::Plan;
use crate::forest::{Float, Forest};
use crate::simd::dispatch;

/// Where one of all the forest's leaves starts among the stored values.
#[inline(always)]
pub(super) fn start_of(forest: &Forest<'_>, leaf: usize) -> u32 {
    (forest.leaf_vector(leaf) * forest.leaf_width()) as u32
}

/// Adds the leaves of some trees to the `sums` of some rows, which lie `stride` apart.
///
/// `starts` lists the [start](start_of) of each row's leaf, tree by tree.
#[inline(never)]
pub(super) fn add<S: Float>(plan: &Plan, starts: &[u32], sums: &mut [S], stride: usize) {
    let (values, width) = (plan.forest().stored_leaves::<S>(), plan.forest().leaf_width());
    let n_rows = sums.len() / stride;
    dispatch!(plan.level, _simd => for first in (0..width).step_by(8) {
        let rows = sums.chunks_exact_mut(stride).map(|sums| &mut sums[first..]);
        macro_rules! add {
            ($($count:literal)*) => {
                match width - first {
                    $($count => add_part::<S, $count>(&values[first..], starts, n_rows, rows),)*
                    _ => add_part::<S, 8>(&values[first..], starts, n_rows, rows),
                }
            };
        }
        add!(1 2 3 4 5 6 7);
    });
}

/// Adds to the first `COUNT` sums of each row, which stay in registers meanwhile.
#[inline(always)]
fn add_part<'a, S: Float, const COUNT: usize>(
    values: &[S::Stored],
    starts: &[u32],
    n_rows: usize,
    rows: impl Iterator<Item = &'a mut [S]>,
) {
    for (row, sums) in rows.enumerate() {
        let sums = sums.first_chunk_mut::<COUNT>().expect("each margin has a sum");
        let (mut totals, mut at) = (*sums, row);
        while let Some(&start) = starts.get(at) {
            let leaf = &values[start as usize..start as usize + COUNT];
            totals = core::array::from_fn(|margin| totals[margin] + leaf[margin].into());
            at += n_rows;
        }
        *sums = totals;
    }
}
