//! Tables and columns that come through Arrow's C stream interface, as Polars' and PyArrow's do.

use std::hint::select_unpredictable;

use arbolet::table::{Bits, Cell, Column, Nulls, Numbers, Table};
use arbolet::tensor::Number;
use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{ArrayStreamReader, RecordBatchStreamReader};
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayReader, ArrayRef, GenericStringArray, OffsetSizeTrait, PrimitiveArray, RecordBatch,
    RecordBatchReader, StringViewArray, new_empty_array,
};
use arrow_schema::DataType;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use zerocopy::IntoBytes;

use super::at;
use crate::error::OrRaise;
use crate::model::Model;

/// Calls `then` with the columns that `model` wants from a stream of record batches.
pub fn read<R>(
    model: &Model,
    stream: &Bound<'_, PyCapsule>,
    then: impl FnOnce(Table<'_>) -> PyResult<R>,
) -> PyResult<R> {
    // SAFETY: the address is that of a stream.
    let reader = unsafe { RecordBatchStreamReader::from_raw(address(stream)?) }.or_raise()?;
    let schema = reader.schema();
    let labels: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let (chosen, names) = super::choose(model, &labels)?;
    let mut batches = reader.collect::<Result<Vec<_>, _>>().or_raise()?;
    if batches.is_empty() {
        // The columns' types are still checked.
        batches.push(RecordBatch::new_empty(schema.clone()));
    }
    let mut columns = Vec::with_capacity(chosen.len());
    for (feature, index) in chosen.into_iter().enumerate() {
        let column = chain(batches.iter().map(|batch| batch.column(index as usize)));
        columns.push(column.map_err(|error| at(stream.py(), error, &names, feature))?);
    }
    let n_rows = batches.iter().map(RecordBatch::num_rows).sum();
    then(Table::new(model, model.usage(), n_rows, columns, names).or_raise()?)
}

/// The parts of one column. There is at least one.
pub struct Chunks(Vec<ArrayRef>);

impl Chunks {
    pub fn read(stream: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        // SAFETY: the address is that of a stream.
        let mut reader = unsafe { ArrayStreamReader::from_raw(address(stream)?) }.or_raise()?;
        let mut chunks = reader.by_ref().collect::<Result<Vec<_>, _>>().or_raise()?;
        if chunks.is_empty() {
            chunks.push(new_empty_array(reader.field().data_type()));
        }
        Ok(Self(chunks))
    }

    pub fn column(&self) -> PyResult<Column<'_>> {
        chain(self.0.iter())
    }

    /// The cells of a column of pandas' type for text.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = Vec::with_capacity(self.0[0].len());
        for chunk in &self.0 {
            match chunk.as_string_opt::<i32>() {
                Some(chunk) => texts.extend(chunk.iter().map(Option::unwrap_or_default)),
                None => {
                    texts.extend(chunk.as_string::<i64>().iter().map(Option::unwrap_or_default))
                }
            }
        }
        texts
    }
}

/// The protocol gives this name only to a capsule that holds a stream.
fn address<T>(stream: &Bound<'_, PyCapsule>) -> PyResult<*mut T> {
    Ok(stream.pointer_checked(Some(c"arrow_array_stream"))?.cast().as_ptr())
}

fn chain<'a>(chunks: impl ExactSizeIterator<Item = &'a ArrayRef>) -> PyResult<Column<'a>> {
    let mut parts = chunks.map(|chunk| column(chunk));
    match parts.len() {
        1 => parts.next().expect("there is one"),
        _ => parts.collect::<PyResult<_>>().map(Column::chain),
    }
}

fn column(array: &dyn Array) -> PyResult<Column<'_>> {
    let len = array.len();
    macro_rules! bits {
        ($buffer:expr) => {
            Bits { bytes: $buffer.values(), offset: $buffer.offset() }
        };
    }
    let column = match *array.data_type() {
        DataType::Boolean => Column::of_truths(len, bits!(array.as_boolean().values())),
        DataType::Utf8 => texts(array.as_string::<i32>()),
        DataType::LargeUtf8 => texts(array.as_string::<i64>()),
        DataType::Utf8View => views(array.as_string_view()),
        DataType::Float16 => reals(array.as_primitive::<Float16Type>(), f64::from),
        DataType::Decimal32(_, scale) => {
            reals(array.as_primitive::<Decimal32Type>(), move |n| decimal(n.into(), scale))
        }
        DataType::Decimal64(_, scale) => {
            reals(array.as_primitive::<Decimal64Type>(), move |n| decimal(n.into(), scale))
        }
        DataType::Decimal128(_, scale) => {
            reals(array.as_primitive::<Decimal128Type>(), move |n| decimal(n, scale))
        }
        DataType::Decimal256(_, scale) => {
            reals(array.as_primitive::<Decimal256Type>(), move |n| long_decimal(n, scale))
        }
        DataType::Null => Column::of_cells(len, (), |(), _| Cell::Missing),
        DataType::Dictionary(..) => {
            let coded = array.as_any_dictionary();
            Column::of_positions(len, numbers(coded.keys())?, column(coded.values())?)
        }
        _ => Column::of_numbers(len, numbers(array)?),
    };
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    Ok(column.with_nulls(nulls.map_or(Nulls::None, |nulls| Nulls::Unset(bits!(nulls.inner())))))
}

fn numbers(array: &dyn Array) -> PyResult<Numbers<'_>> {
    fn of<T: ArrowPrimitiveType<Native: Number>>(array: &dyn Array) -> Numbers<'_> {
        Numbers::packed(T::Native::TYPE, array.as_primitive::<T>().values().as_bytes())
    }
    Ok(match array.data_type() {
        DataType::Float32 => of::<Float32Type>(array),
        DataType::Float64 => of::<Float64Type>(array),
        DataType::Int8 => of::<Int8Type>(array),
        DataType::Int16 => of::<Int16Type>(array),
        DataType::Int32 => of::<Int32Type>(array),
        DataType::Int64 => of::<Int64Type>(array),
        DataType::UInt8 => of::<UInt8Type>(array),
        DataType::UInt16 => of::<UInt16Type>(array),
        DataType::UInt32 => of::<UInt32Type>(array),
        DataType::UInt64 => of::<UInt64Type>(array),
        other => return Err(PyTypeError::new_err(format!("{other} is neither a number nor text"))),
    })
}

fn reals<'a, T: ArrowPrimitiveType>(
    array: &'a PrimitiveArray<T>,
    real: impl Fn(T::Native) -> f64 + Sync + 'a,
) -> Column<'a> {
    Column::of_cells(array.len(), array, move |array, row| Cell::Real(real(array.value(row))))
}

fn texts<O: OffsetSizeTrait>(array: &GenericStringArray<O>) -> Column<'_> {
    let (offsets, bytes) = (array.value_offsets(), array.value_data());
    let place = move |row: usize| {
        let (start, end) = (offsets[row].as_usize(), offsets[row + 1].as_usize());
        (&bytes[start..], end - start)
    };
    Column::of_texts(array.len(), array, |array, row| Cell::Text(array.value(row)), place)
}

fn views(array: &StringViewArray) -> Column<'_> {
    /// A text up to this long lies in its view, after its length.
    const INLINE: usize = 12;
    let views = &array.views()[..];
    let data = array.data_buffers().iter().map(|buffer| buffer.as_slice());
    let buffers: Vec<_> = [views.as_bytes()].into_iter().chain(data).collect();
    let place = move |row: usize| {
        let [len, _, buffer, start]: [u32; 4] = zerocopy::transmute!(views[row]);
        let (len, buffer, start) = (len as usize, buffer as usize, start as usize);
        let buffer = select_unpredictable(len <= INLINE, 0, buffer.wrapping_add(1));
        let start = select_unpredictable(len <= INLINE, 16 * row + 4, start);
        // The view of a null may point anywhere.
        (buffers.get(buffer).and_then(|bytes| bytes.get(start..)).unwrap_or_default(), len)
    };
    Column::of_texts(array.len(), array, |array, row| Cell::Text(array.value(row)), place)
}

/// The nearest float, as Python's `float` gives for a `Decimal`.
fn decimal(digits: i128, scale: i8) -> f64 {
    match u32::try_from(scale) {
        // Both sides are exact, so the quotient is rounded once.
        Ok(scale @ ..=22) if digits.unsigned_abs() < 1 << 53 => {
            digits as f64 / 10i128.pow(scale) as f64
        }
        _ => long_decimal(digits, scale),
    }
}

fn long_decimal(digits: impl std::fmt::Display, scale: i8) -> f64 {
    format!("{digits}e{}", -i16::from(scale)).parse().expect("this spells a number")
}
