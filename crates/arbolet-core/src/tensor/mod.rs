//! Tensor views, and operations that write into the caller's buffers.
//!
//! Each operation has two steps. [`Nonzero::new`], [`Sparse::new`] and [`Split::new`] check the
//! input and tell the size of the result; a method then writes it. After an error nothing has been
//! written.

mod element;
mod error;
mod layout;
mod nonzero;
mod separator;
mod sparse;
mod split;
mod view;
mod window;

pub use element::{ElementType, Number, Text};
pub use error::Error;
pub use layout::{Layout, MAX_RANK};
pub use nonzero::{IndexForm, Nonzero};
pub use separator::{MAX_SEPARATOR_LEN, Separator};
pub use sparse::{IndexOrder, Sparse};
pub use split::{Split, SplitOptions};
pub use view::{AnyTensor, Tensor};

/// The first `needed` elements of an output buffer.
pub(crate) fn claim<T>(buffer: &mut [T], needed: usize) -> Result<&mut [T], Error> {
    let len = buffer.len();
    buffer.get_mut(..needed).ok_or(Error::BufferTooSmall { needed, len })
}

/// Compiles `$body` apart for each listed length of `$axes`, so that its loops over them unroll.
/// Firmware keeps the one general copy.
macro_rules! unroll_axes {
    ($axes:ident: $($rank:literal)|+ => $body:expr) => {
        match $axes.len() {
            $($rank if cfg!(not(target_os = "none")) => {
                let $axes = &$axes[..$rank];
                $body
            })+
            _ => $body,
        }
    };
}
use unroll_axes;
