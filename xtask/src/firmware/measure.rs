//! Measures flash, stack and instructions beside emlearn.

use std::path::Path;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::{Board, CORTEX_M0, CORTEX_M4F, GCC, SOURCES};
use crate::{target, tools};

const TRAINERS: &[&str] = &[
    "emlearn==0.23.2",
    "lightgbm==4.7.0",
    "scikit-learn==1.9.1",
    "setuptools",
    "treelite==4.8.1",
    "xgboost-cpu==3.2.0",
];

const MODELS: [(&str, Call); 3] = [
    ("xgboost.json", Call::CompactF32),
    ("lightgbm.txt", Call::CompactF64),
    ("forest.tl", Call::CompactF32),
];

/// What one way to predict takes, beyond a program that predicts nothing.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub flash: u32,
    pub stack: u32,
    pub instructions: f64,
}

/// Which call of the library gives the margins.
#[derive(Clone, Copy)]
pub enum Call {
    CompactF32,
    CompactF64,
    General,
}

/// Builds `measure.c` in a folder that has `rows.h`.
pub struct Bench<'a> {
    sh: &'a Shell,
    board: &'a Board,
    folder: &'a Path,
    n_rows: usize,
    idle: Cost,
}

impl<'a> Bench<'a> {
    pub fn new(sh: &'a Shell, board: &'a Board, folder: &'a Path, n_rows: usize) -> Result<Self> {
        let bench = Self { sh, board, folder, n_rows, idle: Cost::default() };
        Ok(Self { idle: Cost { stack: 0, ..bench.cost("IDLE", "", &[])? }, ..bench })
    }

    /// For a C array of `.arb` bytes.
    pub fn arb(&self, header: &str, call: Call, library: &Path) -> Result<Cost> {
        let flags = match call {
            Call::CompactF32 => "-DOUTPUT=float -DCOMPACT=arbolet_forest_compact_margins_f32",
            Call::CompactF64 => "-DOUTPUT=double -DCOMPACT=arbolet_forest_compact_margins_f64",
            Call::General => "-DOUTPUT=float",
        };
        let library = format!("{}/libarbolet.a", library.display());
        self.cost(
            "ARB",
            header,
            &flags.split(' ').map(String::from).chain([library]).collect::<Vec<_>>(),
        )
    }

    fn cost(&self, way: &str, header: &str, more: &[String]) -> Result<Cost> {
        let (sh, elf) = (self.sh, self.folder.join(format!("{way}.elf")));
        let own = [
            "-O2".into(),
            format!("-D{way}"),
            format!("-DMODEL=\"{header}\""),
            format!("{SOURCES}/c/measure.c"),
        ];
        self.board.compile(sh, &elf, &[&own, more].concat())?;

        let printed = self.board.run(sh, &elf)?;
        let digits = printed.trim().strip_prefix("figures ").context("no figures")?;
        let figure = |n: usize| u32::from_str_radix(&digits[8 * n..][..8], 16).map(u32::swap_bytes);
        let size = GCC.find(sh)?.with_file_name("arm-none-eabi-size");
        let sizes = cmd!(sh, "{size} {elf}").read()?;
        let text = sizes.lines().nth(1).and_then(|line| line.split_whitespace().next());
        let instructions =
            f64::from(figure(2)?) * self.board.instructions_per_tick / self.n_rows as f64;
        Ok(Cost {
            flash: text.context("no size")?.parse::<u32>()? - self.idle.flash,
            stack: figure(0)?.max(figure(1)?),
            instructions: instructions - self.idle.instructions,
        })
    }
}

/// Prints a table for each board.
pub fn run(sh: &Shell) -> Result<()> {
    let (arbolet, folder) = (super::program(sh)?, target::scratch(sh, "measure-firmware")?);
    let python = tools::python(sh, "firmware", TRAINERS)?;
    let emlearn = cmd!(sh, "{python} {SOURCES}/make_models.py {folder} --large").read()?;
    let n_rows = super::write_rows(sh, &folder.join("rows.csv"), &folder)?.len();
    if !cmd!(sh, "dpkg -s libnewlib-dev").output().is_ok_and(|found| found.status.success()) {
        tools::install_debian(sh, "newlib", &["libnewlib-arm-none-eabi"])?;
    }

    for board in [&CORTEX_M4F, &CORTEX_M0] {
        let library = super::build_library(sh, board.triple)?;
        let bench = Bench::new(sh, board, &folder, n_rows)?;
        println!(
            "\n| {} | Way | Model, bytes a split | Shared code | Stack | Instructions |",
            board.name
        );
        println!("|---|---|--:|--:|--:|--:|");
        for (file, call) in MODELS {
            let inside = sh.push_dir(&folder);
            let summary = cmd!(sh, "{arbolet} inspect {file} --json").read()?;
            let summary: serde_json::Value = serde_json::from_str(&summary)?;
            let number =
                |path: &str| summary.pointer(path).and_then(|n| n.as_u64()).context("no such fact");
            let n_splits = number("/trees/splits")?;
            let [full, narrow] =
                ["", "_for_f32_rows"].map(|end| number(&format!("/firmware/flash_bytes{end}")));
            let (full, narrow) = (full? as u32, narrow? as u32);
            cmd!(sh, "{arbolet} convert {file} full.h").quiet().run()?;
            cmd!(sh, "{arbolet} convert {file} narrow.h --f32-rows").quiet().run()?;
            for style in ["code", "tables"] {
                cmd!(sh, "{arbolet} export {file} {style} --style {style} --f32-rows")
                    .quiet()
                    .run()?;
            }
            drop(inside);

            let show = |way: &str, cost: Cost, model: Option<u32>| {
                let Cost { flash, stack, instructions } = cost;
                let per_split = f64::from(model.unwrap_or(flash)) / n_splits as f64;
                let code = model.map_or(String::new(), |model| (flash - model).to_string());
                println!(
                    "| {file}, {n_splits} splits | {way} | {per_split:.1} | {code} | {stack} | {instructions:.0} |"
                );
            };
            show("`.arb`, compact", bench.arb("narrow.h", call, &library)?, Some(narrow));
            show("`.arb`, general", bench.arb("full.h", Call::General, &library)?, Some(full));
            for style in ["code", "tables"] {
                let source = [format!("{}/{style}/model.c", folder.display())];
                let cost = bench.cost("EXPORTED", &format!("{style}/model.h"), &source)?;
                show(&format!("exported {style}"), cost, None);
            }
            for way in ["table", "code"].into_iter().filter(|_| file == "forest.tl") {
                let (name, header) =
                    (format!("EMLEARN_{}", way.to_uppercase()), format!("emlearn_{way}.h"));
                let flags = [format!("-I{emlearn}"), "-w".into(), "-lc".into()];
                show(&format!("emlearn {way}"), bench.cost(&name, &header, &flags)?, None);
            }
        }
    }
    Ok(())
}
