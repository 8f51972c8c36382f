//! The layers that treat each piece alone. A tensor has a row for each piece of a batch.

use candle_core::{Result, Tensor};
use candle_nn::ops;

use super::kernels::{Activation, Affine, Combine};

pub struct Linear {
    /// outputs × inputs.
    pub weight: Tensor,
    pub bias: Tensor,
}

impl Linear {
    /// One layer with the outputs of them all.
    pub fn side_by_side(layers: &[Self]) -> Result<Self> {
        let weights: Vec<&Tensor> = layers.iter().map(|layer| &layer.weight).collect();
        let biases: Vec<&Tensor> = layers.iter().map(|layer| &layer.bias).collect();
        Ok(Self { weight: Tensor::cat(&weights, 0)?, bias: Tensor::cat(&biases, 0)? })
    }

    pub fn apply(&self, x: &Tensor, activation: Activation) -> Result<Tensor> {
        if x.device().is_cpu() {
            x.apply_op3_no_bwd(&self.weight, &self.bias, &Affine(activation))
        } else {
            self.apply_portably(x, activation)
        }
    }

    pub fn apply_portably(&self, x: &Tensor, activation: Activation) -> Result<Tensor> {
        let sums = x.matmul(&self.weight.t()?)?.broadcast_add(&self.bias)?;
        match activation {
            Activation::None => Ok(sums),
            Activation::Relu => sums.relu(),
            Activation::Tanh => sums.tanh(),
            Activation::Gelu => sums.gelu_erf(),
            Activation::GeluTanh => sums.gelu(),
        }
    }
}

/// Layer normalisation. Without a bias it is T5's, which does not centre.
pub struct Norm {
    pub weight: Tensor,
    pub bias: Option<Tensor>,
    pub epsilon: f32,
}

impl Norm {
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        match &self.bias {
            Some(bias) => ops::layer_norm(x, &self.weight, bias, self.epsilon),
            None => ops::rms_norm(x, &self.weight, self.epsilon),
        }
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
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let mut hidden = self.up.apply(x, self.activation)?;
        if let Some(gate) = &self.gate {
            hidden = multiply(&hidden, &gate.apply(x, Activation::None)?)?;
        }
        self.down.apply(&hidden, Activation::None)
    }
}

pub fn add(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if a.device().is_cpu() { a.apply_op2_no_bwd(b, &Combine(|a, b| a + b)) } else { a + b }
}

fn multiply(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if a.device().is_cpu() { a.apply_op2_no_bwd(b, &Combine(|a, b| a * b)) } else { a * b }
}
