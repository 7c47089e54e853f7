//! Frames that `arbolet._input` has taken apart, as pandas' are.

use arbolet::table::{Column, Nulls, Table};
use numpy::PyUntypedArray;
use numpy::prelude::*;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyList, PyTuple};

use super::arrays::{Vector, is_readable};
use super::arrow::Chunks;
use super::at;
use crate::array::Array;
use crate::error::OrRaise;
use crate::model::Model;

/// `arbolet._input.Frame`, where the parts are described.
#[derive(FromPyObject)]
pub struct Frame<'py>(usize, Option<Bound<'py, PyAny>>, Bound<'py, PyList>, Array<'py>, Array<'py>);

impl Frame<'_> {
    /// Calls `then` with the columns that `model` wants.
    pub fn read<R>(
        self,
        model: &Model,
        then: impl FnOnce(Table<'_>) -> PyResult<R>,
    ) -> PyResult<R> {
        let Self(n_rows, labels, blocks, block_of, line_of) = self;
        let (py, block_of, line_of) = (blocks.py(), positions(&block_of)?, positions(&line_of)?);
        let labels = labels.as_ref().map(Labels::new).transpose()?;
        let (chosen, names) = match labels.as_ref().map(Labels::texts) {
            Some(labels) => super::choose(model, &labels)?,
            None => ((0..block_of.len() as u32).collect(), Vec::new()),
        };
        let places = chosen.iter().map(|&column| column as usize).enumerate();
        let places = places.map(|(feature, column)| (feature, block_of[column], line_of[column]));

        // Only the blocks that are wanted are opened, so the others may hold anything.
        let mut opened: Vec<_> = (0..blocks.len()).map(|_| None).collect();
        for (feature, block, _) in places.clone() {
            if opened[block].is_none() {
                let found = blocks.get_item(block).and_then(Block::open);
                opened[block] = Some(found.map_err(|error| at(py, error, &names, feature))?);
            }
        }
        let mut columns = Vec::with_capacity(chosen.len());
        for (feature, block, line) in places {
            let column = opened[block].as_ref().expect("it was opened above").column(line);
            columns.push(column.map_err(|error| at(py, error, &names, feature))?);
        }
        then(Table::new(model, model.usage(), n_rows, columns, names).or_raise()?)
    }
}

fn positions(array: &Array<'_>) -> PyResult<Vec<usize>> {
    let positions = array.cast::<numpy::PyArray1<isize>>()?.to_vec()?;
    Ok(positions.into_iter().map(isize::cast_unsigned).collect())
}

enum Labels {
    Arrow(Chunks),
    Objects(Vec<PyBackedStr>),
}

impl Labels {
    fn new(labels: &Bound<'_, PyAny>) -> PyResult<Self> {
        match labels.cast::<PyCapsule>() {
            Ok(stream) => Chunks::read(stream).map(Self::Arrow),
            Err(_) => labels.extract().map(Self::Objects),
        }
    }

    fn texts(&self) -> Vec<&str> {
        match self {
            Self::Arrow(chunks) => chunks.texts(),
            Self::Objects(texts) => texts.iter().map(|text| &**text).collect(),
        }
    }
}

/// One column, or a matrix with a column in each line.
enum Block<'py> {
    Plain(Array<'py>),
    Arrow(Chunks),
    /// Values, and whether each is missing.
    Masked(Array<'py>, Array<'py>),
    /// Positions, and the categories that they stand for.
    Coded(Array<'py>, Box<Self>),
}

impl<'py> Block<'py> {
    fn open(values: Bound<'py, PyAny>) -> PyResult<Self> {
        static OPEN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Ok(array) = values.cast_exact::<PyUntypedArray>()
            && is_readable(array)
        {
            return Ok(Self::Plain(array.clone()));
        }
        let parts = OPEN.import(values.py(), "arbolet._input", "open_block")?.call1((values,))?;
        if let Ok(stream) = parts.cast::<PyCapsule>() {
            return Chunks::read(stream).map(Self::Arrow);
        }
        let Ok(parts) = parts.cast::<PyTuple>() else { return Ok(Self::Plain(parts.cast_into()?)) };
        Ok(match parts.extract()? {
            (values, Some(mask), _) => Self::Masked(values, mask),
            (positions, None, categories) => Self::Coded(positions, Self::open(categories)?.into()),
        })
    }

    fn column(&self, line: usize) -> PyResult<Column<'_>> {
        match self {
            Self::Plain(array) => Vector::new(array, 1, line)?.column(),
            Self::Arrow(chunks) => chunks.column(),
            Self::Masked(values, mask) => {
                let values = Vector::new(values, 1, 0)?;
                let flags = Vector::new(mask, 1, 0)?.flags(values.len)?;
                Ok(values.column()?.with_nulls(Nulls::Flagged(flags)))
            }
            Self::Coded(positions, categories) => {
                let positions = Vector::new(positions, 1, 0)?;
                let (numbers, categories) = (positions.numbers()?, categories.column(0)?);
                Ok(Column::of_positions(positions.len, numbers, categories))
            }
        }
    }
}
