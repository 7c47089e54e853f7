//! The tests and doctests of every crate.

use xshell::cmd;

use crate::checks::Checks;

pub fn run(checks: &mut Checks) {
    checks.run("rust", |sh| Ok(cmd!(sh, "cargo test --workspace --no-fail-fast").run()?));
}
