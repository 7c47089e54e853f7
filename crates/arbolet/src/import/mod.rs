//! Reads trainers' files into an [`Ensemble`]. A trainer's quirks end here.

use crate::ensemble::Ensemble;
use crate::{Error, Result};

/// Finds the format from the content, and imports the model.
pub(crate) fn import(_bytes: &[u8]) -> Result<Ensemble> {
    Err(Error::invalid_model("this is not a model in a format that Arbolet reads"))
}
