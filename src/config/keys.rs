//! Settings by the names of their keys.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args};
use serde_json::{Map, Value};

use super::presets::Bundle;
use super::{Config, Device, Gap, Size, Subwords, presets};
use crate::basics::error::{Error, Result};

/// The keys whose values are paths.
const PATH_KEYS: [&str; 10] =
    ["corpus", "output", "vocab", "start-from", "freeze", "count-matrix", "temp-dir", "cache", "metrics", "eval"];

/// Where a config's settings came from. Two configs with the same settings are equal, wherever that was.
#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    /// The config files that were read.
    pub files: Vec<PathBuf>,
    /// The keys that were set by name, which a preset leaves alone.
    keys: BTreeSet<String>,
}

impl PartialEq for Provenance {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Config {
    /// Every setting that has a value, as a config file. Paths are absolute, so that it can be saved anywhere.
    pub fn to_toml(&self) -> Result<String> {
        self.check_ranges()?;
        let mut entries = self.entries()?;
        entries.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
        let here = std::env::current_dir().map_err(Error::io("find", Path::new(".")))?;
        entries.iter_mut().for_each(|(key, value)| rebase(key, value, &here));
        toml::to_string(&entries)
            .map_err(|error| Error::Setting(format!("these settings do not fit in a config: {error}")))
    }

    /// Takes the named keys from `other`, as flags win over a file.
    #[doc(hidden)]
    pub fn override_with<'a>(&mut self, other: &Self, keys: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let values = other.entries()?;
        for key in keys {
            self.set(key, values.get(key).cloned().ok_or_else(|| unknown_key(key, &values))?)?;
        }
        Ok(())
    }

    /// Sets one key as a config file would, with the same checks and messages.
    /// The keys `preset`, `graph` and `group-by` set all of their bundles but the keys that were set before.
    pub fn set(&mut self, key: &str, value: impl serde::Serialize) -> Result<()> {
        let value =
            serde_json::to_value(value).map_err(|error| Error::Setting(format!("{key} cannot be set: {error}")))?;
        self.replace(key, value)?;
        self.provenance.keys.insert(key.into());
        let changes_graph_defaults = self.settings.graph && ["model", "objective", "subwords"].contains(&key);
        if !["preset", "graph", "group-by"].contains(&key) && !changes_graph_defaults {
            return Ok(());
        }
        self.take_defaults(presets::for_data(self))?;
        self.take_defaults(Bundle::of(self).map_or_else(Vec::new, |bundle| bundle.entries(self)))
    }

    /// With the other meaning that its preset has had, if there is one.
    pub(crate) fn with_earlier_preset(&self) -> Option<Self> {
        let Some(Bundle::Fast) = Bundle::of(self) else { return None };
        let mut earlier = self.clone();
        earlier.take_defaults(Bundle::FastInTwoEpochs.entries(self)).ok()?;
        Some(earlier)
    }

    /// Leaves alone the keys that were set by name.
    fn take_defaults(&mut self, defaults: Vec<(&str, Value)>) -> Result<()> {
        for (key, value) in defaults {
            if !self.provenance.keys.contains(key) {
                self.replace(key, value)?;
            }
        }
        Ok(())
    }

    fn replace(&mut self, key: &str, value: Value) -> Result<()> {
        let mut entries = self.entries()?;
        if !entries.contains_key(key) {
            return Err(unknown_key(key, &entries));
        }
        let shown = value.to_string();
        entries.insert(key.into(), value);
        let mut changed: Self = serde_json::from_value(Value::Object(entries))
            .map_err(|_| Error::Setting(format!("{key} is {shown}, but must be {}", expected(key))))?;
        changed.run.stop = self.run.stop.clone();
        changed.run.allows_no_pairs = self.run.allows_no_pairs;
        *self = Self { provenance: self.provenance.clone(), ..changed };
        self.check_ranges()
    }

    pub(crate) fn entries(&self) -> Result<Map<String, Value>> {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .map_err(|error| Error::Setting(format!("these settings do not fit in a config: {error}")))
    }
}

/// What a key takes, by the type of its flag.
fn expected(key: &str) -> String {
    let mut command = Config::augment_args(clap::Command::new("firth"));
    command.build();
    let id = key.replace('-', "_");
    let Some(flag) = command.get_arguments().find(|flag| *flag.get_id() == *id) else { return "another value".into() };
    let paths = if matches!(flag.get_action(), ArgAction::Append) { "a path or a list of paths" } else { "a path" };
    let whole_number = "a whole number that is not negative";
    let by_type = [
        (TypeId::of::<usize>(), whole_number),
        (TypeId::of::<u32>(), whole_number),
        (TypeId::of::<u64>(), whole_number),
        (TypeId::of::<f64>(), "a finite number"),
        (TypeId::of::<bool>(), "true or false"),
        (TypeId::of::<String>(), "a string"),
        (TypeId::of::<PathBuf>(), paths),
        (TypeId::of::<Device>(), Device::EXPECTED),
        (TypeId::of::<Gap>(), Gap::EXPECTED),
        (TypeId::of::<Size>(), Size::EXPECTED),
        (TypeId::of::<Subwords>(), Subwords::EXPECTED),
    ];
    match by_type.iter().find(|(kind, _)| flag.get_value_parser().type_id() == *kind) {
        Some((_, expected)) => (*expected).to_owned(),
        None => {
            let choices = flag.get_possible_values();
            format!("one of {}", choices.iter().map(|choice| choice.get_name()).collect::<Vec<_>>().join(", "))
        }
    }
}

fn unknown_key(key: &str, known: &Map<String, Value>) -> Error {
    let lower = key.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&lower, other);
    let nearest = known
        .keys()
        .map(String::as_str)
        .chain(["extends", "sweep"])
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or_default();
    Error::Setting(format!("unknown key {key:?}; the nearest known key is {nearest:?}"))
}

/// Makes the paths in a value relative to `folder`.
pub(super) fn rebase(key: &str, value: &mut Value, folder: &Path) {
    match value {
        Value::String(path) if PATH_KEYS.contains(&key) && path != "-" => {
            *path = PathBuf::from(folder).join(&*path).to_string_lossy().into_owned()
        }
        Value::Array(paths) => paths.iter_mut().for_each(|path| rebase(key, path, folder)),
        _ => {}
    }
}
