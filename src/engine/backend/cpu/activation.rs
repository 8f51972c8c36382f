//! The loss and its slope, as polynomials that vectorise.

use fearless_simd::{f32x16, prelude::*, u32x16};

/// 2ˣ on [-½, ½], to a relative 3e-6.
const EXP2: [f32; 5] = [0.999_999_17, 0.693_121_97, 0.240_249_81, 0.055_917_04, 0.009_560_511];
/// ln(1 + x) / x on [0, 1], to a relative 1e-5.
const LOG1P: [f32; 6] = [0.999_990_3, -0.499_302_5, 0.324_757_58, -0.208_831_41, 0.099_863_85, -0.023_335_6];
/// Adding this rounds to an integer and leaves it, biased as an exponent, in the low bits.
const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
/// Smaller slopes would lead to subnormal numbers, which are slow.
const SMALLEST_EXPONENT: f32 = -40.0;

/// For margins z, positive where the score agrees with the label: the loss −ln σ(z), and σ(−z).
#[inline(always)]
pub fn loss_and_slope<S: Simd>(simd: S, z: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let size = z.abs();
    let small = exp_of_minus(simd, size);
    // (|z| − z)/2 is max(−z, 0), but keeps a NaN, which is how divergence shows.
    let loss = polynomial(simd, small, &LOG1P).mul_add(small, (size - z) * 0.5);
    let slope = z.simd_lt(0.0).select(f32x16::splat(simd, 1.0), small) / (small + 1.0);
    (loss, slope)
}

/// e⁻ˣ for x ≥ 0, which cannot overflow.
#[inline(always)]
pub fn exp_of_minus<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let exponent = (x * -std::f32::consts::LOG2_E).max(SMALLEST_EXPONENT);
    let rounded = exponent + ROUNDER;
    let power: f32x16<S> = (rounded.bitcast::<u32x16<S>>() << 23).bitcast();
    polynomial(simd, exponent - (rounded - ROUNDER), &EXP2) * power
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: f32x16<S>, coefficients: &[f32; N]) -> f32x16<S> {
    let mut sum = f32x16::splat(simd, coefficients[N - 1]);
    for &coefficient in coefficients[..N - 1].iter().rev() {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}
