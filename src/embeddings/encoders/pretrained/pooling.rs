//! From a text's hidden states to its vector, as the modules of a sentence-transformers folder say.

use serde_json::Value;

use super::folder::{Folder, within};
use super::kernels::Activation;
use super::layers::Linear;
use super::modules::Modules;
use super::tensor::{Fitting, Tensor};
use super::tensors::Tensors;
use super::weights::Weights;
use crate::basics::error::Result;
use crate::basics::simd::add_scaled;

#[derive(Clone, Copy)]
enum Mode {
    First,
    Max,
    Mean,
    /// The sum over the root of the length.
    Root,
    /// The mean, with each piece weighted by its place.
    ByPlace,
    Last,
}

/// Each mode's name, and its switch in older configs, in the order in which those join them.
const MODES: [(Mode, &str, &str); 6] = [
    (Mode::First, "cls", "pooling_mode_cls_token"),
    (Mode::Max, "max", "pooling_mode_max_tokens"),
    (Mode::Mean, "mean", "pooling_mode_mean_tokens"),
    (Mode::Root, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (Mode::ByPlace, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (Mode::Last, "lasttoken", "pooling_mode_lasttoken"),
];

impl Mode {
    /// Of the states from the place `first` on.
    fn pool(self, states: &[Vec<f32>], first: usize) -> Vec<f32> {
        let states = &states[first..];
        let len = states.len() as f32;
        let sum = |weight: &dyn Fn(usize) -> f32| {
            let mut sum = vec![0.0; states[0].len()];
            (first..).zip(states).for_each(|(place, state)| add_scaled(&mut sum, weight(place), state));
            sum
        };
        let largest = |column: usize| states.iter().map(|state| state[column]).fold(f32::MIN, f32::max);
        match self {
            Self::First => states[0].clone(),
            Self::Max => (0..states[0].len()).map(largest).collect(),
            Self::Mean => sum(&|_| len.recip()),
            Self::Root => sum(&|_| len.sqrt().recip()),
            Self::ByPlace => sum(&|place| (place + 1) as f32 / (len * (first as f32 + (len + 1.0) / 2.0))),
            Self::Last => states[states.len() - 1].clone(),
        }
    }
}

pub struct Pooling {
    modes: Vec<Mode>,
    pub includes_prompt: bool,
    dense: Vec<Dense>,
}

struct Dense {
    linear: Linear,
    activation: Activation,
    /// Whether its input is added to its output.
    has_residual: bool,
    /// What the input goes through before that, if the two differ in length.
    projection: Option<Linear>,
}

impl Pooling {
    pub fn open(folder: &Folder, modules: &Modules) -> Result<Self> {
        let Some(subfolder) = &modules.pooling else {
            return Ok(Self { modes: vec![Mode::Mean], includes_prompt: true, dense: Vec::new() });
        };
        let file = within(subfolder, "config.json");
        let config: Value = folder.json(&file)?;
        let modes = modes(&config).ok_or_else(|| folder.refusal(format!("its {file} names no known pooling")))?;
        let dense = modules.dense.iter().map(|subfolder| dense(folder, subfolder)).collect::<Result<_>>()?;
        Ok(Self { modes, includes_prompt: config["include_prompt"] != false, dense })
    }

    /// Leaves out the states before the place `first`. There must be one more.
    pub fn apply(&self, states: &[Vec<f32>], first: usize) -> Fitting<Vec<f32>> {
        let pooled: Vec<f32> = self.modes.iter().flat_map(|mode| mode.pool(states, first)).collect();
        let mut vector = Tensor { width: pooled.len(), values: pooled };
        for Dense { linear, activation, has_residual, projection } in &self.dense {
            let output = linear.apply(&vector, *activation)?;
            vector = match projection {
                _ if !has_residual => output,
                Some(projection) => output.plus(&projection.apply(&vector, Activation::None)?)?,
                None => output.plus(&vector)?,
            };
        }
        Ok(vector.values)
    }
}

fn modes(config: &Value) -> Option<Vec<Mode>> {
    let named = |name: &Value| MODES.iter().find(|(_, own, _)| name == own).map(|&(mode, ..)| mode);
    let modes: Option<Vec<Mode>> = match &config["pooling_mode"] {
        Value::Null => Some(MODES.iter().filter(|(.., key)| config[key] == true).map(|&(mode, ..)| mode).collect()),
        Value::Array(names) => names.iter().map(named).collect(),
        name => named(name).map(|mode| vec![mode]),
    };
    modes.filter(|modes| !modes.is_empty())
}

fn dense(folder: &Folder, subfolder: &str) -> Result<Dense> {
    let config: Value = folder.json(&within(subfolder, "config.json"))?;
    let class = config["activation_function"].as_str().unwrap_or("Tanh");
    let activation = match class.rsplit('.').next() {
        Some("Identity") => Activation::None,
        Some("Tanh") => Activation::Tanh,
        Some("ReLU") => Activation::Relu,
        Some("GELU") => Activation::Gelu,
        _ => return Err(folder.cannot_run(format!("the activation {class} of its {subfolder}"))),
    };
    let weights = Weights::open(folder, subfolder)?;
    let tensors = Tensors::plain(&weights);
    let projection = tensors.has("residual.weight").then(|| tensors.linear("residual")).transpose()?;
    Ok(Dense {
        linear: tensors.linear("linear")?,
        activation,
        has_residual: config["use_residual"] == true,
        projection,
    })
}
