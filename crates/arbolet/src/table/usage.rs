//! What a table must know of a model, but would take longer to find than a small one takes to read.

use arbolet_core::forest::Test;

use crate::{Categories, Label, Model};

/// How a model uses each feature. Make it once, for all of the model's tables.
pub struct Usage(Vec<Feature>);

#[derive(Clone, Copy)]
pub(super) struct Feature {
    /// Whether its values may change a result.
    pub is_read: bool,
    /// Whether some split asks for its category.
    pub has_sets: bool,
    pub takes_names: bool,
    /// Whether it has a list of categories, of which none is a number.
    pub has_only_words: bool,
}

impl Usage {
    /// Looks at every split and every category.
    pub fn of(model: &Model) -> Self {
        let forest = model.forest();
        let is_word = |label: &Label| matches!(label, Label::Text(t) if t.parse::<f64>().is_err());
        let feature = |feature| Feature {
            is_read: forest.is_linear() || forest.n_derived() > 0,
            has_sets: false,
            takes_names: model.takes_names(feature),
            has_only_words: matches!(
                model.metadata().categories.get(&feature),
                Some(Categories::Listed { names, .. }) if names.labels().iter().all(is_word)
            ),
        };
        let mut features: Vec<_> = (0..model.n_features()).map(feature).collect();
        for split in (0..).map_while(|index| forest.split(index)) {
            if let Some(feature) = features.get_mut(split.feature) {
                feature.is_read = true;
                feature.has_sets |= matches!(split.test, Test::InSet(_));
            }
        }
        Self(features)
    }

    #[inline]
    pub(super) fn of_feature(&self, feature: usize) -> Feature {
        self.0[feature]
    }
}
