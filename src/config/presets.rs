//! Which of the [`bundles`] a config takes.

use clap::ValueEnum;
use serde_json::{Map, Value, json};

use super::bundles::{self, Bundle};
use super::{Config, HoldOutBy, Method, Objective, SHORT_REACH, WordVectors, entries};
use crate::basics::error::{Error, Result};

/// Values start within ± start-width / dim. With larger ones, the rows of a few items overshoot in spite of the damping.
const LARGEST_START_OF_ITEMS: f64 = 0.5;

#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
pub enum Preset {
    /// The default's quality or better, in about two thirds of the time
    Fast,
    /// Far better vectors, from subwords, in nearly three times the default's time
    Best,
}

impl Config {
    pub(super) fn bundle_of_data(&self) -> Bundle {
        let settings = &self.settings;
        let is_skipgram = settings.model == Method::Skipgram && settings.objective == Objective::NegativeSampling;
        if settings.model.has_labels() {
            bundles::CLASSIFIER
        } else if settings.graph {
            bundles::GRAPH
        } else if self.reads_sequences() && is_skipgram && self.preset != Some(Preset::Fast) {
            bundles::ITEMS
        } else if self.reads_sequences() {
            bundles::ITEMS_WITH_OTHER_MODELS
        } else if settings.model == Method::Cbow && settings.hashing().is_some() {
            bundles::CBOW_WITH_SUBWORDS
        } else if self.is_doc2vec_on_text() {
            bundles::DOC2VEC
        } else {
            bundles::TEXT
        }
    }

    pub(super) fn bundle_of_preset(&self) -> Option<Bundle> {
        self.preset.map(|preset| match preset {
            Preset::Fast if self.settings.graph => bundles::FAST_GRAPH,
            Preset::Fast if self.reads_sequences() => bundles::FAST_ITEMS,
            Preset::Fast if self.takes_cbow() => bundles::FAST_CBOW,
            Preset::Fast if self.settings.model == Method::Cbow => bundles::FAST_WIDE_CBOW,
            Preset::Fast if self.settings.model == Method::PvDm => bundles::FAST_PV_DM,
            Preset::Fast => bundles::FAST_SKIPGRAM,
            Preset::Best if self.input.group_by.is_some() => bundles::ITEMS,
            Preset::Best if !self.settings.graph && self.takes_cbow() => bundles::BEST_CBOW,
            Preset::Best => bundles::BEST_SKIPGRAM,
        })
    }

    /// A bundle's keys and values, as far as this run can take them.
    pub(super) fn entries_of(&self, mut bundle: Bundle) -> Map<String, Value> {
        let settings = &self.settings;
        let has_sum = settings.model.predicts() && settings.has_contexts() && settings.hashing().is_none();
        // A frozen word keeps the vector that it came with.
        if self.freeze.is_some() || bundle.word_vectors == Some(WordVectors::Sum) && !has_sum {
            bundle.word_vectors = None;
        }
        let has_events = self.input.group_by.is_some();
        if has_events && self.start_from.is_some() {
            bundle.dim = None;
        }
        if has_events {
            let dim = bundle.dim.filter(|_| !self.provenance.named.contains("dim")).unwrap_or(settings.dim);
            let widest = LARGEST_START_OF_ITEMS * dim.max(1) as f64;
            bundle.start_width = bundle.start_width.map(|width| width.min(widest));
        }
        let mut values = entries(&bundle);
        values.retain(|_, value| !value.is_null());
        if has_events {
            // The key's own default is what files without it meant.
            values.insert("hold-out-by".into(), json!(HoldOutBy::Time));
        }
        values
    }

    pub(crate) fn preset_name(&self) -> String {
        self.preset.map_or("none".into(), |preset| preset.to_string())
    }

    /// Whether a key has this value only because the preset gives it.
    pub(super) fn has_from_preset(&self, key: &str, value: Value) -> bool {
        let is_given = self.bundle_of_preset().is_some_and(|bundle| self.entries_of(bundle).get(key) == Some(&value));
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
        Some(self.settings.hold_out) == bundles::ITEMS.hold_out && self.provenance.has_from_bundle("hold-out")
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
        let Some(preset) = self.preset else { return Ok(()) };
        if !model.predicts() {
            return Ok(());
        }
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
