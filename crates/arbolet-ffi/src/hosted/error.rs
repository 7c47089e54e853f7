//! Error messages, which each thread keeps for itself.

use std::cell::RefCell;
use std::ffi::c_char;
use std::fmt::Display;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use arbolet::{Error, ErrorKind};

use super::text::Text;
use crate::status::{Failure, Result, arbolet_status as Status};

thread_local! {
    static MESSAGE: RefCell<Text> = RefCell::new(Text::new(""));
}

/// One line on the place and the cause of this thread's latest failure, or "". It is valid until
/// the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn arbolet_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) fn keep(message: &dyn Display) {
    // This fails only in a thread that is ending.
    _ = MESSAGE.try_with(|kept| kept.replace(Text::new(message)));
}

/// Keeps a panic from printing. The hook belongs to this library's own copy of `std`.
pub(super) fn silence_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| panic::set_hook(Box::new(|_| {})));
}

#[inline(always)]
pub(crate) fn catch_panic(body: impl FnOnce() -> Result) -> Result {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref().copied()).unwrap_or("a panic");
        Err(Status::Internal.because(format_args!("internal error: {cause}")))
    })
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Io(io::ErrorKind::NotFound) => Status::FileNotFound,
            ErrorKind::Io(_) => Status::Io,
            ErrorKind::InvalidModel => Status::InvalidModel,
            ErrorKind::UnsupportedModel => Status::UnsupportedModel,
            ErrorKind::Input(error) => Status::of_input(error),
            ErrorKind::InvalidData => Status::InvalidName,
            _ => Status::InvalidArgument,
        };
        status.because(error)
    }
}
