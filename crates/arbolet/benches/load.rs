//! Times `Model::load`, from a trainer's file to a model that is ready to predict.
//!
//! It loads each file in the folder that `ARBOLET_MODELS` names, or else a few small fixtures.
//! `benchmarks/loading.py` times full-size models beside their trainers.

use std::path::{Path, PathBuf};

use arbolet::Model;
use criterion::{Criterion, Throughput};

const FIXTURES: [&str; 4] = [
    "xgboost-1.7.6/dart.json",
    "xgboost-1.7.6/dart.ubj",
    "xgboost-1.7.6/dart.bin",
    "lightgbm-4.7.0/categorical.txt",
];

fn main() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    let mut paths: Vec<PathBuf> = match std::env::var_os("ARBOLET_MODELS") {
        Some(folder) => std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect(),
        None => FIXTURES.map(|name| fixtures.join(name)).into(),
    };
    paths.sort();

    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("load");
    for path in paths {
        group.throughput(Throughput::Bytes(path.metadata().unwrap().len()));
        let name = path.file_name().unwrap().to_string_lossy();
        group.bench_function(name, |bencher| bencher.iter(|| Model::load(&path).unwrap()));
    }
}
