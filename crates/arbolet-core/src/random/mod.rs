//! Seeded random numbers that have the same bits on every machine.
//!
//! [`Philox`] is the stream for new work. [`SystemRandom`], [`RandomNormal`] and [`Multinomial`]
//! replay Unity ML-Agents. Each is plain data with a C layout: a copy of it is its saved state, and
//! no bit pattern is unsafe. After an error, the output and the generator are as they were.

mod box_muller;
mod error;
mod fill;
mod multinomial;
mod philox;
mod random_normal;
mod system_random;

pub use error::Error;
pub use multinomial::{Multinomial, Uniform};
pub use philox::{Philox, Real};
pub use rand_core;
pub use random_normal::RandomNormal;
pub use system_random::SystemRandom;
