//! Caps what a file may unfold to, since its records can overlap or stand for many zeros.

use std::cell::Cell;

use crate::{Error, Result};

/// How many more values an importer may make.
pub(super) struct Budget(Cell<usize>);

impl Budget {
    /// Far more than any trainer's file of this size needs.
    pub fn for_file(bytes: &[u8]) -> Self {
        Self(bytes.len().saturating_mul(16).saturating_add(1 << 22).into())
    }

    pub fn spend(&self, n_values: usize) -> Result<()> {
        let cause = "the model unfolds to more than 16 values for each byte of its file";
        self.0.set(self.0.get().checked_sub(n_values).ok_or_else(|| Error::unsupported(cause))?);
        Ok(())
    }
}
