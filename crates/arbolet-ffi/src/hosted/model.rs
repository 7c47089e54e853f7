//! Loading, saving and freeing a model.

use std::ffi::{c_char, c_void};
use std::sync::{Arc, OnceLock};

use arbolet::Model;

use super::error::silence_panics;
use super::info::Info;
use super::names::{Columns, Names};
use super::text::{file_path, string};
use crate::argument::{output, reference, slice};
use crate::status::{Result, arbolet_status, guard};

/// A model that is ready to predict.
pub struct arbolet_model {
    pub(super) model: Arc<Model>,
    /// Absent if rows hold the model's features in order.
    pub(super) columns: Option<Columns>,
    // C forms of the metadata, which are made when they are first asked for.
    pub(super) info: OnceLock<Info>,
    pub(super) names: OnceLock<Names>,
}

/// Gives the caller a new handle to what `make` returns.
unsafe fn give(
    out: *mut *mut arbolet_model,
    make: impl FnOnce() -> Result<(Arc<Model>, Option<Columns>)>,
) -> arbolet_status {
    silence_panics();
    guard(|| {
        let out = unsafe { output(out, "model") }?;
        let (model, columns) = make()?;
        let handle =
            arbolet_model { model, columns, info: OnceLock::new(), names: OnceLock::new() };
        out.write(Box::into_raw(Box::new(handle)));
        Ok(())
    })
}

/// Loads a trainer's file or an `.arb` file. The format is found from the content.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_load(
    path: *const c_char,
    model: *mut *mut arbolet_model,
) -> arbolet_status {
    unsafe { give(model, || Ok((Model::load(file_path(path)?)?.into(), None))) }
}

/// Loads the content of such a file from the `len` bytes at `bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_from_bytes(
    bytes: *const c_void,
    len: usize,
    model: *mut *mut arbolet_model,
) -> arbolet_status {
    unsafe {
        give(model, || {
            Ok((Model::from_bytes(slice(bytes.cast::<u8>(), len, "bytes")?)?.into(), None))
        })
    }
}

/// Gives a model whose dense rows have the named columns, in that order. It shares its trees with
/// `source`, and either may be freed first.
///
/// An exact match wins. Failing that, letter case and padding are ignored, and a space equals an
/// underscore. A column that is no feature is ignored, and a feature with no column is an error.
/// A model without feature names takes the columns in order, and needs one for each feature.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_with_columns(
    source: *const arbolet_model,
    names: *const *const c_char,
    n_names: usize,
    model: *mut *mut arbolet_model,
) -> arbolet_status {
    unsafe {
        give(model, || {
            let source = &reference(source, "source")?.model;
            let names = slice(names, n_names, "names")?.iter().map(|&name| string(name, "names"));
            let column_of = source.match_columns(&names.collect::<Result<Vec<_>>>()?)?;
            Ok((source.clone(), Columns::new(column_of, n_names)))
        })
    }
}

/// Writes the model as an `.arb` file, whole or not at all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_save(
    model: *const arbolet_model,
    path: *const c_char,
) -> arbolet_status {
    guard(|| unsafe { Ok(reference(model, "model")?.model.save(file_path(path)?)?) })
}

/// Frees a model that no call is using. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_free(model: *mut arbolet_model) {
    if !model.is_null() {
        drop(unsafe { Box::from_raw(model) });
    }
}
