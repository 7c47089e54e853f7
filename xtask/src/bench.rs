//! Times one model through the C calls, the C++ header and the C# library.

use std::path::Path;

use anyhow::Result;
use xshell::Shell;

use crate::dotnet;
use crate::suites::{c, csharp};

pub fn run(sh: &Shell, model: &Path) -> Result<()> {
    let model = std::path::absolute(model)?;
    let project = c::Project::new(sh)?;
    let native = project.build(sh, &["-DCMAKE_BUILD_TYPE=Release"])?.join("benchmark");
    let managed = csharp::build(sh, "Benchmark", "net8.0")?;
    sh.cmd(native).arg(&model).run()?;
    Ok(dotnet::command(sh)?.arg(managed).arg(&model).run()?)
}
