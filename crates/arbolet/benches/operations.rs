//! Normals and tensor operations beside their Rust peers. `benchmarks/operations.py` runs this,
//! times NumPy on the cases that have no peer here, and prints the leads.

use std::hint::black_box;
use std::time::Duration;

use arbolet::InstructionSet;
use arbolet::random::{self, Philox, Real};
use arbolet::tensor::{self, IndexOrder, Number, Split, SplitOptions, Tensor};
use criterion::{Bencher, Criterion, SamplingMode};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Distribution, StandardNormal};
use rand_xoshiro::{SplitMix64, Xoshiro256Plus, Xoshiro256PlusPlus};

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(200))
        .sample_size(30)
        .nresamples(1001)
        .configure_from_args();
    for len in [16, 64, 256, 1 << 20] {
        normals::<f32>(&mut criterion, "float32", len);
        normals::<f64>(&mut criterion, "float64", len);
    }
    for (rows, columns) in [(32, 32), (1000, 1000), (250_000, 4), (4000, 4000)] {
        for percent in [1, 50] {
            nonzero(&mut criterion, "bool", true, [rows, columns], percent);
            nonzero(&mut criterion, "float32", 1.0_f32, [rows, columns], percent);
        }
    }
    for side in [32, 1000, 4000] {
        for percent in [1, 50] {
            sparse_to_dense(&mut criterion, side, percent);
        }
    }
    for size in
        [[1, 16, 8], [1000, 16, 8], [10_000, 1, 8], [1, 20_000, 3], [1, 20_000, 8], [1, 200, 1000]]
    {
        let criterion = &mut criterion;
        split(criterion, "comma", size, ",", SplitOptions::substring(","), |s| s.split(','));
        split(criterion, "substring", size, "<>", SplitOptions::substring("<>"), |s| s.split("<>"));
        split(criterion, "set", size, ";", SplitOptions::any_of(",;"), |s| s.split([',', ';']));
        split(
            criterion,
            "whitespace",
            size,
            " ",
            SplitOptions::whitespace(),
            str::split_whitespace,
        );
    }
}

fn time(criterion: &mut Criterion, case: &str, runner: &str, run: impl FnMut(&mut Bencher)) {
    criterion.benchmark_group(case).sampling_mode(SamplingMode::Flat).bench_function(runner, run);
}

fn normals<T: Real + From<f32>>(criterion: &mut Criterion, dtype: &str, len: usize)
where
    StandardNormal: Distribution<T>,
{
    fn peer<T, R: Rng + SeedableRng + Clone>(bencher: &mut Bencher, out: &mut [T])
    where
        StandardNormal: Distribution<T>,
    {
        let mut saved = R::seed_from_u64(1);
        bencher.iter(|| {
            // A local copy can stay in registers.
            let mut generator = saved.clone();
            for value in black_box(&mut *out) {
                *value = generator.sample(StandardNormal);
            }
            saved = generator;
        });
    }

    let case = format!("normals {dtype} {len}");
    let (mut generator, out) = (Philox::new(1, 0), &mut vec![T::default(); len][..]);
    time(criterion, &case, "arbolet", |bencher| {
        bencher
            .iter(|| random::fill_normal(&mut generator, 0.0.into(), 1.0.into(), black_box(out)));
    });
    time(criterion, &case, "xoshiro256++", |bencher| peer::<T, Xoshiro256PlusPlus>(bencher, out));
    time(criterion, &case, "xoshiro256+", |bencher| peer::<T, Xoshiro256Plus>(bencher, out));
    time(criterion, &case, "splitmix64", |bencher| peer::<T, SplitMix64>(bencher, out));
    time(criterion, &case, "pcg64mcg", |bencher| peer::<T, rand_pcg::Pcg64Mcg>(bencher, out));
}

fn nonzero<T: Number + Default>(
    criterion: &mut Criterion,
    dtype: &str,
    hit: T,
    shape @ [rows, columns]: [usize; 2],
    percent: u32,
) {
    let mut generator = Philox::new(2, 0);
    let draw = |_| if generator.random_ratio(percent, 100) { hit } else { T::default() };
    let data: Vec<T> = (0..rows * columns).map(draw).collect();
    time(
        criterion,
        &format!("nonzero {dtype} {rows}x{columns} {percent}%"),
        "arbolet",
        |bencher| {
            bencher.iter(|| {
                tensor::nonzero(&Tensor::new(black_box(&data[..]), &shape).unwrap()).unwrap()
            });
        },
    );
}

fn sparse_to_dense(criterion: &mut Criterion, side: usize, percent: usize) {
    let mut generator = Philox::new(3, 0);
    let values = vec![1.0_f32; side * side * percent / 100];
    let draw = |_| generator.random_range(0..side as i64);
    let indices: Vec<i64> = (0..2 * values.len()).map(draw).collect();
    let case = format!("sparse_to_dense float32 {side}x{side} {percent}%");
    time(criterion, &case, "arbolet", |bencher| {
        bencher.iter(|| {
            let (shape, default) = black_box(([side, side], -1.0));
            tensor::sparse_to_dense(&indices, &values, &shape, default, IndexOrder::LastWins)
                .unwrap()
        });
    });
}

/// Makes `calls` calls on different strings, since a processor learns every branch of a small input
/// that is repeated. Both sides reuse their buffers, so that neither is timed on the allocator.
fn split<I: Iterator<Item = &'static str>>(
    criterion: &mut Criterion,
    name: &str,
    [calls, records, fields]: [usize; 3],
    joint: &str,
    options: SplitOptions,
    peer: impl Fn(&'static str) -> I,
) {
    let mut generator = Philox::new(4, 0);
    let mut field = || "abcdefghijkl"[..generator.random_range(1..=12)].to_owned();
    let mut record = || &*(0..fields).map(|_| field()).collect::<Vec<_>>().join(joint).leak();
    let input = |_| Tensor::new((0..records).map(|_| record()).collect::<Vec<_>>(), &[records]);
    let inputs: Vec<_> = (0..calls).map(input).map(Result::unwrap).collect();
    let expected = tensor::string_split(&inputs[calls - 1], options).unwrap();
    let (mut indices, mut values) = (expected.indices.clone(), expected.values.clone());

    let case = format!("string_split {name} {calls}x{records}x{fields}");
    time(criterion, &case, "arbolet", |bencher| {
        bencher.iter(|| {
            for strings in black_box(&inputs) {
                let split = Split::new(InstructionSet::active().level(), strings, options).unwrap();
                split.write(&mut indices, &mut values).unwrap();
                black_box(split.dense_shape()[1]);
            }
        });
    });
    time(criterion, &case, "std", |bencher| {
        bencher.iter(|| {
            for strings in black_box(&inputs) {
                indices.clear();
                values.clear();
                let mut longest = 0;
                for (row, string) in strings.data().iter().enumerate() {
                    let start = values.len();
                    for (column, token) in peer(string).enumerate() {
                        indices.extend([row as i64, column as i64]);
                        values.push(token);
                    }
                    longest = longest.max(values.len() - start);
                }
                black_box(longest);
            }
        });
    });
    assert_eq!((indices, values), (expected.indices, expected.values));
}
