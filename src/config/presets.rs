//! Named bundles of settings. docs/performance.md has their scores.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::models::Input;
use super::{Config, Method, Objective, SHORT_REACH, labels};
use crate::basics::error::{Error, Result};

/// Enough to choose how to recommend, and too little to be missed in training.
const HOLD_OUT_OF_ITEMS: f64 = 0.1;
pub(super) const EPOCHS_OF_ITEMS: u32 = 30;
/// For CBOW on a large corpus.
pub(super) const EPOCHS_OF_FAST: u32 = 2;
pub(super) const EPOCHS_OF_BEST: u32 = 5;

/// The defaults of labelled texts, of graphs, of items, and of CBOW with subwords.
pub(super) fn for_data(config: &Config) -> Vec<(&'static str, Value)> {
    let Config { settings, input, .. } = config;
    if settings.model.has_labels() {
        labels::defaults()
    } else if settings.graph {
        // W + C predicts links better than W alone, above all after the synchronous step.
        let has_sum = settings.model.predicts() && settings.has_contexts() && settings.hashing().is_none();
        let word_vectors = json!(has_sum.then_some("sum"));
        vec![
            ("min-count", json!(1)),
            ("sample", json!(0)),
            ("window", json!(10)),
            ("epochs", json!(1)),
            ("word-vectors", word_vectors),
        ]
    } else if input.group_by.is_some() {
        let mut entries = vec![("sample", json!(0)), ("hold-out-by", json!("time"))];
        let is_usual = settings.model == Method::Skipgram && settings.objective == Objective::NegativeSampling;
        match is_usual && config.preset != Some(Preset::Fast) {
            true => entries.extend(best_for_items(config)),
            false => entries.extend([("window", json!(20)), ("epochs", json!(10)), ("noise-exponent", json!(0.3))]),
        }
        entries
    } else if settings.model == Method::Cbow && settings.hashing().is_some() {
        // The mean of a hundred narrow rows is so near zero that a short run would hardly leave its start.
        vec![("start-width", json!(10.0))]
    } else {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
pub enum Preset {
    /// The default's quality or better, in about two thirds of the time
    Fast,
    /// Far better vectors, from subwords, in nearly three times the default's time
    Best,
}

/// The values that presets stand for.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Bundle {
    /// CBOW with position weights, which text takes unless it has another model.
    FastCbow,
    BestCbow,
    /// The other models on text.
    Fast,
    Best,
    FastForItems,
    BestForItems,
    FastForGraphs,
}

impl Config {
    pub(crate) fn preset_name(&self) -> String {
        self.preset.map_or("none".into(), |preset| preset.to_string())
    }

    /// Whether a key has this value only because the preset gives it.
    pub(super) fn has_from_preset(&self, key: &str, value: Value) -> bool {
        let is_given = Bundle::of(self).is_some_and(|bundle| bundle.entries(self).contains(&(key, value)));
        is_given && !self.provenance.named.contains(key)
    }

    pub(crate) fn has_model_of_preset(&self) -> bool {
        self.has_from_preset("model", json!(self.settings.model))
    }

    /// Whether a preset on text trains CBOW. A model that is named or continued stays, as does one with another objective,
    /// or with a window too wide for position weights.
    fn takes_cbow(&self) -> bool {
        let is_chosen = self.provenance.named.contains("model") || self.provenance.inherits("model");
        let is_open = self.settings.model == Method::Skipgram
            && self.settings.objective == Objective::NegativeSampling
            && !is_chosen;
        let is_too_wide = self.provenance.named.contains("window") && self.settings.window > SHORT_REACH;
        (is_open || self.settings.model == Method::Cbow) && !is_too_wide
    }

    /// Whether nobody has asked for `hold-out`, so that a corpus which cannot spare anything is no error.
    pub(crate) fn has_default_hold_out(&self) -> bool {
        self.settings.hold_out == HOLD_OUT_OF_ITEMS && self.provenance.has_from_bundle("hold-out")
    }

    /// For any job but training, which alone has a use for it.
    #[doc(hidden)]
    pub fn drop_default_hold_out(&mut self) {
        if self.has_default_hold_out() {
            self.settings.hold_out = 0.0;
        }
    }

    /// Refuses a preset where it was measured to be worse than the defaults, or was not tuned.
    pub(crate) fn check_preset(&self) -> Result<()> {
        use Method::{Cbow, PvDm, Sent2vec, Skipgram};
        let (model, objective) = (self.settings.model, self.settings.objective);
        let Some(preset) = self.preset.filter(|_| model.predicts()) else { return Ok(()) };
        let (data, models): (&str, &[Method]) = match preset {
            Preset::Fast if self.settings.graph => ("a graph", &[Skipgram, Sent2vec]),
            Preset::Best if self.settings.graph => ("a graph", &[]),
            Preset::Fast if self.reads_sequences() => ("items", &[Skipgram, Cbow, PvDm, Sent2vec]),
            Preset::Best if self.reads_sequences() => ("items", &[Skipgram]),
            Preset::Fast => ("text", &[Skipgram, Cbow, PvDm]),
            Preset::Best => ("text", &[Skipgram, Cbow]),
        };
        let takes_tree = preset == Preset::Best && model == Skipgram && !self.reads_sequences();
        let unsuited = match objective {
            _ if !models.contains(&model) => format!("model {model}"),
            Objective::NegativeSampling => return Ok(()),
            Objective::HierarchicalSoftmax if takes_tree => return Ok(()),
            _ => format!("objective {objective}"),
        };
        Err(Error::Setting(format!("preset {preset} does not suit {unsuited} on {data}; leave the preset out")))
    }
}

impl Bundle {
    pub fn of(config: &Config) -> Option<Self> {
        config.preset.map(|preset| match preset {
            Preset::Fast if config.settings.graph => Self::FastForGraphs,
            Preset::Fast if config.reads_sequences() => Self::FastForItems,
            Preset::Fast if config.takes_cbow() => Self::FastCbow,
            Preset::Fast => Self::Fast,
            Preset::Best if config.input.group_by.is_some() => Self::BestForItems,
            Preset::Best if !config.settings.graph && config.takes_cbow() => Self::BestCbow,
            Preset::Best => Self::Best,
        })
    }

    pub fn entries(self, config: &Config) -> Vec<(&'static str, Value)> {
        let mut entries = match self {
            Self::FastCbow => [positional_cbow(), fast_cbow()].concat(),
            Self::BestCbow => [positional_cbow(), best_cbow()].concat(),
            Self::Fast => fast(config),
            Self::Best => best(),
            Self::FastForItems => fast_for_sequences(2),
            Self::FastForGraphs => fast_for_sequences(1),
            Self::BestForItems => best_for_items(config),
        };
        // A frozen word keeps the vector that it came with.
        entries.retain(|&(key, _)| key != "word-vectors" || config.freeze.is_none());
        entries
    }
}

fn positional_cbow() -> Vec<(&'static str, Value)> {
    vec![
        ("model", json!("cbow")),
        ("window-kind", json!("positional")),
        ("negatives", json!(5)),
        ("word-vectors", json!("blend")),
    ]
}

fn fast_cbow() -> Vec<(&'static str, Value)> {
    vec![
        ("epochs", json!(EPOCHS_OF_FAST)),
        ("learning-rate", json!(0.1)),
        ("row-rates", json!(0.38)),
        ("window", json!(6)),
        ("sample", json!(2e-4)),
        ("noise-exponent", json!(0.55)),
        ("offsets", json!(0.85)),
        ("start-width", json!(20.0)),
        ("subwords", json!("none")),
    ]
}

fn best_cbow() -> Vec<(&'static str, Value)> {
    vec![
        ("epochs", json!(EPOCHS_OF_BEST)),
        ("learning-rate", json!(0.08)),
        ("row-rates", json!(0.3)),
        ("window", json!(8)),
        ("noise-exponent", json!(0.5)),
        ("offsets", json!(1.0)),
        ("start-width", json!(30.0)),
        ("subwords", json!("3-6")),
    ]
}

fn fast(config: &Config) -> Vec<(&'static str, Value)> {
    // An input that is a mean learns more slowly.
    let has_means = config.settings.model.prediction().is_some_and(|prediction| prediction.input == Input::Mean);
    vec![
        ("epochs", json!(3)),
        ("learning-rate", json!(if has_means { 0.1 } else { 0.05 })),
        ("row-rates", json!(0.3)),
        ("window", json!(3)),
        ("window-kind", json!("weighted")),
        ("sample", json!(6e-5)),
        ("negatives", json!(5)),
        ("noise-exponent", json!(0.6)),
        ("offsets", json!(0.7)),
        ("start-width", json!(6.0)),
        ("subwords", json!("none")),
        ("word-vectors", json!("target")),
    ]
}

fn best() -> Vec<(&'static str, Value)> {
    vec![
        ("epochs", json!(6)),
        ("learning-rate", json!(0.035)),
        ("row-rates", json!(0.35)),
        ("window", json!(5)),
        ("window-kind", json!("weighted")),
        ("sample", Value::Null),
        ("negatives", json!(5)),
        ("noise-exponent", json!(0.5)),
        ("offsets", json!(0.0)),
        ("start-width", json!(1.0)),
        ("subwords", json!("3-6")),
        ("word-vectors", json!("target")),
    ]
}

/// Items and graphs keep their own `window` and `sample`.
fn fast_for_sequences(epochs: u32) -> Vec<(&'static str, Value)> {
    vec![
        ("epochs", json!(epochs)),
        ("learning-rate", json!(0.055)),
        ("row-rates", json!(0.3)),
        ("window-kind", json!("weighted")),
        ("negatives", json!(6)),
        ("noise-exponent", json!(0.5)),
        ("offsets", json!(0.7)),
        ("start-width", json!(20.0)),
        ("subwords", json!("none")),
        ("word-vectors", json!("sum")),
    ]
}

/// Every item gets a vector, and all are equally likely as noise, which leaves popularity to the ranking.
fn best_for_items(config: &Config) -> Vec<(&'static str, Value)> {
    let mut entries = vec![
        ("min-count", json!(1)),
        ("window", json!(5)),
        ("negatives", json!(20)),
        ("epochs", json!(EPOCHS_OF_ITEMS)),
        ("noise-exponent", json!(0.0)),
        ("start-width", json!(30.0)),
        ("hold-out", json!(HOLD_OUT_OF_ITEMS)),
    ];
    if config.freeze.is_none() && config.settings.hashing().is_none() {
        entries.push(("word-vectors", json!("sum")));
    }
    if config.start_from.is_none() {
        entries.push(("dim", json!(128)));
    }
    entries
}
