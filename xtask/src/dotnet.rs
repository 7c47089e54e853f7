//! The .NET SDK.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::{target, tools};

/// The `dotnet` program of an installation that has .NET 8.
pub fn command(sh: &Shell) -> Result<Cmd<'_>> {
    let lists_8 = |list| {
        let found = cmd!(sh, "dotnet {list}").ignore_stderr().read().unwrap_or_default();
        found.split_whitespace().any(|word| word.starts_with("8."))
    };
    let dotnet = if lists_8("--list-sdks") && lists_8("--list-runtimes") {
        cmd!(sh, "dotnet")
    } else {
        let root = tools::conda(sh, "dotnet-sdk=8")?.join("lib/dotnet");
        sh.cmd(root.join("dotnet")).env("DOTNET_ROOT", root)
    };
    Ok(dotnet
        .env("DOTNET_CLI_HOME", target::directory().join("dotnet-home"))
        .envs([("DOTNET_CLI_TELEMETRY_OPTOUT", "1"), ("DOTNET_NOLOGO", "1")])
        .envs([
            ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "0"),
            ("DOTNET_ADD_GLOBAL_TOOLS_TO_PATH", "0"),
        ])
        .env("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "true")
        .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"))
}

/// `dotnet build` or `dotnet pack`, which writes only below `target` and leaves no server running.
pub fn build<'a>(sh: &'a Shell, verb: &str, project: impl AsRef<Path>) -> Result<Cmd<'a>> {
    Ok(command(sh)?
        .arg(verb)
        .arg(project.as_ref())
        .args(["--configuration=Release", "--disable-build-servers", "--verbosity=quiet"])
        .arg(concat!("-p:Version=", env!("CARGO_PKG_VERSION")))
        .arg("--artifacts-path")
        .arg(target::directory().join("dotnet")))
}

/// The folder that [`build`] fills for a project, such as `Tests/release_net8.0`.
pub fn output(pivot: &str) -> PathBuf {
    target::directory().join("dotnet/bin").join(pivot)
}
