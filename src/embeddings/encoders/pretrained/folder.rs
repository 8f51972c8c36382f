//! A model's files, in a local folder or on the hub. Each is fetched only when it is asked for.

use std::cell::RefCell;
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;

use super::hub::Repository;
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::embeddings::encoders::{EncoderOptions, hub_id};

/// Large tokenizers take about 30.
const MAX_JSON_MEBIBYTES: u64 = 256;

pub struct Folder {
    /// As the user gave it.
    name: PathBuf,
    root: PathBuf,
    /// Where missing files come from.
    remote: Option<Repository>,
    /// Files that would change the vectors, and that only the hub could say the model lacks.
    unsure: RefCell<Vec<String>>,
}

impl Folder {
    pub fn open(name: &Path, options: &EncoderOptions) -> Result<Self> {
        let remote = hub_id(name).map(|id| Repository::find(id, options)).transpose()?;
        let root = remote.as_ref().map_or(name.to_owned(), Repository::folder);
        Ok(Self { name: name.to_owned(), root, remote, unsure: RefCell::default() })
    }

    /// Call this once the model has loaded.
    pub fn finish(&self) -> Result<()> {
        let unsure = self.unsure.borrow();
        if !unsure.is_empty() {
            return Err(self.refusal(format!(
                "its copy in the cache lacks {}, which may change its vectors; run once with a network, or give the folder {}",
                unsure.join(" and "),
                self.root.display()
            )));
        }
        self.remote.iter().for_each(Repository::mark_whole);
        Ok(())
    }

    pub fn has(&self, file: &str) -> bool {
        // Names come from the model's own files, and must not lead out of its folder.
        let is_inside = Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
        let is_on_hub = || self.remote.as_ref().and_then(|remote| remote.has(file)) == Some(true);
        is_inside && (self.root.join(file).is_file() || is_on_hub())
    }

    /// Whether a file that the folder lacks may just not have been downloaded.
    pub fn is_unsure_of(&self, file: &str) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.has(file).is_none())
    }

    /// Where a file that the model needs is.
    pub fn path(&self, file: &str) -> Result<PathBuf> {
        if !self.has(file) {
            return Err(self.lack(file, "which an encoder needs"));
        }
        let path = self.root.join(file);
        if let Some(remote) = self.remote.as_ref().filter(|_| !path.is_file()) {
            remote.download(file)?;
        }
        Ok(path)
    }

    pub fn text(&self, file: &str) -> Result<String> {
        files::read_text(&self.path(file)?, "a model's JSON", MAX_JSON_MEBIBYTES)
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        serde_json::from_str(&self.text(file)?).map_err(|error| self.damaged(file, error))
    }

    /// The default if there is no such file.
    pub fn optional_json<T: Default + DeserializeOwned>(&self, file: &str) -> Result<T> {
        if self.has(file) {
            return self.json(file);
        }
        if self.is_unsure_of(file) {
            self.unsure.borrow_mut().push(file.into());
        }
        Ok(T::default())
    }

    pub fn lack(&self, file: &str, advice: &str) -> Error {
        if self.is_unsure_of(file) {
            return self.refusal(format!("its copy in the cache lacks {file}; run once with a network"));
        }
        self.refusal(format!("it has no {file}, {advice}"))
    }

    pub fn cannot_run(&self, what: impl std::fmt::Display) -> Error {
        self.refusal(format!("firth does not run {what}; in Python, pass the loaded model, which has encode(texts)"))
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
