//! From named weights to layers.

use super::layers::{Linear, Norm};
use super::tensor::{Fitting, Tensor};
use super::weights::Weights;
use crate::basics::error::Result;

pub struct Tensors<'a> {
    pub weights: &'a Weights<'a>,
    /// What stands before every name.
    pub prefix: String,
    /// For the norms.
    pub epsilon: f32,
}

impl<'a> Tensors<'a> {
    pub fn plain(weights: &'a Weights<'a>) -> Self {
        Self { weights, prefix: String::new(), epsilon: 0.0 }
    }

    pub fn full(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn has(&self, name: &str) -> bool {
        self.weights.has(&self.full(name))
    }

    pub fn fit<T>(&self, result: Fitting<T>) -> Result<T> {
        result.map_err(|cause| self.weights.refusal(cause))
    }

    pub fn matrix(&self, name: &str) -> Result<Tensor> {
        let ([_, width], values) = self.weights.floats(&self.full(name))?;
        Ok(Tensor { values, width })
    }

    fn vector(&self, name: &str) -> Result<Vec<f32>> {
        Ok(self.weights.floats::<1>(&self.full(name))?.1)
    }

    fn optional(&self, name: &str) -> Result<Option<Vec<f32>>> {
        self.has(name).then(|| self.vector(name)).transpose()
    }

    pub fn linear(&self, name: &str) -> Result<Linear> {
        self.with_bias(name, self.matrix(&format!("{name}.weight"))?)
    }

    fn with_bias(&self, name: &str, weight: Tensor) -> Result<Linear> {
        let bias = self.optional(&format!("{name}.bias"))?.unwrap_or_else(|| vec![0.0; weight.height()]);
        Ok(Linear { weight, bias })
    }

    pub fn transposed_linear(&self, name: &str) -> Result<Linear> {
        let stored = self.matrix(&format!("{name}.weight"))?;
        let mut turned = Tensor { values: vec![0.0; stored.values.len()], width: stored.height() };
        turned.view_mut().copy_from(stored.view().transpose());
        self.with_bias(name, turned)
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        // The first BERT models keep TensorFlow's names.
        let [weight, bias] = if self.has(&format!("{name}.gamma")) { ["gamma", "beta"] } else { ["weight", "bias"] };
        Ok(Norm {
            weight: self.vector(&format!("{name}.{weight}"))?,
            bias: self.optional(&format!("{name}.{bias}"))?,
            epsilon: self.epsilon,
        })
    }
}
