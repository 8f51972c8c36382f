//! The CPU's versions of the operations that take a transformer's time.
//!
//! candle's own are scalar between the matrix products, and share one pool of their own threads. These take one thread each,
//! and batches run side by side.

use candle_core::{CpuStorage, CustomOp2, CustomOp3, Layout, Result, Shape, bail};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::{Level, f32x16, prelude::*};

use crate::basics::simd::{LINE, dispatch, exp_of_minus, polynomial};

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

/// activation(x·Wᵀ + bias), for the tensors x, W and bias.
pub struct Affine(pub Activation);

impl CustomOp3 for Affine {
    fn name(&self) -> &'static str {
        "affine"
    }

    fn cpu_fwd(
        &self,
        x: &CpuStorage,
        x_layout: &Layout,
        weight: &CpuStorage,
        weight_layout: &Layout,
        bias: &CpuStorage,
        bias_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (x, weight, bias) = (matrix(x, x_layout)?, matrix(weight, weight_layout)?, values(bias, bias_layout)?);
        if x.ncols() != weight.ncols() || bias.len() != weight.nrows() {
            bail!("a layer of {:?} with {} biases is given {} values", weight.shape(), bias.len(), x.ncols());
        }
        let mut result = bias.repeat(x.nrows());
        let rows = MatMut::from_row_major_slice_mut(&mut result, x.nrows(), bias.len());
        matmul(rows, Accum::Add, x, weight.transpose(), 1.0, Par::Seq);
        dispatch!(Level::new(), simd => activate(simd, self.0, &mut result));
        Ok((CpuStorage::F32(result), (x.nrows(), bias.len()).into()))
    }
}

#[inline(always)]
fn activate<S: Simd>(simd: S, activation: Activation, values: &mut [f32]) {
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

/// A function of the values in the same place of two tensors.
pub struct Combine<F>(pub F);

impl<F: Fn(f32, f32) -> f32> CustomOp2 for Combine<F> {
    fn name(&self) -> &'static str {
        "combine"
    }

    fn cpu_fwd(
        &self,
        a: &CpuStorage,
        a_layout: &Layout,
        b: &CpuStorage,
        b_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        if a_layout.shape() != b_layout.shape() {
            bail!("tensors of {:?} and {:?} are combined", a_layout.dims(), b_layout.dims());
        }
        let both = values(a, a_layout)?.iter().zip(values(b, b_layout)?);
        Ok((CpuStorage::F32(both.map(|(&a, &b)| self.0(a, b)).collect()), a_layout.shape().clone()))
    }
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

fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("a tensor is not contiguous") };
    Ok(&storage.as_slice()?[start..end])
}

pub fn matrix<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<MatRef<'a, f32>> {
    let (rows, columns) = layout.shape().dims2()?;
    Ok(MatRef::from_row_major_slice(values(storage, layout)?, rows, columns))
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};
    use proptest::prelude::*;

    use super::super::attention::Attention;
    use super::super::layers::Linear;
    use super::*;
    use crate::basics::random::{Key, Purpose};

    fn random(seed: u64, shape: &[usize], size: f32) -> Tensor {
        let key = Key::new(seed, Purpose::Synthetic);
        let values =
            (0..shape.iter().product::<usize>() as u32).map(|at| key.at(at) as i32 as f32 / 2f32.powi(31) * size);
        Tensor::from_iter(values, &Device::Cpu).unwrap().reshape(shape).unwrap()
    }

    fn are_close(a: &Tensor, b: &Tensor) -> bool {
        let gaps = (a - b).unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap();
        gaps.iter().all(|gap| gap.abs() < 1e-4)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(24))]
        #[test]
        fn layers_agree_with_the_operations_that_a_gpu_runs(rows in 1..20usize, inputs in 1..40usize, outputs in 1..40usize) {
            let linear = Linear { weight: random(1, &[outputs, inputs], 1.0), bias: random(2, &[outputs], 1.0) };
            let x = random(3, &[rows, inputs], 3.0);
            for activation in [Activation::None, Activation::Relu, Activation::Tanh, Activation::Gelu, Activation::GeluTanh] {
                let expected = linear.apply_portably(&x, activation).unwrap();
                prop_assert!(are_close(&linear.apply(&x, activation).unwrap(), &expected), "{activation:?}");
            }
        }

        #[test]
        fn attention_agrees_with_the_operations_that_a_gpu_runs(
            lengths in prop::collection::vec(prop_oneof![1..4usize, 14..36usize], 1..6),
            heads in 1..4usize,
            head_width in 1..20usize,
        ) {
            let all = random(1, &[lengths.iter().sum(), 3 * heads * head_width], 2.0);
            let buckets = random(2, &[8 * heads], 2.0).to_vec1().unwrap();
            let plain = || Attention::new(heads, 40);
            for attention in [plain(), plain().causal(), plain().unscaled().relative(&buckets, 16)] {
                let expected = attention.apply_portably(&all, &lengths).unwrap();
                prop_assert!(are_close(&attention.apply(&all, &lengths).unwrap(), &expected));
            }
        }
    }
}
