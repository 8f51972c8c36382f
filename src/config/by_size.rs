//! The defaults that follow the size of the corpus. docs/performance.md has their scores.

use serde_json::json;

use super::bundles::{Bundle, EpochRule};
use super::models::DefaultRate;
use super::{Config, Objective, SHARED_NEGATIVES, Settings, Weighting, WindowKind};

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
const RATE_FACTOR_FOR_GIVEN_VECTORS: f64 = 1.0 / 3.0;

const USUAL_EPOCHS: u32 = 5;
/// More would mostly make a classifier too sure of itself.
const MOST_EPOCHS: u32 = 20;
/// A bundle's epochs suit a text of this many tokens or more.
const TOKENS_FOR_USUAL_EPOCHS: f64 = 17e6;
const TOKENS_OF_TINY_TEXT: u64 = 300_000;
/// The tokens of a document over all epochs, below which it learns little.
const FEWEST_VISITS: u64 = 100;
/// What a run passes over all its epochs, as far as their limits allow.
const EVENTS_IN_A_RUN: u64 = 30_000_000;
const LABELLED_TOKENS_IN_A_RUN: u64 = 3_000_000;
const LABELLED_TEXTS_IN_A_RUN: usize = 100_000;
/// A few dozen short texts need so many tokens to be learned at all. Without IDF, any corpus needs far more.
const FEWEST_LABELLED_TOKENS: u64 = 50_000;
const FEWEST_LABELLED_TOKENS_WITHOUT_IDF: u64 = 10_000_000;
const MOST_EPOCHS_FOR_THOSE: u32 = 300;

/// Sharing more negatives lifts analogies. The words of a run, times the factor, stay below this, so it stays short.
const AFFORDABLE_WORDS: u64 = 120_000_000;
const LARGEST_SHARING_FACTOR: u64 = 4;
/// With fewer, every word is drawn as a negative all the time already.
const FEWEST_WORDS_FOR_SHARING: usize = 1000;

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
        let (usual, fitted) = (self.settings.resolve(), self.settings_for(tokens, words).resolve());
        let is_small = "the corpus is small";
        let reason_for_rate = if fitted.rate > usual.rate {
            is_small
        } else if self.start_from.is_some() {
            "the run starts from given vectors"
        } else {
            "the run has more epochs than the preset's"
        };
        let choices = [
            ("sample", fitted.sample, usual.sample, is_small),
            (
                "epochs",
                fitted.epochs.into(),
                usual.epochs.into(),
                if fitted.epochs < usual.epochs { "the corpus is large" } else { is_small },
            ),
            ("learning-rate", fitted.rate, usual.rate, reason_for_rate),
        ];
        for (key, fitted, usual, reason) in choices.into_iter().filter(|(_, fitted, usual, _)| fitted != usual) {
            tracing::info!("{key} is {fitted} and not {usual}, since {reason}; set {key} to overrule that");
        }
    }

    fn leaves_sample_open(&self) -> bool {
        (self.settings.sample.is_none() || self.has_sample_of_preset()) && self.counts_a_text()
    }

    pub(super) fn has_sample_of_preset(&self) -> bool {
        self.counts_a_text() && self.has_from_preset("sample", json!(self.settings.sample))
    }

    /// The preset's, or else that of the data.
    fn last_bundle(&self) -> Bundle {
        self.bundle_of_preset().unwrap_or_else(|| self.bundle_of_data())
    }

    /// Whether the number of epochs follows the size of the corpus.
    pub(super) fn leaves_epochs_open(&self) -> bool {
        let bundle = self.last_bundle();
        let is_inherited = self.preset.is_none() && self.provenance.inherits("epochs");
        let is_chosen = self.provenance.named.contains("epochs") || is_inherited;
        if is_chosen || self.settings.epochs != bundle.epochs.unwrap_or(USUAL_EPOCHS) {
            return false;
        }
        match bundle.epoch_rule {
            EpochRule::Fixed => false,
            // Many passes over a little text would undo given vectors.
            EpochRule::MoreOnLittleText | EpochRule::TripledOnTinyText => self.start_from.is_none(),
            EpochRule::FewerOnManyEvents | EpochRule::ByLabelledTexts => true,
        }
    }

    pub(super) fn is_doc2vec_on_text(&self) -> bool {
        self.settings.model.has_documents() && self.settings.model.predicts() && self.counts_a_text()
    }

    /// Gives short documents the most epochs, however many there are, and a classifier more for a few long texts.
    pub(crate) fn follow_length_of_documents(&mut self, tokens: u64, documents: usize) {
        let (length, epochs) = (tokens / documents.max(1) as u64, self.epochs_for(tokens));
        let (wanted, reason) = if self.settings.model.has_labels() {
            ((LABELLED_TEXTS_IN_A_RUN / documents.max(1)).min(MOST_EPOCHS as usize) as u32, "the texts are few")
        } else if self.is_doc2vec_on_text() && length * u64::from(epochs) < FEWEST_VISITS {
            (MOST_EPOCHS, "the documents are short")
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
        let (epochs, tokens) = (self.settings.epochs, tokens.max(1));
        let to_pass = |wanted: u64, most: u32| (wanted / tokens).min(most.into()) as u32;
        match self.last_bundle().epoch_rule {
            EpochRule::MoreOnLittleText => {
                // Subwords make more of each pass.
                let power = if self.settings.hashing().is_some() { 0.25 } else { 0.5 };
                let factor = (TOKENS_FOR_USUAL_EPOCHS / tokens as f64).powf(power).max(1.0);
                ((f64::from(epochs) * factor).round() as u32).min(MOST_EPOCHS)
            }
            EpochRule::TripledOnTinyText if tokens < TOKENS_OF_TINY_TEXT => 3 * epochs,
            EpochRule::TripledOnTinyText | EpochRule::Fixed => epochs,
            EpochRule::FewerOnManyEvents => to_pass(EVENTS_IN_A_RUN, epochs).max(USUAL_EPOCHS),
            EpochRule::ByLabelledTexts => {
                let has_idf = self.settings.weighting == Some(Weighting::Tfidf);
                let fewest_tokens = if has_idf { FEWEST_LABELLED_TOKENS } else { FEWEST_LABELLED_TOKENS_WITHOUT_IDF };
                let usual = to_pass(LABELLED_TOKENS_IN_A_RUN, MOST_EPOCHS).max(USUAL_EPOCHS);
                usual.max(to_pass(fewest_tokens, MOST_EPOCHS_FOR_THOSE))
            }
        }
    }

    /// The epochs that the rate was tuned for, if it is a preset's high one.
    pub(super) fn epochs_of_preset_rate(&self) -> Option<u32> {
        let bundle = self.bundle_of_preset()?;
        let is_of_preset = self.has_from_preset("learning-rate", json!(self.settings.learning_rate));
        if bundle.has_high_rate && is_of_preset { bundle.epochs } else { None }
    }

    /// More than the usual default, if the choice is left open and this is plain skip-gram on a small text.
    pub(crate) fn raised_shared_negatives(&self, corpus_words: u64, words: usize) -> Option<usize> {
        let settings = self.settings.resolve();
        let is_plain_skipgram = settings.is_plain_skipgram() && settings.window_kind == WindowKind::Dynamic;
        let is_open = self.settings.shared_negatives.is_none();
        if !is_open || !is_plain_skipgram || self.reads_sequences() || words < FEWEST_WORDS_FOR_SHARING {
            return None;
        }
        // Fewer epochs are a wish for speed, and buy nothing.
        let run_words = corpus_words.saturating_mul(settings.epochs.max(USUAL_EPOCHS).into());
        let factor = (AFFORDABLE_WORDS / run_words.max(1)).min(LARGEST_SHARING_FACTOR) as usize;
        let shared = (factor * settings.shared_negatives).min(*SHARED_NEGATIVES.end());
        (shared > settings.shared_negatives).then_some(shared)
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

    #[test]
    fn only_a_short_run_of_plain_skipgram_on_a_small_corpus_shares_more() {
        let shared = |corpus_words, words, keys: &[(&str, &str)]| {
            let mut config = Config::default();
            for (key, value) in keys {
                config.set(key, serde_json::from_str::<serde_json::Value>(value).unwrap()).unwrap();
            }
            config.raised_shared_negatives(corpus_words, words)
        };
        let by_size = [0, 5_400_000, 8_000_000, 12_000_000, 17_000_000, u64::MAX].map(|size| shared(size, 5000, &[]));
        assert_eq!(by_size, [Some(64), Some(64), Some(48), Some(32), None, None]);
        assert_eq!(shared(1_000_000, 5000, &[("negatives", "100")]), Some(512));
        assert_eq!(shared(17_000_000, 5000, &[("epochs", "1")]), None);
        assert_eq!(shared(1_000_000, 999, &[]), None);
        for other in [
            ("epochs", "100"),
            ("shared-negatives", "16"),
            ("model", r#""cbow""#),
            ("subwords", r#""3-6""#),
            ("preset", r#""fast""#),
            ("graph", "true"),
        ] {
            assert_eq!(shared(1_000_000, 5000, &[other]), None, "{other:?}");
        }
    }
}
