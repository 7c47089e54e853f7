//! What a model knows besides how to predict.

use arbolet_core::forest::Forest;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Names and other facts about a model. `.arb` keeps them as JSON in a section of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    /// The library that trained the model, such as `XGBoost`.
    pub trainer: String,
    /// Its release or format version, if the file tells.
    pub trainer_version: String,
    /// The objective or loss, in the trainer's words.
    pub objective: String,
    /// A name per feature, or none if the model was trained without names.
    pub feature_names: Vec<String>,
}

impl Metadata {
    pub(crate) fn of(forest: &Forest<'_>) -> Result<Self> {
        if forest.metadata().is_empty() {
            return Ok(Self::default());
        }
        let metadata: Self = serde_json::from_slice(forest.metadata())
            .map_err(|error| Error::invalid_model(error).at("the metadata"))?;
        let (n_names, n_features) = (metadata.feature_names.len(), forest.n_features());
        if n_names != 0 && n_names != n_features {
            let cause = format!("the model has {n_features} features but {n_names} feature names");
            return Err(Error::invalid_model(cause));
        }
        Ok(metadata)
    }
}
