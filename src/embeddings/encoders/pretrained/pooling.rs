//! From a text's hidden states to its vector, as the modules of a sentence-transformers folder say.

use candle_core::{Device, Tensor};
use serde::Deserialize;
use serde_json::Value;

use super::folder::{Folder, within};
use super::kernels::Activation;
use super::layers::Linear;
use super::tensors::Tensors;
use super::weights::Weights;
use crate::basics::error::Result;
use crate::basics::simd::add_scaled;

/// What modules.json lists. A folder without one is a transformer whose states are averaged.
#[derive(Default)]
pub struct Modules {
    /// The subfolder of the transformer or the table.
    pub model: String,
    pub is_static: bool,
    pooling: Option<String>,
    dense: Vec<String>,
    pub normalises: bool,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

impl Modules {
    pub fn read(folder: &Folder) -> Result<Self> {
        let is_static = folder.optional_json("config.json")?["model_type"] == "model2vec";
        let mut modules = Self { is_static, ..Self::default() };
        let listed: Vec<Module> = if folder.has("modules.json") { folder.json("modules.json")? } else { Vec::new() };
        for Module { path, class } in listed {
            let own_name = class.rsplit('.').next().filter(|_| class.starts_with("sentence_transformers."));
            match own_name {
                Some("Transformer") => modules.model = path,
                Some("StaticEmbedding") => (modules.model, modules.is_static) = (path, true),
                Some("Pooling") => modules.pooling = Some(path),
                Some("Dense") if !modules.is_static && !modules.normalises => modules.dense.push(path),
                Some("Normalize") => modules.normalises = true,
                _ => {
                    return Err(folder.refusal(format!(
                        "firth does not run its module {class}; in Python, pass the loaded model, which has encode(texts)"
                    )));
                }
            }
        }
        let prompt = &folder.optional_json("config_sentence_transformers.json")?["default_prompt_name"];
        if prompt.is_string() {
            tracing::warn!("the encoder's default prompt {prompt} is not added; put it before each text yourself");
        }
        Ok(modules)
    }
}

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
    fn pool(self, states: &[Vec<f32>]) -> Vec<f32> {
        let len = states.len() as f32;
        let sum = |weight: &dyn Fn(usize) -> f32| {
            let mut sum = vec![0.0; states[0].len()];
            states.iter().enumerate().for_each(|(place, state)| add_scaled(&mut sum, weight(place), state));
            sum
        };
        let largest = |column: usize| states.iter().map(|state| state[column]).fold(f32::MIN, f32::max);
        match self {
            Self::First => states[0].clone(),
            Self::Max => (0..states[0].len()).map(largest).collect(),
            Self::Mean => sum(&|_| len.recip()),
            Self::Root => sum(&|_| len.sqrt().recip()),
            Self::ByPlace => sum(&|place| (place + 1) as f32 / (len * (len + 1.0) / 2.0)),
            Self::Last => states[states.len() - 1].clone(),
        }
    }
}

pub struct Pooling {
    modes: Vec<Mode>,
    /// These run on the CPU.
    dense: Vec<(Linear, Activation)>,
}

impl Pooling {
    pub fn open(folder: &Folder, modules: &Modules) -> Result<Self> {
        let modes = modules.pooling.as_ref().map_or(Ok(vec![Mode::Mean]), |subfolder| modes(folder, subfolder))?;
        let dense = modules.dense.iter().map(|subfolder| dense(folder, subfolder)).collect::<Result<_>>()?;
        Ok(Self { modes, dense })
    }

    /// For one state or more.
    pub fn apply(&self, states: &[Vec<f32>]) -> candle_core::Result<Vec<f32>> {
        let pooled = self.modes.iter().flat_map(|mode| mode.pool(states));
        let mut vector = Tensor::from_iter(pooled, &Device::Cpu)?.unsqueeze(0)?;
        for (linear, activation) in &self.dense {
            vector = linear.apply(&vector, *activation)?;
        }
        vector.squeeze(0)?.to_vec1()
    }
}

fn modes(folder: &Folder, subfolder: &str) -> Result<Vec<Mode>> {
    let file = within(subfolder, "config.json");
    let config: Value = folder.json(&file)?;
    let named = |name: &Value| MODES.iter().find(|(_, own, _)| name == own).map(|&(mode, ..)| mode);
    let modes: Option<Vec<Mode>> = match &config["pooling_mode"] {
        Value::Null => Some(MODES.iter().filter(|(.., key)| config[key] == true).map(|&(mode, ..)| mode).collect()),
        Value::Array(names) => names.iter().map(named).collect(),
        name => named(name).map(|mode| vec![mode]),
    };
    modes.filter(|modes| !modes.is_empty()).ok_or_else(|| folder.refusal(format!("its {file} names no known pooling")))
}

fn dense(folder: &Folder, subfolder: &str) -> Result<(Linear, Activation)> {
    let config: Value = folder.json(&within(subfolder, "config.json"))?;
    let class = config["activation_function"].as_str().unwrap_or("Tanh");
    let activation = match class.rsplit('.').next() {
        Some("Identity") => Activation::None,
        Some("Tanh") => Activation::Tanh,
        Some("ReLU") => Activation::Relu,
        Some("GELU") => Activation::Gelu,
        _ => return Err(folder.refusal(format!("firth does not run the activation {class} of its {subfolder}"))),
    };
    let weights = Weights::open(folder, subfolder)?;
    Ok((Tensors::plain(&weights, &Device::Cpu).linear("linear")?, activation))
}
