//! The calls that need a heap and an OS.

pub(crate) mod error;
mod info;
mod model;
mod names;
mod predict;
mod text;
