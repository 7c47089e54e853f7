//! Whatever `predict` is given, as rows or as a table.
//!
//! Plain arrays are read here. `arbolet._input` first takes any other object apart.

mod arrays;
mod arrow;

use std::ops::Range;

use arbolet::table::{Cell, Table};
use arbolet::{Float, Model, Options, Rows};
use numpy::{PyReadonlyArray1, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCapsule;

use crate::array::Array;
use crate::error::OrRaise;
use crate::model;

pub enum Input<'a> {
    F32(Rows<'a, f32>),
    F64(Rows<'a, f64>),
    Table(Table<'a>),
}

/// What `arbolet._input.take_apart` returns.
#[derive(FromPyObject)]
enum Parts<'py> {
    Array(Array<'py>),
    Frame(usize, Vec<String>, Vec<arrays::Series<'py>>),
    Arrow(Bound<'py, PyCapsule>),
    Sparse(Csr<'py>),
}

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
    let parts: Parts<'_> = take_apart.call1((owner, x))?.extract()?;
    then(&match &parts {
        Parts::Array(array) => match arrays::in_place(model, array) {
            Some(rows) => rows,
            None => Input::Table(arrays::matrix(model, array)?),
        },
        Parts::Frame(n_rows, names, columns) => {
            Input::Table(arrays::frame(model, *n_rows, names, columns)?)
        }
        Parts::Arrow(stream) => Input::Table(arrow::table(model, stream)?),
        Parts::Sparse(csr) => match &csr.values {
            SparseValues::F32(values) => Input::F32(csr.rows(values.as_slice()?)?),
            SparseValues::F64(values) => Input::F64(csr.rows(values.as_slice()?)?),
        },
    })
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

#[inline(always)]
fn real<'a>(number: impl Into<f64>) -> Cell<'a> {
    Cell::Real(number.into())
}

#[inline(always)]
fn integer<'a>(number: impl Into<i64>) -> Cell<'a> {
    Cell::Integer(number.into())
}

#[inline(always)]
fn unsigned<'a>(number: u64) -> Cell<'a> {
    i64::try_from(number).map_or(Cell::Real(number as f64), Cell::Integer)
}
