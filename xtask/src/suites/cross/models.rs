//! The models that every platform predicts with.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;
use xshell::{Shell, cmd};

/// Features, trees and leaves of forests that are large enough to reach every engine.
const LARGE_FORESTS: [(usize, usize, usize); 4] =
    [(12, 150, 31), (30, 20, 255), (8, 10, 3000), (400, 40, 64)];

/// One fixture of each name, and the large forests. Their paths are relative where they can be.
pub fn gather(sh: &Shell, program: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    // Of a trainer's releases, the last that has a model of some name stays.
    let mut fixtures = BTreeMap::new();
    for entry in WalkDir::new(crate::root().join("fixtures")).sort_by_file_name() {
        let path = entry?.into_path();
        let group = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let trainer = group.split('-').next().unwrap_or_default().to_owned();
        if let Some(name) = path.file_name().and_then(|name| name.to_str())
            && path.is_file()
            && !name.contains(".expected")
        {
            fixtures.insert((trainer, name.to_owned()), path);
        }
    }
    let mut models = Vec::new();
    for ((trainer, name), path) in fixtures {
        let arb = folder.join(format!("{trainer}-{name}.arb"));
        let convert = cmd!(sh, "{program} convert {path} {arb}").ignore_status().output()?;
        // XGBoost's importer takes the intercept from the platform's `logf`, as XGBoost does.
        if convert.status.success() {
            models.push(if trainer == "xgboost" { arb } else { path });
        }
    }
    ensure!(models.len() >= 40, "only {} fixtures are models", models.len());
    for (n_features, n_trees, n_leaves) in LARGE_FORESTS {
        let path = folder.join(format!("{n_trees}-trees-of-{n_leaves}.txt"));
        sh.write_file(&path, random_forest(n_features, n_trees, n_leaves)?)?;
        models.push(path);
    }
    Ok(models.iter().map(|path| path.strip_prefix(crate::root()).unwrap_or(path).into()).collect())
}

/// A LightGBM model of balanced trees. Some of its thresholds are subnormal as floats.
fn random_forest(n_features: usize, n_trees: usize, n_leaves: usize) -> Result<String> {
    let mut random = fastrand::Rng::with_seed(n_leaves as u64);
    let list = |len: usize, item: &mut dyn FnMut(usize) -> String| {
        (0..len).map(item).collect::<Vec<_>>().join(" ")
    };
    let mut model = format!(
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nlabel_index=0\n\
         max_feature_idx={}\nobjective=binary sigmoid:1\nfeature_names={}\nfeature_infos={}\n",
        n_features - 1,
        list(n_features, &mut |feature| format!("f{feature}")),
        list(n_features, &mut |_| "[-4:4]".into()),
    );
    let n_splits = n_leaves - 1;
    // Leaf `i` is written as `!i`.
    let child = |node: usize| node.checked_sub(n_splits).map_or(node as i64, |leaf| !(leaf as i64));
    for tree in 0..n_trees {
        writeln!(model, "\nTree={tree}\nnum_leaves={n_leaves}\nnum_cat=0")?;
        let mut line = |key: &str, len, item: &mut dyn FnMut(usize) -> String| {
            writeln!(model, "{key}={}", list(len, item))
        };
        line("split_feature", n_splits, &mut |_| random.usize(..n_features).to_string())?;
        line("threshold", n_splits, &mut |_| {
            let scale = if random.u8(..10) == 0 { 1e-42 } else { 0.01 };
            format!("{:e}", f64::from(random.i16(-200..200)) * scale)
        })?;
        line("decision_type", n_splits, &mut |_| [2, 6, 8, 10][random.usize(..4)].to_string())?;
        line("left_child", n_splits, &mut |node| child(2 * node + 1).to_string())?;
        line("right_child", n_splits, &mut |node| child(2 * node + 2).to_string())?;
        line("leaf_value", n_leaves, &mut |_| (random.f64() - 0.5).to_string())?;
    }
    Ok(model + "\nend of trees\n")
}
