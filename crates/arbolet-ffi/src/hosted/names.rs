//! The names of columns, features, categories and classes.

use std::collections::BTreeMap;
use std::ffi::c_char;
use std::fmt::Display;

use arbolet::{Categories, Float, Metadata, Rows};

use super::model::arbolet_model;
use super::text::{Text, string};
use crate::argument::{output, reference};
use crate::status::{Result, arbolet_status, guard};

/// Where a caller's rows hold the model's features.
pub(super) struct Columns {
    column_of: Vec<u32>,
    feature_of: Vec<Option<usize>>,
}

impl Columns {
    /// Nothing if the columns are the features in order, since such rows are quicker to read.
    pub(super) fn new(column_of: Vec<u32>, n_columns: usize) -> Option<Self> {
        let mut feature_of = vec![None; n_columns];
        for (feature, &column) in column_of.iter().enumerate() {
            feature_of[column as usize] = Some(feature);
        }
        let is_in_order = column_of.iter().map(|&column| column as usize).eq(0..n_columns);
        (!is_in_order).then_some(Self { column_of, feature_of })
    }

    #[inline(always)]
    pub(super) fn select<'a, T: Float>(&'a self, rows: Rows<'a, T>) -> Result<Rows<'a, T>> {
        let (found, named) = (rows.n_features(), self.feature_of.len());
        if found != named {
            let cause = format_args!("the rows have {found} columns, but {named} were named");
            return Err(arbolet_status::ShapeMismatch.because(cause));
        }
        Ok(rows.with_columns(&self.column_of)?)
    }
}

impl arbolet_model {
    pub(super) fn n_columns(&self) -> usize {
        self.columns.as_ref().map_or(self.model.n_features(), |columns| columns.feature_of.len())
    }

    /// The feature that `column` holds, unless the model ignores that column.
    fn feature_of(&self, column: usize) -> Result<Option<usize>> {
        let n_columns = self.n_columns();
        if column >= n_columns {
            let cause = format_args!("there is no column {column} among {n_columns}");
            return Err(arbolet_status::InvalidArgument.because(cause));
        }
        Ok(self.columns.as_ref().map_or(Some(column), |columns| columns.feature_of[column]))
    }
}

/// A list of names, which its model owns.
#[repr(C)]
pub struct arbolet_names {
    /// The names.
    pub items: *const *const c_char,
    /// The number of names.
    pub len: usize,
}

/// Pointers to names, and the names.
struct List {
    items: Vec<*const c_char>,
    _texts: Vec<Text>,
}

impl List {
    fn new(names: &[impl Display]) -> Self {
        let texts: Vec<Text> = names.iter().map(Text::new).collect();
        Self { items: texts.iter().map(Text::as_ptr).collect(), _texts: texts }
    }
}

/// Every list of a model.
pub(super) struct Names {
    features: List,
    classes: List,
    categories: BTreeMap<usize, List>,
}

impl Names {
    fn of(metadata: &Metadata) -> Self {
        let categories = metadata.categories.iter().filter_map(|(&feature, kind)| match kind {
            Categories::Listed { names, .. } => Some((feature, List::new(names.labels()))),
            _ => None,
        });
        Self {
            features: List::new(&metadata.feature_names),
            classes: List::new(&metadata.class_labels),
            categories: categories.collect(),
        }
    }
}

unsafe fn give_list(
    model: *const arbolet_model,
    out: *mut arbolet_names,
    pick: impl for<'a> FnOnce(&arbolet_model, &'a Names) -> Result<Option<&'a List>>,
) -> arbolet_status {
    guard(|| unsafe {
        let model = reference(model, "model")?;
        let list = pick(model, model.names.get_or_init(|| Names::of(model.model.metadata())))?;
        let items = list.map_or(&[][..], |list| &list.items);
        output(out, "names")?.write(arbolet_names { items: items.as_ptr(), len: items.len() });
        Ok(())
    })
}

/// Gives the name of each feature, or none if the model was trained without names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_feature_names(
    model: *const arbolet_model,
    names: *mut arbolet_names,
) -> arbolet_status {
    unsafe { give_list(model, names, |_, all| Ok(Some(&all.features))) }
}

/// Gives the label of each position of `ARBOLET_OUTPUT_CLASSES`, or none if the trainer kept none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_class_labels(
    model: *const arbolet_model,
    names: *mut arbolet_names,
) -> arbolet_status {
    unsafe { give_list(model, names, |_, all| Ok(Some(&all.classes))) }
}

/// Gives a column's categories in the order of their codes, or none if the model lists none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_category_names(
    model: *const arbolet_model,
    column: usize,
    names: *mut arbolet_names,
) -> arbolet_status {
    unsafe {
        give_list(model, names, |model, all| {
            Ok(model.feature_of(column)?.and_then(|feature| all.categories.get(&feature)))
        })
    }
}

/// Tells whether a column's values must go through `arbolet_model_category_code`, even those that
/// look like numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_takes_names(
    model: *const arbolet_model,
    column: usize,
    takes_names: *mut bool,
) -> arbolet_status {
    guard(|| unsafe {
        let model = reference(model, "model")?;
        let feature = model.feature_of(column)?;
        output(takes_names, "takes_names")?
            .write(feature.is_some_and(|feature| model.model.takes_names(feature)));
        Ok(())
    })
}

/// Gives the value that a row holds for the category `name` in `column`.
///
/// An unseen name does what it does in the trainer: it is an error (XGBoost), gives NaN (LightGBM)
/// or is hashed like any other (CatBoost). A column that the model ignores gives NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_category_code(
    model: *const arbolet_model,
    column: usize,
    name: *const c_char,
    code: *mut f64,
) -> arbolet_status {
    guard(|| unsafe {
        let (model, name) = (reference(model, "model")?, string(name, "name")?);
        output(code, "code")?.write(match model.feature_of(column)? {
            Some(feature) => model.model.category_code(feature, name)?,
            None => f64::NAN,
        });
        Ok(())
    })
}
