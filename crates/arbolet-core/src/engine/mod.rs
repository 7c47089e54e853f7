//! The fast engines. Each gives the bits of the plain walk.

use alloc::boxed::Box;
use alloc::vec::Vec;

use crate::forest::{Float, Forest, FormatError, Precision, Request, Rows};
use crate::simd::Level;

self_cell::self_cell! {
    struct OwnedForest {
        owner: Box<[u8]>,
        #[covariant]
        dependent: Forest,
    }
}

/// A forest that is prepared for the fast engines.
pub struct Plan {
    forest: OwnedForest,
}

impl Plan {
    /// Checks `.arb` bytes and prepares them for the instructions of `level`.
    pub fn new(bytes: Vec<u8>, _level: Level) -> Result<Self, FormatError> {
        Ok(Self { forest: OwnedForest::try_new(bytes.into(), |bytes| Forest::open(bytes))? })
    }

    /// The forest itself.
    pub fn forest(&self) -> &Forest<'_> {
        self.forest.borrow_dependent()
    }

    /// Predicts checked rows.
    pub fn predict<T: Float, O: Float>(
        &self,
        rows: Rows<'_, T>,
        request: &Request<'_>,
        out: &mut [O],
    ) {
        match self.forest().sum_precision() {
            Precision::F32 => self.walk::<T, f32, O>(rows, request, out),
            Precision::F64 => self.walk::<T, f64, O>(rows, request, out),
        }
    }

    fn walk<T: Float, S: Float, O: Float>(
        &self,
        rows: Rows<'_, T>,
        request: &Request<'_>,
        out: &mut [O],
    ) {
        let forest = self.forest();
        let mut results = alloc::vec![S::ZERO; request.working_width()];
        for (index, out) in out.chunks_mut(request.width().max(1)).enumerate() {
            let row = rows.row(index, request);
            let trees = forest.trees().take(request.trees.end).skip(request.trees.start);
            let reached = trees.map(|tree| (tree.margin, forest.find_leaf(&tree, &row)));
            forest.combine(reached, &row, index, request, &mut results);
            out.iter_mut()
                .zip(&results)
                .for_each(|(out, result)| *out = O::from_f64(result.to_f64()));
        }
    }
}
