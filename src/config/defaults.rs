//! The one order of defaults. Each wins over those before it: the kind of data, the model that is continued, the preset.
//! A key that is set by name, in a file or by a flag, wins over all.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::presets::{self, Bundle};
use super::{Config, Settings, description};
use crate::basics::error::{Error, Result};

/// Where a config's settings came from. Two configs with the same settings are equal, wherever that was.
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
}

impl Provenance {
    pub(super) fn inherits(&self, key: &str) -> bool {
        self.inherited.contains_key(key)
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
        if !["preset", "model", "graph", "group-by", "objective", "subwords", "freeze", "window"].contains(&key) {
            return Ok(());
        }
        // A bundle is chosen by the settings as they are without any.
        let mut plain = std::mem::take(&mut self.provenance.replaced);
        plain.retain(|key, _| !self.provenance.named.contains(key));
        self.replace(plain)?;

        let of_data = presets::for_data(self).into_iter().filter(|(key, _)| !self.provenance.inherits(key));
        let of_preset = Bundle::of(self).into_iter().flat_map(|bundle| bundle.entries(self));
        let mut bundled: Map<String, Value> =
            of_data.chain(of_preset).map(|(key, value)| (key.into(), value)).collect();
        bundled.retain(|key, _| !self.provenance.named.contains(key));
        self.provenance.replaced = description::entries(&self.settings);
        self.provenance.replaced.retain(|key, _| bundled.contains_key(key));
        self.replace(bundled)
    }

    /// Notes the keys that flags have set in the fields themselves.
    #[doc(hidden)]
    pub fn note_named(&mut self, keys: impl IntoIterator<Item = String>) {
        self.provenance.named.extend(keys);
    }

    /// With a checkpoint's settings in place of all that nobody has chosen. It trained on so many tokens and words.
    pub(crate) fn resuming(&self, stored: &Settings, tokens: u64, words: usize) -> Result<Self> {
        let today = description::entries(&self.settings_for(tokens, words).as_stored());
        let stored = description::entries(stored);
        let mut config = self.clone();
        if today == stored {
            return Ok(config);
        }
        let own = description::entries(&self.settings);
        let defaults = description::entries(&Settings::default());
        let mut values = own.clone();
        for (key, value) in stored {
            let is_default = own[&key] == defaults[&key]
                || self.provenance.replaced.contains_key(&key)
                || self.provenance.inherits(&key);
            // A file's precision is that of its numbers, which several settings give.
            let is_same_precision = key == "precision" && today[&key] == value;
            if !is_default || self.provenance.named.contains(&key) || is_same_precision {
                continue;
            }
            if today[&key] != value {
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
        let inherited = description::entries(&json!({ "window": 3, "epochs": 7 }));
        let keys = [("group-by", json!("user")), ("preset", json!("fast")), ("negatives", json!(9))];
        for order in [[0, 1, 2], [1, 0, 2], [2, 1, 0], [1, 2, 0]] {
            let mut config = Config::inheriting(inherited.clone()).unwrap();
            order.iter().for_each(|&at| config.set(keys[at].0, &keys[at].1).unwrap());
            let own = &config.settings;
            assert_eq!((own.sample, own.window, own.epochs, own.negatives), (Some(0.0), 3, 2, 9), "{order:?}");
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
