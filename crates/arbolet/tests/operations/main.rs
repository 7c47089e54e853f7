//! Random numbers and tensor operations.

mod distribution;
#[cfg(target_arch = "x86_64")]
mod flush_to_zero;
mod ml_agents;
mod nonzero;
mod philox;
mod sparse;
mod split;
mod view;

use arbolet::InstructionSet;
use arbolet_core::simd::Level;
use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;

fn levels() -> impl Iterator<Item = Level> {
    InstructionSet::available().into_iter().map(InstructionSet::level)
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The cases that `make_cases.py` wrote for one operation.
fn python_cases<T: DeserializeOwned>(operation: &str) -> Vec<T> {
    let lines = include_str!("cases.jsonl").lines().filter(|line| line.contains(operation));
    let cases: Vec<T> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty());
    cases
}
