//! Builds firmware, and runs it under QEMU.

pub mod measure;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::target;
use crate::tools::{self, Tool};

pub const SOURCES: &str = "ffi-tests/firmware";
const GCC: Tool = Tool::debian("arm-none-eabi-gcc", &["gcc-arm-none-eabi"]);

/// A microcontroller that QEMU has.
pub struct Board {
    pub name: &'static str,
    pub triple: &'static str,
    gcc_flags: &'static [&'static str],
    machine: &'static str,
    instructions_per_tick: f64,
}

pub const CORTEX_M4F: Board = Board {
    name: "Cortex-M4F",
    triple: "thumbv7em-none-eabihf",
    gcc_flags: &["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
    machine: "mps2-an386",
    instructions_per_tick: 40.0,
};

pub const CORTEX_M0: Board = Board {
    name: "Cortex-M0",
    triple: "thumbv6m-none-eabi",
    gcc_flags: &["-mcpu=cortex-m0"],
    machine: "microbit",
    instructions_per_tick: 62.5,
};

impl Board {
    /// Builds a program of `ffi-tests/firmware/c`. `arguments` add sources, libraries and flags.
    pub fn compile(&self, sh: &Shell, elf: &Path, arguments: &[String]) -> Result<()> {
        let (gcc, flags, folder) = (GCC.find(sh)?, self.gcc_flags, elf.parent().unwrap_or(elf));
        let strict = ["-std=c99", "-Wall", "-Wextra", "-ffunction-sections", "-fdata-sections"];
        let bare = ["-ffreestanding", "-nostdlib", "-Wl,--gc-sections,-z,noexecstack"];
        let gcc = cmd!(sh, "{gcc} {flags...} {strict...} {bare...} -o {elf} -Iinclude -I{folder}");
        let board = [
            format!("-L{SOURCES}"),
            format!("-T{SOURCES}/c/link.ld"),
            format!("{SOURCES}/c/board.c"),
        ];
        Ok(gcc.args(board).args(arguments).arg("-lgcc").quiet().run()?)
    }

    /// What the program prints, if it succeeds.
    pub fn run(&self, sh: &Shell, elf: &Path) -> Result<String> {
        let bare = "-display none -monitor none -serial none -icount shift=0".split(' ');
        let output =
            "-chardev stdio,id=out -semihosting-config enable=on,target=native,chardev=out";
        let qemu = qemu(sh)?.args(["-M", self.machine]).args(bare).args(output.split(' '));
        let ran = qemu.arg("-kernel").arg(elf).stdin("").ignore_status().output()?;
        let printed = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
        let last = printed.lines().last().unwrap_or("it printed nothing");
        ensure!(ran.status.success(), "{} failed: {last}", elf.display());
        Ok(printed)
    }
}

/// Installing Debian's package can remove other QEMU packages, so it is unpacked into the cache.
fn qemu(sh: &Shell) -> Result<Cmd<'_>> {
    const NAME: &str = "qemu-system-arm";
    if let Ok(program) = which::which(NAME) {
        return Ok(sh.cmd(program));
    }
    let folder = tools::cached(sh, NAME, NAME, |folder| {
        if crate::is_ci() {
            // This fetches the lists of packages.
            tools::install_debian(sh, NAME, &[])?;
        }
        let unpack = || -> Result<()> {
            let _inside = sh.push_dir(sh.create_dir(folder.join("packages"))?);
            let plan = cmd!(sh, "apt-get install -s --no-install-recommends {NAME}").read()?;
            let packages =
                plan.lines().filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next());
            cmd!(sh, "apt-get -qq download {packages...}").run()?;
            for package in sh.read_dir(".")? {
                cmd!(sh, "dpkg -x {package} {folder}").quiet().run()?;
            }
            Ok(())
        };
        unpack().map_err(|_| tools::missing(NAME, format!("apt-get install {NAME}")))
    })?;
    let system = format!("{}-linux-gnu", std::env::consts::ARCH);
    let libraries =
        std::env::join_paths(["usr/lib", "lib"].map(|lib| folder.join(lib).join(&system)))?;
    Ok(sh.cmd(folder.join("usr/bin").join(NAME)).env("LD_LIBRARY_PATH", libraries))
}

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
    let nm = GCC.find(sh)?.with_file_name("arm-none-eabi-nm");
    let symbols = cmd!(sh, "{nm} {elf}").read()?;
    ensure!(symbols.contains("arbolet"), "{} has no symbols to check", elf.display());
    let unwanted = ["panic", "core3fmt", "_fail", "begin_unwind"];
    let found: Vec<_> =
        symbols.lines().filter(|line| unwanted.iter().any(|part| line.contains(part))).collect();
    ensure!(found.is_empty(), "{} holds {}", elf.display(), found.join(", "));
    Ok(())
}
