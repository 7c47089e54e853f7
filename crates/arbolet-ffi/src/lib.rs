//! The C interface. Each call checks and converts its arguments, and holds no other logic.
//!
//! Doc comments here become `include/arbolet.h`, whose opening (in `cbindgen.toml`) states the
//! conventions. They are the safety contract of every `unsafe` function in this crate.

#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(not(feature = "std"), allow(dead_code, reason = "the header is the same everywhere"))]
#![allow(non_camel_case_types, reason = "types have their C names")]
#![allow(
    clippy::missing_safety_doc,
    clippy::undocumented_unsafe_blocks,
    reason = "every block rests on the header's rule for pointers"
)]

mod argument;
mod forest;
#[cfg(feature = "std")]
mod hosted;
mod options;
mod random;
mod rows;
mod status;
mod tensor;
mod value;

use core::ffi::c_char;

use arbolet_core::simd::Level;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn arbolet_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The vector instructions to use. Firmware cannot detect any.
fn level() -> Level {
    #[cfg(feature = "std")]
    return arbolet::InstructionSet::active().level();
    #[cfg(not(feature = "std"))]
    Level::baseline()
}

/// Firmware must have this, but nothing calls it: the `firmware` suite checks the linked symbols.
#[cfg(not(feature = "std"))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
