//! The defaults of a classifier. docs/classifiers.md has their scores.

use serde_json::{Value, json};

use super::Weighting;

/// What fastText's labels start with.
pub const LABEL_PREFIX: &str = "__label__";

/// A small corpus gets more epochs than the fewest, so that a run passes about this many tokens.
const TOKENS_IN_A_RUN: u64 = 3_000_000;
pub(super) const FEWEST_EPOCHS: u32 = 5;
/// More would mostly make it too sure of itself.
const MOST_EPOCHS: u32 = 20;
/// Long texts get as many as short ones, so that a run passes about this many texts.
const TEXTS_IN_A_RUN: usize = 100_000;
/// But a few dozen short texts need so many tokens to be learned at all. Without IDF, any corpus needs far more.
const FEWEST_TOKENS: u64 = 50_000;
const FEWEST_TOKENS_WITHOUT_IDF: u64 = 10_000_000;
const MOST_EPOCHS_FOR_FEWEST_TOKENS: u64 = 300;

pub(super) fn defaults() -> Vec<(&'static str, Value)> {
    vec![
        ("objective", json!("softmax")),
        ("weighting", json!("tfidf")),
        ("label-smoothing", json!(0.03)),
        ("dim", json!(64)),
        ("min-count", json!(1)),
        ("word-ngrams", json!(2)),
        ("subwords", json!("2-5")),
        ("buckets", json!(500_000)),
    ]
}

pub(super) fn epochs_for(tokens: u64, weighting: Option<Weighting>) -> u32 {
    let tokens = tokens.max(1);
    let usual = (TOKENS_IN_A_RUN / tokens).clamp(FEWEST_EPOCHS.into(), MOST_EPOCHS.into());
    let fewest_tokens = if weighting == Some(Weighting::Tfidf) { FEWEST_TOKENS } else { FEWEST_TOKENS_WITHOUT_IDF };
    usual.max((fewest_tokens / tokens).min(MOST_EPOCHS_FOR_FEWEST_TOKENS)) as u32
}

pub(super) fn fewest_epochs_for(texts: usize) -> u32 {
    (TEXTS_IN_A_RUN / texts.max(1)).min(MOST_EPOCHS as usize) as u32
}
