//! Predicts from columns of any type, as data frames hold them.
//!
//! Rows are converted a block at a time, by the thread that then predicts them, so a table is never
//! copied whole.

mod encoder;

use std::ops::Range;
use std::sync::Mutex;

use arbolet_core::engine::Plan;
use arbolet_core::forest::{InputError, ValuesMut};
pub use encoder::{Cell, Encoder, Holds};

use crate::{Error, Float, Model, Options, Precision, Result, Rows, threads};

/// Keeps the columns of a block out of each other's cache sets.
const COLUMN_PADDING: usize = 16;

/// The row of a cell that has no value, and the cause.
type Fault = (usize, Error);
type Read<'a> = dyn Fn(usize, ValuesMut<'_>) -> Result<(), Fault> + Sync + 'a;

/// One feature's cells.
pub struct Column<'a> {
    len: usize,
    read: Box<Read<'a>>,
}

impl<'a> Column<'a> {
    /// `len` cells, which `cell` takes from `source`. It is never asked for another row.
    pub fn new<S: Sync + 'a>(
        encoder: Encoder<'a>,
        source: S,
        len: usize,
        cell: impl Fn(&S, usize) -> Cell<'_> + Sync + 'a,
    ) -> Self {
        // Apart, so that a column of plain numbers becomes a loop without a branch.
        if encoder.keeps_numbers() {
            Self::from_fn(len, move |row| match cell(&source, row) {
                Cell::Text(text) => encoder.encode(Cell::Text(text)),
                other => Ok(other.number()),
            })
        } else {
            Self::from_fn(len, move |row| encoder.encode(cell(&source, row)))
        }
    }

    fn from_fn(len: usize, value: impl Fn(usize) -> Result<f64> + Sync + 'a) -> Self {
        fn fill<T: Float>(
            out: &mut [T],
            first: usize,
            value: impl Fn(usize) -> Result<f64>,
        ) -> Result<(), Fault> {
            for (slot, row) in out.iter_mut().zip(first..) {
                *slot = T::from_f64(value(row).map_err(|error| (row, error))?);
            }
            Ok(())
        }
        let read = move |first: usize, out: ValuesMut<'_>| match out {
            ValuesMut::F32(out) => fill(out, first, &value),
            ValuesMut::F64(out) => fill(out, first, &value),
        };
        Self { len, read: Box::new(read) }
    }

    fn values(&self) -> impl Iterator<Item = Result<f64>> {
        (0..self.len).map(|row| {
            let mut value = [0.0];
            (self.read)(row, ValuesMut::F64(&mut value)).map_err(|(_, error)| error)?;
            Ok(value[0])
        })
    }
}

/// Rows for one model, in batches that have a [`Column`] for each feature.
pub struct Table<'a> {
    model: &'a Model,
    /// What messages call each feature's column. Empty if the columns only have numbers.
    names: Vec<String>,
    batches: Vec<(Range<usize>, Vec<Column<'a>>)>,
}

impl<'a> Table<'a> {
    /// A table without rows. `names` are those of each feature's column, if it has one.
    pub fn new(model: &'a Model, names: Vec<String>) -> Self {
        Self { model, names, batches: Vec::new() }
    }

    /// Appends `n_rows` rows.
    pub fn push(&mut self, n_rows: usize, columns: Vec<Column<'a>>) -> Result<()> {
        let (expected, found) = (self.model.n_features(), columns.len());
        if found != expected {
            return Err(InputError::Width { expected, found }.into());
        }
        if let Some(feature) = columns.iter().position(|column| column.len != n_rows) {
            let cause = format!("it has {} rows, not {n_rows}", columns[feature].len);
            return Err(Error::invalid_data(cause).at(self.place(feature)));
        }
        self.batches.push((self.n_rows()..self.n_rows() + n_rows, columns));
        Ok(())
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.batches.last().map_or(0, |(rows, _)| rows.end)
    }

    /// One row, as the model reads it.
    pub fn row(&self, index: usize) -> Result<Vec<f64>> {
        let mut row = vec![f64::NAN; self.model.n_features()];
        self.fill(index..index + 1, &mut row, 1).map_err(|(_, error)| error)?;
        Ok(row)
    }

    /// Predicts those of the rows that are in `range` into the start of `out`, row after row.
    ///
    /// A base margin is for those rows alone. After an error, `out` may be partly written.
    pub fn predict_into<O: Float>(
        &self,
        range: Range<usize>,
        options: &Options<'_>,
        out: &mut [O],
    ) -> Result<()> {
        let range = range.start..range.end.min(self.n_rows());
        let forest = self.model.forest();
        match forest.threshold_precision() {
            Precision::F32 if !forest.needs_f64_rows() => self.run::<f32, O>(range, options, out),
            _ => self.run::<f64, O>(range, options, out),
        }
    }

    fn run<T: Float, O: Float>(
        &self,
        range: Range<usize>,
        options: &Options<'_>,
        out: &mut [O],
    ) -> Result<()> {
        let (plan, n_features) = (self.model.plan(), self.model.n_features());
        let request = plan.forest().request(options)?;
        let zero = [T::ZERO];
        let shape = Rows::strided(&zero, range.len(), n_features, 0, 0)?;
        let (needed, found) = (plan.forest().check_rows(&shape, &request)?, out.len());
        let out = out.get_mut(..needed).ok_or(InputError::OutputTooSmall { needed, found })?;
        if out.is_empty() {
            return Ok(());
        }

        let block_rows = Plan::BLOCK_ROWS.min(range.len());
        let stride = block_rows + COLUMN_PADDING.min(block_rows - 1);
        let faults = Mutex::new(Vec::new());
        threads::share(plan, &request, options.threads, out, |first, out, scratch| {
            let mut block = vec![T::ZERO; if out.is_empty() { 0 } else { stride * n_features }];
            let firsts = (first..).step_by(block_rows);
            for (first, out) in firsts.zip(out.chunks_mut(block_rows * request.width())) {
                let (start, n_rows) = (range.start + first, out.len() / request.width());
                if let Err(fault) = self.fill(start..start + n_rows, &mut block, stride) {
                    return faults.lock().expect("no holder panics").push(fault);
                }
                let rows = Rows::strided(&block, n_rows, n_features, 1, stride);
                let rows = rows.expect("the block has room for its rows");
                let engine = plan.engine(&rows, &request);
                plan.predict(engine, &rows, &request.starting_at(first), out, scratch);
            }
        });
        let faults = faults.into_inner().expect("no holder panics");
        faults.into_iter().min_by_key(|(row, _)| *row).map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Writes each feature's values for `rows`, `stride` apart.
    fn fill<T: Float>(
        &self,
        rows: Range<usize>,
        out: &mut [T],
        stride: usize,
    ) -> Result<(), Fault> {
        let earlier = self.batches.partition_point(|(held, _)| held.end <= rows.start);
        let batches = self.batches[earlier..].iter().take_while(|(held, _)| held.start < rows.end);
        for (held, columns) in batches {
            let (start, end) = (held.start.max(rows.start), held.end.min(rows.end));
            for (feature, (column, out)) in columns.iter().zip(out.chunks_mut(stride)).enumerate() {
                let out = T::erase_mut(&mut out[start - rows.start..end - rows.start]);
                (column.read)(start - held.start, out).map_err(|(row, error)| {
                    let row = held.start + row;
                    (row, error.at(format_args!("{}, row {row}", self.place(feature))))
                })?;
            }
        }
        Ok(())
    }

    fn place(&self, feature: usize) -> String {
        match self.names.get(feature) {
            Some(name) => format!("column {name:?}"),
            None => format!("column {feature}"),
        }
    }
}
