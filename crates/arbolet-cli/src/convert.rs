//! `arbolet convert`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use arbolet::Model;

use crate::export::Form;
use crate::output;

/// Saves a model as an .arb file, which loads fastest and is what firmware runs.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  arbolet convert model.json model.arb
  arbolet convert model.txt churn.h --prefix churn --f32-rows")]
pub struct Convert {
    /// The model's file
    model: PathBuf,
    /// The file to write, whole or not at all; a stripped C array if its name ends in .h
    #[arg(value_name = "OUT.arb")]
    out: PathBuf,
    /// Leave out names, class labels and leaf numbers, which firmware does not need
    #[arg(long)]
    strip: bool,
    #[command(flatten)]
    form: Form,
}

impl Convert {
    pub fn run(self) -> Result<()> {
        output::protect(&self.model, &self.out)?;
        let ends_in = |end| self.out.extension().is_some_and(|own| own.eq_ignore_ascii_case(end));
        if ends_in("h") {
            return Ok(self.form.load(&self.model)?.save_c_array(&self.out, &self.form.prefix)?);
        }
        // With the arguments swapped, a trainer's file would be lost.
        ensure!(
            ends_in("arb")
                || !self.out.metadata().is_ok_and(|file| file.is_file() && file.len() > 0),
            "{}: the file exists, and only one that ends in .arb is replaced",
            self.out.display()
        );
        let model = self.form.load(&self.model)?;
        Ok(if self.strip { Model::from_bytes(model.stripped())? } else { model }.save(&self.out)?)
    }
}
