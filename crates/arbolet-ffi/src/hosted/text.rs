//! Text that ends in a zero byte.

use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::path::Path;

use crate::argument::{reference, utf8};
use crate::status::Result;

/// Text for C to read. Unlike a `CString` it can be made from anything, and stays in place.
pub(super) struct Text(String);

impl Text {
    pub(super) fn new(text: impl Display) -> Self {
        Self(format!("{text}\0"))
    }

    pub(super) fn as_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

unsafe fn c_str<'a>(text: *const c_char, name: &str) -> Result<&'a CStr> {
    unsafe { reference(text, name).map(|_| CStr::from_ptr(text)) }
}

pub(super) unsafe fn string<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    utf8(unsafe { c_str(text, name) }?.to_bytes(), name)
}

/// On Unix a path is any bytes.
pub(super) unsafe fn file_path<'a>(path: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(
        unsafe { c_str(path, "path") }?.to_bytes(),
    );
    #[cfg(not(unix))]
    let path = unsafe { string(path, "path") }?;
    Ok(Path::new(path))
}
