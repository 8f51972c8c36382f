//! Config files.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::keys::{Grid, rebase};
use super::{Config, values};
use crate::basics::error::{Error, Result};
use crate::basics::files;

/// A file is read each time that it is named, which a few lists of `extends` could make exponential.
const MOST_FILES: usize = 256;

type Table = BTreeMap<Spanned<String>, toml::Value>;

/// The entries that are not settings.
#[derive(Deserialize)]
struct Structure {
    #[serde(default, deserialize_with = "values::one_or_many")]
    extends: Vec<PathBuf>,
    #[serde(default)]
    sweep: Table,
}

impl Config {
    /// Reads a TOML file. A key is its flag without the leading dashes, `extends` names files to
    /// read first, and paths are relative to the file that gives them.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::default().overlay(path)
    }

    /// As [`load`](Self::load), but keys that the file does not give keep their values.
    pub fn overlay(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if self.read(path)?.is_empty() {
            Ok(self)
        } else {
            Err(Error::Setting(format!(
                "{} has a [sweep] table, so it is many runs; start them with `firth sweep`",
                path.display()
            )))
        }
    }

    /// Takes a file's settings, and returns its grid.
    pub(crate) fn read(&mut self, path: &Path) -> Result<Grid> {
        let mut grid = Grid::new();
        // Set aside, so that only this file's readings count towards the limit.
        let earlier_files = std::mem::take(&mut self.provenance.files);
        self.read_layer(path, &mut Vec::new(), &mut grid)?;
        self.provenance.files.extend(earlier_files);
        Ok(grid)
    }

    fn read_layer(&mut self, path: &Path, extending: &mut Vec<PathBuf>, grid: &mut Grid) -> Result<()> {
        if extending.iter().any(|earlier| files::same(earlier, path)) {
            return Err(Error::Setting(format!(
                "{} extends itself, directly or through other configs",
                path.display()
            )));
        }
        if self.provenance.files.len() >= MOST_FILES {
            return Err(Error::Setting(format!(
                "{} is one config too many: extends may lead to {MOST_FILES} readings of files in all",
                path.display()
            )));
        }
        self.provenance.files.push(path.to_owned());
        let text = files::read_text(path, "a config", 4)?;
        let at = |offset: usize, problem: &dyn Display| {
            let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
            Error::Setting(format!("{}, line {line}: {problem}", path.display()))
        };
        let unreadable = |error: toml::de::Error| at(error.span().map_or(0, |span| span.start), &error.message());
        let table: Table = toml::from_str(&text).map_err(unreadable)?;
        let Structure { extends, sweep } = toml::from_str(&text).map_err(unreadable)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let in_order = |table: Table| {
            let mut entries: Vec<_> = table
                .into_iter()
                .map(|(key, value)| (key.span().start, key.into_inner(), serde_json::json!(value)))
                .collect();
            entries.sort_by_key(|&(offset, ..)| offset);
            entries.iter_mut().for_each(|(_, key, value)| rebase(key, value, folder));
            entries
        };

        extending.push(path.to_owned());
        extends.iter().try_for_each(|base| self.read_layer(&folder.join(base), extending, grid))?;
        extending.pop();
        for (offset, key, value) in in_order(table).into_iter().filter(|(_, key, _)| key != "extends" && key != "sweep")
        {
            grid.retain(|(swept, _)| *swept != key);
            self.set(&key, value).map_err(|error| at(offset, &error))?;
        }
        for (offset, key, values) in in_order(sweep) {
            let values = values.as_array().filter(|values| !values.is_empty());
            let values = values.ok_or_else(|| {
                at(
                    offset,
                    &format!("under [sweep], {key} must be a list of values; a fixed setting goes above that table"),
                )
            })?;
            values
                .iter()
                .try_for_each(|value| self.clone().set(&key, value.clone()))
                .map_err(|error| at(offset, &error))?;
            grid.retain(|(swept, _)| *swept != key);
            grid.push((key, values.clone()));
        }
        Ok(())
    }
}
