//! Settings with every default filled in, which is what training and counting work from.

use super::models::{DefaultRate, InputKind, Learning, Prediction, WindowRule};
use super::{DistanceWeight, Method, Objective, Precision, Settings, Weighting, WindowKind};
use crate::basics::error::{Error, Result};
use crate::basics::subwords::Hashing;

/// The most tokens in a line that is one window.
pub const LONGEST_LINE: usize = 4096;
/// The most tokens on each side of a window whose members the CPU keeps as 64 bits. Position weights need that.
pub const SHORT_REACH: usize = 30;

/// The fields mean what those of [`Settings`] mean, but none is left to the model.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub model: Method,
    pub objective: Objective,
    /// The subwords or word n-grams that are among a tile's rows.
    pub hashing: Option<Hashing>,
    /// The subwords that are exchanged between rounds, and that no step knows of.
    pub exchanged: Option<Hashing>,
    pub word_ngrams: usize,
    pub min_label_count: u64,
    pub label_smoothing: f64,
    pub balance: bool,
    pub dim: usize,
    /// The most tokens on each side of a window: 0 for a model without windows, and [`LONGEST_LINE`] for whole lines.
    pub reach: usize,
    pub window_kind: WindowKind,
    pub noise_exponent: f64,
    pub offsets: f64,
    pub negatives: usize,
    /// Negative samples that a tile shares.
    pub shared_negatives: usize,
    pub epochs: u32,
    pub sample: f64,
    pub rate: f64,
    pub final_rate: f64,
    pub row_rates: f64,
    pub start_width: f64,
    pub batch_size: BatchSize,
    pub damping: bool,
    pub weighting: Weighting,
    pub distance_weight: DistanceWeight,
    pub context_smoothing: f64,
    pub shift: f64,
    pub singular_exponent: f64,
    pub drop_top: usize,
    pub x_max: f64,
    pub precision: Precision,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum BatchSize {
    Tokens(usize),
    /// Not set by the user, but decided by the replicas' rounds or by a checkpoint.
    Decided(usize),
    /// From the number of tokens that subsampling keeps, which only a plan knows.
    ByLengthOfRun,
}

impl Settings {
    /// For a corpus of this many tokens.
    pub(crate) fn resolve_for(&self, tokens: u64) -> Resolved {
        let model = self.model.description();
        let window = self.model.prediction().map_or(WindowRule::AsSet, |prediction| prediction.window);
        // A pair's weight goes by the places between its two words, so each must be one token at one place.
        let can_weigh_pairs = self.objective == Objective::NegativeSampling
            && self.model.prediction().is_some_and(|prediction| prediction.input == InputKind::Word);
        let has_negatives = matches!(self.objective, Objective::NegativeSampling | Objective::Textbook);
        let (window_kind, reach) = match (window, self.window_kind) {
            (WindowRule::None, _) => (WindowKind::Fixed, 0),
            (WindowRule::WholeLine, _) | (WindowRule::AsSet, WindowKind::Line) => (WindowKind::Line, LONGEST_LINE),
            (WindowRule::AsSet, WindowKind::Weighted) if !can_weigh_pairs => (WindowKind::Dynamic, self.window),
            (WindowRule::AsSet, kind) => (kind, self.window),
        };
        let default_rate = match model.rate {
            DefaultRate::Fixed(rate) => rate,
            DefaultRate::RaisedInShortRuns(rate) => {
                let factor = (1e8 / (tokens as f64 * f64::from(self.epochs))).sqrt().clamp(1.0, 3.5);
                (100.0 * factor * rate).round() / 100.0
            }
        };
        // Fewer than about 3 for each negative lose quality, and the kernels work in fours.
        // Beside the cost of subwords, twice as many are cheap, and they gain more there.
        let shared_for_each = if self.hashing().is_some() { 6 } else { 3 };
        let default_shared = (shared_for_each * self.negatives).next_multiple_of(4).max(8);
        let (hashing, exchanged) = match window_kind {
            WindowKind::Positional => (None, self.hashing()),
            _ => (self.hashing(), None),
        };
        Resolved {
            model: self.model,
            objective: self.objective,
            hashing,
            exchanged,
            word_ngrams: self.word_ngrams,
            min_label_count: self.min_label_count,
            label_smoothing: if self.objective.scores_all() { self.label_smoothing } else { 0.0 },
            balance: self.balance,
            dim: self.dim,
            reach,
            window_kind,
            noise_exponent: self.noise_exponent,
            offsets: if has_negatives { self.offsets } else { 0.0 },
            negatives: self.negatives,
            shared_negatives: self.shared_negatives.unwrap_or(default_shared),
            epochs: self.epochs,
            sample: self.sample.unwrap_or(model.sample),
            rate: self.learning_rate.unwrap_or(default_rate),
            final_rate: self.final_rate,
            row_rates: self.row_rates,
            start_width: self.start_width,
            batch_size: self.batch_size.map_or(BatchSize::ByLengthOfRun, BatchSize::Tokens),
            damping: self.damping,
            weighting: self.weighting.unwrap_or(model.weighting),
            distance_weight: self.distance_weight.unwrap_or(model.distance_weight),
            context_smoothing: self.context_smoothing,
            shift: self.shift,
            singular_exponent: self.singular_exponent,
            drop_top: self.drop_top,
            x_max: self.x_max,
            precision: self.precision,
            seed: self.seed,
        }
    }

    /// For any corpus that is long enough not to raise the rate.
    pub(crate) fn resolve(&self) -> Resolved {
        self.resolve_for(u64::MAX)
    }

    /// With the model's defaults written out, as its file stores them. A rate that depends on the corpus stays unset.
    pub(crate) fn with_model_defaults(&self) -> Self {
        let resolved = self.resolve();
        let counts = !self.model.predicts();
        Self {
            sample: Some(resolved.sample),
            learning_rate: match self.model.description().rate {
                DefaultRate::Fixed(_) => Some(resolved.rate),
                DefaultRate::RaisedInShortRuns(_) => self.learning_rate,
            },
            weighting: (counts || resolved.weighting != Weighting::Count).then_some(resolved.weighting),
            distance_weight: counts.then_some(resolved.distance_weight),
            word_vectors: self.word_vectors.filter(|&chosen| chosen != self.model.description().word_vectors),
            ..self.clone()
        }
    }

    /// As a model file records them, which knows only its own kinds of entries.
    pub(crate) fn as_stored(&self) -> Self {
        Self { precision: self.precision.storage().precision(), ..self.clone() }
    }

    pub(crate) fn hashing(&self) -> Option<Hashing> {
        match self.subwords.0 {
            Some((min, max)) => Some(Hashing { min, max, buckets: self.buckets }),
            None if self.word_ngrams > 1 => Some(Hashing { buckets: self.buckets, ..Hashing::NONE }),
            None => None,
        }
    }

    /// Takes on the n-grams of another tool's model.
    pub(crate) fn set_hashing(&mut self, Hashing { min, max, buckets }: Hashing) -> Result<()> {
        let refusal = |why| Error::Data(format!("these n-grams have lengths of {min} to {max}; {why}"));
        self.subwords = format!("{}-{max}", min.max(1)).parse().map_err(refusal)?;
        self.buckets = buckets;
        Ok(())
    }

    /// Whether C has a row for each word.
    pub(crate) fn has_contexts(&self) -> bool {
        match self.model.description().learning {
            Learning::Predict(_) => self.objective != Objective::HierarchicalSoftmax && !self.model.has_labels(),
            Learning::FitCounts => true,
            Learning::Factorise => !self.model.has_documents(),
            Learning::KeepSparse => false,
        }
    }
}

impl Resolved {
    /// Whether an input is the mean of several rows.
    pub fn has_bags(&self) -> bool {
        let is_mean = |prediction: Prediction| matches!(prediction.input, InputKind::Mean | InputKind::Text);
        self.hashing.is_some() || self.model.prediction().is_some_and(is_mean)
    }

    /// With position weights, the dims that look only left. As many look only right.
    pub fn one_sided_dims(&self) -> Option<usize> {
        // These dims learn word forms, which subwords teach too.
        let dims = if self.exchanged.is_some() { self.dim / 10 } else { self.dim / 5 };
        (self.window_kind == WindowKind::Positional).then_some(dims)
    }

    /// Whether the mean of some words' own rows predicts a word's row, against shared negatives.
    #[inline(always)]
    pub(crate) fn is_plain_cbow(&self) -> bool {
        self.model == Method::Cbow && self.objective == Objective::NegativeSampling && self.hashing.is_none()
    }

    /// Whether a word's own row predicts other words' rows, against shared negatives.
    #[inline(always)]
    pub(crate) fn is_plain_skipgram(&self) -> bool {
        self.model == Method::Skipgram && self.objective == Objective::NegativeSampling && self.hashing.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A stored file leaves these to its model, and must go on meaning the same.
    #[test]
    fn a_setting_that_is_null_has_the_value_that_it_always_had() {
        for (model, expected) in [
            ("skipgram", "0.0001 0.05 16 count flat"),
            ("cbow", "0.0001 0.05 16 count flat"),
            ("pv-dbow", "0.0001 0.05 16 count flat"),
            ("pv-dm", "0.0001 0.05 16 count flat"),
            ("sent2vec", "0.0001 0.2 16 count flat"),
            ("glove", "0 0.05 16 count harmonic"),
            ("svd", "0.0001 0.05 16 ppmi linear"),
            ("lsa", "0 0.05 16 tfidf flat"),
            ("ppmi", "0 0.05 16 ppmi flat"),
            ("cooccurrence", "0 0.05 16 count flat"),
            ("term-document", "0 0.05 16 tfidf flat"),
        ] {
            let Resolved { sample, rate, shared_negatives, weighting, distance_weight, .. } =
                Settings { model: model.parse().unwrap(), ..Settings::default() }.resolve();
            assert_eq!(
                format!("{sample} {rate} {shared_negatives} {weighting} {distance_weight}"),
                expected,
                "{model}"
            );
        }
    }

    #[test]
    fn only_sent2vec_has_a_default_rate_that_follows_the_length_of_the_run() {
        let rates = |model| {
            let settings = Settings { model, epochs: 5, ..Settings::default() }.with_model_defaults();
            [0, 1_000, 5_000_000, 20_000_000, u64::MAX].map(|tokens| settings.resolve_for(tokens).rate)
        };
        assert_eq!(rates(Method::Sent2vec), [0.7, 0.7, 0.4, 0.2, 0.2]);
        assert_eq!(rates(Method::Cbow), [0.05; 5]);
    }
}
