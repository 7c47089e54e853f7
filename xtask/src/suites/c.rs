//! C programs against `target/dist`.

use xshell::cmd;

use crate::checks::Checks;
use crate::tools::Tool;
use crate::{dist, target};

pub fn run(checks: &mut Checks) {
    checks.run("c", |sh| {
        let cc = Tool::debian("gcc", &["gcc"]).find(sh)?;
        let (dist, program) = (dist::build(sh)?, target::scratch(sh, "c")?.join("tests"));
        cmd!(sh, "{cc} -Wall -Wextra -Werror ffi-tests/c/main.c -o {program} -I{dist}/include -L{dist}/lib -larbolet -Wl,-rpath,{dist}/lib").run()?;
        Ok(cmd!(sh, "{program}").run()?)
    });
}
