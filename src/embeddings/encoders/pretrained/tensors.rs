//! From named weights to layers on a device.

use candle_core::{DType, Device, Tensor};
use faer::{MatMut, MatRef};

use super::layers::{Linear, Norm};
use super::weights::Weights;
use crate::basics::error::{Error, Result};

pub struct Tensors<'a> {
    pub weights: &'a Weights<'a>,
    pub device: &'a Device,
    /// What stands before every name.
    pub prefix: String,
    /// For the norms.
    pub epsilon: f32,
}

impl<'a> Tensors<'a> {
    pub fn plain(weights: &'a Weights<'a>, device: &'a Device) -> Self {
        Self { weights, device, prefix: String::new(), epsilon: 0.0 }
    }

    pub fn full(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn has(&self, name: &str) -> bool {
        self.weights.has(&self.full(name))
    }

    pub fn fit<T>(&self, result: candle_core::Result<T>) -> Result<T> {
        result.map_err(|cause| self.weights.refusal(first_line(&cause)))
    }

    pub fn get<const N: usize>(&self, name: &str) -> Result<Tensor> {
        let (shape, values) = self.weights.floats::<N>(&self.full(name))?;
        Tensor::from_vec(values, &shape[..], self.device).map_err(|cause| Error::Device(first_line(&cause)))
    }

    fn optional(&self, name: &str) -> Result<Option<Tensor>> {
        self.has(name).then(|| self.get::<1>(name)).transpose()
    }

    pub fn linear(&self, name: &str) -> Result<Linear> {
        self.with_bias(name, self.get::<2>(&format!("{name}.weight"))?)
    }

    fn with_bias(&self, name: &str, weight: Tensor) -> Result<Linear> {
        let zeros = || self.fit(Tensor::zeros(weight.dims()[0], DType::F32, self.device));
        let bias = self.optional(&format!("{name}.bias"))?.map_or_else(zeros, Ok)?;
        Ok(Linear { weight, bias })
    }

    pub fn transposed_linear(&self, name: &str) -> Result<Linear> {
        let ([inputs, outputs], stored) = self.weights.floats::<2>(&self.full(&format!("{name}.weight")))?;
        // Turned here, since candle is built without optimisation.
        let mut turned = vec![0.0; stored.len()];
        let by_rows = MatRef::from_row_major_slice(&stored, inputs, outputs);
        MatMut::from_column_major_slice_mut(&mut turned, inputs, outputs).copy_from(by_rows);
        self.with_bias(name, self.fit(Tensor::from_vec(turned, (outputs, inputs), self.device))?)
    }

    pub fn norm(&self, name: &str) -> Result<Norm> {
        // The first BERT models keep TensorFlow's names.
        let [weight, bias] = if self.has(&format!("{name}.gamma")) { ["gamma", "beta"] } else { ["weight", "bias"] };
        Ok(Norm {
            weight: self.get::<1>(&format!("{name}.{weight}"))?,
            bias: self.optional(&format!("{name}.{bias}"))?,
            epsilon: self.epsilon,
        })
    }
}

/// candle may add a backtrace.
pub fn first_line(error: &candle_core::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
