//! Tables that come through Arrow's C stream interface, as Polars' and PyArrow's do.

use arbolet::Model;
use arbolet::table::{Cell, Column, Encoder, Holds, Table};
use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch, RecordBatchReader};
use arrow_schema::DataType;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::{integer, real, unsigned};
use crate::error::OrRaise;

pub fn table<'a>(model: &'a Model, stream: &Bound<'_, PyCapsule>) -> PyResult<Table<'a>> {
    let stream = stream.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: the protocol gives this name only to a capsule that holds such a stream.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) }.or_raise()?;
    let schema = reader.schema();
    let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
    let chosen = model.match_columns(&names).or_raise()?;
    let fields = || chosen.iter().map(|&index| schema.field(index as usize));
    let holds: Vec<_> = fields().map(|field| holds(field.data_type())).collect();
    let encoders = Encoder::for_columns(model, &holds);

    let mut table = Table::new(model, fields().map(|field| field.name().clone()).collect());
    let mut batches = reader.collect::<Result<Vec<_>, _>>().or_raise()?;
    if batches.is_empty() {
        // The columns' types are still checked.
        batches.push(RecordBatch::new_empty(schema.clone()));
    }
    for batch in batches {
        let columns = encoders.iter().zip(&chosen).map(|(encoder, &index)| {
            let (name, array) = (names[index as usize], batch.column(index as usize));
            column(encoder.clone(), array).ok_or_else(|| {
                let found = array.data_type();
                PyTypeError::new_err(format!(
                    "column {name:?}: {found} is neither a number nor text"
                ))
            })
        });
        table.push(batch.num_rows(), columns.collect::<PyResult<_>>()?).or_raise()?;
    }
    Ok(table)
}

fn holds(data_type: &DataType) -> Holds {
    use DataType::*;
    match data_type {
        Dictionary(..) | Utf8 | LargeUtf8 | Utf8View => Holds::Names,
        _ => Holds::Numbers,
    }
}

/// `None` for an array of anything but numbers, text and dictionaries of those.
fn column<'a>(encoder: Encoder<'a>, array: &dyn Array) -> Option<Column<'a>> {
    let len = array.len();
    macro_rules! of {
        ($array:expr, $cell:expr) => {
            match $array.clone() {
                typed if typed.null_count() == 0 => {
                    Column::new(encoder, typed, len, move |typed, row| $cell(typed.value(row)))
                }
                typed => Column::new(encoder, typed, len, move |typed, row| {
                    if typed.is_valid(row) { $cell(typed.value(row)) } else { Cell::Missing }
                }),
            }
        };
    }
    Some(match *array.data_type() {
        DataType::Float16 => of!(array.as_primitive::<Float16Type>(), real),
        DataType::Float32 => of!(array.as_primitive::<Float32Type>(), real),
        DataType::Float64 => of!(array.as_primitive::<Float64Type>(), real),
        DataType::Int8 => of!(array.as_primitive::<Int8Type>(), integer),
        DataType::Int16 => of!(array.as_primitive::<Int16Type>(), integer),
        DataType::Int32 => of!(array.as_primitive::<Int32Type>(), integer),
        DataType::Int64 => of!(array.as_primitive::<Int64Type>(), integer),
        DataType::UInt8 => of!(array.as_primitive::<UInt8Type>(), integer),
        DataType::UInt16 => of!(array.as_primitive::<UInt16Type>(), integer),
        DataType::UInt32 => of!(array.as_primitive::<UInt32Type>(), integer),
        DataType::UInt64 => of!(array.as_primitive::<UInt64Type>(), unsigned),
        DataType::Boolean => of!(array.as_boolean(), Cell::Bool),
        DataType::Utf8 => of!(array.as_string::<i32>(), Cell::Text),
        DataType::LargeUtf8 => of!(array.as_string::<i64>(), Cell::Text),
        DataType::Utf8View => of!(array.as_string_view(), Cell::Text),
        DataType::Decimal128(_, scale) => {
            of!(array.as_primitive::<Decimal128Type>(), |digits| decimal(digits, scale))
        }
        DataType::Null => Column::new(encoder, (), len, |(), _| Cell::Missing),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let values = column(encoder.clone(), dictionary.values())?;
            column(encoder.for_positions_in(&values), dictionary.keys())?
        }
        _ => return None,
    })
}

/// The nearest float, as Python's `float` gives for a `Decimal`.
fn decimal<'a>(digits: i128, scale: i8) -> Cell<'a> {
    Cell::Real(match u32::try_from(scale) {
        // Both sides are exact, so the quotient is rounded once.
        Ok(scale @ ..=22) if digits.unsigned_abs() < 1 << 53 => {
            digits as f64 / 10i128.pow(scale) as f64
        }
        _ => format!("{digits}e{}", -i16::from(scale)).parse().expect("this spells a number"),
    })
}
