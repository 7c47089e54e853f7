//! Runs trained decision-tree models, fast and with the trainer's own answer.

mod simd;

pub use simd::InstructionSet;
