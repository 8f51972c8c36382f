//! What each architecture calls its settings and its tensors.

use serde::Deserialize;

use super::attention::Attention;
use super::folder::{Folder, within};
use super::kernels::Activation;
use super::layers::{FeedForward, Linear};
use super::network::{Block, Network, Norms};
use super::tensors::Tensors;
use super::weights::Weights;
use crate::basics::error::Result;

const MOST_HEADS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Bert,
    Roberta,
    DistilBert,
    MpNet,
    Gpt2,
    T5,
}

/// A model's config.json.
#[derive(Deserialize)]
struct Config {
    #[serde(alias = "n_heads", alias = "n_head", alias = "num_heads")]
    num_attention_heads: usize,
    #[serde(alias = "n_layers", alias = "n_layer", alias = "num_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "n_positions")]
    max_position_embeddings: Option<usize>,
    #[serde(alias = "layer_norm_epsilon")]
    layer_norm_eps: Option<f32>,
    #[serde(alias = "activation", alias = "activation_function", alias = "feed_forward_proj")]
    hidden_act: Option<String>,
    pad_token_id: Option<i64>,
    relative_attention_max_distance: Option<usize>,
}

pub struct Architecture {
    family: Family,
    config: Config,
    activation: Activation,
}

impl Architecture {
    /// Refuses what cannot be run, before any weights are downloaded.
    pub fn read(folder: &Folder, subfolder: &str) -> Result<Self> {
        let file = within(subfolder, "config.json");
        let all: serde_json::Value = folder.json(&file)?;
        let unsupported = |what: String| {
            folder.refusal(format!(
                "firth does not run {what}; it runs BERT, DistilBERT, RoBERTa, XLM-R, MPNet, GPT-2 and T5, \
                 and in Python it takes any object with encode(texts)"
            ))
        };
        let family = match all["model_type"].as_str().unwrap_or_default() {
            "bert" => Family::Bert,
            "roberta" | "xlm-roberta" | "camembert" => Family::Roberta,
            "distilbert" => Family::DistilBert,
            "mpnet" => Family::MpNet,
            "gpt2" => Family::Gpt2,
            "t5" | "mt5" => Family::T5,
            _ => return Err(unsupported(format!("the model_type {}", all["model_type"]))),
        };
        let usual_values: [(&str, serde_json::Value); 5] = [
            ("position_embedding_type", "absolute".into()),
            ("is_decoder", false.into()),
            ("is_causal", (family == Family::Gpt2).into()),
            ("scale_attn_weights", true.into()),
            ("scale_attn_by_inverse_layer_idx", false.into()),
        ];
        if let Some((key, _)) = usual_values.iter().find(|(key, usual)| !all[key].is_null() && all[key] != *usual) {
            return Err(unsupported(format!("a model whose {key} is {}", all[key])));
        }

        if all["architectures"][0].as_str().is_some_and(|class| class.ends_with("ForSequenceClassification")) {
            tracing::warn!(
                "the encoder is a classifier or a reranker; firth takes its hidden states and not its scores, \
                 and their similarities may mean little"
            );
        }

        let config = Config::deserialize(&all).map_err(|why| folder.damaged(&file, why))?;
        if !(1..=MOST_HEADS).contains(&config.num_attention_heads) {
            return Err(unsupported(format!("{} heads", config.num_attention_heads)));
        }
        let activation = match (config.hidden_act.as_deref(), family) {
            (Some("relu" | "gated-relu"), _) | (None, Family::T5) => Activation::Relu,
            (Some("gelu_new" | "gelu_pytorch_tanh" | "gated-gelu"), _) | (None, Family::Gpt2) => Activation::GeluTanh,
            (Some("gelu") | None, _) => Activation::Gelu,
            (Some(other), _) => return Err(unsupported(format!("the activation {other:?}"))),
        };
        Ok(Self { family, config, activation })
    }

    pub fn layers(&self) -> usize {
        self.config.num_hidden_layers
    }

    /// The most pieces in a text, given the number that its other configs state.
    pub fn longest(&self, stated: Option<usize>) -> usize {
        let places = self.config.max_position_embeddings.unwrap_or(512).saturating_sub(self.first_place());
        // T5 knows only the distances between pieces, and so takes any number.
        stated.map_or(places, |stated| if self.family == Family::T5 { stated } else { stated.min(places) })
    }

    /// The row of the first piece's place. Some models keep earlier rows for padding.
    fn first_place(&self) -> usize {
        match self.family {
            Family::Roberta => usize::try_from(self.config.pad_token_id.unwrap_or(1)).map_or(0, |padding| padding + 1),
            Family::MpNet => 2,
            Family::Bert | Family::DistilBert | Family::Gpt2 | Family::T5 => 0,
        }
    }

    /// With only its first `layers` blocks, for texts of up to `longest` pieces.
    pub fn load(&self, weights: &Weights, layers: usize, longest: usize) -> Result<Network> {
        let (first_tensor, epsilon) = match self.family {
            Family::Gpt2 => ("wte.weight", 1e-5),
            Family::T5 => ("encoder.final_layer_norm.weight", 1e-6),
            _ => ("embeddings.word_embeddings.weight", 1e-12),
        };
        let epsilon = self.config.layer_norm_eps.unwrap_or(epsilon);
        let tensors = Tensors { weights, prefix: weights.prefix_of(first_tensor), epsilon };
        let attention = Attention::new(self.config.num_attention_heads, longest);
        let blocks = (0..layers).map(|layer| self.block(&tensors, layer)).collect::<Result<_>>()?;
        let last_norm = |name: &str| (layers == self.layers()).then(|| tensors.norm(name)).transpose();
        let places = |name: &str| tensors.fit(tensors.matrix(name)?.select((self.first_place()..).take(longest)));
        Ok(match self.family {
            Family::Gpt2 => Network {
                pieces: tensors.matrix("wte.weight")?,
                places: Some(places("wpe.weight")?),
                attention: attention.causal(),
                blocks,
                norms: Norms::Before(last_norm("ln_f")?),
            },
            Family::T5 => {
                let pieces = if tensors.has("shared.weight") { "shared.weight" } else { "encoder.embed_tokens.weight" };
                let biases = "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight";
                Network {
                    pieces: tensors.matrix(pieces)?,
                    places: None,
                    attention: self.relative(attention.unscaled(), &tensors, biases)?,
                    blocks,
                    norms: Norms::Before(last_norm("encoder.final_layer_norm")?),
                }
            }
            Family::Bert | Family::Roberta | Family::DistilBert | Family::MpNet => {
                let mut places = places("embeddings.position_embeddings.weight")?;
                if matches!(self.family, Family::Bert | Family::Roberta) {
                    // Every piece is of the first segment.
                    let segments = tensors.matrix("embeddings.token_type_embeddings.weight")?;
                    let first = tensors.fit(segments.select(std::iter::repeat_n(0, longest)))?;
                    places = tensors.fit(places.plus(&first))?;
                }
                let attention = match self.family {
                    Family::MpNet => self.relative(attention, &tensors, "encoder.relative_attention_bias.weight")?,
                    _ => attention,
                };
                let norms = Norms::After(tensors.norm("embeddings.LayerNorm")?);
                Network { pieces: tensors.matrix(first_tensor)?, places: Some(places), attention, blocks, norms }
            }
        })
    }

    fn relative(&self, attention: Attention, tensors: &Tensors, name: &str) -> Result<Attention> {
        let ([buckets, heads], table) = tensors.weights.floats(&tensors.full(name))?;
        if buckets < 4 || heads != attention.heads {
            return Err(tensors.weights.refusal(format!("{name} has {buckets} buckets for {heads} heads")));
        }
        Ok(attention.relative(&table, self.config.relative_attention_max_distance.unwrap_or(128)))
    }

    fn block(&self, tensors: &Tensors, layer: usize) -> Result<Block> {
        let names = BlockNames::of(self.family);
        let name = |part: &str| format!("{}.{layer}.{part}", names.blocks);
        let linear = |part: &str| match self.family {
            Family::Gpt2 => tensors.transposed_linear(&name(part)),
            _ => tensors.linear(&name(part)),
        };
        let projections = names.projections.iter().map(|part| linear(part)).collect::<Result<Vec<_>>>()?;
        let is_gated = self.config.hidden_act.as_ref().is_some_and(|activation| activation.starts_with("gated-"));
        let (up, gate) = if is_gated {
            (linear(&format!("{}_0", names.up))?, Some(linear(&format!("{}_1", names.up))?))
        } else {
            (linear(names.up)?, None)
        };
        Ok(Block {
            projections: tensors.fit(Linear::side_by_side(projections))?,
            output: linear(names.output)?,
            attention_norm: tensors.norm(&name(names.norms[0]))?,
            feed_forward: FeedForward { up, activation: self.activation, gate, down: linear(names.down)? },
            feed_forward_norm: tensors.norm(&name(names.norms[1]))?,
        })
    }
}

struct BlockNames {
    /// What stands before a block's number.
    blocks: &'static str,
    projections: &'static [&'static str],
    output: &'static str,
    up: &'static str,
    down: &'static str,
    /// The attention's, and the feed-forward layer's.
    norms: [&'static str; 2],
}

impl BlockNames {
    fn of(family: Family) -> Self {
        match family {
            Family::Bert | Family::Roberta => Self {
                blocks: "encoder.layer",
                projections: &["attention.self.query", "attention.self.key", "attention.self.value"],
                output: "attention.output.dense",
                up: "intermediate.dense",
                down: "output.dense",
                norms: ["attention.output.LayerNorm", "output.LayerNorm"],
            },
            Family::MpNet => Self {
                projections: &["attention.attn.q", "attention.attn.k", "attention.attn.v"],
                output: "attention.attn.o",
                norms: ["attention.LayerNorm", "output.LayerNorm"],
                ..Self::of(Family::Bert)
            },
            Family::DistilBert => Self {
                blocks: "transformer.layer",
                projections: &["attention.q_lin", "attention.k_lin", "attention.v_lin"],
                output: "attention.out_lin",
                up: "ffn.lin1",
                down: "ffn.lin2",
                norms: ["sa_layer_norm", "output_layer_norm"],
            },
            Family::Gpt2 => Self {
                blocks: "h",
                projections: &["attn.c_attn"],
                output: "attn.c_proj",
                up: "mlp.c_fc",
                down: "mlp.c_proj",
                norms: ["ln_1", "ln_2"],
            },
            Family::T5 => Self {
                blocks: "encoder.block",
                projections: &["layer.0.SelfAttention.q", "layer.0.SelfAttention.k", "layer.0.SelfAttention.v"],
                output: "layer.0.SelfAttention.o",
                up: "layer.1.DenseReluDense.wi",
                down: "layer.1.DenseReluDense.wo",
                norms: ["layer.0.layer_norm", "layer.1.layer_norm"],
            },
        }
    }
}
