//! Builds firmware, and runs it under QEMU.

mod board;
pub mod measure;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::target;
pub use board::{Board, CORTEX_M0, CORTEX_M4F, RV32};

pub const SOURCES: &str = "ffi-tests/firmware";

/// `cargo SUBCOMMAND` for a package of firmware, and the folder that it builds into.
pub fn cargo<'a>(sh: &'a Shell, subcommand: &str, triple: &str) -> Result<(Cmd<'a>, PathBuf)> {
    let build = target::directory().join("build");
    let cargo = target::cargo(sh, subcommand, triple)?.args(["--profile=firmware", "--target-dir"]);
    Ok((cargo.arg(&build), build.join(triple).join("firmware")))
}

/// Builds `libarbolet.a` without `std`, and returns its folder.
pub fn build_library(sh: &Shell, triple: &str) -> Result<PathBuf> {
    let (cargo, built) = cargo(sh, "rustc", triple)?;
    cargo
        .args(["--package=arbolet-ffi", "--no-default-features", "--crate-type=staticlib"])
        .run()?;
    Ok(built)
}

/// Builds the `arbolet` program and, beside it, the Rust firmware for this machine.
pub fn program(sh: &Shell) -> Result<PathBuf> {
    cmd!(sh, "cargo build --package=arbolet-cli --package=firmware").run()?;
    Ok(target::directory().join("debug/arbolet"))
}

/// Writes the rows of a CSV file into `folder` as `rows.h` and `rows.f32`, and returns them.
pub fn write_rows(sh: &Shell, csv: &Path, folder: &Path) -> Result<Vec<Vec<f32>>> {
    let rows: Vec<Vec<f32>> = parse_csv(&sh.read_file(csv)?)?;
    let width = rows.first().context("there are no rows")?.len();
    let mut header = format!("static const float ROWS[][{width}] = {{\n");
    for row in &rows {
        let literal =
            |x: &f32| if x.is_nan() { "__builtin_nanf(\"\")".into() } else { format!("{x:?}f") };
        writeln!(header, "    {{{}}},", row.iter().map(literal).collect::<Vec<_>>().join(", "))?;
    }
    sh.write_file(folder.join("rows.h"), header + "};\n")?;
    let bytes: Vec<u8> = rows.iter().flatten().flat_map(|value| value.to_le_bytes()).collect();
    sh.write_file(folder.join("rows.f32"), bytes)?;
    Ok(rows)
}

pub fn parse_csv<T: std::str::FromStr>(text: &str) -> Result<Vec<Vec<T>>, T::Err> {
    text.lines().map(|line| line.split(',').map(str::parse).collect()).collect()
}

/// Fails if the linked program can panic or format.
pub fn check_symbols(sh: &Shell, elf: &Path) -> Result<()> {
    let nm = board::binutils(sh, "nm")?;
    let symbols = cmd!(sh, "{nm} {elf}").read()?;
    ensure!(symbols.contains("arbolet"), "{} has no symbols to check", elf.display());
    let unwanted = ["panic", "core3fmt", "_fail", "begin_unwind"];
    let found: Vec<_> =
        symbols.lines().filter(|line| unwanted.iter().any(|part| line.contains(part))).collect();
    ensure!(found.is_empty(), "{} holds {}", elf.display(), found.join(", "));
    Ok(())
}
