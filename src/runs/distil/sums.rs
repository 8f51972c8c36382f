//! The sums of a distillation so far. Its checkpoint is a model file of them, at the encoder's full width.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reduce::Rows;
use crate::basics::error::Result;
use crate::basics::simd::dot;
use crate::config::Settings;
use crate::embeddings::model::{Matrix, Teacher, Training};
use crate::embeddings::vectors::Vectors;
use crate::reading::corpus::Vocabulary;
use crate::runs::checkpoints::Resumed;

/// The same encoder gives slightly other values on another machine.
const SAME_ENCODER_COSINE: f32 = 0.9999;

#[derive(Deserialize, Serialize)]
pub struct State {
    pub texts_done: usize,
    /// The encoder's vector of a fixed text, at length 1.
    pub probe: Vec<f32>,
}

pub struct Sums<'a> {
    pub rows: Rows,
    pub state: State,
    pub vocabulary: &'a Vocabulary,
    pub settings: Settings,
    pub training: Training,
}

impl Sums<'_> {
    /// Fails if anything differs that the sums depend on. How they are reduced may change.
    pub fn resume(&mut self, resumed: &Resumed<State>) -> Result<()> {
        let encoding =
            |teacher: &Teacher| (teacher.mode.clone(), teacher.contexts, teacher.layer, teacher.prompt.clone());
        let (then, now, probe) = (resumed.model.training(), &self.training, &self.state.probe);
        if then.teacher.as_ref().map(encoding) != now.teacher.as_ref().map(encoding) {
            return Err(resumed.refusal("the mode, the contexts, the layer or the prompt changed"));
        }
        let is_same_encoder = resumed.state.probe.len() == probe.len()
            && dot(&resumed.state.probe, probe) >= SAME_ENCODER_COSINE * dot(probe, probe);
        if !is_same_encoder {
            return Err(resumed.refusal("the encoder changed"));
        }
        resumed.check_settings(&self.settings)?;
        if then.inputs != now.inputs || resumed.model.words.parts() != self.vocabulary.words.parts() {
            return Err(resumed.refusal("the corpus changed"));
        }
        self.rows.values = Vectors::of(&resumed.model, Matrix::Target)?.to_vec()?;
        self.state.texts_done = resumed.state.texts_done;
        Ok(())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        self.rows.save(path, self.vocabulary, &self.settings, self.training.clone(), Some(json!(self.state)))
    }
}
