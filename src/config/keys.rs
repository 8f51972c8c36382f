//! Settings by the names of their keys.

use std::any::TypeId;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args};
use serde_json::{Map, Value};

use super::{Config, Device, Gap, Separator, Size, Subwords};
use crate::basics::error::{Error, Result};

/// The keys whose values are paths.
const PATH_KEYS: [&str; 11] = [
    "corpus",
    "output",
    "vocab",
    "start-from",
    "freeze",
    "count-matrix",
    "temp-dir",
    "cache",
    "metrics",
    "eval",
    "future",
];

/// The keys of a `[sweep]` table in order, each with its values.
pub(super) type Grid = Vec<(String, Vec<Value>)>;

impl Config {
    /// Every setting that has a value, as a config file. Paths are absolute, so that it can be saved anywhere.
    pub fn to_toml(&self) -> Result<String> {
        self.check_ranges()?;
        let mut entries = self.entries()?;
        entries.retain(|_, value| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()));
        // Once they are named, they no longer follow the run.
        let open = [
            ("tokenizer", self.leaves_tokenizer_open()),
            ("strip-markup", self.leaves_markup_open()),
            ("epochs", self.leaves_epochs_open()),
            ("learning-rate", self.epochs_of_preset_rate().is_some()),
            ("sample", self.has_sample_of_preset()),
        ];
        let mut comments = String::new();
        for (key, _) in open.into_iter().filter(|&(_, is_open)| is_open) {
            if let Some(value) = entries.shift_remove(key) {
                comments += &format!("# {key} = {value} at first, but it follows the corpus unless it is set\n");
            }
        }
        make_absolute(&mut entries)?;
        Ok(toml::to_string(&entries).map_err(does_not_fit)? + &comments)
    }

    /// The keys that were set, and a grid, as a config file with absolute paths.
    pub(crate) fn sweep_to_toml(&self, grid: &Grid) -> Result<String> {
        let input = entries(&self.input);
        let is_set = |key: &str| self.provenance.named.contains(key) || input.contains_key(key) || key == "output";
        let mut fixed = self.entries()?;
        fixed.retain(|key, value| is_set(key) && !value.is_null());
        let mut swept: Map<_, _> = grid.iter().map(|(key, values)| (key.clone(), values.clone().into())).collect();
        make_absolute(&mut fixed)?;
        make_absolute(&mut swept)?;
        fixed.insert("sweep".into(), swept.into());
        toml::to_string(&fixed).map_err(does_not_fit)
    }

    /// Takes its input and the named keys from `other`, as flags win over a file.
    pub(crate) fn override_with<'a>(&mut self, other: &Self, keys: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.input = other.input.over(&self.input);
        self.follow("group-by")?;
        let values = other.entries()?;
        for key in keys {
            self.set(key, values.get(key).cloned().ok_or_else(|| unknown_key(key, &values))?)?;
        }
        Ok(())
    }

    /// Sets one key as a config file would, with the same checks and messages.
    /// Keys such as `preset`, `model`, `graph` and `group-by` bring their defaults to all but the keys that were set before.
    pub fn set(&mut self, key: &str, value: impl serde::Serialize) -> Result<()> {
        let value =
            serde_json::to_value(value).map_err(|error| Error::Setting(format!("{key} cannot be set: {error}")))?;
        self.replace(Map::from_iter([(key.into(), value)]))?;
        self.provenance.named.insert(key.into());
        self.follow(key)
    }

    /// Sets keys, and brings no defaults with them.
    pub(crate) fn replace(&mut self, values: Map<String, Value>) -> Result<()> {
        let mut entries = self.entries()?;
        let mut changed = self.clone();
        for (key, value) in values {
            let shown = value.to_string();
            let Some(entry) = entries.get_mut(&key) else { return Err(unknown_key(&key, &entries)) };
            if *entry != value {
                *entry = value;
                changed = serde_json::from_value(Value::Object(entries.clone()))
                    .map_err(|_| Error::Setting(format!("{key} is {shown}, but must be {}", expected(&key))))?;
            }
        }
        changed.run.stop = self.run.stop.clone();
        *self = Self { provenance: self.provenance.clone(), ..changed };
        self.check_ranges()
    }

    pub(crate) fn entries(&self) -> Result<Map<String, Value>> {
        serde_json::to_value(self).and_then(serde_json::from_value).map_err(does_not_fit)
    }
}

fn does_not_fit(error: impl std::fmt::Display) -> Error {
    Error::Setting(format!("these settings do not fit in a config: {error}"))
}

fn make_absolute(entries: &mut Map<String, Value>) -> Result<()> {
    let here = std::env::current_dir().map_err(Error::io("find", Path::new(".")))?;
    entries.iter_mut().for_each(|(key, value)| rebase(key, value, &here));
    Ok(())
}

/// Some settings by their config keys.
pub fn entries(part: &impl serde::Serialize) -> Map<String, Value> {
    match serde_json::json!(part) {
        Value::Object(entries) => entries,
        _ => Map::new(),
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
        (TypeId::of::<Separator>(), Separator::EXPECTED),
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
