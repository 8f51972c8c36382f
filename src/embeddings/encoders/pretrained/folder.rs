//! A model's files, in a local folder or on the hub. Each is fetched only when it is asked for.

use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::hub::Repository;
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::embeddings::encoders::{Listener, hub_id};

/// Large tokenizers take about 30.
const MAX_JSON_MEBIBYTES: u64 = 256;

pub struct Folder {
    /// As the user gave it.
    name: PathBuf,
    root: PathBuf,
    /// Where missing files come from.
    remote: Option<Repository>,
}

impl Folder {
    pub fn open(name: &Path, listener: Option<Listener>) -> Result<Self> {
        let (root, remote) = match hub_id(name) {
            Some(id) => Repository::find(id, listener)?,
            None => (name.to_owned(), None),
        };
        Ok(Self { name: name.to_owned(), root, remote })
    }

    /// Call this once the model has loaded.
    pub fn finish(&self) -> Result<()> {
        self.remote.iter().try_for_each(Repository::mark_whole)
    }

    pub fn has(&self, file: &str) -> bool {
        // Names come from the model's own files, and must not lead out of its folder.
        let is_inside = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
        is_inside && (self.root.join(file).is_file() || self.remote.as_ref().is_some_and(|remote| remote.has(file)))
    }

    /// Where a file that the model needs is.
    pub fn path(&self, file: &str) -> Result<PathBuf> {
        if !self.has(file) {
            return Err(self.refusal(format!("it has no {file}, which an encoder needs")));
        }
        let path = self.root.join(file);
        if let Some(remote) = self.remote.as_ref().filter(|_| !path.is_file()) {
            remote.download(file, &path)?;
        }
        Ok(path)
    }

    pub fn text(&self, file: &str) -> Result<String> {
        files::read_text(&self.path(file)?, "a model's JSON", MAX_JSON_MEBIBYTES)
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        serde_json::from_str(&self.text(file)?).map_err(|error| self.damaged(file, error))
    }

    /// Null if there is no such file.
    pub fn optional_json(&self, file: &str) -> Result<Value> {
        if self.has(file) { self.json(file) } else { Ok(Value::Null) }
    }

    pub fn refusal(&self, problem: impl Into<String>) -> Error {
        Error::format(&self.name, problem)
    }

    pub fn damaged(&self, file: &str, cause: impl std::fmt::Display) -> Error {
        let problem = format!("it cannot be read ({cause}); if it was cut short, delete it and download it again");
        Error::format(&self.root.join(file), problem)
    }
}

/// The name of a file in a subfolder, which may be "" or ".".
pub fn within(subfolder: &str, file: &str) -> String {
    if matches!(subfolder, "" | ".") { file.to_owned() } else { format!("{subfolder}/{file}") }
}
