use std::f64::consts::FRAC_PI_4;
use std::fmt::Debug;

use arbolet::random::{self, Error, Philox, Real};
use arbolet::tensor::{ElementType, Layout, Tensor};
use proptest::prelude::*;
use rand::{Rng, SeedableRng};

use crate::{levels, seeded};

/// The `philox4x32 10` rows of `kat_vectors`, from the authors' Random123 library.
#[test]
fn gives_the_known_answers() {
    assert_eq!(Philox::new(0, 0).block(0), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
    assert_eq!(Philox::new(!0, !0).block(!0), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
    assert_eq!(
        Philox::new(0x299f31d0_a4093822, 0x03707344_13198a2e).block(0x85a308d3_243f6a88),
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
    );
}

#[test]
fn words_are_the_blocks_in_order() {
    let mut generator = Philox::seed_from_u64(7);
    let words = [0, 1].map(|index| generator.block(index).map(u64::from)).concat();
    assert_eq!(u64::from(generator.next_u32()), words[0]);
    assert_eq!(generator.next_u64(), words[1] | words[2] << 32);
    assert_eq!(generator.next_u64(), words[3] | words[4] << 32);
    assert_eq!(generator, Philox { seed: 7, stream: 0, position: 5 });
    assert_eq!(Philox::from_seed((7_u128 | 9 << 64).to_le_bytes()), Philox::new(7, 9));
}

/// The radius word and the angle word of value `position`, for floats of `width` bits.
fn words(generator: &Philox, width: u32, position: u64) -> (u64, u64) {
    if width == 32 {
        let block = generator.block((1 << 62) + position / 4).map(u64::from);
        let pair = (position / 2 % 2) as usize;
        (block[pair], block[pair + 2])
    } else {
        let [a, b, c, d] = generator.block((1 << 63) + position / 2).map(u64::from);
        (a | b << 32, c | d << 32)
    }
}

/// The definition in the manual, a value at a time, with the coefficients read from its table.
macro_rules! definition {
    ($name:ident, $float:ident, $word:ty, $column:literal) => {
        fn $name(generator: &Philox, position: u64) -> $float {
            let polynomial = |name: &str, x: $float| {
                let manual = include_str!("../../../../docs/random.md");
                let row = manual.lines().find(|line| line.starts_with(name)).unwrap();
                let terms = row.split('|').nth($column).unwrap().rsplit(',');
                terms.fold(0.0, |sum, term| sum * x + term.trim().parse::<$float>().unwrap())
            };
            let width = <$word>::BITS;
            let (a, b) = words(generator, width, position);
            let (mut m, mut k) = ((a | 1) as $float, width as $float);
            while m >= std::$float::consts::SQRT_2 {
                (m, k) = (m / 2.0, k - 1.0);
            }
            let s = (m - 1.0) / (m + 1.0);
            let r = (k * (2.0 * std::$float::consts::LN_2) + polynomial("| L |", s * s) * s).sqrt();
            let t =
                ((b as $word) << 2 | 2).cast_signed() as $float / (1_u64 << (width - 1)) as $float;
            let pair = [polynomial("| C |", t * t), polynomial("| S |", t * t) * t];
            let r = if b >> (width - 1) == 1 { -r } else { r };
            r * pair[((b >> (width - 2) ^ position) & 1) as usize]
        }
    };
}
definition!(defined_f32, f32, u32, 2);
definition!(defined_f64, f64, u64, 3);

fn check_cuts<T>(start: &Philox, cuts: &[usize], defined: impl Fn(u64) -> T)
where
    T: Real + From<f32> + PartialEq + Debug,
{
    let len = cuts.iter().sum::<usize>() as u64;
    let expected: Vec<T> = (0..len).map(|i| defined(start.position.wrapping_add(i))).collect();
    for level in levels() {
        let (mut generator, mut values) = (start.clone(), Vec::new());
        for &len in cuts {
            let mut part = vec![T::default(); len];
            generator.fill_normal(level, (-3.2).into(), 2.2.into(), &mut part).unwrap();
            values.extend(part);
        }
        assert_eq!(values, expected);
        assert_eq!(generator.position, start.position.wrapping_add(len));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn every_level_and_every_cut_follows_the_definition(
        seed: u64,
        stream: u64,
        // Just before a carry into the counter's second word, or before the position wraps.
        landmark in prop::sample::select(vec![0, 300, 1 << 33, 1 << 34]),
        lead in 0..300_u64,
        cuts in prop::collection::vec(prop_oneof![0..20_usize, 0..600_usize], 1..4),
    ) {
        let start = Philox { seed, stream, position: u64::wrapping_sub(landmark, lead) };
        check_cuts(&start, &cuts, |i| defined_f32(&start, i) * 2.2 - 3.2);
        check_cuts(&start, &cuts, |i| defined_f64(&start, i) * f64::from(2.2_f32) - f64::from(3.2_f32));
    }
}

fn standard<T: Real + From<f32>>(len: usize) -> Vec<f64> {
    let values = random::normals(&mut Philox::new(1982, 7), T::from(0.0), T::from(1.0), len);
    values.unwrap().into_iter().map(T::into).collect()
}

/// Users have stored seeds. If this fails, undo the change.
#[test]
fn the_stream_never_changes() {
    let digest = |values: Vec<f64>| {
        values.iter().fold(0_u64, |sum, value| {
            (sum ^ value.to_bits()).wrapping_mul(0x100_0000_01b3).rotate_left(29)
        })
    };
    assert_eq!(
        [standard::<f32>(1 << 16), standard::<f64>(1 << 16)].map(digest),
        [10887822570810571621, 18217224556011488027]
    );
}

#[test]
fn the_polynomials_are_as_good_as_the_math_library() {
    let len = 1 << 16;
    let types =
        [(32, standard::<f32>(len), f32::EPSILON.into()), (64, standard::<f64>(len), f64::EPSILON)];
    for (width, values, epsilon) in types {
        for (position, value) in (0..).zip(values) {
            let (a, b) = words(&Philox::new(1982, 7), width, position);
            let rounded = if width == 32 { f64::from((a | 1) as f32) } else { (a | 1) as f64 };
            let radius = (-2.0 * (rounded / 2_f64.powi(width as i32)).ln()).sqrt();
            let steps = ((b << 2 | 2) << (64 - width)).cast_signed() as f64;
            let (sin, cos) = (steps / 2_f64.powi(63) * FRAC_PI_4).sin_cos();
            let exact = radius * if (b >> (width - 2) ^ position) & 1 == 0 { cos } else { sin };
            assert!(
                (value.abs() / exact.abs() - 1.0).abs() < 4.0 * epsilon,
                "{value} is not ±{exact}"
            );
        }
    }
}

#[test]
fn a_strided_tensor_is_filled_in_row_major_order() {
    let layout = Layout::strided(&[10, 15], &[2, 20]).unwrap();
    let mut tensor = Tensor::with_layout(vec![9.0_f64; layout.span()], layout).unwrap();
    random::fill_tensor(&mut Philox::new(1982, 7), 0.0, 1.0, &mut tensor).unwrap();
    assert_eq!(tensor.iter().copied().collect::<Vec<_>>(), standard::<f64>(150));
    assert!(tensor.data().iter().skip(1).step_by(2).all(|&gap| gap == 9.0));
}

#[test]
fn an_error_leaves_the_generator_and_the_tensor_alone() {
    let mut generator = Philox::new(1, 0);
    let mut floats = Tensor::new(vec![9.0_f32], &[1]).unwrap();
    let mut fill = |mean, stddev| random::fill_tensor(&mut generator, mean, stddev, &mut floats);
    for stddev in [-1.0, -1e-300, -5e-324, f64::NAN, f64::INFINITY, 1e300] {
        assert_eq!(fill(0.0, stddev), Err(Error::InvalidDeviation));
    }
    assert_eq!(fill(f64::INFINITY, 1.0), Err(Error::InvalidMean));
    let mut integers = Tensor::new(vec![9_i64], &[1]).unwrap();
    let result = random::fill_tensor(&mut generator, 0.0, 1.0, &mut integers);
    assert_eq!(result, Err(Error::NotFloat(ElementType::I64)));
    assert_eq!((generator.position, floats.data(), integers.data()), (0, &[9.0][..], &[9][..]));
}
