//! `arbolet convert`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use arbolet::Model;

use crate::output;

/// Saves a model as an .arb file, which loads fastest and is what firmware runs.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  arbolet convert model.json model.arb")]
pub struct Convert {
    /// The model's file
    model: PathBuf,
    /// The file to write, whole or not at all
    #[arg(value_name = "OUT.arb")]
    out: PathBuf,
    /// Leave out names, labels and leaf numbers, which firmware does not need
    #[arg(long)]
    strip: bool,
}

impl Convert {
    pub fn run(self) -> Result<()> {
        output::protect(&self.model, &self.out)?;
        // With the arguments swapped, a trainer's file would be lost.
        let is_arb = self.out.extension().is_some_and(|end| end.eq_ignore_ascii_case("arb"));
        ensure!(
            is_arb || !self.out.metadata().is_ok_and(|file| file.is_file() && file.len() > 0),
            "{}: the file exists, and only one that ends in .arb is replaced",
            self.out.display()
        );
        let mut model = Model::load(&self.model)?;
        if self.strip {
            model = Model::from_bytes(model.stripped())?;
        }
        Ok(model.save(&self.out)?)
    }
}
