//! The native half of `arbolet.tensor`, which has checked and flattened the arguments.

use arbolet::InstructionSet;
use arbolet::tensor::{self, IndexForm, IndexOrder, Nonzero, Sparse, SplitOptions, Tensor, Text};
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyString};

use crate::array::{Array, View};
use crate::error::OrRaise;

type Indices<'py> = Bound<'py, PyArray1<i64>>;

/// The number of nonzero elements, and their coordinates by element or by axis.
#[pyfunction]
pub fn nonzero<'py>(x: &Array<'py>, by_axis: bool) -> PyResult<(usize, Indices<'py>)> {
    let view = View::new(x)?;
    let found = Nonzero::new(InstructionSet::active().level(), view.tensor()).or_raise()?;
    let indices = x.py().import("numpy")?.call_method1("empty", (found.indices_len(), "int64"))?;
    let indices: Indices<'py> = indices.cast_into()?;
    let form = if by_axis { IndexForm::Tuple } else { IndexForm::Rows };
    found.write(form, indices.readwrite().as_slice_mut()?).or_raise()?;
    Ok((found.count(), indices))
}

/// Values and the dense array that they go into, as integers of their size.
#[derive(FromPyObject)]
pub enum Scatter<'py> {
    U8(PyReadonlyArray1<'py, u8>, PyReadwriteArray1<'py, u8>),
    U16(PyReadonlyArray1<'py, u16>, PyReadwriteArray1<'py, u16>),
    U32(PyReadonlyArray1<'py, u32>, PyReadwriteArray1<'py, u32>),
    U64(PyReadonlyArray1<'py, u64>, PyReadwriteArray1<'py, u64>),
}

/// Writes values at their indices, and leaves the gaps as they are.
#[pyfunction]
pub fn sparse_to_dense(
    indices: PyReadonlyArray1<'_, i64>,
    shape: Vec<usize>,
    ascending: bool,
    arrays: Scatter<'_>,
) -> PyResult<()> {
    fn scatter<T: Element + Clone>(
        (indices, shape, order): (&[i64], &[usize], IndexOrder),
        values: PyReadonlyArray1<'_, T>,
        mut dense: PyReadwriteArray1<'_, T>,
    ) -> PyResult<()> {
        let sparse = Sparse::new(indices, values.as_slice()?, shape, order).or_raise()?;
        sparse.scatter(dense.as_slice_mut()?).or_raise()
    }
    let order = if ascending { IndexOrder::Ascending } else { IndexOrder::LastWins };
    let places = (indices.as_slice()?, &shape[..], order);
    match arrays {
        Scatter::U8(values, dense) => scatter(places, values, dense),
        Scatter::U16(values, dense) => scatter(places, values, dense),
        Scatter::U32(values, dense) => scatter(places, values, dense),
        Scatter::U64(values, dense) => scatter(places, values, dense),
    }
}

#[derive(FromPyObject)]
pub enum Strings {
    #[pyo3(annotation = "str")]
    Text(Vec<PyBackedStr>),
    #[pyo3(annotation = "bytes")]
    Bytes(Vec<PyBackedBytes>),
}

type Tokens<'py> = (Indices<'py>, Bound<'py, PyArray1<Py<PyAny>>>, Vec<usize>);

/// The tokens' coordinates, the tokens, and the dense shape.
#[pyfunction]
pub fn string_split<'py>(
    py: Python<'py>,
    strings: Strings,
    shape: Vec<usize>,
    separator: Option<&str>,
    any_of: bool,
    keep_empty: Option<bool>,
    max_splits: Option<usize>,
) -> PyResult<Tokens<'py>> {
    let usual = match separator {
        None => SplitOptions::whitespace(),
        Some(characters) if any_of => SplitOptions::any_of(characters),
        Some(text) => SplitOptions::substring(text),
    };
    let keep_empty = keep_empty.unwrap_or(usual.keep_empty);
    let how = (&shape[..], SplitOptions { keep_empty, max_splits, ..usual });
    match &strings {
        Strings::Text(all) => {
            split(py, all.iter().map(|s| &**s), how, |s| PyString::new(py, s).into())
        }
        Strings::Bytes(all) => {
            split(py, all.iter().map(|s| &**s), how, |s| PyBytes::new(py, s).into())
        }
    }
}

fn split<'py, T: Text + Default>(
    py: Python<'py>,
    strings: impl Iterator<Item = T>,
    (shape, options): (&[usize], SplitOptions<'_>),
    to_python: impl Fn(T) -> Py<PyAny>,
) -> PyResult<Tokens<'py>> {
    let strings = Tensor::new(strings.collect::<Vec<_>>(), shape).or_raise()?;
    let tokens = tensor::string_split(&strings, options).or_raise()?;
    let values = PyArray1::from_iter(py, tokens.values.into_iter().map(to_python));
    Ok((PyArray1::from_vec(py, tokens.indices), values, tokens.dense_shape))
}
