//! The loss and its slope, as polynomials that vectorise.

use fearless_simd::{f32x16, prelude::*};

use crate::basics::simd::{exp_of_minus, polynomial};

/// ln(1 + x) / x on [0, 1], to a relative 1e-5.
const LOG1P: [f32; 6] = [0.999_990_3, -0.499_302_5, 0.324_757_58, -0.208_831_41, 0.099_863_85, -0.023_335_6];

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
