//! Statistical tests. Seeds are fixed, and each bound is 4.5 standard errors.

use std::f64::consts::SQRT_2;

use arbolet::random::{self, Multinomial, Philox, RandomNormal, Real, SystemRandom};
use rand::{Rng, RngExt};
use rand_distr::{Exp, StandardNormal};

const SAMPLES: usize = 1 << 18;

#[track_caller]
fn assert_near(value: f64, mean: f64, variance: f64) {
    assert!((value - mean).abs() < 4.5 * variance.sqrt(), "{value} is far from {mean}");
}

#[track_caller]
fn assert_count(count: usize, trials: usize, chance: f64) {
    let mean = trials as f64 * chance;
    assert_near(count as f64, mean, mean * (1.0 - chance));
}

fn normal_cdf(x: f64) -> f64 {
    libm::erfc(-x / SQRT_2) / 2.0
}

/// Pearson's test that numbers are spread evenly from 0 to 1.
#[track_caller]
fn assert_uniform(values: impl Iterator<Item = f64>) {
    let mut bins = [0.0; 1024];
    values.for_each(|value| bins[(value * 1024.0) as usize] += 1.0);
    let expected = bins.iter().sum::<f64>() / 1024.0;
    let chi_square = bins.iter().map(|count| (count - expected).powi(2) / expected).sum();
    assert_near(chi_square, 1023.0, 2.0 * 1023.0);
}

/// Tests the squares too, which would show a radius that two values share.
#[track_caller]
fn assert_uncorrelated(left: &[f64], right: &[f64]) {
    let pairs = || left.iter().zip(right);
    let len = pairs().len() as f64;
    assert_near(pairs().map(|(x, y)| x * y).sum(), 0.0, len);
    assert_near(pairs().map(|(x, y)| (x * x - 1.0) * (y * y - 1.0)).sum(), 0.0, 4.0 * len);
}

fn philox<T: Real + From<f32>>(seed: u64, stream: u64) -> Vec<f64> {
    let values = random::normals(&mut Philox::new(seed, stream), T::from(0.0), 1.0.into(), SAMPLES);
    values.unwrap().into_iter().map(T::into).collect()
}

fn unity(seed: i32) -> impl Iterator<Item = f64> {
    let mut normal = RandomNormal::new(seed, 0.0, 1.0).unwrap();
    std::iter::repeat_with(move || normal.next_double().unwrap())
}

#[test]
fn normals_fit_the_curve_and_ignore_their_neighbours() {
    for values in [philox::<f32>(1, 0), philox::<f64>(1, 0), unity(1).take(SAMPLES).collect()] {
        assert_uniform(values.iter().copied().map(normal_cdf));
        let cell = |value| (normal_cdf(value) * 32.0).floor() / 32.0;
        assert_uniform(values.chunks(2).map(|pair| cell(pair[0]) + cell(pair[1]) / 32.0));
        for lag in [1, 2, 3, 4, 32] {
            assert_uncorrelated(&values, &values[lag..]);
        }
    }
}

#[test]
fn streams_seeds_and_types_are_uncorrelated() {
    for normals in [philox::<f32>, philox::<f64>] {
        let first = normals(1, 0);
        for (seed, stream) in [(1, 1), (1, 1 << 32), (0, 0), (1 + (1 << 32), 0), (0, 1)] {
            assert_uncorrelated(&first, &normals(seed, stream));
        }
    }
    // These pairs would share their words if both types read the same blocks.
    let second_pairs: Vec<f64> =
        philox::<f32>(1, 0).chunks(4).flat_map(|block| [block[2], block[3]]).collect();
    assert_uncorrelated(&second_pairs, &philox::<f64>(1, 0));
}

/// Counts each tail beyond 4 and 5 sigma, given the values beyond 4.
#[track_caller]
fn assert_tails(outliers: &[f64], trials: usize) {
    for sigma in [4.0, 5.0] {
        for sign in [1.0, -1.0] {
            let count = outliers.iter().filter(|&&value| value * sign > sigma).count();
            assert_count(count, trials, normal_cdf(-sigma));
            assert!(count > 0);
        }
    }
}

fn philox_outliers<T: Real + From<f32> + PartialOrd>(trials: usize) -> Vec<f64> {
    let (mut generator, mut outliers) = (Philox::new(5, 0), Vec::new());
    let (mut values, low, high) = ([T::default(); 4096], T::from(-4.0), T::from(4.0));
    for _ in 0..trials / values.len() {
        random::fill_normal(&mut generator, 0.0.into(), 1.0.into(), &mut values).unwrap();
        for &value in &values {
            if value < low || value > high {
                outliers.push(value.into());
            }
        }
    }
    outliers
}

#[test]
fn the_tails_have_their_weight() {
    // About 38 values lie beyond each of ±5 sigma, so an empty tail is 6 standard errors off.
    const TRIALS: usize = 1 << 27;
    assert_tails(&philox_outliers::<f32>(TRIALS), TRIALS);
    assert_tails(&philox_outliers::<f64>(TRIALS), TRIALS);
    let trials = TRIALS / 8;
    assert_tails(
        &unity(5).take(trials).filter(|value| value.abs() > 4.0).collect::<Vec<_>>(),
        trials,
    );
}

fn check_words(mut generator: impl Rng) {
    let trials = 1 << 15;
    let mut words: Vec<u64> = (0..trials).map(|_| generator.next_u64()).collect();
    generator.fill(&mut words[trials / 2..]);
    for bit in 0..64 {
        assert_count(words.iter().filter(|&word| word >> bit & 1 == 1).count(), trials, 0.5);
        for distance in [1, 16, 32] {
            let differs = |word: &&u64| (*word ^ word.rotate_right(distance)) >> bit & 1 == 1;
            assert_count(words.iter().filter(differs).count(), trials, 0.5);
        }
    }
    assert_uniform((0..trials).map(|_| normal_cdf(generator.sample(StandardNormal))));
    assert_uniform((0..trials).map(|_| f64::exp(-generator.sample(Exp::new(1.0).unwrap()))));
}

#[test]
fn every_bit_of_a_word_is_fair_and_rand_distr_works() {
    check_words(Philox::new(1, 0));
    check_words(SystemRandom::new(1));
}

#[test]
fn actions_come_as_often_as_their_weights_say() {
    let (weights, trials) = ([0.1, 0.2, 0.7], 20_000);
    let (logits, mut actions) = (weights.map(f32::ln).repeat(trials), vec![0; trials]);
    Multinomial(Philox::new(1, 0)).sample_logits(&logits, &[3], None, &mut actions).unwrap();
    for (action, weight) in weights.into_iter().enumerate() {
        assert_count(actions.iter().filter(|&&a| a == action).count(), trials, weight.into());
    }
}
