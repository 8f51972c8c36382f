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
    /// Plain skip-gram's quality on word meanings, in under two thirds of the time
    Fast,
    /// Far better vectors, from subwords, in several times as long
    Best,
}

impl Preset {
    /// Both have every key, so that one preset replaces another whole.
    pub(super) fn bundle(self) -> impl Iterator<Item = (&'static str, Value)> {
        let table = [
            // The key, its value in `fast`, and in `best`.
            ("epochs", json!(2), json!(6)),
            ("learning-rate", json!(0.055), json!(0.035)),
            ("row-rates", json!(0.3), json!(0.35)),
            ("window-kind", json!("weighted"), json!("weighted")),
            ("negatives", json!(6), json!(5)),
            ("noise-exponent", json!(0.5), json!(0.5)),
            ("offsets", json!(0.7), json!(0.0)),
            ("start-width", json!(20.0), json!(1.0)),
            ("subwords", json!("none"), json!("3-6")),
            ("word-vectors", json!("sum"), json!("target")),
        ];
        table.into_iter().map(move |(key, fast, best)| match self {
            Self::Fast => (key, fast),
            Self::Best => (key, best),
        })
    }
}
