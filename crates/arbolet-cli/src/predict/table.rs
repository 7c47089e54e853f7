//! Writes results as CSV.

use std::borrow::Cow;
use std::ops::Range;

use arbolet::data::Batch;
use arbolet::{Label, Model, Options, Output, Precision};

use crate::number::shortest;

/// The columns that `predict` writes.
pub struct Table {
    /// The number of results in a row.
    pub width: usize,
    /// The precision that holds each result exactly.
    pub precision: Precision,
    output: Output,
    trees: Range<usize>,
    labels: Vec<Label>,
    n_kept: usize,
}

impl Table {
    pub fn new(model: &Model, options: &Options<'_>, n_kept: usize) -> arbolet::Result<Self> {
        let request = model.forest().request(options)?;
        let precision = match options.output {
            Output::Leaves | Output::Classes => Precision::F64,
            _ => model.forest().sum_precision(),
        };
        let (width, trees, labels) =
            (request.width(), request.trees(), model.class_labels().into());
        Ok(Self { width, precision, output: options.output, trees, labels, n_kept })
    }

    pub fn header(&self, kept_names: &[String]) -> String {
        let results = (0..self.width).map(|column| self.name(column));
        let names = kept_names.iter().cloned().chain(results);
        names.map(|name| text_cell(&name).into_owned()).collect::<Vec<_>>().join(",") + "\n"
    }

    pub fn lines(&self, batch: &Batch, results: &[f64]) -> String {
        let mut text = String::with_capacity(results.len() * 20);
        let (mut kept, mut buffer) = (batch.kept(), zmij::Buffer::new());
        let labels = self.printed_labels().iter().map(Label::to_string);
        let labels: Vec<_> = labels.map(|label| text_cell(&label).into_owned()).collect();
        for row in 0..batch.len() {
            for cell in kept.by_ref().take(self.n_kept) {
                text.push_str(&text_cell(cell));
                text.push(',');
            }
            for (column, &result) in results[row * self.width..][..self.width].iter().enumerate() {
                if column > 0 {
                    text.push(',');
                }
                text.push_str(match labels.get(result as usize) {
                    Some(label) => label,
                    None => shortest(&mut buffer, result, self.precision),
                });
            }
            text.push('\n');
        }
        text
    }

    /// The labels that stand in for the results, unless one is no number.
    pub fn label_numbers(&self) -> Option<Vec<f64>> {
        let number = |label: &Label| match *label {
            Label::Bool(truth) => Some(truth.into()),
            _ => label.to_string().parse().ok(),
        };
        self.printed_labels().iter().map(number).collect()
    }

    fn printed_labels(&self) -> &[Label] {
        if self.output == Output::Classes { &self.labels } else { &[] }
    }

    fn name(&self, column: usize) -> String {
        let stem = match self.output {
            Output::Final => "prediction",
            Output::Margins => "margin",
            Output::Classes => "class",
            Output::Leaves => return format!("leaf_{}", self.trees.start + column),
            Output::TreeValues => {
                return match self.width / self.trees.len() {
                    1 => format!("tree_{}", self.trees.start + column),
                    each => format!("tree_{}_{}", self.trees.start + column / each, column % each),
                };
            }
        };
        match self.width {
            1 => stem.into(),
            width if width == self.labels.len() && self.output != Output::Classes => {
                format!("{stem}_{}", self.labels[column])
            }
            _ => format!("{stem}_{column}"),
        }
    }
}

/// `text` as a CSV cell that a spreadsheet will not run as a formula.
fn text_cell(text: &str) -> Cow<'_, str> {
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    let text: Cow<'_, str> = match text.trim_start().starts_with(['=', '+', '-', '@']) {
        true if !is_number() => format!("'{text}").into(),
        _ => text.into(),
    };
    // Some spreadsheets split at semicolons or tabs, which would start a new cell.
    match text.contains([',', '"', '\n', '\r', ';', '\t']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")).into(),
        false => text,
    }
}
