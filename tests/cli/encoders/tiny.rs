//! Tiny transformers with seeded weights, in folders that transformers loads too.

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::support::Desk;

pub const WIDTH: usize = 12;
const INNER: usize = 20;
const PLACES: usize = 64;
pub const ARCHITECTURES: [&str; 7] = ["bert", "roberta", "distilbert", "mpnet", "gpt2", "t5", "gated-t5"];

#[derive(Default)]
pub struct Tensors(Vec<(String, Vec<usize>)>);

impl Tensors {
    pub fn add(&mut self, name: &str, shape: &[usize]) {
        self.0.push((name.to_owned(), shape.to_vec()));
    }

    pub fn linear(&mut self, name: &str, outputs: usize, inputs: usize) {
        self.add(&format!("{name}.weight"), &[outputs, inputs]);
        self.add(&format!("{name}.bias"), &[outputs]);
    }

    fn norm(&mut self, name: &str) {
        self.add(&format!("{name}.weight"), &[WIDTH]);
        self.add(&format!("{name}.bias"), &[WIDTH]);
    }

    pub fn bytes(&self) -> Vec<u8> {
        let values: Vec<Vec<f32>> = self.0.iter().map(|(name, shape)| values(name, shape.iter().product())).collect();
        let views = self.0.iter().zip(&values).map(|((name, shape), values)| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).unwrap())
        });
        safetensors::serialize(views, Some([("format".into(), "pt".into())].into())).unwrap()
    }
}

/// They depend on the name alone, and lie within ½ of zero, or of one for a norm's weights.
pub fn values(name: &str, len: usize) -> Vec<f32> {
    let is_scale = (name.to_lowercase().contains("norm") || name.contains("ln_")) && name.ends_with("weight");
    let mut state = u64::from(crc32fast::hash(name.as_bytes()));
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32 / (1 << 24) as f32 - 0.5 + f32::from(is_scale)
    };
    (0..len).map(|_| next()).collect()
}

/// Some whole words, and letters to spell any other.
pub fn pieces() -> Vec<String> {
    let whole = "[UNK] [PAD] [CLS] [SEP] . , _ the of a bank river money cat dog".split(' ').map(String::from);
    let letters = ('a'..='z').chain('0'..='9');
    let starts = letters.clone().filter(|&letter| letter != 'a').map(String::from);
    whole.chain(starts).chain(letters.map(|letter| format!("##{letter}"))).collect()
}

fn tokenizer() -> Value {
    let vocabulary: serde_json::Map<String, Value> = pieces().into_iter().zip((0..).map(Value::from)).collect();
    json!({
        "version": "1.0",
        "added_tokens": [],
        "normalizer": { "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true },
        "pre_tokenizer": { "type": "BertPreTokenizer" },
        "post_processor": { "type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3] },
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocabulary,
        },
    })
}

/// Writes a model of two blocks into the folder of its architecture's name.
pub fn write(desk: &Desk, architecture: &str) {
    let (mut config, tensors) = match architecture {
        "gpt2" => gpt2(),
        "t5" | "gated-t5" => t5(architecture == "gated-t5"),
        _ => bert_family(architecture),
    };
    config["model_type"] = architecture.trim_start_matches("gated-").into();
    config["vocab_size"] = pieces().len().into();
    desk.write(&format!("{architecture}/config.json"), config.to_string());
    desk.write(&format!("{architecture}/tokenizer.json"), tokenizer().to_string());
    desk.write(&format!("{architecture}/model.safetensors"), tensors.bytes());
}

fn bert_family(architecture: &str) -> (Value, Tensors) {
    let mut tensors = Tensors::default();
    // As a model with a head is saved.
    let prefix = if architecture == "roberta" { "roberta." } else { "" };
    tensors.add(&format!("{prefix}embeddings.word_embeddings.weight"), &[pieces().len(), WIDTH]);
    tensors.add(&format!("{prefix}embeddings.position_embeddings.weight"), &[PLACES, WIDTH]);
    tensors.norm(&format!("{prefix}embeddings.LayerNorm"));
    let (blocks, names) = match architecture {
        "distilbert" => (
            "transformer",
            "attention.q_lin attention.k_lin attention.v_lin attention.out_lin \
             ffn.lin1 ffn.lin2 sa_layer_norm output_layer_norm",
        ),
        "mpnet" => {
            tensors.add("encoder.relative_attention_bias.weight", &[32, 3]);
            (
                "encoder",
                "attention.attn.q attention.attn.k attention.attn.v attention.attn.o \
                 intermediate.dense output.dense attention.LayerNorm output.LayerNorm",
            )
        }
        _ => {
            tensors.add(&format!("{prefix}embeddings.token_type_embeddings.weight"), &[2, WIDTH]);
            (
                "encoder",
                "attention.self.query attention.self.key attention.self.value attention.output.dense \
                 intermediate.dense output.dense attention.output.LayerNorm output.LayerNorm",
            )
        }
    };
    for block in 0..2 {
        let names: Vec<String> =
            names.split(' ').map(|name| format!("{prefix}{blocks}.layer.{block}.{name}")).collect();
        names[..4].iter().for_each(|name| tensors.linear(name, WIDTH, WIDTH));
        tensors.linear(&names[4], INNER, WIDTH);
        tensors.linear(&names[5], WIDTH, INNER);
        names[6..].iter().for_each(|name| tensors.norm(name));
    }
    let config = if architecture == "distilbert" {
        json!({ "dim": WIDTH, "hidden_dim": INNER, "n_heads": 3, "n_layers": 2, "max_position_embeddings": PLACES })
    } else {
        json!({
            "hidden_size": WIDTH, "intermediate_size": INNER, "num_attention_heads": 3, "num_hidden_layers": 2,
            "max_position_embeddings": PLACES, "pad_token_id": 1,
        })
    };
    (config, tensors)
}

fn gpt2() -> (Value, Tensors) {
    let mut tensors = Tensors::default();
    tensors.add("wte.weight", &[pieces().len(), WIDTH]);
    tensors.add("wpe.weight", &[PLACES, WIDTH]);
    tensors.norm("ln_f");
    for block in 0..2 {
        tensors.norm(&format!("h.{block}.ln_1"));
        tensors.norm(&format!("h.{block}.ln_2"));
        let layers = [
            ("attn.c_attn", WIDTH, 3 * WIDTH),
            ("attn.c_proj", WIDTH, WIDTH),
            ("mlp.c_fc", WIDTH, INNER),
            ("mlp.c_proj", INNER, WIDTH),
        ];
        for (name, inputs, outputs) in layers {
            tensors.add(&format!("h.{block}.{name}.weight"), &[inputs, outputs]);
            tensors.add(&format!("h.{block}.{name}.bias"), &[outputs]);
        }
    }
    (json!({ "n_embd": WIDTH, "n_inner": INNER, "n_head": 3, "n_layer": 2, "n_positions": PLACES }), tensors)
}

fn t5(is_gated: bool) -> (Value, Tensors) {
    let mut tensors = Tensors::default();
    tensors.add("shared.weight", &[pieces().len(), WIDTH]);
    tensors.add("encoder.final_layer_norm.weight", &[WIDTH]);
    tensors.add("encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight", &[32, 3]);
    for block in 0..2 {
        let mut add =
            |name: &str, shape: &[usize]| tensors.add(&format!("encoder.block.{block}.layer.{name}.weight"), shape);
        // Its heads need not fill its width.
        ["q", "k", "v"].iter().for_each(|part| add(&format!("0.SelfAttention.{part}"), &[15, WIDTH]));
        add("0.SelfAttention.o", &[WIDTH, 15]);
        add("0.layer_norm", &[WIDTH]);
        add("1.layer_norm", &[WIDTH]);
        add("1.DenseReluDense.wo", &[WIDTH, INNER]);
        let ups: &[&str] = if is_gated { &["wi_0", "wi_1"] } else { &["wi"] };
        ups.iter().for_each(|up| add(&format!("1.DenseReluDense.{up}"), &[INNER, WIDTH]));
    }
    let activation = if is_gated { "gated-gelu" } else { "relu" };
    let config = json!({
        "d_model": WIDTH, "d_kv": 5, "d_ff": INNER, "num_heads": 3, "num_layers": 2, "feed_forward_proj": activation,
    });
    (config, tensors)
}
