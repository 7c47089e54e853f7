//! The exponential that every link shares.
//!
//! It has no branch and no table, so a loop over it becomes vector code, and it uses only IEEE
//! additions and products, so each lane has the bits that a scalar call has on any processor.

use core::f64::consts::LOG2_E;

/// `ln 2` in two parts. The first has so few bits that its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// Adding this rounds to an integer, which is left in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// `1/2!`, `1/3!` and so on.
const TAYLOR: [f64; 12] = {
    let mut terms = [0.0; 12];
    let (mut i, mut factorial) = (0, 1u64);
    while i < terms.len() {
        factorial *= i as u64 + 2;
        terms[i] = 1.0 / factorial as f64;
        i += 1;
    }
    terms
};

/// `e` to the power `x`. 12 terms are within a unit in the last place; 8 are enough for an `f32`.
#[inline(always)]
pub(super) fn exp<const TERMS: usize>(x: f64) -> f64 {
    // Past these the result is 0 or infinite anyway.
    let x = x.clamp(-750.0, 750.0);
    let exponent = (x * LOG2_E + ROUNDER) - ROUNDER;
    let rest = (x - exponent * LN_2_HIGH) - exponent * LN_2_LOW;

    // Even and odd terms form two chains, which halves the latency.
    let square = rest * rest;
    let (mut even, mut odd) = (TAYLOR[TERMS - 2], TAYLOR[TERMS - 1]);
    for pair in (0..TERMS / 2 - 1).rev() {
        even = even * square + TAYLOR[2 * pair];
        odd = odd * square + TAYLOR[2 * pair + 1];
    }
    let mantissa = 1.0 + (rest + square * (even + odd * rest));

    // Two factors, because one could overflow or be subnormal where the product is not.
    let half = (exponent * 0.5 + ROUNDER) - ROUNDER;
    mantissa * power_of_two(half) * power_of_two(exponent - half)
}

#[inline(always)]
fn power_of_two(exponent: f64) -> f64 {
    f64::from_bits((exponent + (ROUNDER + 1023.0)).to_bits() << 52)
}

#[cfg(test)]
mod tests {
    use crate::forest::Float;

    fn sweep(limit: f64) -> impl Iterator<Item = f64> {
        (-100_000..=100_000).map(move |step| f64::from(step) * limit / 100_003.0)
    }

    #[test]
    fn f64_is_within_one_unit_of_libm() {
        for x in sweep(760.0).chain(sweep(2.0)).chain(sweep(1e-12)) {
            assert!(Float::exp(x).to_bits().abs_diff(libm::exp(x).to_bits()) <= 1, "{x}");
        }
    }

    #[test]
    fn f32_is_almost_always_correctly_rounded() {
        let error = |x: f64| {
            let x = x as f32;
            Float::exp(x).to_bits().abs_diff((libm::exp(x.into()) as f32).to_bits())
        };
        assert!(sweep(110.0).all(|x| error(x) <= 1));
        assert!(sweep(80.0).map(error).sum::<u32>() < 100);
    }

    #[test]
    fn special_values() {
        assert_eq!(Float::exp(0.0f64), 1.0);
        assert_eq!(Float::exp(f64::INFINITY), f64::INFINITY);
        assert_eq!(Float::exp(f64::NEG_INFINITY), 0.0);
        assert!(Float::exp(f64::NAN).is_nan());
    }
}
