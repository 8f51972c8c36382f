//! Picking a training run up again.

use std::collections::BTreeMap;
use std::path::Path;

use super::monitor::State;
use crate::basics::error::{Error, Result};
use crate::config::{BATCH_SIZES, Config, SHARED_NEGATIVES, Settings, Shape, Side};
use crate::embeddings::model::{Model, Training};
use crate::engine::backend::Backend;
use crate::engine::batch::Work;
use crate::runs::checkpoints::{Resumed, path_for};

/// The config of a run that is to be resumed, if it began with defaults, walks or rounds that have changed since.
pub fn earlier_config(output: &Path, config: &Config) -> Option<Config> {
    // Whatever is wrong with the checkpoint is reported when it is opened for good.
    let checkpoint = Model::open(path_for(output).filter(|_| config.run.resume)?).ok()?;
    let mut candidates = [Some(config.clone()), config.with_earlier_defaults()].into_iter().flatten();
    let (tokens, words) = (checkpoint.training().corpus_words, checkpoint.words.len());
    let mut earlier = candidates.find_map(|candidate| {
        // The first releases did not fit their defaults to a small corpus.
        let rate = candidate.settings.resolve_for(tokens).rate;
        let settings = Settings { learning_rate: Some(rate), ..candidate.settings.with_model_defaults() };
        let mut unfitted = Config { settings, ..candidate.clone() };
        unfitted.provenance.named.insert("sample".into());
        [candidate, unfitted]
            .into_iter()
            .find(|own| own.settings_for(tokens, words).as_stored() == *checkpoint.settings())
    })?;
    earlier.provenance.first_walks = checkpoint.checkpoint::<State>().is_ok_and(|state| !state.second_walks);
    // The first releases chose rounds as a user would, and left the rate alone.
    earlier.run.merge_every = earlier.run.merge_every.or(checkpoint.config().run.merge_every);
    Some(earlier)
}

pub type Checkpoint = Resumed<State>;

impl Checkpoint {
    /// The checkpoint to resume from, whole and made with the same settings, if there is one.
    pub fn for_run(output: &Path, config: &Config) -> Result<Option<Self>> {
        let Some(found) = Self::find(output, &config.run)? else { return Ok(None) };
        // The corpus may have changed since, so these are checked again once it is read.
        found.check_settings(&config.settings_for(found.training().corpus_words, found.model.words.len()))?;
        Ok(Some(found))
    }

    pub fn check_inputs(&self, inputs: &BTreeMap<String, u32>, work: Work) -> Result<()> {
        if self.state.schedule != work.schedule() {
            return Err(Error::Data(format!(
                "cannot resume from {}, since its schedule of batches is {:?} and this firth's is {:?}; \
                 use the firth that made it, or leave out --resume to start again",
                self.model.path().display(),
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
