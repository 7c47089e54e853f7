//! The Python package, as a wheel that is tested against the real trainers.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::checks::Checks;
use crate::target;
use crate::tools::{self, Tool};

const SPARK_TESTS: &str = "bindings/python/tests/test_spark.py";

/// Later releases of NumPy, SciPy and XGBoost need Python 3.12.
const REQUIREMENTS: &[&str] = &[
    "--no-compile",
    "catboost==1.2.10",
    "lightgbm==4.7.0",
    "maturin==1.17.3",
    "mypy==2.5.0",
    "numpy==2.4.6",
    "pandas==3.1.2",
    "polars==2.2.0",
    "pyarrow==27.0.0",
    "pytest==9.2.0",
    "scikit-learn==1.9.1",
    "scipy==1.17.1",
    // The usual package brings CUDA libraries, on Linux alone.
    if cfg!(target_os = "linux") { "xgboost-cpu==3.2.0" } else { "xgboost==3.2.0" },
];

/// What the Spark tests and the manual's Dask example need besides.
const SPARK: &[&str] = &["pyspark==4.3.0", "dask==2026.11.0"];

pub fn run(checks: &mut Checks) {
    checks.run("python", |sh| Ok(pytest(sh, &[])?.args(["--ignore", SPARK_TESTS]).run()?));
}

pub fn run_spark(checks: &mut Checks) {
    checks.run("spark", |sh| {
        let java =
            Tool::debian("java", &["default-jre-headless"]).or_conda("openjdk=17").find(sh)?;
        let java = java.canonicalize()?;
        sh.set_var("JAVA_HOME", java.ancestors().nth(2).unwrap_or(&java));
        // Some of these packages are built for one release of Python.
        let version = sh.cmd(python(sh)?).arg("--version").read()? + &SPARK.join(" ");
        let extras = tools::cached(
            sh,
            "spark",
            &version,
            |_| true,
            |folder| Ok(install(sh, folder)?.args(SPARK).run()?),
        )?;
        Ok(pytest(sh, &[extras])?.arg(SPARK_TESTS).run()?)
    });
}

/// An interpreter that has the trainers.
pub fn python(sh: &Shell) -> Result<PathBuf> {
    tools::python(sh, "trainers", REQUIREMENTS)
}

/// `pip install` into a folder, which leaves the cached environment as it is.
fn install<'a>(sh: &'a Shell, folder: &Path) -> Result<Cmd<'a>> {
    let python = python(sh)?;
    Ok(cmd!(sh, "{python} -m pip install -q --disable-pip-version-check --target {folder}"))
}

/// Builds the wheel with the dev profile, which is quick and has the same answers.
pub fn wheel(sh: &Shell) -> Result<PathBuf> {
    let (python, folder) = (python(sh)?, target::scratch(sh, "wheel")?);
    cmd!(sh, "{python} -m maturin build --profile dev --interpreter {python} --out {folder}")
        .run()?;
    Ok(sh.read_dir(folder)?.remove(0))
}

/// pytest, with the wheel and the packages in `extras` installed.
fn pytest<'a>(sh: &'a Shell, extras: &[PathBuf]) -> Result<Cmd<'a>> {
    let (python, site) = (python(sh)?, target::scratch(sh, "python")?);
    install(sh, &site)?.arg("--no-deps").arg(wheel(sh)?).run()?;
    let path = std::env::join_paths([&site].into_iter().chain(extras))?;
    Ok(cmd!(sh, "{python} -m pytest -q -p no:cacheprovider").env("PYTHONPATH", path))
}
