//! The checkpoint of any long run: where it lies, when it is saved, and whether it may be resumed.
//! It is a model file that also says where the run stood.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::basics::error::{Error, Result};
use crate::basics::files::{self, LONGEST_NAME};
use crate::config::{RunOptions, Settings};
use crate::embeddings::model::Model;

/// `OUTPUT.checkpoint`, with a digest for a name that would be too long. A pipe or a device has none.
pub fn path_for(output: &Path) -> Option<PathBuf> {
    if files::is_stream(output) {
        return None;
    }
    let path = output.with_added_extension("checkpoint");
    let name = path.file_name()?.as_encoded_bytes();
    if name.len() <= LONGEST_NAME {
        return Some(path);
    }
    Some(path.with_file_name(format!("{:08x}.checkpoint", crc32fast::hash(name))))
}

/// Once the finished model has taken its place. There may be none, and one that stays is only clutter.
pub fn remove(output: &Path) {
    let _ = path_for(output).map(|path| files::remove(&path));
}

/// A checkpoint to resume from. `S` is where its kind of run stood.
pub struct Resumed<S> {
    pub model: Model,
    pub state: S,
}

impl<S: DeserializeOwned> Resumed<S> {
    /// The whole checkpoint of `output`, if there is one and the run is to resume.
    pub fn find(output: &Path, run: &RunOptions) -> Result<Option<Self>> {
        let Some(path) = &path_for(output).filter(|path| path.exists()) else { return Ok(None) };
        if run.restart {
            return Ok(None);
        }
        if !run.resume {
            return Err(Error::Setting(format!(
                "{} holds an unfinished run; --resume continues it, and --restart replaces it",
                path.display()
            )));
        }
        let open = || {
            let model = Model::open(path)?;
            model.verify()?;
            Ok(Self { state: model.checkpoint()?, model })
        };
        open().map(Some).map_err(|error: Error| {
            Error::Data(format!("cannot resume, since {error}; restore the checkpoint, or give --restart"))
        })
    }

    pub fn check_settings(&self, settings: &Settings) -> Result<()> {
        let (then, now) = (json!(self.model.settings()), json!(settings.as_stored()));
        let shown = |value: &Value| if value.is_null() { "not set".into() } else { value.to_string() };
        let changed = now.as_object().into_iter().flatten().filter(|&(key, value)| then[key] != *value);
        let changes: Vec<String> = changed
            .map(|(key, value)| format!("{key} was {} and is now {}", shown(&then[key]), shown(value)))
            .collect();
        if changes.is_empty() { Ok(()) } else { Err(self.refusal(&changes.join(", and "))) }
    }

    pub fn refusal(&self, change: &str) -> Error {
        Error::Data(format!(
            "cannot resume from {}, since {change}; change that back, or give --restart to start again",
            self.model.path().display()
        ))
    }
}

/// When and where a run saves its checkpoints.
pub struct Saver {
    /// `None` if it saves none.
    path: Option<PathBuf>,
    seconds_between: f64,
    saved: Instant,
}

impl Saver {
    pub fn new(path: Option<PathBuf>, run: &RunOptions) -> Self {
        Self { path, seconds_between: run.checkpoint_every, saved: Instant::now() }
    }

    pub fn is_due(&self) -> bool {
        self.path.is_some() && self.seconds_between > 0.0 && self.saved.elapsed().as_secs_f64() >= self.seconds_between
    }

    /// A full disk is no reason to end the run.
    pub fn save_if_due(&mut self, save: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if !self.is_due() {
            return Ok(());
        }
        let Some(path) = &self.path else { return Ok(()) };
        match save(path) {
            Err(error @ Error::Io { .. }) => {
                tracing::warn!("{error}; training goes on, but make room before it ends, or the model cannot be saved");
            }
            other => other?,
        }
        self.saved = Instant::now();
        Ok(())
    }

    /// Saves, and returns the error that ends the run.
    pub fn interrupt(&self, save: impl FnOnce(&Path) -> Result<()>) -> Error {
        let Some(path) = &self.path else {
            return Error::Interrupted("interrupted; an output that is not a file has no checkpoint".into());
        };
        let advice = format!("interrupted; the same command with --resume continues from {}", path.display());
        save(path).err().unwrap_or(Error::Interrupted(advice))
    }
}
