//! Named bundles of settings. docs/performance.md has their scores.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::models::Input;
use super::{Config, Method, Objective, labels};
use crate::basics::error::{Error, Result};

pub(super) const FAST_SAMPLE: f64 = 6e-5;
/// Enough to choose how to recommend, which can double the recall on baskets, and too little to be missed in training.
const HOLD_OUT_OF_BEST: f64 = 0.1;

/// The defaults of labelled texts, of graphs and of items.
pub(super) fn for_data(Config { settings, run, .. }: &Config) -> Vec<(&'static str, Value)> {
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
    } else if run.group_by.is_some() {
        vec![("sample", json!(0)), ("window", json!(20)), ("epochs", json!(10)), ("noise-exponent", json!(0.3))]
    } else {
        Vec::new()
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
pub enum Preset {
    /// Plain skip-gram's quality, in about two thirds of the time
    Fast,
    /// Far better vectors, from subwords, in several times as long; with --group-by, the best recommendations, tuned with --hold-out 0.1
    Best,
}

/// The values that presets stand for.
#[derive(Clone, Copy)]
pub(super) enum Bundle {
    Fast,
    /// `fast` for items, which have no word forms. Checkpoints of text and of graphs may have begun with it too.
    FastInTwoEpochs,
    FastForGraphs,
    /// Checkpoints of items may have begun with it too.
    Best,
    BestForItems,
}

impl Config {
    /// Whether nobody has asked for `hold-out`, so that a corpus which cannot spare anything is no error.
    pub(crate) fn has_hold_out_of_preset(&self) -> bool {
        matches!(Bundle::of(self), Some(Bundle::BestForItems))
            && self.settings.hold_out == HOLD_OUT_OF_BEST
            && !self.provenance.named.contains("hold-out")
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
            Preset::Best => ("text", &[Skipgram]),
        };
        let takes_tree = preset == Preset::Best && !self.reads_sequences();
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
            Preset::Fast if config.reads_sequences() => Self::FastInTwoEpochs,
            Preset::Fast => Self::Fast,
            Preset::Best if config.run.group_by.is_some() => Self::BestForItems,
            Preset::Best => Self::Best,
        })
    }

    pub fn entries(self, config: &Config) -> Vec<(&'static str, Value)> {
        if matches!(self, Self::BestForItems) {
            return best_for_items(config);
        }
        // An input that is a mean learns more slowly.
        let has_means = config.settings.model.prediction().is_some_and(|prediction| prediction.input == Input::Mean);
        let fast_rate = if has_means { 0.1 } else { 0.05 };
        let sequence_epochs = if matches!(self, Self::FastForGraphs) { 1 } else { 2 };
        let mut table = vec![
            // The key, and its value in `fast`, for items and graphs, and in `best`.
            ("epochs", json!(3), json!(sequence_epochs), json!(6)),
            ("learning-rate", json!(fast_rate), json!(0.055), json!(0.035)),
            ("row-rates", json!(0.3), json!(0.3), json!(0.35)),
            ("window-kind", json!("weighted"), json!("weighted"), json!("weighted")),
            ("negatives", json!(5), json!(6), json!(5)),
            ("noise-exponent", json!(0.6), json!(0.5), json!(0.5)),
            ("offsets", json!(0.7), json!(0.7), json!(0.0)),
            ("start-width", json!(6.0), json!(20.0), json!(1.0)),
            ("subwords", json!("none"), json!("none"), json!("3-6")),
            ("word-vectors", json!("target"), json!("sum"), json!("target")),
        ];
        // Items and graphs keep their own.
        if !config.reads_sequences() {
            table.push(("window", json!(3), json!(5), json!(5)));
            table.push(("sample", json!(FAST_SAMPLE), Value::Null, Value::Null));
        }
        let own = |(key, fast, for_sequences, best)| match self {
            Self::Fast => (key, fast),
            Self::FastInTwoEpochs | Self::FastForGraphs | Self::BestForItems => (key, for_sequences),
            Self::Best => (key, best),
        };
        table.into_iter().map(own).collect()
    }
}

/// Every item gets a vector, and all are equally likely as noise, which leaves popularity to the ranking.
fn best_for_items(config: &Config) -> Vec<(&'static str, Value)> {
    let mut entries = vec![
        ("min-count", json!(1)),
        ("window", json!(5)),
        ("negatives", json!(20)),
        ("epochs", json!(30)),
        ("noise-exponent", json!(0.0)),
        ("start-width", json!(30.0)),
        ("word-vectors", json!("sum")),
        ("hold-out", json!(HOLD_OUT_OF_BEST)),
    ];
    if !config.provenance.inherits("dim") {
        entries.push(("dim", json!(128)));
    }
    entries
}
