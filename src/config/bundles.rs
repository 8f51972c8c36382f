//! The defaults that a kind of data or a preset brings, as one table. A test holds docs/settings.md to it, and
//! docs/performance.md has their scores.

use serde::Serialize;

use super::{Method, Objective, Subwords, Weighting, WindowKind, WordVectors};

/// Each field is the setting of that name. `None` leaves it as it is.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Bundle {
    pub model: Option<Method>,
    pub objective: Option<Objective>,
    pub dim: Option<usize>,
    pub min_count: Option<u64>,
    pub subwords: Option<Subwords>,
    pub buckets: Option<u32>,
    pub word_ngrams: Option<usize>,
    pub weighting: Option<Weighting>,
    pub label_smoothing: Option<f64>,
    pub window: Option<usize>,
    pub window_kind: Option<WindowKind>,
    pub sample: Option<f64>,
    pub negatives: Option<usize>,
    pub noise_exponent: Option<f64>,
    pub offsets: Option<f64>,
    pub epochs: Option<u32>,
    pub learning_rate: Option<f64>,
    pub row_rates: Option<f64>,
    pub start_width: Option<f64>,
    pub word_vectors: Option<WordVectors>,
    pub hold_out: Option<f64>,
    #[serde(skip)]
    pub epoch_rule: EpochRule,
    /// Whether more epochs than `epochs`, or given vectors, lower the rate.
    #[serde(skip)]
    pub has_high_rate: bool,
}

/// How the epochs follow the size of the corpus. `by_size.rs` has the formulas.
#[derive(Clone, Copy, PartialEq)]
pub enum EpochRule {
    Fixed,
    MoreOnLittleText,
    TripledOnTinyText,
    FewerOnManyEvents,
    ByLabelledTexts,
}

pub const TEXT: Bundle = Bundle {
    model: None,
    objective: None,
    dim: None,
    min_count: None,
    subwords: None,
    buckets: None,
    word_ngrams: None,
    weighting: None,
    label_smoothing: None,
    window: None,
    window_kind: None,
    sample: None,
    negatives: None,
    noise_exponent: None,
    offsets: None,
    epochs: None,
    learning_rate: None,
    row_rates: None,
    start_width: None,
    word_vectors: None,
    hold_out: None,
    epoch_rule: EpochRule::Fixed,
    has_high_rate: false,
};

/// The mean of a hundred narrow rows is so near zero that a short run would hardly leave its start.
pub const CBOW_WITH_SUBWORDS: Bundle = Bundle { start_width: Some(10.0), ..TEXT };

pub const DOC2VEC: Bundle = Bundle { epoch_rule: EpochRule::MoreOnLittleText, ..TEXT };

pub const CLASSIFIER: Bundle = Bundle {
    objective: Some(Objective::Softmax),
    dim: Some(64),
    min_count: Some(1),
    subwords: Some(Subwords(Some((2, 5)))),
    buckets: Some(500_000),
    word_ngrams: Some(2),
    weighting: Some(Weighting::Tfidf),
    label_smoothing: Some(0.03),
    epoch_rule: EpochRule::ByLabelledTexts,
    ..TEXT
};

/// W + C predicts links better than W alone, above all after the synchronous step.
pub const GRAPH: Bundle = Bundle {
    min_count: Some(1),
    window: Some(10),
    sample: Some(0.0),
    epochs: Some(1),
    word_vectors: Some(WordVectors::Sum),
    ..TEXT
};

/// Every item gets a vector, and all are equally likely as negatives, which leaves popularity to the ranking.
/// What is held out is enough to choose that ranking, and too little to be missed in training.
pub const ITEMS: Bundle = Bundle {
    dim: Some(128),
    min_count: Some(1),
    window: Some(5),
    sample: Some(0.0),
    negatives: Some(20),
    noise_exponent: Some(0.0),
    epochs: Some(30),
    start_width: Some(30.0),
    word_vectors: Some(WordVectors::Sum),
    hold_out: Some(0.1),
    epoch_rule: EpochRule::FewerOnManyEvents,
    ..TEXT
};

pub const ITEMS_WITH_OTHER_MODELS: Bundle =
    Bundle { window: Some(20), sample: Some(0.0), noise_exponent: Some(0.3), epochs: Some(10), ..TEXT };

pub const FAST_CBOW: Bundle = Bundle {
    model: Some(Method::Cbow),
    subwords: Some(Subwords(None)),
    window: Some(6),
    window_kind: Some(WindowKind::Positional),
    sample: Some(2e-4),
    negatives: Some(5),
    noise_exponent: Some(0.55),
    offsets: Some(0.85),
    epochs: Some(2),
    learning_rate: Some(0.1),
    row_rates: Some(0.38),
    start_width: Some(20.0),
    word_vectors: Some(WordVectors::Blend),
    epoch_rule: EpochRule::MoreOnLittleText,
    has_high_rate: true,
    ..TEXT
};

pub const BEST_CBOW: Bundle = Bundle {
    subwords: Some(Subwords(Some((3, 6)))),
    window: Some(8),
    sample: None,
    noise_exponent: Some(0.5),
    offsets: Some(1.0),
    epochs: Some(5),
    learning_rate: Some(0.08),
    row_rates: Some(0.3),
    start_width: Some(30.0),
    ..FAST_CBOW
};

pub const FAST_SKIPGRAM: Bundle = Bundle {
    subwords: Some(Subwords(None)),
    window: Some(3),
    window_kind: Some(WindowKind::Weighted),
    sample: Some(6e-5),
    negatives: Some(5),
    noise_exponent: Some(0.6),
    offsets: Some(0.7),
    epochs: Some(3),
    learning_rate: Some(0.05),
    row_rates: Some(0.3),
    start_width: Some(6.0),
    word_vectors: Some(WordVectors::Target),
    epoch_rule: EpochRule::TripledOnTinyText,
    ..TEXT
};

/// An input that is a mean learns more slowly.
pub const FAST_WIDE_CBOW: Bundle = Bundle { learning_rate: Some(0.1), ..FAST_SKIPGRAM };

pub const FAST_PV_DM: Bundle = Bundle { epoch_rule: EpochRule::MoreOnLittleText, ..FAST_WIDE_CBOW };

pub const BEST_SKIPGRAM: Bundle = Bundle {
    subwords: Some(Subwords(Some((3, 6)))),
    window: Some(5),
    window_kind: Some(WindowKind::Weighted),
    negatives: Some(5),
    noise_exponent: Some(0.5),
    offsets: Some(0.0),
    epochs: Some(6),
    learning_rate: Some(0.035),
    row_rates: Some(0.35),
    start_width: Some(1.0),
    word_vectors: Some(WordVectors::Target),
    ..TEXT
};

pub const FAST_ITEMS: Bundle = Bundle {
    subwords: Some(Subwords(None)),
    window_kind: Some(WindowKind::Weighted),
    negatives: Some(6),
    noise_exponent: Some(0.5),
    offsets: Some(0.7),
    epochs: Some(2),
    learning_rate: Some(0.055),
    row_rates: Some(0.3),
    start_width: Some(20.0),
    word_vectors: Some(WordVectors::Sum),
    ..TEXT
};

pub const FAST_GRAPH: Bundle = Bundle { epochs: Some(1), ..FAST_ITEMS };

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::entries;

    #[test]
    fn the_manual_has_each_bundle_as_a_row() {
        let manual = include_str!("../../docs/settings.md");
        let of_data = [CBOW_WITH_SUBWORDS, CLASSIFIER, GRAPH, ITEMS, ITEMS_WITH_OTHER_MODELS];
        let of_presets = [FAST_CBOW, BEST_CBOW, FAST_SKIPGRAM, FAST_PV_DM, BEST_SKIPGRAM, FAST_ITEMS, FAST_GRAPH];
        for bundle in of_data.iter().chain(&of_presets) {
            let mut values = Vec::new();
            for (key, value) in entries(bundle).into_iter().filter(|(_, value)| !value.is_null()) {
                let shown =
                    value.as_f64().map_or_else(|| value.to_string().replace('"', ""), |number| number.to_string());
                values.push(format!("`{key}` {shown}"));
            }
            let cell = format!("| {} |", values.join(", "));
            assert!(manual.contains(&cell), "docs/settings.md lacks {cell}");
        }
    }
}
