//! Pausing a distillation. Its checkpoint is a model file of the sums so far, at the encoder's full width.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reduce::Rows;
use super::run::{Run, save};
use crate::basics::error::{Error, Result};
use crate::basics::simd::dot;
use crate::config::Settings;
use crate::embeddings::model::{Matrix, Model, Teacher, Training};
use crate::embeddings::vectors::{Vectors, unit};
use crate::reading::corpus::Vocabulary;
pub(super) use crate::runs::train::checkpoint_path as path_for;

/// The same encoder gives slightly other values on another machine.
const SAME_ENCODER_COSINE: f32 = 0.9999;

#[derive(Deserialize, Serialize)]
struct State {
    texts_done: usize,
    /// The encoder's vector of a fixed text.
    probe: Vec<f32>,
}

pub struct Checkpoints<'a> {
    path: Option<PathBuf>,
    resumes: bool,
    interval: Option<Duration>,
    saved: Instant,
    vocabulary: &'a Vocabulary,
    settings: Settings,
    training: Training,
    probe: Vec<f32>,
}

impl<'a> Checkpoints<'a> {
    pub fn new(run: &Run, vocabulary: &'a Vocabulary, settings: Settings, training: Training) -> Self {
        let seconds = run.config.run.checkpoint_every;
        Self {
            path: path_for(run.output),
            resumes: run.config.run.resume,
            interval: (seconds > 0.0).then(|| Duration::from_secs_f64(seconds)),
            saved: Instant::now(),
            vocabulary,
            settings,
            training,
            probe: unit(run.encoder.probe.clone()),
        }
    }

    /// Fills `rows` from the checkpoint if there is one to resume, and returns the texts that it had done.
    pub fn resume(&self, rows: &mut Rows) -> Result<usize> {
        let Some(path) = self.path.as_ref().filter(|path| path.exists()) else { return Ok(0) };
        let shown = path.display();
        if !self.resumes {
            tracing::warn!(
                "{shown} holds an unfinished run, which this one will replace; stop now and add --resume to continue it"
            );
            return Ok(0);
        }
        let refusal = |cause: String| {
            Error::Data(format!("cannot resume from {shown}, since {cause}; leave out --resume to start again"))
        };
        let model = Model::open(path).map_err(|error| refusal(error.to_string()))?;
        let state: State = model.checkpoint().map_err(|_| refusal("it is not from a distillation".into()))?;
        if let Some(change) = self.change(&model, &state) {
            return Err(refusal(format!("{change} changed")));
        }
        let sums = Vectors::of(&model, Matrix::Target).map_err(|error| refusal(error.to_string()))?;
        rows.values = sums.to_vec()?;
        Ok(state.texts_done)
    }

    /// What differs that the sums depend on. How they are reduced may change.
    fn change(&self, model: &Model, state: &State) -> Option<&'static str> {
        let encoding = |teacher: &Teacher| (teacher.mode.clone(), teacher.contexts, teacher.layer);
        let (then, now) = (model.training(), &self.training);
        if then.teacher.as_ref().map(encoding) != now.teacher.as_ref().map(encoding) {
            Some("the mode, the contexts or the layer")
        } else if state.probe.len() != self.probe.len()
            || dot(&state.probe, &self.probe) < SAME_ENCODER_COSINE * dot(&self.probe, &self.probe)
        {
            Some("the encoder")
        } else if *model.settings() != self.settings.as_stored() {
            Some("the seed or how the corpus is read")
        } else if then.inputs != now.inputs || model.words.parts() != self.vocabulary.words.parts() {
            Some("the corpus")
        } else {
            None
        }
    }

    pub fn save_if_due(&mut self, rows: &Rows, done: usize) -> Result<()> {
        if self.interval.is_some_and(|interval| self.saved.elapsed() >= interval) {
            self.save(rows, done)?;
            self.saved = Instant::now();
        }
        Ok(())
    }

    /// Saves, and returns the error that ends the run.
    pub fn stop(&self, rows: &Rows, done: usize) -> Error {
        match (self.save(rows, done), &self.path) {
            (Err(error), _) => error,
            (Ok(()), None) => Error::Interrupted("interrupted, and an output that is no file has no checkpoint".into()),
            (Ok(()), Some(path)) => {
                Error::Interrupted(format!("interrupted; --resume continues from {}", path.display()))
            }
        }
    }

    fn save(&self, rows: &Rows, texts_done: usize) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let state = json!(State { texts_done, probe: self.probe.clone() });
        save(path, self.vocabulary, &self.settings, self.training.clone(), rows, Some(state))
    }
}

pub fn remove(output: &Path) {
    // There may be none.
    let _ = path_for(output).map(std::fs::remove_file);
}
