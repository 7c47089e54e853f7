//! Finds the leaves at the rows' positions, and enters them in the totals.

use alloc::vec::Vec;
use core::ops::Range;

use fearless_simd::prelude::*;
use zerocopy::{FromBytes, IntoBytes};

use super::positions::Positions;
use super::route::Routes;
use crate::engine::Plan;
use crate::engine::totals::Totals;
use crate::forest::{Float, Precision, Request};
use crate::simd::dispatch;

/// Leaf values in the order of their positions, as the processor reads them quickest.
pub(super) struct Leaves {
    #[cfg(target_arch = "x86_64")]
    tables: Option<super::tables::Tables>,
    /// Otherwise, for plain leaves that are not in order already: their bytes, and each tree's start.
    values: Vec<u8>,
    starts: Vec<u32>,
}

/// The leaves of tree `number`, position by position.
pub(super) fn in_position_order<'a>(
    plan: &'a Plan,
    routes: &'a Routes,
    number: usize,
) -> impl ExactSizeIterator<Item = usize> + 'a {
    let (first, leaf_at) = (plan.trees[number].leaves.start, routes.leaf_at(number));
    (0..routes.n_positions(number))
        .map(move |position| first + leaf_at.map_or(position, |at| at[position].into()))
}

impl Leaves {
    pub fn new(plan: &Plan, routes: &Routes) -> Self {
        let mut leaves = Self {
            #[cfg(target_arch = "x86_64")]
            tables: super::tables::Tables::new(plan, routes),
            values: Vec::new(),
            starts: Vec::new(),
        };
        if leaves.has_tables() || !plan.has_plain_leaves() {
            return leaves;
        }
        let forest = plan.forest();
        for number in 0..plan.trees.len() {
            leaves.starts.push(leaves.values.len() as u32);
            for leaf in in_position_order(plan, routes, number)
                .take_while(|_| routes.leaf_at(number).is_some())
            {
                leaves.values.extend(match forest.sum_precision() {
                    Precision::F32 => forest.stored_leaf::<f32>(leaf).as_bytes(),
                    Precision::F64 => forest.stored_leaf::<f64>(leaf).as_bytes(),
                });
            }
        }
        leaves
    }

    fn has_tables(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.tables.is_some();
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Whether vector leaves are added column by column.
    pub fn adds_columns(&self, request: &Request<'_>) -> bool {
        self.has_tables() && request.output.is_sum()
    }

    /// Enters the leaves at the `positions` of consecutive `trees`.
    #[inline(never)]
    pub fn record<S: Float>(
        &self,
        routes: &Routes,
        trees: Range<usize>,
        positions: &[Positions],
        totals: &mut Totals<'_, S>,
    ) {
        dispatch!(totals.plan.level, simd => for (number, positions) in trees.zip(positions) {
            self.record_tree(simd, routes, number, positions, totals);
        });
    }

    #[inline(always)]
    fn record_tree<V: Simd, S: Float>(
        &self,
        simd: V,
        routes: &Routes,
        number: usize,
        positions: &Positions,
        totals: &mut Totals<'_, S>,
    ) {
        let (plan, n_positions) = (totals.plan, routes.n_positions(number));
        let (margin, is_sum) = (plan.margins[number] as usize, totals.request.output.is_sum());
        #[cfg(target_arch = "x86_64")]
        if let (Some(tables), Some(avx512)) = (&self.tables, simd.level().as_avx512())
            && is_sum
            && tables.add(avx512, number, margin, n_positions, positions, totals)
        {
            return;
        }
        let leaf_at = routes.leaf_at(number);
        if is_sum && plan.has_plain_leaves() && n_positions <= 256 {
            let values = match leaf_at {
                None => &plan.forest().stored_leaves::<S>()[plan.trees[number].leaves.start..],
                Some(_) => FromBytes::ref_from_bytes(&self.values[self.starts[number] as usize..])
                    .unwrap_or_default(),
            };
            return totals.add_small(simd, margin, positions.low_bytes.as_bytes(), values);
        }
        let mut leaves = positions.widen(n_positions);
        if let Some(leaf_at) = leaf_at {
            leaves[..totals.padded_rows()]
                .iter_mut()
                .for_each(|leaf| *leaf = leaf_at[*leaf as usize].into());
        }
        totals.record(number, &leaves);
    }
}
