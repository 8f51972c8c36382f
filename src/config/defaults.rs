//! The one order of defaults. Each wins over those before it: the kind of data, the model that is continued, the preset.
//! A key that is set by name, in a file or by a flag, wins over all.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::presets::{self, Bundle};
use super::{Config, description};
use crate::basics::error::Result;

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
    /// Whether the run is resumed from a checkpoint that needs [`first_walks`](super::description::Graph::first_walks).
    pub first_walks: bool,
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
        let has_bundle = self.settings.graph || self.preset.is_some();
        let changes_bundle = has_bundle && ["objective", "subwords"].contains(&key);
        if ["preset", "model", "graph", "group-by"].contains(&key) || changes_bundle {
            self.take_defaults(Bundle::of(self))?;
        }
        Ok(())
    }

    /// With the other defaults that a checkpoint of the same command may have begun with, if there are any.
    pub(crate) fn with_earlier_defaults(&self) -> Option<Self> {
        let mut earlier = self.clone();
        let preset = match Bundle::of(self) {
            Some(Bundle::Fast | Bundle::FastForGraphs) => Some(Bundle::FastInTwoEpochs),
            Some(Bundle::BestForItems) => Some(Bundle::Best),
            // The kind of data may have won over the model that is continued.
            preset if self.reads_sequences() && !self.provenance.inherited.is_empty() => preset,
            _ => return None,
        };
        earlier.provenance.inherited.clear();
        earlier.take_defaults(preset).ok()?;
        Some(earlier)
    }

    fn take_defaults(&mut self, preset: Option<Bundle>) -> Result<()> {
        let of_data = presets::for_data(self).into_iter().filter(|(key, _)| !self.provenance.inherits(key));
        let of_preset = preset.into_iter().flat_map(|bundle| bundle.entries(self));
        let bundled: Vec<(&str, Value)> = of_data.chain(of_preset).collect();

        let before = description::entries(&self.settings);
        let mut values = std::mem::take(&mut self.provenance.replaced);
        for (key, value) in bundled {
            let plain = values.insert(key.into(), value).unwrap_or_else(|| before[key].clone());
            self.provenance.replaced.entry(key).or_insert(plain);
        }
        values.retain(|key, _| !self.provenance.named.contains(key));
        self.replace(values)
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
            let earlier = config.with_earlier_defaults().unwrap().settings;
            assert_eq!((earlier.window, earlier.epochs, earlier.negatives), (20, 2, 9), "{order:?}");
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
