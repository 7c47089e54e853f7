//! A damaged file is refused in one line, or it loads and predicts. Nothing panics or hangs.
//!
//! `ARBOLET_MUTATIONS` sets the number of damaged copies of each file, for a longer run.

use arbolet::forest::layout;
use arbolet::{Model, Rows};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::arb::check_plain_walk;
use crate::harness::{files, fixture};

const N_ROWS: usize = 12;
const NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "-1",
    "-2",
    "31",
    "255",
    "65536",
    "16777215",
    "500000000",
    "2147483647",
    "-2147483648",
    "4294967295",
    "18446744073709551615",
    "0.5",
    "1e39",
    "NaN",
    "Infinity",
    "",
];
const WORDS: &[u32] = &[0, 1, 2, 255, 1 << 20, 1 << 28, 1 << 31, i32::MAX as u32, u32::MAX];

fn mutate(file: &mut Vec<u8>, rng: &mut Pcg64) {
    let at = rng.random_range(0..file.len());
    let span = at..file.len().min(at + rng.random_range(1..40));
    match rng.random_range(0..8) {
        0 => file[at] ^= 1 << rng.random_range(0..8),
        1 => file[at] = rng.random_range(0..4),
        2 => drop(file.drain(span.start + 1..span.end)),
        3 => {
            let (copy, to) = (file[span].to_vec(), rng.random_range(0..file.len()));
            file.splice(to..to, copy);
        }
        4 => {
            let word = WORDS.choose(rng).unwrap();
            let bytes = if rng.random() { word.to_le_bytes() } else { word.to_be_bytes() };
            file[at..].iter_mut().zip(bytes).for_each(|(old, new)| *old = new);
        }
        _ => {
            let is_numeric = |byte: &&u8| b"0123456789-.".contains(byte);
            let start = at + file[at..].iter().take_while(|byte| !is_numeric(byte)).count();
            let end = start + file[start..].iter().take_while(is_numeric).count();
            file.splice(start..end, NUMBERS.choose(rng).unwrap().bytes());
        }
    }
}

/// Lets damage to an `.arb` file reach the checks behind its length and checksum.
pub fn repair_checksum(file: &mut [u8]) {
    if file.starts_with(&layout::MAGIC) {
        let length = file.len() as u32;
        file[12..16].copy_from_slice(&length.to_le_bytes());
        let checksum = layout::checksum(file);
        file[8..12].copy_from_slice(&checksum.to_le_bytes());
    }
}

/// Whether the file loaded. Sparse rows fit a model of any width.
fn load_and_predict(file: &[u8]) -> bool {
    let model = match Model::from_bytes(file) {
        Ok(model) => model,
        Err(error) => {
            assert!(!error.to_string().contains('\n'), "{error}");
            return false;
        }
    };
    let n_entries = model.n_features().min(4);
    let columns = [0, 1, 2, 3][..n_entries].repeat(N_ROWS);
    let values: Vec<f64> = (0..columns.len()).map(|i| (i * 7 % 45) as f64 / 4.0 - 2.0).collect();
    let offsets: Vec<_> = (0..=N_ROWS).map(|row| row.saturating_sub(1) * n_entries).collect();
    let rows = Rows::csr(&offsets, &columns, &values, model.n_features()).unwrap();
    check_plain_walk(&model, model.forest(), rows);
    true
}

/// Damages each fixture whose folder starts with `prefix` and whose name ends in one of `endings`.
pub fn check_mutations(prefix: &str, endings: &[&str]) {
    let rounds = std::env::var("ARBOLET_MUTATIONS").map_or(20, |count| count.parse().unwrap());
    let (mut rng, mut n_tried, mut n_loaded) = (Pcg64::seed_from_u64(1), 0, 0);
    let paths = files(&fixture(""), prefix);
    for path in paths.filter(|path| endings.iter().any(|end| path.to_str().unwrap().ends_with(end)))
    {
        let original = std::fs::read(&path).unwrap();
        for _ in 0..rounds {
            let mut file = original.clone();
            (0..rng.random_range(1..=3)).for_each(|_| mutate(&mut file, &mut rng));
            repair_checksum(&mut file);
            let Ok(loaded) = std::panic::catch_unwind(|| load_and_predict(&file)) else {
                let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
                    .join(path.file_name().unwrap());
                std::fs::write(&kept, file).unwrap();
                panic!("a damaged {} panicked; it is now {}", path.display(), kept.display());
            };
            (n_tried, n_loaded) = (n_tried + 1, n_loaded + usize::from(loaded));
        }
    }
    println!("{prefix} {endings:?}: {n_loaded} of {n_tried} damaged files loaded");
    assert!(0 < n_loaded && n_loaded < n_tried);
}

#[test]
fn xgboost_json() {
    check_mutations("xgboost", &[".json"]);
}

#[test]
fn xgboost_ubjson() {
    check_mutations("xgboost", &[".ubj"]);
}

#[test]
fn xgboost_binary() {
    check_mutations("xgboost", &[".bin", ".deprecated"]);
}

#[test]
fn lightgbm_text() {
    check_mutations("lightgbm", &[".txt"]);
}

#[test]
fn catboost_cbm() {
    check_mutations("catboost", &[".cbm"]);
}

#[test]
fn catboost_json() {
    check_mutations("catboost", &[".json"]);
}

#[test]
fn treelite() {
    check_mutations("treelite", &[".tl"]);
}

#[test]
fn onnx() {
    check_mutations("onnx", &[".onnx"]);
}

#[test]
fn arb() {
    check_mutations("arb", &[".arb"]);
}
