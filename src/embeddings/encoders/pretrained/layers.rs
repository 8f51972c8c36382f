//! The layers that treat each piece alone. A tensor has a row for each piece of a batch.

use faer::linalg::matmul::matmul;
use faer::{Accum, Par};
use fearless_simd::Level;

use super::kernels::{Activation, activate};
use super::tensor::{Fitting, Tensor};
use crate::basics::simd::{add_scaled, dispatch, dot};

pub struct Linear {
    /// outputs × inputs.
    pub weight: Tensor,
    pub bias: Vec<f32>,
}

impl Linear {
    /// One layer with the outputs of them all.
    pub fn side_by_side(layers: Vec<Self>) -> Fitting<Self> {
        let width = layers[0].weight.width;
        let mut joined = Self { weight: Tensor { values: Vec::new(), width }, bias: Vec::new() };
        for Self { weight, bias } in layers {
            if weight.width != width || weight.height() != bias.len() {
                return Err("the layers for queries, keys and values differ in shape".into());
            }
            joined.weight.values.extend(weight.values);
            joined.bias.extend(bias);
        }
        Ok(joined)
    }

    /// activation(x·Wᵀ + bias).
    pub fn apply(&self, x: &Tensor, activation: Activation) -> Fitting<Tensor> {
        let (weight, outputs) = (self.weight.view(), self.bias.len());
        if weight.shape() != (outputs, x.width) {
            return Err(format!("a layer of {:?} with {outputs} biases is given {} values", weight.shape(), x.width));
        }
        let mut result = Tensor { values: self.bias.repeat(x.height()), width: outputs };
        matmul(result.view_mut(), Accum::Add, x.view(), weight.transpose(), 1.0, Par::Seq);
        dispatch!(Level::new(), simd => activate(simd, activation, &mut result.values));
        Ok(result)
    }
}

/// Layer normalisation. Without a bias it is T5's, which does not centre.
pub struct Norm {
    pub weight: Vec<f32>,
    pub bias: Option<Vec<f32>>,
    pub epsilon: f32,
}

impl Norm {
    pub fn apply(&self, mut x: Tensor) -> Fitting<Tensor> {
        let width = x.width;
        if self.weight.len() != width || self.bias.as_ref().is_some_and(|bias| bias.len() != width) {
            return Err(format!("a norm of {} values is given {width}", self.weight.len()));
        }
        let ones = vec![1.0; width];
        for row in x.values.chunks_mut(width) {
            if self.bias.is_some() {
                let mean = dot(row, &ones) / width as f32;
                add_scaled(row, -mean, &ones);
            }
            let scale = (dot(row, row) / width as f32 + self.epsilon).sqrt().recip();
            for (value, weight) in row.iter_mut().zip(&self.weight) {
                *value *= scale * weight;
            }
            add_scaled(row, 1.0, self.bias.as_deref().unwrap_or_default());
        }
        Ok(x)
    }
}

pub struct FeedForward {
    pub up: Linear,
    pub activation: Activation,
    /// Its outputs multiply the activated ones.
    pub gate: Option<Linear>,
    pub down: Linear,
}

impl FeedForward {
    pub fn apply(&self, x: &Tensor) -> Fitting<Tensor> {
        let mut hidden = self.up.apply(x, self.activation)?;
        if let Some(gate) = &self.gate {
            hidden = hidden.combine(&gate.apply(x, Activation::None)?, |a, b| a * b)?;
        }
        self.down.apply(&hidden, Activation::None)
    }
}
