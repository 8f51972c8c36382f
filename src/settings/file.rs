//! Config files.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use toml::Spanned;

use super::Config;
use crate::{Error, Result, files};

/// Far above any real config, and small enough to refuse a corpus given by mistake at once.
const MAX_BYTES: u64 = 4 << 20;

/// The keys whose values are paths, which a file gives relative to itself.
const PATH_KEYS: [&str; 3] = ["corpus", "output", "temp-dir"];

impl Config {
    /// Reads a TOML file. A key is its flag without the leading dashes, and paths are relative to the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut text = String::new();
        files::open(path)?.take(MAX_BYTES + 1).read_to_string(&mut text).map_err(Error::io("read", path))?;
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::Setting(format!("{} is larger than a config may be (4 MiB)", path.display())));
        }
        let at = |offset: usize, problem: &dyn std::fmt::Display| {
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            Error::Setting(format!("{}, line {line}: {problem}", path.display()))
        };
        let table: BTreeMap<Spanned<String>, toml::Value> = toml::from_str(&text)
            .map_err(|error| at(error.span().map_or(0, |span| span.start), &error.message()))?;
        let mut entries: Vec<_> = table.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let mut config = Self::default();
        for (key, value) in entries {
            let mut value = serde_json::to_value(value).map_err(|error| at(key.span().start, &error))?;
            if PATH_KEYS.contains(&key.get_ref().as_str()) {
                rebase(&mut value, path.parent().unwrap_or(Path::new("")));
            }
            config.set(key.get_ref(), value).map_err(|error| at(key.span().start, &error))?;
        }
        Ok(config)
    }

    /// Takes the named keys from `other`, as flags win over a file.
    pub fn override_with<'a>(&mut self, other: &Self, keys: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let values = other.entries()?;
        for key in keys {
            self.set(key, values.get(key).cloned().ok_or_else(|| unknown_key(key, &values))?)?;
        }
        Ok(())
    }

    fn set(&mut self, key: &str, value: Value) -> Result<()> {
        let mut entries = self.entries()?;
        if !entries.contains_key(key) {
            return Err(unknown_key(key, &entries));
        }
        let shown = value.to_string();
        entries.insert(key.into(), value);
        *self = serde_json::from_value(Value::Object(entries)).map_err(|error| {
            let error = error.to_string();
            let expected = match error.rsplit("expected ").next().unwrap_or_default() {
                "usize" | "u32" | "u64" => "a whole number that is not negative",
                "f64" => "a finite number",
                "a boolean" => "true or false",
                other => other,
            };
            Error::Setting(format!("{key} is {shown}, but must be {expected}"))
        })?;
        self.check_ranges()
    }

    fn entries(&self) -> Result<Map<String, Value>> {
        serde_json::to_value(self)
            .and_then(serde_json::from_value)
            .map_err(|error| Error::Setting(format!("these settings do not fit in a config: {error}")))
    }
}

fn unknown_key(key: &str, known: &Map<String, Value>) -> Error {
    let lower = key.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&lower, other);
    let nearest = known.keys().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).cloned().unwrap_or_default();
    Error::Setting(format!("unknown key {key:?}; the nearest known key is {nearest:?}"))
}

fn rebase(value: &mut Value, folder: &Path) {
    match value {
        Value::String(path) => *path = PathBuf::from(folder).join(&*path).to_string_lossy().into_owned(),
        Value::Array(paths) => paths.iter_mut().for_each(|path| rebase(path, folder)),
        _ => {}
    }
}
