//! Activations and the softmax, in vectors.

use fearless_simd::{f32x16, prelude::*};

use crate::basics::simd::{LINE, exp_of_minus, polynomial};

/// erfc(z) = t·P(t)·e^(−z²) with t = 1/(1 + pz), to 1.5e-7 (Abramowitz and Stegun, 7.1.26).
const ERFC_P: f32 = 0.327_591_1;
const ERFC: [f32; 5] = [0.254_829_6, -0.284_496_72, 1.421_413_8, -1.453_152_1, 1.061_405_4];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    None,
    Relu,
    Tanh,
    Gelu,
    /// GELU approximated by a tanh, as in GPT-2.
    GeluTanh,
}

#[inline(always)]
pub fn activate<S: Simd>(simd: S, activation: Activation, values: &mut [f32]) {
    match activation {
        Activation::None => {}
        Activation::Relu => values.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0),
        Activation::Tanh => values.iter_mut().for_each(|value| *value = value.tanh()),
        Activation::Gelu | Activation::GeluTanh => {
            for line in values.chunks_mut(LINE) {
                let x = load(simd, line);
                let size = x.abs();
                // x·Φ(x) = max(x, 0) − |x|·Φ(−|x|).
                let tail = if activation == Activation::Gelu { tail(simd, size) } else { tanh_tail(simd, size) };
                store((x + size) * 0.5 - size * tail, line);
            }
        }
    }
}

/// Φ(−x) for x ≥ 0.
#[inline(always)]
fn tail<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let z = x * std::f32::consts::FRAC_1_SQRT_2;
    let t = f32x16::splat(simd, 1.0) / (z * ERFC_P + 1.0);
    polynomial(simd, t, &ERFC) * t * exp_of_minus(simd, z * z) * 0.5
}

/// GPT-2's approximation of that: σ(−2·√(2/π)·(x + 0.044715·x³)).
#[inline(always)]
fn tanh_tail<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let small = exp_of_minus(simd, (x * x * 0.044_715 + 1.0) * x * 1.595_769_2);
    small / (small + 1.0)
}

#[inline(always)]
pub fn softmax<S: Simd>(simd: S, scores: &mut [f32]) {
    let top = f32x16::splat(simd, scores.iter().copied().fold(f32::MIN, f32::max));
    for line in scores.chunks_mut(LINE) {
        store(exp_of_minus(simd, top - load(simd, line)), line);
    }
    let scale = scores.iter().sum::<f32>().recip();
    scores.iter_mut().for_each(|score| *score *= scale);
}

/// A line, or fewer values with zeros after them.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32]) -> f32x16<S> {
    if values.len() == LINE {
        return f32x16::from_slice(simd, values);
    }
    let mut line = [0.0; LINE];
    line[..values.len()].copy_from_slice(values);
    f32x16::from_slice(simd, &line)
}

#[inline(always)]
fn store<S: Simd>(line: f32x16<S>, values: &mut [f32]) {
    if values.len() == LINE {
        line.store_slice(values);
    } else {
        values.copy_from_slice(&line.as_slice()[..values.len()]);
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;
    use proptest::prelude::*;

    use super::*;
    use crate::basics::simd::dispatch;

    /// Φ(x), by the midpoint rule.
    fn normal_share(x: f64) -> f64 {
        let step = x / 4000.0;
        let density = |at: u32| (-((f64::from(at) + 0.5) * step).powi(2) / 2.0).exp() / std::f64::consts::TAU.sqrt();
        0.5 + step * (0..4000).map(density).sum::<f64>()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(24))]
        #[test]
        fn activations_and_the_softmax_follow_their_definitions(given in prop::collection::vec(-9.0..9.0f32, 1..40)) {
            let [mut gelu, mut by_tanh, mut shares] = [given.clone(), given.clone(), given.clone()];
            dispatch!(Level::new(), simd => {
                activate(simd, Activation::Gelu, &mut gelu);
                activate(simd, Activation::GeluTanh, &mut by_tanh);
                softmax(simd, &mut shares);
            });
            let sum: f64 = given.iter().map(|&x| f64::from(x).exp()).sum();
            for (at, x) in given.iter().map(|&x| f64::from(x)).enumerate() {
                let tanh = (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh();
                let expected = [x * normal_share(x), x * (1.0 + tanh) / 2.0, x.exp() / sum];
                for (found, expected) in [gelu[at], by_tanh[at], shares[at]].into_iter().zip(expected) {
                    prop_assert!((f64::from(found) - expected).abs() < 2e-5, "{found} is not {expected} at {x}");
                }
            }
        }
    }
}
