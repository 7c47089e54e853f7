//! Whatever `predict` is given, as rows or as a table.
//!
//! Plain arrays are read here. `arbolet._input` first takes any other object apart.

mod arrays;
mod arrow;
mod frame;
mod objects;

use std::ops::Range;

use arbolet::table::Table;
use arbolet::{Float, Model, Options, Rows};
use numpy::{PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyTuple};

use crate::error::OrRaise;
use crate::model;

pub enum Input<'a> {
    F32(Rows<'a, f32>),
    F64(Rows<'a, f64>),
    Table(Table<'a>),
}

/// `arbolet._input.Csr`.
#[derive(FromPyObject)]
struct Csr<'py> {
    offsets: PyReadonlyArray1<'py, usize>,
    columns: PyReadonlyArray1<'py, u32>,
    values: SparseValues<'py>,
    n_columns: usize,
}

#[derive(FromPyObject)]
enum SparseValues<'py> {
    F32(PyReadonlyArray1<'py, f32>),
    F64(PyReadonlyArray1<'py, f64>),
}

/// Calls `then` with `x`, whose memory stays alive until that returns.
#[inline]
pub fn read<R>(
    owner: &Bound<'_, model::Model>,
    x: &Bound<'_, PyAny>,
    then: impl FnOnce(&Input<'_>) -> PyResult<R>,
) -> PyResult<R> {
    static TAKE_APART: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let model = owner.get();
    if let Ok(array) = x.cast_exact::<PyUntypedArray>()
        && let Some(rows) = arrays::in_place(model, array)
    {
        return then(&rows);
    }
    let take_apart = TAKE_APART.import(x.py(), "arbolet._input", "take_apart")?;
    let parts = take_apart.call1((owner, x))?;
    if let Ok(frame) = parts.cast_exact::<PyTuple>() {
        frame.extract::<frame::Frame<'_>>()?.read(model, |table| then(&Input::Table(table)))
    } else if let Ok(stream) = parts.cast::<PyCapsule>() {
        arrow::read(model, stream, |table| then(&Input::Table(table)))
    } else if let Ok(array) = parts.cast::<PyUntypedArray>() {
        match arrays::in_place(model, array) {
            Some(rows) => then(&rows),
            None => then(&Input::Table(arrays::matrix(model, array)?)),
        }
    } else {
        let csr: Csr<'_> = parts.extract()?;
        then(&match &csr.values {
            SparseValues::F32(values) => Input::F32(csr.rows(values.as_slice()?)?),
            SparseValues::F64(values) => Input::F64(csr.rows(values.as_slice()?)?),
        })
    }
}

impl Csr<'_> {
    fn rows<'a, T: Float>(&'a self, values: &'a [T]) -> PyResult<Rows<'a, T>> {
        let (offsets, columns) = (self.offsets.as_slice()?, self.columns.as_slice()?);
        Rows::csr(offsets, columns, values, self.n_columns).or_raise()
    }
}

impl Input<'_> {
    #[inline]
    pub fn n_rows(&self) -> usize {
        match self {
            Self::F32(rows) => rows.len(),
            Self::F64(rows) => rows.len(),
            Self::Table(table) => table.n_rows(),
        }
    }

    #[inline]
    pub fn predict_into<O: Float>(
        &self,
        model: &Model,
        range: Range<usize>,
        options: &Options<'_>,
        out: &mut [O],
    ) -> arbolet::Result<()> {
        match self {
            Self::F32(rows) => model.predict_into(rows.slice(range), options, out),
            Self::F64(rows) => model.predict_into(rows.slice(range), options, out),
            Self::Table(table) => table.predict_into(range, options, out),
        }
    }

    /// One row, as the model reads it.
    pub fn row(&self, model: &Model, index: usize) -> arbolet::Result<Vec<f64>> {
        fn widen<T: Float>(
            model: &Model,
            rows: &Rows<'_, T>,
            index: usize,
        ) -> arbolet::Result<Vec<f64>> {
            let row = rows.row(index, &model.forest().request(&Options::default())?);
            Ok((0..model.n_features()).map(|f| row.get(f).map_or(f64::NAN, T::to_f64)).collect())
        }
        match self {
            Self::F32(rows) => widen(model, rows, index),
            Self::F64(rows) => widen(model, rows, index),
            Self::Table(table) => table.row(index),
        }
    }
}

/// Each feature's position among the columns with these labels, and that column's label.
fn choose<'a>(model: &Model, labels: &[&'a str]) -> PyResult<(Vec<u32>, Vec<&'a str>)> {
    let chosen = model.match_columns(labels).or_raise()?;
    let names = chosen.iter().map(|&column| labels[column as usize]).collect();
    Ok((chosen, names))
}

/// Puts a feature's column before the message.
#[cold]
fn at(py: Python<'_>, error: PyErr, names: &[&str], feature: usize) -> PyErr {
    let place = arbolet::table::place(names, feature);
    PyErr::from_type(error.get_type(py), format!("{place}: {}", error.value(py)))
}
