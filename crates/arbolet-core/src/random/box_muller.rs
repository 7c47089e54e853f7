//! Turns random words into normals, a vector at a time.
//!
//! Every step is one correctly rounded IEEE operation on numbers that are never subnormal, so the
//! bits are the same everywhere. Users store seeds: `docs/random.md` fixes each constant and the
//! order of each operation here, for good.

use fearless_simd::{SimdCvtFloat, SimdFloatElement, prelude::*};

/// The constants for one float type. Polynomials are in the square of their argument, from the
/// constant term up, and interpolate their function at Chebyshev nodes.
pub(super) trait Precision: SimdFloatElement + 'static {
    /// The bits stored for a significand.
    const FRACTION_BITS: u32;
    const SQRT_HALF: Self;
    const TWO_LN_2: Self;
    /// `-2 ln((1 + s) / (1 - s)) / s`, for `|s|` up to `3 - 2√2`.
    const LOG: &[Self];
    /// `sin(πt / 4) / t`, for `|t|` up to 1.
    const SIN: &[Self];
    /// `cos(πt / 4)`, for `|t|` up to 1.
    const COS: &[Self];
}

impl Precision for f32 {
    const FRACTION_BITS: u32 = 23;
    const SQRT_HALF: f32 = core::f32::consts::FRAC_1_SQRT_2;
    const TWO_LN_2: f32 = 2.0 * core::f32::consts::LN_2;
    const LOG: &[f32] = &[-4.0000005, -1.3330454, -0.8258982];
    #[expect(clippy::approx_constant, reason = "a fitted coefficient")]
    const SIN: &[f32] = &[0.7853982, -0.080745436, 0.0024900069, -3.595429e-05];
    const COS: &[f32] = &[1.0, -0.30842426, 0.01584991, -0.0003188775];
}

impl Precision for f64 {
    const FRACTION_BITS: u32 = 52;
    const SQRT_HALF: f64 = core::f64::consts::FRAC_1_SQRT_2;
    const TWO_LN_2: f64 = 2.0 * core::f64::consts::LN_2;
    const LOG: &[f64] = &[
        -4.000000000000001,
        -1.3333333333310584,
        -0.8000000012348323,
        -0.5714283204221534,
        -0.4444686909503581,
        -0.3624386886243043,
        -0.33675319941360976,
    ];
    #[expect(clippy::approx_constant, reason = "a fitted coefficient")]
    const SIN: &[f64] = &[
        0.7853981633974483,
        -0.08074551218828054,
        0.002490394570188844,
        -3.657620415891387e-05,
        3.133616225433416e-07,
        -1.7571500746983935e-09,
        6.877360573166326e-12,
    ];
    const COS: &[f64] = &[
        1.0,
        -0.30842513753403783,
        0.015854344243741547,
        -0.00032599188648354014,
        3.590859179850238e-06,
        -2.4609507094028117e-08,
        1.1365469207731353e-10,
    ];
}

/// A vector of floats that can be made from words of its own width.
pub(super) trait Floats<S: Simd>:
    SimdFloat<S, Element: Precision>
    + SimdCvtFloat<Self::Bits>
    + SimdCvtFloat<<Self::Bits as SimdInt<S>>::Signed>
{
}

impl<S: Simd, F> Floats<S> for F where
    F: SimdFloat<S, Element: Precision>
        + SimdCvtFloat<F::Bits>
        + SimdCvtFloat<<F::Bits as SimdInt<S>>::Signed>
{
}

/// Gives `emit` two independent standard normals for each lane of each (radius, angle) word.
///
/// The steps form one long chain. Each is taken for all `N` vectors before the next, so that the
/// processor has other work while it waits.
#[inline(always)]
pub(super) fn normals<S: Simd, F: Floats<S>, const N: usize>(
    simd: S,
    words: &[(F::Bits, F::Bits); N],
    mut emit: impl FnMut(usize, F, F),
) {
    let width = F::Element::BITS as u32;
    let [mut whole_part, mut s, mut angle] = [[F::splat(simd, 0_u8.into()); N]; 3];
    for i in 0..N {
        let (radius_word, angle_word) = words[i];
        (whole_part[i], s[i]) = reduce_logarithm::<S, F>(radius_word);
        // The low bits give an angle within 45° of an axis, and the top two choose among the four.
        let steps = F::float_from((angle_word << 2 | word::<S, F>(simd, 2)).cast_signed());
        angle[i] = steps * power_of_two::<S, F>(simd, 1 - width.cast_signed());
    }
    let mut radius = even_polynomial(&s, F::Element::LOG);
    for i in 0..N {
        radius[i] = (whole_part[i] + radius[i] * s[i]).sqrt();
    }
    let sin = even_polynomial(&angle, F::Element::SIN);
    let cos = even_polynomial(&angle, F::Element::COS);
    let sign = word::<S, F>(simd, 1) << (width - 1);
    for i in 0..N {
        let (angle_word, sin, cos) = (words[i].1, sin[i] * angle[i], cos[i]);
        let radius = F::from_bits(radius[i].to_bits() ^ (angle_word & sign));
        let keeps_order = (angle_word & sign >> 1).simd_eq(word::<S, F>(simd, 0));
        emit(i, radius * keeps_order.select(cos, sin), radius * keeps_order.select(sin, cos));
    }
}

/// Reads a word, made odd, as a fraction `u` of its range. Returns `w` and a small `s` such that
/// `-2 ln u = w - 2 ln((1 + s) / (1 - s))`.
#[inline(always)]
fn reduce_logarithm<S: Simd, F: Floats<S>>(bits: F::Bits) -> (F, F) {
    let simd = bits.token();
    let (fraction_bits, width) = (F::Element::FRACTION_BITS, F::Element::BITS as i32);
    let one = power_of_two::<S, F>(simd, 0);
    let sqrt_half = F::splat(simd, F::Element::SQRT_HALF).to_bits();

    // Write u as m / 2^k with m in [√½, √2): this addition carries into the exponent from √2 up.
    let carried =
        F::float_from(bits | word::<S, F>(simd, 1)).to_bits() + (one.to_bits() - sqrt_half);
    let fraction = (word::<S, F>(simd, 1) << fraction_bits) - word::<S, F>(simd, 1);
    let m = F::from_bits((carried & fraction) + sqrt_half);
    // Below AVX-512, converting a wide integer is slow. A float whose last bit is worth 1 reads one.
    let whole = power_of_two::<S, F>(simd, fraction_bits.cast_signed()).to_bits();
    let range = power_of_two::<S, F>(simd, width).to_bits();
    let k = F::from_bits(whole | range >> fraction_bits)
        - F::from_bits(whole | carried >> fraction_bits);

    (k * F::Element::TWO_LN_2, (m - one) / (m + one))
}

/// Horner's rule in the square of `x`, with each product and each sum rounded.
#[inline(always)]
fn even_polynomial<S: Simd, F: Floats<S>, const N: usize>(
    x: &[F; N],
    coefficients: &[F::Element],
) -> [F; N] {
    let [lower @ .., highest] = coefficients else { return *x };
    let mut sums = [F::splat(x[0].token(), *highest); N];
    for &coefficient in lower.iter().rev() {
        for i in 0..N {
            sums[i] = sums[i] * (x[i] * x[i]) + coefficient;
        }
    }
    sums
}

#[inline(always)]
fn word<S: Simd, F: Floats<S>>(simd: S, value: u8) -> F::Bits {
    F::Bits::splat(simd, value.try_into().unwrap_or_default())
}

#[inline(always)]
fn power_of_two<S: Simd, F: Floats<S>>(simd: S, exponent: i32) -> F {
    let one = F::splat(simd, 1_u8.into()).to_bits();
    let change = word::<S, F>(simd, exponent.unsigned_abs() as u8) << F::Element::FRACTION_BITS;
    F::from_bits(if exponent < 0 { one - change } else { one + change })
}
