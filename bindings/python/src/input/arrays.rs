//! NumPy arrays as rows, and as the columns of a table.

use arbolet::table::{Cell, Column, Encoder, Holds, Table};
use arbolet::tensor::ElementType;
use arbolet::{Float, Rows};
use numpy::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::Input;
use crate::array::{Array, element_type, origin};
use crate::error::OrRaise;
use crate::label;
use crate::model::Model;

/// A frame's column.
#[derive(FromPyObject)]
pub enum Series<'py> {
    Plain(Array<'py>),
    /// Positions, the values that they stand for, and whether those are categories or text.
    Coded(Array<'py>, Array<'py>, bool),
}

/// A matrix or a single row as it lies in memory, if the engines can read it there.
#[inline]
pub fn in_place<'a>(model: &Model, array: &'a Array<'_>) -> Option<Input<'a>> {
    match element_type(&array.dtype())? {
        _ if model.hashes_categories => None,
        ElementType::F32 => rows(array).map(Input::F32),
        ElementType::F64 => rows(array).map(Input::F64),
        _ => None,
    }
}

/// `T` is the type of the array's elements.
#[inline]
fn rows<'a, T: Float>(array: &'a Array<'_>) -> Option<Rows<'a, T>> {
    let elements = |bytes: isize| {
        let bytes = usize::try_from(bytes).ok()?;
        bytes.is_multiple_of(size_of::<T>()).then(|| bytes / size_of::<T>())
    };
    let (n_rows, n_columns, row_stride, column_stride) = match (array.shape(), array.strides()) {
        (&[height, width], &[down, across]) => (height, width, elements(down)?, elements(across)?),
        (&[width], &[across]) => (1, width, 0, elements(across)?),
        _ => return None,
    };
    let span = Rows::<T>::span(n_rows, n_columns, row_stride, column_stride).ok()?;
    let first = Some(origin(array).cast::<T>()).filter(|first| first.is_aligned())?;
    // SAFETY: the array outlives the slice, and its memory covers the span of its shape.
    let values = unsafe { std::slice::from_raw_parts(first, span) };
    Rows::strided(values, n_rows, n_columns, row_stride, column_stride).ok()
}

/// A two-dimensional array that has to be converted on the way.
pub fn matrix<'a>(model: &'a Model, array: &'a Array<'_>) -> PyResult<Table<'a>> {
    let &[n_rows, n_columns] = array.shape() else {
        let cause = format!("rows have 1 or 2 dimensions, but these have {}", array.ndim());
        return Err(PyValueError::new_err(cause));
    };
    let n_features = model.n_features();
    if n_columns != n_features {
        let error = arbolet::forest::InputError::Width { expected: n_features, found: n_columns };
        return Err(error).or_raise();
    }
    let encoders = Encoder::for_columns(model, &vec![Holds::Codes; n_columns]);
    let columns = encoders.into_iter().enumerate().map(|(index, encoder)| {
        column(encoder, array, index).map_err(|error| at(array.py(), error, &index))
    });
    let mut table = Table::new(model, Vec::new());
    table.push(n_rows, columns.collect::<PyResult<_>>()?).or_raise()?;
    Ok(table)
}

/// `series` has a column for each feature.
pub fn frame<'a>(
    model: &'a Model,
    n_rows: usize,
    names: &[String],
    series: &'a [Series<'_>],
) -> PyResult<Table<'a>> {
    let holds = |series: &Series<'_>| match series {
        Series::Coded(_, _, true) => Holds::Names,
        _ => Holds::Numbers,
    };
    let encoders = Encoder::for_columns(model, &series.iter().map(holds).collect::<Vec<_>>());
    let columns = encoders.into_iter().zip(series).zip(names).map(|((encoder, series), name)| {
        let (Series::Plain(array) | Series::Coded(array, ..)) = series;
        let encoder = match series {
            Series::Plain(_) => Ok(encoder),
            Series::Coded(_, values, _) => {
                column(encoder.clone(), values, 0).map(|values| encoder.for_positions_in(&values))
            }
        };
        encoder.and_then(|encoder| column(encoder, array, 0)).map_err(|e| at(array.py(), e, name))
    });
    let mut table = Table::new(model, names.to_vec());
    table.push(n_rows, columns.collect::<PyResult<_>>()?).or_raise()?;
    Ok(table)
}

fn at(py: Python<'_>, error: PyErr, column: &dyn std::fmt::Debug) -> PyErr {
    PyErr::from_type(error.get_type(py), format!("column {column:?}: {}", error.value(py)))
}

/// Elements that lie a fixed number of bytes apart.
struct Strided {
    first: *const u8,
    stride: isize,
}

// SAFETY: the memory is only read.
unsafe impl Sync for Strided {}

impl Strided {
    /// # Safety
    /// The array is alive, has this row, and holds values of type `T`.
    #[inline(always)]
    unsafe fn get<T>(&self, row: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.first.offset(row as isize * self.stride).cast::<T>().read_unaligned() }
    }
}

/// One column of a matrix or, as column 0, the whole of a vector.
fn column<'a>(encoder: Encoder<'a>, array: &'a Array<'_>, index: usize) -> PyResult<Column<'a>> {
    let (len, stride, offset) = match (array.shape(), array.strides()) {
        (&[len], &[stride]) if index == 0 => (len, stride, 0),
        (&[len, width], &[stride, step]) if index < width => (len, stride, index as isize * step),
        _ => return Err(PyValueError::new_err("it is not one value for each row")),
    };
    let cells = Strided { first: origin(array).wrapping_offset(offset), stride };
    macro_rules! of {
        ($element:ty, $cell:expr) => {
            Column::new(encoder, cells, len, |cells, row| {
                // SAFETY: the column borrows the array, knows its length, and is made for its type.
                $cell(unsafe { cells.get::<$element>(row) })
            })
        };
    }
    let dtype = array.dtype();
    Ok(match element_type(&dtype) {
        Some(ElementType::F32) => of!(f32, super::real),
        Some(ElementType::F64) => of!(f64, super::real),
        Some(ElementType::Bool) => of!(u8, |byte| Cell::Bool(byte != 0)),
        Some(ElementType::I8) => of!(i8, super::integer),
        Some(ElementType::I16) => of!(i16, super::integer),
        Some(ElementType::I32) => of!(i32, super::integer),
        Some(ElementType::I64) => of!(i64, super::integer),
        Some(ElementType::U8) => of!(u8, super::integer),
        Some(ElementType::U16) => of!(u16, super::integer),
        Some(ElementType::U32) => of!(u32, super::integer),
        Some(ElementType::U64) => of!(u64, super::unsigned),
        _ if dtype.kind() == b'O' => {
            let labels = (0..len).map(|row| {
                // SAFETY: the array has this row, and its elements are objects or null.
                let object = unsafe { Bound::from_borrowed_ptr_or_opt(array.py(), cells.get(row)) };
                object.map_or(Ok(None), |object| label::read(&object))
            });
            Column::new(encoder, labels.collect::<PyResult<Vec<_>>>()?, len, |labels, row| {
                labels[row].as_ref().map_or(Cell::Missing, Cell::from)
            })
        }
        _ => return Err(PyTypeError::new_err(format!("{dtype} is neither a number nor text"))),
    })
}
