//! Builds and tests the project.

fn main() {}
