//! What a draw can refuse.

use crate::tensor::{self, ElementType};

/// Why nothing was drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its variant and its fields")]
pub enum Error {
    #[error(transparent)]
    Tensor(#[from] tensor::Error),
    #[error("normals need an F32 or F64 tensor, and this one holds {0:?}")]
    NotFloat(ElementType),
    #[error("the mean is not finite")]
    InvalidMean,
    #[error("the standard deviation is negative or not finite")]
    InvalidDeviation,
    #[error("the generator was never seeded")]
    Unseeded,
    #[error("no choice has any weight in row {row}, branch {branch}: each is zero or masked")]
    ZeroWeights { row: usize, branch: usize },
    #[error("weight {index} is NaN")]
    NanWeight { index: usize },
    #[error("weight {index} is infinite, negative, or below the cumulative weight before it")]
    InvalidWeight { index: usize },
    #[error("{logits} logits are not whole rows of {row_len}, the sum of the branches")]
    BranchMismatch { logits: usize, row_len: usize },
    #[error("the mask has {mask} entries for {logits} logits")]
    MaskMismatch { mask: usize, logits: usize },
}
