//! The one order of defaults. Each wins over those before it: the kind of data, the model that is continued, the preset.
//! A key that is set by name, in a file or by a flag, wins over all.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Config, Input, Settings, entries};
use crate::basics::error::{Error, Result};
use crate::basics::files::Pipes;
use crate::basics::frame::Frame;

/// Where a config's settings and its corpus came from. Two configs with the same settings are equal, wherever that was.
#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    /// The config files that were read.
    pub files: Vec<PathBuf>,
    /// The keys that were set by name.
    pub named: BTreeSet<String>,
    /// What the model that is continued lends.
    inherited: Map<String, Value>,
    /// The values that a bundle has replaced, which come back if that bundle no longer applies.
    replaced: Map<String, Value>,
    /// Whether only a model names the encoding.
    pub has_encoding_of_model: bool,
    /// What takes the place of the corpus's files.
    pub frame: Option<Arc<dyn Frame>>,
    /// See [`Config::read_verbatim`].
    pub is_verbatim: bool,
    /// Whether rows are handed on as they are written too.
    pub keeps_whole_rows: bool,
    pub pipes: Pipes,
}

impl Provenance {
    pub(super) fn inherits(&self, key: &str) -> bool {
        self.inherited.contains_key(key)
    }

    pub(super) fn has_from_bundle(&self, key: &str) -> bool {
        self.replaced.contains_key(key) && !self.named.contains(key)
    }
}

impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Config {
    /// The defaults, with these settings of an earlier model in their place.
    pub(crate) fn inheriting(inherited: Map<String, Value>) -> Result<Self> {
        let mut config = Self::default();
        config.replace(inherited.clone())?;
        config.provenance.inherited = inherited;
        Ok(config)
    }

    /// Brings the defaults up to date once `key` has been set.
    pub(super) fn follow(&mut self, key: &str) -> Result<()> {
        const CHOOSING: [&str; 10] =
            ["preset", "model", "graph", "group-by", "objective", "subwords", "start-from", "freeze", "window", "dim"];
        if !CHOOSING.contains(&key) {
            return Ok(());
        }
        // A bundle is chosen by the settings as they are without any.
        let mut plain = std::mem::take(&mut self.provenance.replaced);
        plain.retain(|key, _| !self.provenance.named.contains(key));
        self.replace(plain)?;

        let mut bundled = self.entries_of(self.bundle_of_data());
        bundled.retain(|key, _| !self.provenance.inherits(key));
        if let Some(bundle) = self.bundle_of_preset() {
            bundled.extend(self.entries_of(bundle));
        }
        bundled.retain(|key, _| !self.provenance.named.contains(key));
        self.provenance.replaced = entries(&self.settings);
        self.provenance.replaced.retain(|key, _| bundled.contains_key(key));
        self.replace(bundled)
    }

    /// Reads this in place of the corpus's files.
    #[doc(hidden)]
    pub fn read_frame(&mut self, frame: Option<Arc<dyn Frame>>) {
        self.provenance.frame = frame;
    }

    /// Takes the corpus as word2vec.c and fastText do: lines of any bytes, whatever they look like.
    #[doc(hidden)]
    pub fn read_verbatim(&mut self) {
        self.input = Input { label_prefix: self.input.label_prefix.take(), ..Input::default() };
        self.provenance.is_verbatim = true;
    }

    /// The same settings, for another file.
    pub fn with_corpus(&self, path: impl Into<PathBuf>) -> Self {
        let mut config = Self { corpus: vec![path.into()], ..self.clone() };
        config.provenance.frame = None;
        config
    }

    /// Reads new data as a model with this input and these settings read its corpus, wherever nothing else is said.
    pub(crate) fn read_as(&mut self, trained: &Input, settings: &Settings) {
        let is_named = |key: &str| self.provenance.named.contains(key);
        let is_graph = settings.graph && !is_named("graph") && self.input.group_by.is_none() || self.settings.graph;
        let is_other_kind = is_graph != settings.graph || self.input.group_by.is_some() && trained.group_by.is_none();
        if is_other_kind {
            return;
        }
        // The same columns may come in another kind of file.
        let mut lent = Input { column: trained.field().map(String::from), json_field: None, ..trained.clone() };
        lent.id_field.take_if(|_| !self.settings.model.has_documents() && is_named("model"));
        self.provenance.has_encoding_of_model = self.input.encoding.is_none();
        self.input = self.input.over(&lent);
        if self.input.lines == Some(true) {
            return;
        }
        self.settings.graph = is_graph;
        self.settings.directed |= settings.directed && !is_named("directed");
        self.settings.weighted |= settings.weighted && !is_named("weighted");
        self.settings.session_gap = self.settings.session_gap.or(settings.session_gap);
        if lent.field().is_some() || is_graph {
            let flags = self.input.flags().into_iter().chain(is_graph.then(|| "--graph".into()));
            let flags = flags.collect::<Vec<_>>().join(" ");
            tracing::info!("reading as the model read its corpus: {flags}; a flag overrules that, and so does --lines");
        }
    }

    /// Notes the keys that flags have set in the fields themselves.
    pub(crate) fn note_named(&mut self, keys: impl IntoIterator<Item = String>) {
        self.provenance.named.extend(keys);
    }

    /// With a checkpoint's settings in place of all that nobody has chosen. It trained on so many tokens and words.
    pub(crate) fn resuming(&self, stored: &Settings, tokens: u64, words: usize) -> Result<Self> {
        let today = entries(&self.settings_for(tokens, words).as_stored());
        let stored = entries(stored);
        let mut config = self.clone();
        if today == stored {
            return Ok(config);
        }
        let current = entries(&self.settings);
        let defaults = entries(&Settings::default());
        let mut values = current.clone();
        for (key, value) in stored {
            let is_default = current[&key] == defaults[&key]
                || self.provenance.replaced.contains_key(&key)
                || self.provenance.inherits(&key);
            // A file's precision is that of its numbers, which several settings give.
            let is_same_precision = key == "precision" && today[&key] == value;
            if !is_default || self.provenance.named.contains(&key) || is_same_precision {
                continue;
            }
            // The corpus, and not a default, chose those.
            let is_of_tokens = ["tokenizer", "token-pattern", "strip-markup", "lowercase"].contains(&key.as_str());
            if today[&key] != value && !is_of_tokens {
                tracing::info!("{key} is {value} as in the checkpoint, and not {}", today[&key]);
            }
            values.insert(key, value);
        }
        config.settings = serde_json::from_value(values.into())
            .map_err(|error| Error::Data(format!("the checkpoint's settings cannot be taken: {error}")))?;
        // They no longer follow the size of the corpus.
        config.note_named(["epochs", "sample", "learning-rate"].map(String::from));
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_order_of_defaults_does_not_depend_on_the_order_of_the_keys() {
        let inherited = entries(&json!({ "window": 3, "epochs": 7 }));
        let keys = [("group-by", json!("user")), ("preset", json!("fast")), ("negatives", json!(9))];
        for order in [[0, 1, 2], [1, 0, 2], [2, 1, 0], [1, 2, 0]] {
            let mut config = Config::inheriting(inherited.clone()).unwrap();
            order.iter().for_each(|&at| config.set(keys[at].0, &keys[at].1).unwrap());
            let settings = &config.settings;
            assert_eq!(
                (settings.sample, settings.window, settings.epochs, settings.negatives),
                (Some(0.0), 3, 2, 9),
                "{order:?}"
            );
        }
    }

    #[test]
    fn defaults_leave_with_the_key_that_brought_them() {
        let mut config = Config::default();
        config.set("graph", true).unwrap();
        config.set("graph", false).unwrap();
        assert_eq!(config, Config::default());
    }
}
