//! `arbolet.Model`.

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::OnceLock;

use arbolet::table::Usage;
use arbolet::{Categories, Options};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyMemoryView};

use crate::error::OrRaise;
use crate::{input, label, predict};

/// A model that is ready to predict. Any number of threads may use it at once.
#[pyclass(frozen, weakref, module = "arbolet")]
pub struct Model {
    model: arbolet::Model,
    /// If so, even an array of floats must be converted.
    pub hashes_categories: bool,
    /// The class labels as an array.
    classes: PyOnceLock<Py<PyAny>>,
    usage: OnceLock<Usage>,
}

impl From<arbolet::Model> for Model {
    fn from(model: arbolet::Model) -> Self {
        let mut categories = model.metadata().categories.values();
        let hashes_categories = categories.any(|categories| *categories == Categories::Hashed);
        Self { model, hashes_categories, classes: PyOnceLock::new(), usage: OnceLock::new() }
    }
}

impl Deref for Model {
    type Target = arbolet::Model;

    fn deref(&self) -> &Self::Target {
        &self.model
    }
}

impl Model {
    /// What tables must know of the model. The first one finds it out.
    pub fn usage(&self) -> &Usage {
        self.usage.get_or_init(|| Usage::of(&self.model))
    }

    /// The label of each class position, unless the trainer kept none.
    pub fn classes<'py>(&self, py: Python<'py>) -> PyResult<Option<&Bound<'py, PyAny>>> {
        if self.model.class_labels().is_empty() {
            return Ok(None);
        }
        let classes = self.classes.get_or_try_init(py, || {
            let array = py.import("numpy")?.call_method1("array", (self.class_labels(py)?,));
            array.map(Bound::unbind)
        });
        Ok(Some(classes?.bind(py)))
    }
}

/// Loads a trainer's file or an `.arb` file, from its path or its bytes.
#[pyfunction]
pub fn load(source: &Bound<'_, PyAny>) -> PyResult<Model> {
    let py = source.py();
    let content = match source.cast::<PyMemoryView>() {
        Ok(view) => view.call_method0("tobytes")?.extract().ok(),
        Err(_) => source.extract::<PyBackedBytes>().ok(),
    };
    let model = match content {
        Some(bytes) => py.detach(|| arbolet::Model::from_bytes(&bytes[..])),
        None => {
            let path: PathBuf = source.extract()?;
            py.detach(|| arbolet::Model::load(path))
        }
    };
    Ok(model.or_raise()?.into())
}

#[pymethods]
impl Model {
    /// Predicts the rows of an array, a sparse matrix or a data frame.
    ///
    /// `output` is "final", "margins", "classes", "leaves" or "tree_values". `iterations` is a count
    /// or a (start, end) pair. `threads` is the most to use, and 0 allows every core.
    #[pyo3(signature = (
        x, *, output = "final", iterations = None, threads = 0, base_margin = None, missing = None,
        absent = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn predict<'py>(
        this: &Bound<'py, Self>,
        x: &Bound<'py, PyAny>,
        output: &str,
        iterations: Option<predict::Iterations>,
        threads: usize,
        base_margin: Option<predict::BaseMargin<'py>>,
        missing: Option<f64>,
        absent: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let base_margin = base_margin.as_ref().map(|margins| margins.as_array());
        let base_margin = base_margin.as_ref().map(|margins| margins.as_standard_layout());
        let options = Options {
            output: predict::output(output)?,
            iterations: iterations.map(Into::into),
            base_margin: base_margin.as_ref().and_then(|margins| margins.as_slice()),
            absent: absent.map(predict::absent).transpose()?,
            missing,
            threads,
        };
        input::read(this, x, |input| predict::run(this.py(), this.get(), input, &options))
    }

    /// Writes the model as an `.arb` file, whole or not at all.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.model.save(path)).or_raise()
    }

    /// The content of the model's `.arb` file.
    fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.forest().as_bytes())
    }

    /// For each feature, the position of its column among those with these names.
    fn match_columns(&self, names: Vec<String>) -> PyResult<Vec<u32>> {
        self.model.match_columns(&names).or_raise()
    }

    /// The number of values in a row.
    #[getter]
    pub fn n_features(&self) -> usize {
        self.model.n_features()
    }

    /// The number of margins in a row.
    #[getter]
    fn n_margins(&self) -> usize {
        self.forest().n_margins()
    }

    /// The number of trees.
    #[getter]
    fn n_trees(&self) -> usize {
        self.forest().n_trees()
    }

    /// The number of boosting iterations.
    #[getter]
    fn n_iterations(&self) -> usize {
        self.forest().n_iterations()
    }

    /// How many iterations predict unless `iterations` is given.
    #[getter]
    fn default_iterations(&self) -> usize {
        self.forest().default_iterations()
    }

    /// The value that counts as missing besides NaN, if any.
    #[getter]
    fn missing(&self) -> Option<f64> {
        self.forest().default_missing()
    }

    /// Whether the model can predict classes.
    #[getter]
    fn is_classifier(&self) -> bool {
        self.forest().is_classifier()
    }

    /// A label for each class. Empty if the trainer kept none.
    #[getter]
    fn class_labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        label::write_all(py, self.model.class_labels())
    }

    /// A name for each feature. Empty if training had none.
    #[getter]
    fn feature_names(&self) -> &[String] {
        &self.metadata().feature_names
    }

    /// The positions of the features whose categories have names.
    #[getter]
    fn named_features(&self) -> Vec<usize> {
        (0..self.n_features()).filter(|&feature| self.takes_names(feature)).collect()
    }

    /// The library that trained the model.
    #[getter]
    fn trainer(&self) -> &str {
        &self.metadata().trainer
    }

    /// The objective or loss, in the trainer's words.
    #[getter]
    fn objective(&self) -> &str {
        &self.metadata().objective
    }

    /// For an isolation forest, the score below which a row is an outlier.
    #[getter]
    fn outlier_score(&self) -> Option<f64> {
        self.metadata().outlier_score
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((py.import("arbolet")?.getattr("load")?, (self.to_bytes(py),)))
    }

    fn __repr__(&self) -> String {
        let (trainer, objective) = (self.trainer(), self.objective());
        let (n_trees, n_features) = (self.n_trees(), self.n_features());
        format!("<arbolet.Model: {trainer} {objective}, {n_trees} trees, {n_features} features>")
    }
}
