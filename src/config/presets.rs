//! Named bundles of settings. docs/performance.md has their scores.

use clap::ValueEnum;
use serde_json::{Value, json};

use super::Config;

/// The defaults of graphs and of items. docs/performance.md has their scores.
pub(super) fn for_data(Config { settings, run, .. }: &Config) -> Vec<(&'static str, Value)> {
    if settings.graph {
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
    /// Far better vectors, from subwords, in several times as long
    Best,
}

/// The values that presets stand for.
#[derive(Clone, Copy)]
pub(super) enum Bundle {
    Fast,
    /// `fast` for items and graphs, which have no word forms. Checkpoints of text may have begun with it too.
    FastInTwoEpochs,
    Best,
}

impl Bundle {
    pub fn of(config: &Config) -> Option<Self> {
        config.preset.map(|preset| match preset {
            Preset::Fast if config.reads_sequences() => Self::FastInTwoEpochs,
            Preset::Fast => Self::Fast,
            Preset::Best => Self::Best,
        })
    }

    /// All have the same keys, so that one replaces another whole.
    pub fn entries(self, config: &Config) -> Vec<(&'static str, Value)> {
        let mut table = vec![
            // The key, and its value in each bundle.
            ("epochs", json!(3), json!(2), json!(6)),
            ("learning-rate", json!(0.05), json!(0.055), json!(0.035)),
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
            table.push(("sample", json!(6e-5), Value::Null, Value::Null));
        }
        let own = |(key, fast, two_epochs, best)| match self {
            Self::Fast => (key, fast),
            Self::FastInTwoEpochs => (key, two_epochs),
            Self::Best => (key, best),
        };
        table.into_iter().map(own).collect()
    }
}
