//! `arbolet completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

/// Prints a script that completes arbolet's arguments in a shell.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(arbolet completions bash)")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics if it cannot write, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "arbolet", &mut script);
        crate::output::print(|out| Ok(out.write_all(&script)?))
    }
}
