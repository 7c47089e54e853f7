//! Runs trained decision-tree models, fast and with the trainer's own answer.

mod budget;
mod buffer;
mod categories;
mod columns;
#[cfg(feature = "data")]
pub mod data;
mod derived;
pub mod ensemble;
mod error;
pub mod export;
mod file;
mod foreign;
mod import;
mod metadata;
mod model;
mod parts;
mod probes;
pub mod random;
mod simd;
mod subnormals;
pub mod table;
pub mod tensor;
mod threads;

pub use arbolet_core::forest;
pub use arbolet_core::forest::{Absent, Float, Options, Output, Precision, Rows};
pub use categories::{Categories, CategoryNames, UnplacedCategories, Unseen};
pub use error::{Error, ErrorKind, Result};
pub use file::write_atomically;
pub use import::sklearn;
pub use metadata::{Label, Metadata};
pub use model::Model;
pub use probes::Probe;
pub use simd::InstructionSet;
pub use threads::usable_threads;
