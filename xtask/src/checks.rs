//! Runs named checks, and sums up how they ended.

use std::time::Instant;

use anyhow::{Result, ensure};
use xshell::Shell;

/// The error with which a check says that it cannot run here.
#[derive(Debug, thiserror::Error)]
pub enum Skip {
    /// A toolchain cannot be had. CI fails on this.
    #[error("{what} is missing; install it with `{install}`")]
    Missing { what: String, install: String },
    /// The check is for another processor or system. CI accepts this.
    #[error("this machine lacks {0}")]
    Machine(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    Skipped,
}

/// The checks that have run so far.
pub struct Checks(Vec<(Verdict, String)>);

impl Checks {
    /// Lets `all` run its checks, prints a line for each, and fails if any did.
    pub fn run_all(all: impl FnOnce(&mut Self)) -> Result<()> {
        let mut checks = Self(Vec::new());
        all(&mut checks);
        println!();
        checks.0.iter().for_each(|(_, line)| println!("{line}"));
        let [passed, failed, skipped] = [Verdict::Passed, Verdict::Failed, Verdict::Skipped]
            .map(|wanted| checks.0.iter().filter(|(verdict, _)| *verdict == wanted).count());
        println!("checks: {passed} passed, {failed} failed, {skipped} skipped");
        ensure!(failed == 0, "some checks failed");
        Ok(())
    }

    /// Runs one check in a shell of its own. A failure does not stop later checks.
    pub fn run(&mut self, name: &str, check: impl FnOnce(&Shell) -> Result<()>) {
        println!("\n== {name}");
        let start = Instant::now();
        let result = crate::shell().and_then(|sh| check(&sh));
        self.0.push(match result {
            Ok(()) => {
                (Verdict::Passed, format!("ok       {name} ({} s)", start.elapsed().as_secs()))
            }
            Err(error) if may_skip(&error) => {
                (Verdict::Skipped, format!("skipped  {name}: {error:#}"))
            }
            Err(error) => (Verdict::Failed, format!("FAILED   {name}: {error:#}")),
        });
    }
}

fn may_skip(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(Skip::Missing { .. }) => !crate::is_ci(),
        Some(Skip::Machine(_)) => true,
        None => false,
    }
}
