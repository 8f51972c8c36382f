//! The defaults of `sample`, `learning-rate` and `epochs` on a small text. docs/performance.md has their scores.

use serde_json::json;

use super::models::DefaultRate;
use super::presets::{Bundle, EPOCHS_OF_BEST, EPOCHS_OF_FAST, EPOCHS_OF_ITEMS};
use super::shared_negatives::USUAL_EPOCHS;
use super::{Config, Objective, Settings, WindowKind, labels};

/// The usual `sample` suits a corpus of this many tokens or more. In a smaller one it would thin out words that occur
/// only a few dozen times, and leave short lines without pairs.
const USUAL_TOKENS: f64 = 2e6;
/// The usual rate suits a run of this many tokens or more, over all its epochs. A shorter one hardly leaves its start.
const USUAL_RUN: f64 = 1e7;
const LARGEST_RATE_FACTOR: f64 = 3.0;
/// With fewer words, or with a wider window or more negatives, each row takes so many gradients that a higher rate may
/// diverge.
const FEWEST_WORDS: usize = 300;
const MOST_WINDOW_OR_NEGATIVES: usize = 10;
/// In a smaller corpus, skip-gram under `fast` would lose by its few epochs, and takes three times as many.
const FEWEST_TOKENS_FOR_FAST: u64 = 300_000;
/// The epochs of Doc2Vec and of the presets' CBOW suit a corpus of this many tokens or more. A smaller one needs more passes.
const TOKENS_FOR_USUAL_EPOCHS: f64 = 17e6;
const MOST_EPOCHS: f64 = 20.0;
/// The tokens of a document over all epochs, below which it learns little.
const FEWEST_VISITS: u64 = 100;
/// A large table of events gets fewer epochs, so that a run passes about this many.
const EVENTS_IN_A_RUN: u64 = 30_000_000;
const FEWEST_EPOCHS_OF_ITEMS: u64 = 5;
const RATE_FACTOR_FOR_GIVEN_VECTORS: f64 = 1.0 / 3.0;

impl Config {
    /// The settings that a run on so many tokens and words trains with and stores.
    pub(crate) fn settings_for(&self, tokens: u64, words: usize) -> Settings {
        let mut settings = self.settings.with_model_defaults();
        if self.leaves_epochs_open() {
            settings.epochs = self.epochs_for(tokens);
        }
        let (usual, tokens) = (settings.resolve_for(tokens), tokens.max(1) as f64);
        settings.learning_rate = Some(usual.rate);
        if self.leaves_sample_open() && tokens < USUAL_TOKENS {
            settings.sample = Some(to_digits(usual.sample * USUAL_TOKENS / tokens, 1).min(1.0));
        }
        if self.leaves_rate_open() && words >= FEWEST_WORDS {
            let factor = (USUAL_RUN / (tokens * f64::from(usual.epochs))).sqrt().clamp(1.0, LARGEST_RATE_FACTOR);
            settings.learning_rate = Some((100.0 * factor * usual.rate).round() / 100.0);
        }
        if let Some(epochs) = self.epochs_of_preset_rate() {
            // At its high rate, more passes would learn the corpus's accidents, and given vectors would be undone.
            let largest_factor = if self.start_from.is_some() { RATE_FACTOR_FOR_GIVEN_VECTORS } else { 1.0 };
            let factor = (f64::from(epochs) / f64::from(usual.epochs)).sqrt().min(largest_factor);
            settings.learning_rate = Some(to_digits(factor * usual.rate, 2));
        }
        settings
    }

    /// Says what [`settings_for`](Self::settings_for) chose, if that is not the usual.
    pub(crate) fn log_settings_for(&self, tokens: u64, words: usize) {
        let (usual, own) = (self.settings.resolve(), self.settings_for(tokens, words).resolve());
        let is_small = "the corpus is small";
        let reason_for_rate = if own.rate > usual.rate {
            is_small
        } else if self.start_from.is_some() {
            "the run starts from given vectors"
        } else {
            "the run has more epochs than the preset's"
        };
        let choices = [
            ("sample", own.sample, usual.sample, is_small),
            (
                "epochs",
                own.epochs.into(),
                usual.epochs.into(),
                if own.epochs < usual.epochs { "the corpus is large" } else { is_small },
            ),
            ("learning-rate", own.rate, usual.rate, reason_for_rate),
        ];
        for (key, own, usual, reason) in choices.into_iter().filter(|(_, own, usual, _)| own != usual) {
            tracing::info!("{key} is {own} and not {usual}, since {reason}; set {key} to overrule that");
        }
    }

    fn leaves_sample_open(&self) -> bool {
        (self.settings.sample.is_none() || self.has_sample_of_preset()) && self.counts_a_text()
    }

    pub(super) fn has_sample_of_preset(&self) -> bool {
        self.counts_a_text() && self.has_from_preset("sample", json!(self.settings.sample))
    }

    /// Whether the number of epochs follows the size of the corpus.
    pub(super) fn leaves_epochs_open(&self) -> bool {
        if self.settings.model.has_labels() {
            return self.settings.epochs == labels::FEWEST_EPOCHS && !self.provenance.named.contains("epochs");
        }
        if self.input.group_by.is_some() {
            return self.settings.epochs == EPOCHS_OF_ITEMS && self.provenance.has_from_bundle("epochs");
        }
        let is_open = match Bundle::of(self) {
            Some(Bundle::Fast | Bundle::FastCbow | Bundle::BestCbow) => {
                self.has_from_preset("epochs", json!(self.settings.epochs))
            }
            Some(_) => false,
            None => {
                self.is_doc2vec_on_text()
                    && self.settings.epochs == USUAL_EPOCHS
                    && !self.provenance.named.contains("epochs")
            }
        };
        // Many passes over a little text would undo given vectors.
        is_open && self.start_from.is_none()
    }

    fn is_doc2vec_on_text(&self) -> bool {
        self.settings.model.has_documents() && self.settings.model.predicts() && self.counts_a_text()
    }

    /// Gives short documents the most epochs, however many there are, and a classifier more for a few long texts.
    pub(crate) fn follow_length_of_documents(&mut self, tokens: u64, documents: usize) {
        let (length, epochs) = (tokens / documents.max(1) as u64, self.epochs_for(tokens));
        let (wanted, reason) = if self.settings.model.has_labels() {
            (labels::fewest_epochs_for(documents), "the texts are few")
        } else if self.is_doc2vec_on_text() && length * u64::from(epochs) < FEWEST_VISITS {
            (MOST_EPOCHS as u32, "the documents are short")
        } else {
            return;
        };
        if self.leaves_epochs_open() && epochs < wanted {
            tracing::info!("epochs is {wanted} and not {epochs}, since {reason}; set epochs to overrule that");
            self.settings.epochs = wanted;
            self.note_named(["epochs".into()]);
        }
    }

    fn epochs_for(&self, tokens: u64) -> u32 {
        if self.settings.model.has_labels() {
            return labels::epochs_for(tokens, self.settings.weighting);
        }
        if self.input.group_by.is_some() {
            return (EVENTS_IN_A_RUN / tokens.max(1)).clamp(FEWEST_EPOCHS_OF_ITEMS, EPOCHS_OF_ITEMS.into()) as u32;
        }
        if Bundle::of(self) == Some(Bundle::Fast) && !self.settings.model.has_documents() {
            return self.settings.epochs * if tokens < FEWEST_TOKENS_FOR_FAST { 3 } else { 1 };
        }
        // Subwords make more of each pass.
        let power = if self.settings.hashing().is_some() { 0.25 } else { 0.5 };
        let factor = (TOKENS_FOR_USUAL_EPOCHS / tokens.max(1) as f64).powf(power).max(1.0);
        (f64::from(self.settings.epochs) * factor).round().min(MOST_EPOCHS) as u32
    }

    /// The epochs that the rate was tuned for, if it is that of the presets' CBOW.
    pub(super) fn epochs_of_preset_rate(&self) -> Option<u32> {
        let epochs = match Bundle::of(self)? {
            Bundle::FastCbow => EPOCHS_OF_FAST,
            Bundle::BestCbow => EPOCHS_OF_BEST,
            _ => return None,
        };
        self.has_from_preset("learning-rate", json!(self.settings.learning_rate)).then_some(epochs)
    }

    /// A higher rate would undo given vectors, and is known to be safe only for the usual kind of step.
    fn leaves_rate_open(&self) -> bool {
        let settings = &self.settings;
        let has_fixed_rate =
            settings.model.predicts() && matches!(settings.model.description().rate, DefaultRate::Fixed(_));
        let is_usual_step = matches!(settings.objective, Objective::NegativeSampling | Objective::HierarchicalSoftmax)
            && settings.window.max(settings.negatives) <= MOST_WINDOW_OR_NEGATIVES
            && settings.window_kind != WindowKind::Line
            && settings.shared_negatives.is_none()
            && settings.damping;
        let is_open = settings.learning_rate.is_none() && self.leaves_sample_open();
        is_open && has_fixed_rate && is_usual_step && self.start_from.is_none()
    }

    fn counts_a_text(&self) -> bool {
        !self.reads_sequences() && self.count_matrix.is_none() && !self.settings.model.has_labels()
    }
}

fn to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::config::entries;

    fn chosen(tokens: u64, keys: Value) -> (f64, f64) {
        let mut config = Config::default();
        entries(&keys).iter().for_each(|(key, value)| config.set(key, value).unwrap());
        let resolved = config.settings_for(tokens, 1000).resolve();
        (resolved.sample, resolved.rate)
    }

    #[test]
    fn only_what_is_left_open_follows_the_size_of_a_small_text() {
        let by_size = [0, 120_000, 670_000, 1_900_000, u64::MAX].map(|tokens| chosen(tokens, json!({})));
        assert_eq!(by_size, [(1.0, 0.15), (2e-3, 0.15), (3e-4, 0.09), (1e-4, 0.05), (1e-4, 0.05)]);
        assert_eq!(Config::default().settings_for(120_000, 299).learning_rate, Some(0.05));
        for (keys, expected) in [
            (json!({ "epochs": 20 }), (2e-3, 0.1)),
            (json!({ "sample": 1e-4, "learning-rate": 0.05 }), (1e-4, 0.05)),
            (json!({ "preset": "fast", "model": "skipgram" }), (1e-3, 0.05)),
            (json!({ "preset": "fast" }), (3e-3, 0.032)),
            (json!({ "preset": "fast", "epochs": 8 }), (3e-3, 0.05)),
            (json!({ "preset": "fast", "epochs": 1 }), (3e-3, 0.1)),
            (json!({ "preset": "fast", "sample": 2e-4, "learning-rate": 0.1 }), (2e-4, 0.1)),
            (json!({ "preset": "fast", "start-from": "vectors" }), (3e-3, 0.033)),
            (json!({ "preset": "best" }), (2e-3, 0.043)),
            (json!({ "start-from": "vectors" }), (2e-3, 0.05)),
            (json!({ "damping": false }), (2e-3, 0.05)),
            (json!({ "window": 20 }), (2e-3, 0.05)),
            (json!({ "sample": 0 }), (0.0, 0.05)),
            (json!({ "model": "sent2vec" }), (2e-3, 0.7)),
            (json!({ "model": "svd" }), (2e-3, 0.05)),
            (json!({ "model": "glove" }), (0.0, 0.05)),
            (json!({ "graph": true }), (0.0, 0.05)),
        ] {
            assert_eq!(chosen(120_000, keys.clone()), expected, "{keys}");
        }
    }
}
