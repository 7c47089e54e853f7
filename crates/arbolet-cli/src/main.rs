//! The `arbolet` program.

fn main() {}
