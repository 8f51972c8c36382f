//! What a sentence-transformers folder says of its model as a whole. A key that changes a vector is followed or refused.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::folder::{Folder, within};
use crate::basics::error::Result;

const FILE: &str = "modules.json";
const MODEL_CONFIG: &str = "config_sentence_transformers.json";
/// The transformer's own config is the first of these that exists.
const TRANSFORMER_CONFIGS: [&str; 5] = [
    "sentence_bert_config.json",
    "sentence_roberta_config.json",
    "sentence_distilbert_config.json",
    "sentence_camembert_config.json",
    "sentence_xlm-roberta_config.json",
];

/// A folder without modules.json is a transformer whose states are averaged.
#[derive(Default)]
pub struct Modules {
    /// The subfolder of the transformer or the table.
    pub model: String,
    pub is_static: bool,
    pub pooling: Option<String>,
    pub dense: Vec<String>,
    pub normalises: bool,
    pub config: ModelConfig,
    is_listed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModelConfig {
    model_type: Option<String>,
    similarity_fn_name: Option<String>,
    pub prompts: Option<BTreeMap<String, Option<String>>>,
    pub default_prompt_name: Option<String>,
    /// The values that are kept of a vector, after it is normalised.
    pub truncate_dim: Option<std::num::NonZeroUsize>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TransformerConfig {
    pub max_seq_length: Option<usize>,
    pub do_lower_case: Option<bool>,
    #[serde(flatten)]
    others: serde_json::Map<String, Value>,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

impl Modules {
    pub fn read(folder: &Folder) -> Result<Self> {
        let is_static = folder.has("config.json") && folder.json::<Value>("config.json")?["model_type"] == "model2vec";
        let mut modules = Self { is_static, is_listed: folder.has(FILE), ..Self::default() };
        if !modules.is_listed {
            return if is_static { Ok(modules) } else { check_unlisted(folder).map(|()| modules) };
        }
        for module in folder.json::<Vec<Module>>(FILE)? {
            modules.add(folder, module)?;
        }
        if !is_static || folder.has(MODEL_CONFIG) {
            modules.config = folder.optional_json(MODEL_CONFIG)?;
        }
        // Between vectors of one length, the dot product and the distance rank as the cosine does.
        let is_cosine = |name: &str| name == "cosine" || (modules.normalises && name != "manhattan");
        if let Some(own) = modules.config.similarity_fn_name.as_deref().filter(|name| !is_cosine(name)) {
            tracing::warn!("the encoder's similarity_fn_name is {own}, but firth compares its vectors by cosine");
        }
        match modules.config.model_type.as_deref() {
            None | Some("SentenceTransformer") => Ok(modules),
            Some(other) => Err(folder.refusal(format!("it is a {other}, and does not give a text one dense vector"))),
        }
    }

    fn add(&mut self, folder: &Folder, Module { path, class }: Module) -> Result<()> {
        let own_name = class.rsplit('.').next().filter(|_| class.starts_with("sentence_transformers."));
        let is_pooled = self.is_static || self.pooling.is_some();
        match own_name {
            Some("Transformer") if !is_pooled => self.model = path,
            Some("StaticEmbedding") => (self.model, self.is_static) = (path, true),
            Some("Pooling") if !is_pooled => self.pooling = Some(path),
            Some("Dense") if self.pooling.is_some() && !self.normalises => {
                check_takes_text_vector(folder, &path)?;
                self.dense.push(path);
            }
            Some("Normalize") if is_pooled => {
                check_takes_text_vector(folder, &path)?;
                self.normalises = true;
            }
            _ => return Err(folder.cannot_run(format!("its module {class} in that place"))),
        }
        Ok(())
    }

    pub fn transformer_config(&self, folder: &Folder) -> Result<TransformerConfig> {
        if folder.has(&within(&self.model, "adapter_config.json")) {
            return Err(folder.cannot_run("the adapter of its adapter_config.json, unless it is merged"));
        }
        if !self.is_listed {
            return Ok(TransformerConfig::default());
        }
        let files = TRANSFORMER_CONFIGS.map(|file| within(&self.model, file));
        let file = files.iter().find(|file| folder.has(file)).unwrap_or(&files[0]);
        let config: TransformerConfig = folder.optional_json(file)?;
        let usual = json!({
            "transformer_task": "feature-extraction",
            "modality_config": { "text": { "method": "forward", "method_output_name": "last_hidden_state" } },
            "module_output_name": "token_embeddings",
        });
        for (key, value) in &config.others {
            let is_empty = value.is_null() || *value == json!({});
            if !is_empty && *value != usual[key] && key != "unpad_inputs" {
                return Err(folder.cannot_run(format!("a model whose {file} has {key} {value}")));
            }
        }
        Ok(config)
    }
}

/// Without modules.json, the pooling would be another than the model was trained for.
fn check_unlisted(folder: &Folder) -> Result<()> {
    let mut signs = [MODEL_CONFIG, TRANSFORMER_CONFIGS[0], "1_Pooling/config.json"].into_iter();
    match signs.find(|file| folder.has(file)) {
        Some(sign) if folder.is_unsure_of(FILE) => Err(folder.refusal(format!(
            "its copy in the cache has {sign}, but lacks {FILE}, which sets the pooling; run once with a network"
        ))),
        Some(sign) => {
            tracing::info!("the encoder has no {FILE}, so as in sentence-transformers its {sign} is not used");
            Ok(())
        }
        None => folder.optional_json::<Value>(FILE).map(drop),
    }
}

/// Such a module may also be set to work on each piece.
fn check_takes_text_vector(folder: &Folder, subfolder: &str) -> Result<()> {
    let file = within(subfolder, "config.json");
    let config: Value = if folder.has(&file) { folder.json(&file)? } else { Value::Null };
    for key in ["module_input_name", "module_output_name"] {
        if !config[key].is_null() && config[key] != "sentence_embedding" {
            return Err(folder.cannot_run(format!("a model whose {file} has {key} {}", config[key])));
        }
    }
    Ok(())
}
