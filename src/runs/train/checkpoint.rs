//! Picking a training run up again.

use std::collections::BTreeMap;

use super::buckets::UsedBuckets;
use super::monitor::State;
use crate::basics::error::Result;
use crate::basics::words::Words;
use crate::config::{BATCH_SIZES, Config, SHARED_NEGATIVES, Shape, Side};
use crate::embeddings::model::Training;
use crate::embeddings::vectors::Values;
use crate::engine::backend::Backend;
use crate::runs::checkpoints::Resumed;

pub type Checkpoint = Resumed<State>;

impl Checkpoint {
    /// `config` with the settings that the run began with, whatever the defaults are now. Asking for others is an error.
    pub fn restore(&self, config: &Config) -> Result<Config> {
        if let Some(preset) = self.state.preset.as_ref().filter(|&preset| *preset != config.preset_name()) {
            return Err(self.refusal(&format!("preset was {preset} and is now {}", config.preset_name())));
        }
        let (tokens, words) = (self.training().corpus_words, self.model.words.len());
        let restored = config.resuming(self.model.settings(), tokens, words)?;
        self.check_settings(&restored.settings_for(tokens, words))?;
        Ok(restored)
    }

    pub fn check_inputs(&self, inputs: &BTreeMap<String, u32>, words: &Words) -> Result<()> {
        let has_changed = |key: &str| self.training().inputs.get(key) != inputs.get(key);
        if let Some(key) = ["start-from", "freeze"].into_iter().find(|key| has_changed(key)) {
            return Err(self.refusal(&format!("the content of {key} has changed")));
        }
        // A graph's digest is that of its walks, which another release may have drawn in another way.
        let has_other_walks = self.model.settings().graph && self.state.steps_per_epoch == 0;
        let has_same_words =
            || words.len() == self.model.words.len() && words.iter().all(|word| self.model.words.find(word).is_some());
        if has_changed("corpus") {
            if !(has_other_walks && has_same_words()) {
                return Err(self.refusal("the corpus or its vocabulary has changed"));
            }
            tracing::warn!(
                "the walks are not the checkpoint's: an earlier firth drew those, or the edges have changed"
            );
        }
        Ok(())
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

    /// `words` are the checkpoint's, though other walks may have put them in another order.
    pub fn load(
        &self,
        backend: &mut dyn Backend,
        shape: &Shape,
        words: &Words,
        buckets: Option<&UsedBuckets>,
    ) -> Result<()> {
        let dim = self.model.settings().dim;
        let is_reordered = words.parts() != self.model.words.parts();
        for side in Side::BOTH {
            let has_rows_of_words = side == Side::Input || self.model.has_contexts();
            let stored_row = |row: usize| match is_reordered && has_rows_of_words && row < words.len() {
                true => self.model.words.find(words.get(row)).unwrap_or(row),
                false if side == Side::Input => buckets.map_or(row, |buckets| buckets.rows[row] as usize),
                false => row,
            };
            let vectors = match side {
                Side::Input => Values::of_targets(&self.model)?,
                Side::Output => Values::Mapped(self.model.table(side)?),
            };
            let state = (shape.dim > dim).then(|| self.model.state(side, shape.dim - dim)).transpose()?;
            for rows in shape.pieces(side) {
                let (mut values, mut spare) = (Vec::new(), Vec::new());
                for row in rows.clone().map(stored_row) {
                    values.extend_from_slice(vectors.rows(dim, row..row + 1, &mut spare));
                    if let Some(table) = &state {
                        values.extend_from_slice(table.rows(row..row + 1, &mut spare));
                    }
                }
                backend.write(side, rows.start, &values)?;
            }
        }
        Ok(())
    }
}
