//! Rust's errors as Python's usual exceptions.

use arbolet::forest::InputError;
use arbolet::{ErrorKind, random, tensor};
use pyo3::exceptions::{PyIndexError, PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;

/// An error of another crate, for which this one cannot implement `From`.
pub trait Exception {
    fn into_exception(self) -> PyErr;
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Exception> OrRaise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(E::into_exception)
    }
}

impl Exception for arbolet::Error {
    fn into_exception(self) -> PyErr {
        match self.kind() {
            ErrorKind::Io(kind) => std::io::Error::new(kind, self).into(),
            _ => PyValueError::new_err(self.to_string()),
        }
    }
}

impl Exception for InputError {
    fn into_exception(self) -> PyErr {
        arbolet::Error::from(self).into_exception()
    }
}

impl Exception for arrow_schema::ArrowError {
    fn into_exception(self) -> PyErr {
        PyValueError::new_err(self.to_string())
    }
}

impl Exception for tensor::Error {
    fn into_exception(self) -> PyErr {
        match self {
            Self::OutOfMemory { .. } => PyMemoryError::new_err(self.to_string()),
            Self::IndexOutOfRange { .. } => PyIndexError::new_err(self.to_string()),
            _ => PyValueError::new_err(self.to_string()),
        }
    }
}

impl Exception for random::Error {
    fn into_exception(self) -> PyErr {
        match self {
            Self::Tensor(error) => error.into_exception(),
            Self::NotFloat(_) => PyTypeError::new_err(self.to_string()),
            _ => PyValueError::new_err(self.to_string()),
        }
    }
}
