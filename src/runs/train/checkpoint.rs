//! Picking a run up again. A checkpoint is a model file that also says where the run stood.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::monitor::State;
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::config::{BATCH_SIZES, Config, SHARED_NEGATIVES, Settings, Shape, Side};
use crate::embeddings::model::{Model, Training};
use crate::engine::backend::Backend;
use crate::engine::batch::Work;

/// The bytes in a file's name, on the common file systems.
const LONGEST_NAME: usize = 255;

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

/// The config of a run that is to be resumed, if it began when its preset stood for other settings.
pub fn earlier_config(output: &Path, config: &Config) -> Option<Config> {
    let earlier = config.with_earlier_preset().filter(|_| config.run.resume)?;
    // Whatever is wrong with the checkpoint is reported when it is opened for good.
    let checkpoint = Model::open(path_for(output)?).ok()?;
    (*checkpoint.settings() == earlier.settings.with_model_defaults().as_stored()).then_some(earlier)
}

pub struct Checkpoint {
    path: PathBuf,
    model: Model,
    pub state: State,
}

impl Checkpoint {
    /// The checkpoint to resume from, whole and made with the same settings, if there is one.
    pub fn find(output: &Path, config: &Config) -> Result<Option<Self>> {
        let Some(path) = &path_for(output).filter(|path| path.exists()) else { return Ok(None) };
        if !config.run.resume {
            tracing::warn!(
                "{} holds an unfinished run, which this one will replace; stop now and add --resume to continue it",
                path.display()
            );
            return Ok(None);
        }
        let open = || {
            let model = Model::open(path)?;
            model.verify()?;
            Ok(Self { path: path.to_owned(), state: model.checkpoint()?, model })
        };
        let found = open().map_err(|error: Error| {
            Error::Data(format!("cannot resume, since {error}; restore the checkpoint, or delete it to start again"))
        })?;
        // A rate that depends on the corpus is checked once that is read.
        let learning_rate = config.settings.learning_rate.or(found.model.settings().learning_rate);
        found.check_settings(&Settings { learning_rate, ..config.settings.clone() })?;
        Ok(Some(found))
    }

    pub fn check_settings(&self, settings: &Settings) -> Result<()> {
        let (then, now) = (json!(self.model.settings()), json!(settings.as_stored()));
        let shown = |value: &serde_json::Value| if value.is_null() { "not set".into() } else { value.to_string() };
        let changed = now.as_object().into_iter().flatten().filter(|&(key, value)| then[key] != *value);
        let changes: Vec<String> = changed
            .map(|(key, value)| format!("{key} was {} and is now {}", shown(&then[key]), shown(value)))
            .collect();
        if changes.is_empty() { Ok(()) } else { Err(self.refusal(&changes.join(", and "))) }
    }

    pub fn refusal(&self, change: &str) -> Error {
        Error::Data(format!(
            "cannot resume from {}, since {change}; change that back, or leave out --resume to start again",
            self.path.display()
        ))
    }

    pub fn check_inputs(&self, inputs: &BTreeMap<String, u32>, work: Work) -> Result<()> {
        if self.state.schedule != work.schedule() {
            return Err(Error::Data(format!(
                "cannot resume from {}, since its schedule of batches is {:?} and this firth's is {:?}; \
                 use the firth that made it, or leave out --resume to start again",
                self.path.display(),
                self.state.schedule,
                work.schedule()
            )));
        }
        let training = self.model.training();
        match ["start-from", "freeze", "corpus"].into_iter().find(|&key| training.inputs.get(key) != inputs.get(key)) {
            Some("corpus") => Err(self.refusal("the corpus or its vocabulary has changed")),
            Some(key) => Err(self.refusal(&format!("the content of {key} has changed"))),
            None if training.batch_size != work.batch_size() || self.state.steps > work.steps() => {
                Err(self.refusal("its batch-size differs"))
            }
            None => Ok(()),
        }
    }

    /// Within the range of the setting, whatever the file says.
    pub fn batch_size(&self) -> usize {
        self.model.training().batch_size.clamp(*BATCH_SIZES.start(), *BATCH_SIZES.end())
    }

    /// See [`Training::shared_negatives`]. Within the range of the setting too.
    pub fn shared_negatives(&self) -> Option<usize> {
        self.training().shared_negatives.map(|shared| shared.clamp(*SHARED_NEGATIVES.start(), *SHARED_NEGATIVES.end()))
    }

    pub fn training(&self) -> &Training {
        self.model.training()
    }

    pub fn load(&self, backend: &mut dyn Backend, shape: &Shape) -> Result<()> {
        for side in Side::BOTH {
            let table = self.model.table(side)?;
            let dim = self.model.settings().dim;
            let state = (shape.dim > dim).then(|| self.model.state(side, shape.dim - dim)).transpose()?;
            for rows in shape.pieces(side) {
                let mut values = table.rows(rows.clone(), &mut Vec::new()).to_vec();
                if let Some(state) = &state {
                    let mut spare = Vec::new();
                    let states = state.rows(rows.clone(), &mut spare).chunks(shape.dim - dim);
                    values = values
                        .chunks(dim)
                        .zip(states)
                        .flat_map(|(vector, state)| vector.iter().chain(state))
                        .copied()
                        .collect();
                }
                backend.write(side, rows.start, &values)?;
            }
        }
        Ok(())
    }
}
