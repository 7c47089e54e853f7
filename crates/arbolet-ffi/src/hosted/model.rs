//! Loading, saving and freeing a model.

use std::ffi::{c_char, c_void};

use arbolet::Model;

use super::text::file_path;
use crate::argument::{output, reference, slice};
use crate::status::{Result, arbolet_status, guard};

/// A model that is ready to predict.
pub struct arbolet_model {
    pub(super) model: Model,
}

unsafe fn give(
    out: *mut *mut arbolet_model,
    load: impl FnOnce() -> Result<Model>,
) -> arbolet_status {
    guard(|| {
        unsafe { output(out, "model") }?
            .write(Box::into_raw(Box::new(arbolet_model { model: load()? })));
        Ok(())
    })
}

/// Loads a trainer's file or an `.arb` file. The format is found from the content.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_load(
    path: *const c_char,
    model: *mut *mut arbolet_model,
) -> arbolet_status {
    unsafe { give(model, || Ok(Model::load(file_path(path)?)?)) }
}

/// Loads the content of such a file from the `len` bytes at `bytes`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn arbolet_model_from_bytes(
    bytes: *const c_void,
    len: usize,
    model: *mut *mut arbolet_model,
) -> arbolet_status {
    unsafe { give(model, || Ok(Model::from_bytes(slice(bytes.cast::<u8>(), len, "bytes")?)?)) }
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
