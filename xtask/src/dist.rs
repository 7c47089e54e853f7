//! What users get.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::target;

/// Builds for this machine, and returns `target/dist`.
pub fn build(sh: &Shell) -> Result<PathBuf> {
    // Cargo would otherwise put the profile's own files into `target/dist`.
    let build = target::directory().join("build");
    cmd!(sh, "cargo build --profile dist --target-dir {build} -p arbolet-ffi -p arbolet-cli")
        .run()?;
    let (built, dist) = (build.join("dist"), target::directory().join("dist"));
    sh.remove_path(&dist)?;
    let [bin, lib, include] = ["bin", "lib", "include"].map(|name| sh.create_dir(dist.join(name)));
    let (lib, include) = (lib?, include?);
    sh.copy_file(built.join("arbolet"), bin?)?;
    sh.copy_file(built.join("libarbolet.a"), &lib)?;
    sh.copy_file(built.join("libarbolet.so"), lib.join("libarbolet.so.0"))?;
    std::os::unix::fs::symlink("libarbolet.so.0", lib.join("libarbolet.so"))?;
    for header in sh.read_dir("include")? {
        sh.copy_file(header, &include)?;
    }
    Ok(dist)
}
