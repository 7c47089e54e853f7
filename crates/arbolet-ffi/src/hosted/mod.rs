//! The calls that need a heap and an OS.

pub(crate) mod error;
mod model;
mod predict;
mod text;
