//! Times `Model::predict_into` on one thread: forests of each shape, at each size of call.
//!
//! The forests are random, with the sizes of trained ones. Boosted trees share 255 thresholds a
//! feature, where a random forest has a new one for each split.

use arbolet::ensemble::{Ensemble, Leaf, LeafValue, Node, Shape, Split, Test, Tree};
use arbolet::{Float, Model, Options, Precision, Rows};
use criterion::{BenchmarkId, Criterion, Throughput};
use fastrand::Rng;

const N_ROWS: usize = 8192;
const CALL_SIZES: [usize; 4] = [1, 64, 512, N_ROWS];

#[derive(Clone, Copy)]
enum Growth {
    ByLevel,
    ByLeaf,
    /// By leaf, with thresholds that are all distinct.
    Exact,
    Symmetric,
}

/// The name, the growth, the precision, and the numbers of features, trees and leaves.
const FORESTS: [(&str, Growth, Precision, usize, usize, usize); 8] = [
    ("small", Growth::ByLevel, Precision::F32, 9, 30, 16),
    ("depth-6", Growth::ByLevel, Precision::F32, 20, 500, 64),
    ("wide", Growth::ByLevel, Precision::F32, 800, 500, 32),
    ("31-leaves", Growth::ByLeaf, Precision::F64, 20, 1000, 31),
    ("255-leaves", Growth::ByLeaf, Precision::F64, 20, 300, 255),
    ("symmetric", Growth::Symmetric, Precision::F64, 20, 1000, 64),
    ("deep", Growth::ByLeaf, Precision::F64, 20, 100, 8000),
    ("distinct", Growth::Exact, Precision::F64, 20, 100, 3000),
];

fn shape(rng: &mut Rng, growth: Growth, n_features: usize, n_leaves: usize) -> Shape {
    let split = |rng: &mut Rng| Split {
        feature: rng.u32(..n_features as u32),
        test: Test::AtMost(match growth {
            Growth::Exact => rng.f64(),
            _ => f64::from(rng.u8(..255)) / 255.0,
        }),
        missing_passes: false,
    };
    let leaf = |rng: &mut Rng| Leaf { number: 0, value: LeafValue::Scalar(rng.f64()) };
    if let Growth::Symmetric = growth {
        let splits = (0..n_leaves.ilog2()).map(|_| split(rng)).collect();
        return Shape::Symmetric { splits, leaves: (0..n_leaves).map(|_| leaf(rng)).collect() };
    }
    let (mut nodes, mut leaves) = (vec![Node::Leaf(leaf(rng))], vec![0]);
    while leaves.len() < n_leaves {
        let grown = if let Growth::ByLevel = growth { 0 } else { rng.usize(..leaves.len()) };
        let yes = nodes.len() as u32;
        nodes[leaves.remove(grown)] = Node::Branch { split: split(rng), yes, no: yes + 1 };
        leaves.extend([nodes.len(), nodes.len() + 1]);
        nodes.extend([Node::Leaf(leaf(rng)), Node::Leaf(leaf(rng))]);
    }
    Shape::Branching(nodes)
}

/// Predicts all of `rows`, in calls of `call_size`.
fn predict<T: Float>(model: &Model, rows: Rows<'_, T>, call_size: usize, out: &mut [T]) {
    let options = Options { threads: 1, ..Options::default() };
    for first in (0..rows.len()).step_by(call_size) {
        model.predict_into(rows.slice(first..first + call_size), &options, out).unwrap();
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (name, growth, precision, n_features, n_trees, n_leaves) in FORESTS {
        let rng = &mut Rng::with_seed(0);
        let mut ensemble = Ensemble::new(n_features, vec![0.0], precision);
        let tree = |_| vec![Tree { margin: 0, shape: shape(rng, growth, n_features, n_leaves) }];
        ensemble.iterations = (0..n_trees).map(tree).collect();
        let model = Model::from_ensemble(&ensemble).unwrap();
        let doubles: Vec<f64> = (0..N_ROWS * n_features).map(|_| rng.f64()).collect();
        let floats: Vec<f32> = doubles.iter().map(|&value| value as f32).collect();

        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(N_ROWS as u64));
        let (mut out, mut double_out) = (vec![0.0; N_ROWS], vec![0.0; N_ROWS]);
        for call_size in CALL_SIZES {
            let rows = Rows::by_row(&floats, N_ROWS, n_features).unwrap();
            group.bench_function(BenchmarkId::new("f32", call_size), |bencher| {
                bencher.iter(|| predict(&model, rows, call_size, &mut out));
            });
        }
        let rows = Rows::by_column(&floats, N_ROWS, n_features).unwrap();
        group.bench_function("f32 by column", |bencher| {
            bencher.iter(|| predict(&model, rows, N_ROWS, &mut out));
        });
        let rows = Rows::by_row(&doubles, N_ROWS, n_features).unwrap();
        group.bench_function("f64", |bencher| {
            bencher.iter(|| predict(&model, rows, N_ROWS, &mut double_out));
        });
    }
    criterion.final_summary();
}
