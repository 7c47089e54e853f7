//! Every projection of up to `N` rows at once, for the fast engines.
//!
//! One projection is finished for all rows before the next starts, so its table is fetched once,
//! and the rows' searches overlap instead of each waiting on a branch that cannot be predicted.

use super::{Fact, HASH_SIZE, MAX_PROBES, Projection, Term, TermRecord, mix, probe};
use crate::forest::{Float, Forest, Row};

/// Hundreds of terms share a few columns.
const CACHED_COLUMNS: usize = 32;

/// What terms have read from the rows' columns.
struct Columns<'a, T, const N: usize> {
    rows: &'a [Row<'a, T>],
    /// The column in each place, and whether it was read as a code.
    held: [Option<(u32, bool)>; CACHED_COLUMNS],
    values: [[i64; N]; CACHED_COLUMNS],
}

impl<T: Float, const N: usize> Columns<'_, T, N> {
    #[inline(always)]
    fn read(&mut self, term: Term) -> &[i64; N] {
        let place = term.column as usize % CACHED_COLUMNS;
        let wanted = Some((term.column, term.fact.is_about_code()));
        if self.held[place] != wanted {
            self.held[place] = wanted;
            self.values[place].iter_mut().zip(self.rows).for_each(|(x, row)| *x = term.read(row));
        }
        &self.values[place]
    }

    #[inline(always)]
    fn hashes(&mut self, terms: &[TermRecord]) -> [u64; N] {
        let mut hashes = [0; N];
        for term in terms.iter().filter_map(TermRecord::decode) {
            let n_rows = self.rows.len();
            let lanes = hashes.iter_mut().zip(self.read(term)).take(n_rows);
            match term.fact {
                // The usual fact gets a loop with no other case in it.
                Fact::Code => lanes.for_each(|(hash, &x)| *hash = mix(*hash, Fact::Code.value(x))),
                fact => lanes.for_each(|(hash, &x)| *hash = mix(*hash, fact.value(x))),
            }
        }
        hashes
    }
}

impl Projection<'_> {
    /// Where each hash's slot starts, or the table's end if the search gives up.
    #[inline(always)]
    fn find_slots<const N: usize>(&self, hashes: &[u64; N], n_rows: usize) -> [usize; N] {
        let mut starts = [0; N];
        let (mut searching, mut n_searching) =
            (core::array::from_fn::<_, N, _>(|i| i as u8), n_rows);
        for step in 0..MAX_PROBES {
            for place in 0..core::mem::take(&mut n_searching) {
                let lane = usize::from(searching[place % N]) % N;
                let ends;
                (starts[lane], ends) =
                    probe(self.table, self.slot_mask, self.n_features, hashes[lane], step);
                searching[n_searching % N] = lane as u8;
                n_searching += usize::from(!ends);
            }
            if n_searching == 0 {
                return starts;
            }
        }
        searching[..n_searching]
            .iter()
            .for_each(|&lane| starts[usize::from(lane)] = self.table.len());
        starts
    }
}

impl Forest<'_> {
    /// Fills a column for each of the projections' features, with a lane for each of `rows`.
    #[inline(always)]
    pub(in crate::forest) fn project_all<T: Float, K, const N: usize>(
        &self,
        rows: &[Row<'_, T>],
        columns: &mut [[K; N]],
        convert: impl Fn(f32) -> K,
    ) {
        const { assert!(N <= 256, "a lane's number is a byte") };
        let mut inputs = Columns { rows, held: [None; _], values: [[0; N]; _] };
        for projection in (0..self.sections.projections.len()).map_while(|i| self.projection(i)) {
            let starts = projection.find_slots(&inputs.hashes(projection.terms), rows.len());
            let own = &mut columns[projection.first_feature..][..projection.n_features];
            for (offset, column) in (HASH_SIZE..).zip(own) {
                for (value, start) in column.iter_mut().zip(starts).take(rows.len()) {
                    *value = convert(projection.table.get(start + offset).map_or(0, |&x| x).into());
                }
            }
        }
    }
}
