//! The NuGet package.

use std::path::PathBuf;

use anyhow::Result;
use xshell::Shell;

use super::{VERSION, built_libraries, packages};
use crate::{dotnet, target};

/// Packs the C# library with each native library that has been built, and returns the file.
pub fn pack(sh: &Shell) -> Result<PathBuf> {
    let runtimes = target::scratch(sh, "runtimes")?;
    for (platform, library) in built_libraries(sh)? {
        sh.copy_file(library, sh.create_dir(runtimes.join(platform.runtime).join("native"))?)?;
    }
    let packages = packages(sh)?;
    dotnet::build(sh, "pack", "bindings/dotnet/Arbolet")?
        .arg(format!("-p:NativeRuntimes={}", runtimes.display()))
        .arg("--output")
        .arg(&packages)
        .run()?;
    Ok(packages.join(format!("Arbolet.{VERSION}.nupkg")))
}
