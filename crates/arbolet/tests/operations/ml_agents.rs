//! The expected values are those of .NET and of ML-Agents' own tests.

use arbolet::random::{Error, Multinomial, Philox, RandomNormal, SystemRandom, Uniform};
use arbolet::tensor::{self, AnyTensor, ElementType, Layout, Tensor};
use zerocopy::{FromBytes, FromZeros, IntoBytes};

#[test]
fn the_uniform_source_matches_dotnet_in_every_bit() {
    let one = "3fcfd45f463fa8bf 3fbc59b7a038b36f 3fdde380c33bc702 3fe8b0fb20b161f6 \
               3fe50a65102a14ca 3fdbb2b5cbb7656c 3fd6a94ef22d529e 3fee341ea8fc683d";
    for (seed, expected) in [
        (
            1982,
            "3fc62bf1102c57e2 3fd7dfa6062fbf4c 3fc4c39e7229873d 3fe343fd8c2687fb \
             3fa9fe715833fce3 3fe3fa92ede7f526 3fee8a7567bd14eb 3fe8fb339931f667",
        ),
        (
            0,
            "3fe73d6286ae7ac5 3fea278783344f0f 3fe893a451b12749 3fe1dc74dbe3b8ea \
             3fca5f4b5d34be97 3fe1e2625d63c4c5 3fecfe2c7939fc59 3fdc4ca46c389949",
        ),
        (1, one),
        (-1, one),
        (
            i32::MIN,
            "3fe73d6286ae7ac5 3fea278783344f0f 3fe893a453312749 3fe1dc74dbe3b8ea \
             3fca5f4b5d34be97 3fe1e2625ce3c4c5 3fecfe2c7939fc59 3fdc4ca46c389949",
        ),
    ] {
        let mut uniform = SystemRandom::new(seed);
        let bits = [(); 8].map(|()| format!("{:x}", uniform.next_double().to_bits()));
        assert_eq!(bits.join(" "), expected, "seed {seed}");
    }
    let mut uniform = SystemRandom::new(2018);
    assert_eq!(
        [(); 4].map(|()| uniform.next_int()),
        [2105666350, 2010250114, 699623271, 614169828]
    );
}

#[test]
fn seed_1982_fills_the_reference_tensor_however_it_is_cut() {
    let expected = [
        -0.4315872,
        -1.11074,
        0.3414804,
        -1.130287,
        0.1413168,
        -0.5105762,
        -0.3027347,
        -0.2645015,
        1.225356,
        -0.02921959,
        0.3716498,
        -1.092338,
        0.9561074,
        -0.5018106,
        1.167787,
        -0.7763879,
        -0.07491868,
        0.5396146,
        -0.1377991,
        0.3331701,
        0.06144788,
        0.9520947,
        1.088157,
        -1.177194,
    ];
    let start = RandomNormal::new(1982, 0.0, 1.0).unwrap();
    let mut whole = Tensor::new(vec![0.0_f32; 24], &[1, 3, 4, 2]).unwrap();
    start.clone().fill_tensor(&mut whole).unwrap();
    for (value, expected) in whole.iter().zip(expected) {
        assert!((value - expected).abs() < 1e-6, "{value} is not {expected}");
    }

    // An odd length leaves a spare value in the saved state.
    let (mut saved, mut cut) = (start.as_bytes().to_vec(), [0.0_f32; 24]);
    for part in cut.chunks_mut(3) {
        let mut normal = RandomNormal::read_from_bytes(&saved).unwrap();
        normal.fill_tensor(&mut Tensor::new(part, &[3]).unwrap()).unwrap();
        saved = normal.as_bytes().to_vec();
    }
    assert_eq!(cut, whole.data());
}

#[test]
fn seed_2018_is_shifted_and_scaled() {
    for (mean, stddev) in [(0.0, 1.0), (5.0, 1.0), (0.0, 4.2), (-3.2, 2.2)] {
        let mut normal = RandomNormal::new(2018, mean, stddev).unwrap();
        let (mean, stddev) = (f64::from(mean), f64::from(stddev));
        for standard in [-1.19580, -0.97345] {
            assert!((normal.next_double().unwrap() - (standard * stddev + mean)).abs() < 1e-4);
        }
    }
    let mut normal = RandomNormal::new(2018, -3.2, 2.2).unwrap();
    let values: Vec<f64> = (0..100_000).map(|_| normal.next_double().unwrap()).collect();
    let mean = values.iter().sum::<f64>() / 1e5;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 1e5;
    assert!((mean + 3.2).abs() < 0.01 && (variance.sqrt() - 2.2).abs() < 0.01);
}

#[test]
fn a_bad_fill_leaves_the_generator_alone() {
    let start = RandomNormal::new(1, 0.0, 1.0).unwrap();
    let mut normal = start.clone();
    let layout = &Layout::new(&[2]).unwrap();
    let mut without_data =
        |element_type| normal.fill_tensor(AnyTensor { element_type, layout, bytes: &mut [][..] });
    assert_eq!(without_data(ElementType::I32), Err(Error::NotFloat(ElementType::I32)));
    assert_eq!(without_data(ElementType::F32), Err(tensor::Error::NoData.into()));
    assert_eq!(normal, start);
    assert_eq!(RandomNormal::new(1, 0.0, -1.0), Err(Error::InvalidDeviation));
    assert_eq!(RandomNormal::new(1, f32::NAN, 1.0), Err(Error::InvalidMean));
}

#[test]
fn a_zeroed_generator_is_refused() {
    assert_eq!(RandomNormal::new_zeroed().next_double(), Err(Error::Unseeded));
    assert_eq!(Multinomial(SystemRandom::new_zeroed()).sample(&[1.0]), Err(Error::Unseeded));

    // These two slots cancel, so the state becomes zeros in the middle of a draw.
    let mut damaged = RandomNormal::new_zeroed();
    (damaged.uniform.slots[0], damaged.uniform.slots[21]) = (2, -i32::MAX);
    assert_eq!([(); 2].map(|()| damaged.next_double()), [Ok(0.0), Err(Error::Unseeded)]);
}

#[test]
fn multinomial_follows_cumulative_weights() {
    let draws = |cumulative: &[f32]| {
        let mut multinomial = Multinomial::new(2018);
        [(); 4].map(|()| multinomial.sample(cumulative).unwrap())
    };
    assert_eq!(draws(&[0.1, 0.3, 1.0]), [2, 2, 2, 1]);
    assert_eq!(draws(&[0.05, 0.15, 0.5]), [2, 2, 2, 1]);
    assert_eq!(draws(&[1.0]), [0; 4]);
    assert_eq!(draws(&[0.1]), [0; 4]);
}

#[test]
fn multinomial_follows_logits() {
    let actions = |seed, logits: &[f32], branches: &[usize]| {
        let mut actions = [9; 8];
        let count = Multinomial::new(seed).sample_logits(logits, branches, None, &mut actions);
        actions[..count.unwrap()].to_vec()
    };
    let (no, yes) = (-1000.0, -1.0);
    assert_eq!(actions(2020, &[no, no, yes, no, yes, yes, no, no, yes, no], &[3, 2]), [2, 1, 0, 0]);
    let logits = [0.1, 0.2, 0.7].repeat(3);
    assert_eq!(actions(2018, &logits, &[3]), [2, 2, 1]);
    let logits: Vec<f32> = logits.iter().map(|weight| weight.ln() - 50.0).collect();
    assert_eq!(actions(2018, &logits, &[3]), [2, 2, 2]);
}

#[test]
fn a_masked_action_is_never_chosen() {
    struct Always(f32);
    impl Uniform for Always {
        fn next_unit(&mut self) -> f32 {
            self.0
        }
    }
    let logits = [1e30, 0.0, f32::NAN, 0.0, f32::INFINITY];
    let allowed = Some(&[false, true, false, true, false][..]);
    for (draw, expected) in [(0.0, 1), (0.5, 1), (0.6, 3), (1.0, 3)] {
        let (mut multinomial, mut action) = (Multinomial(Always(draw)), [9]);
        multinomial.sample_logits(&logits, &[5], allowed, &mut action).unwrap();
        assert_eq!(action, [expected]);
        assert_eq!(multinomial.sample(&[0.0, 1.0, 1.0, 2.0, 2.0]), Ok(expected));
    }
}

#[test]
fn bad_weights_leave_the_generator_and_the_actions_alone() {
    let (mut generator, mut actions) = (Philox::new(1, 0), [9; 2]);
    let mut multinomial = Multinomial(&mut generator);
    let zero = |row| Err(Error::ZeroWeights { row, branch: 0 });
    assert_eq!(multinomial.sample(&[0.0, 0.0]), zero(0));
    assert_eq!(multinomial.sample(&[]), zero(0));
    assert_eq!(multinomial.sample(&[1.0, f32::NAN]), Err(Error::NanWeight { index: 1 }));
    assert_eq!(multinomial.sample(&[1.0, 0.5]), Err(Error::InvalidWeight { index: 1 }));

    let mut sample = |logits: &[f32], branches: &[usize], allowed: Option<&[bool]>| {
        multinomial.sample_logits(logits, branches, allowed, &mut actions)
    };
    assert_eq!(sample(&[0.0, 0.0], &[1], Some(&[true, false])), zero(1));
    assert_eq!(sample(&[0.0, f32::NEG_INFINITY], &[1], None), zero(1));
    assert_eq!(sample(&[0.0], &[0, 1], None), zero(0));
    assert_eq!(sample(&[0.0, f32::NAN], &[1], None), Err(Error::NanWeight { index: 1 }));
    assert_eq!(sample(&[0.0, f32::INFINITY], &[2], None), Err(Error::InvalidWeight { index: 1 }));
    assert_eq!(sample(&[0.0; 3], &[2], None), Err(Error::BranchMismatch { logits: 3, row_len: 2 }));
    assert_eq!(sample(&[0.0], &[], None), Err(Error::BranchMismatch { logits: 1, row_len: 0 }));
    assert_eq!(sample(&[0.0], &[1], Some(&[])), Err(Error::MaskMismatch { mask: 0, logits: 1 }));
    let too_small = tensor::Error::BufferTooSmall { needed: 3, len: 2 };
    assert_eq!(sample(&[0.0; 3], &[1], None), Err(too_small.into()));
    assert_eq!((generator.position, actions), (0, [9; 2]));
}
