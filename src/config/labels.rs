//! The defaults of a classifier. docs/classifiers.md has their scores.

use serde_json::{Value, json};

/// What fastText's labels start with.
pub const LABEL_PREFIX: &str = "__label__";

/// A small corpus gets more epochs than the fewest, so that a run passes about this many tokens.
const TOKENS_IN_A_RUN: u64 = 10_000_000;
pub(super) const FEWEST_EPOCHS: u32 = 5;
const MOST_EPOCHS: u32 = 300;

pub(super) fn defaults() -> Vec<(&'static str, Value)> {
    vec![
        ("objective", json!("softmax")),
        ("dim", json!(64)),
        ("min-count", json!(1)),
        ("word-ngrams", json!(2)),
        ("subwords", json!("2-5")),
        ("buckets", json!(500_000)),
    ]
}

pub(super) fn epochs_for(tokens: u64) -> u32 {
    (TOKENS_IN_A_RUN / tokens.max(1)).clamp(FEWEST_EPOCHS.into(), MOST_EPOCHS.into()) as u32
}
