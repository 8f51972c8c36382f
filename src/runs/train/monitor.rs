//! Following a run: its losses, its speed, and whether it has diverged.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::diagnosis;
use crate::basics::error::{Error, Result};
use crate::engine::backend::Outcome;
use crate::engine::batch::Work;

/// How far a run has come.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Progress {
    /// The epoch of the latest step, counted from 1.
    pub epoch: u32,
    /// Epochs in the run.
    pub epochs: u32,
    /// Whether the latest step ended its epoch.
    pub epoch_done: bool,
    /// Corpus words passed, over all epochs.
    pub words: u64,
    /// What `words` will be at the end.
    pub total_words: u64,
    /// The speed so far.
    pub words_per_second: f64,
    /// The mean loss of this epoch so far.
    pub loss: f64,
    /// The rate of the latest step.
    pub rate: f64,
}

/// A run whose loss is this many times that of an untrained model has diverged. Neither integer sums
/// nor the limit on a step's length let a NaN through, so the loss is the only witness.
const DIVERGED: f64 = 3.0;
/// Pairs to judge that by, so that one odd batch is no verdict.
const PAIRS_TO_JUDGE: u64 = 100_000;

/// Where a run stands. With the matrices, this is all that a checkpoint needs.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct State {
    pub steps: u64,
    /// Zero if the checkpoint does not say.
    #[serde(default)]
    pub steps_per_epoch: u64,
    /// The preset that the run began with, or `none`. A checkpoint need not say.
    #[serde(default)]
    pub preset: Option<String>,
    /// The mean loss of each finished epoch.
    pub losses: Vec<f64>,
    /// Time spent on steps.
    pub seconds: f64,
    /// Whether the matrices are still in 16-bit fixed point.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fixed_point: bool,
    epoch: Outcome,
    recent: Outcome,
    /// The steps of the last tenth of the run.
    #[serde(default)]
    ending: Outcome,
    trained: bool,
}

impl State {
    /// Counts the same share of the run in the steps of `work`, which need not be those that were taken.
    pub fn count_in(&mut self, work: Work, corpus_words: u64) {
        let steps_per_epoch = work.steps_per_epoch();
        if self.steps_per_epoch != steps_per_epoch {
            let share_of_epoch = self.epoch.words as f64 / corpus_words.max(1) as f64;
            let steps_in_epoch = (share_of_epoch * steps_per_epoch as f64).round() as u64;
            self.steps = self.losses.len() as u64 * steps_per_epoch + steps_in_epoch.min(steps_per_epoch - 1);
            self.steps_per_epoch = steps_per_epoch;
        }
        self.steps = self.steps.min(work.steps());
    }
}

pub struct Monitor<'a> {
    work: Work<'a>,
    corpus_words: u64,
    pub state: State,
    /// The loss that ended the run.
    diverged: Option<f64>,
}

impl<'a> Monitor<'a> {
    pub fn new(work: Work<'a>, corpus_words: u64, state: State) -> Self {
        Self { work, corpus_words, state, diverged: None }
    }

    /// Takes in one step, which took `seconds`. `Break` once the run has diverged.
    pub fn add(&mut self, outcome: Outcome, seconds: f64) -> ControlFlow<(), Progress> {
        let settings = self.work.settings();
        self.state.seconds += seconds;
        self.state.steps += 1;
        self.state.epoch += outcome;
        self.state.recent += outcome;
        if self.state.steps > self.work.steps() / 10 * 9 {
            self.state.ending += outcome;
        }
        self.state.trained |= outcome.pairs > 0;
        if self.state.recent.pairs >= PAIRS_TO_JUDGE
            || !self.state.recent.loss.is_finite()
            || self.state.steps == self.work.steps()
        {
            let loss = mean(std::mem::take(&mut self.state.recent));
            if has_diverged(self.work, loss) {
                self.diverged.get_or_insert(loss);
            }
        }
        if self.diverged.is_some() {
            return ControlFlow::Break(());
        }

        let words = self.state.losses.len() as u64 * self.corpus_words + self.state.epoch.words;
        let progress = Progress {
            epoch: self.state.losses.len() as u32 + 1,
            epochs: settings.epochs,
            epoch_done: self.state.steps.is_multiple_of(self.work.steps_per_epoch()),
            words,
            total_words: self.corpus_words * u64::from(settings.epochs),
            words_per_second: words as f64 / self.state.seconds,
            loss: mean(self.state.epoch),
            rate: self.work.rate(self.state.steps - 1),
        };
        if progress.epoch_done {
            self.state.losses.push(mean(std::mem::take(&mut self.state.epoch)));
        }
        ControlFlow::Continue(progress)
    }

    /// Warns if a finished run's losses say that it learned nothing of use.
    pub fn warn_if_poor(&self) {
        if let Some(warning) = diagnosis::warning(self.work, &self.state.losses, mean(self.state.ending)) {
            tracing::warn!("{warning}");
        }
    }

    pub fn has_trained(&self) -> bool {
        self.state.trained
    }

    /// Fails if the run has diverged.
    pub fn check(&self) -> Result<()> {
        let Some(loss) = self.diverged else { return Ok(()) };
        let (epoch, cause) = (self.state.losses.len() + 1, diagnosis::cause_of_rise(self.work));
        Err(Error::Diverged(format!(
            "training diverged in epoch {epoch} (the loss reached {loss:.3e}), so no model was saved; {cause}"
        )))
    }

    /// Fails if the run has ended without training anything.
    pub fn check_trained(&self) -> Result<()> {
        if self.state.steps < self.work.steps() || self.state.trained {
            return Ok(());
        }
        Err(Error::Data(format!(
            "there are no pairs to train: sample {} dropped them all; raise it, or set it to 0",
            self.work.settings().sample
        )))
    }
}

/// Judging by the mean loss of a pair.
pub fn has_diverged(work: Work, loss: f64) -> bool {
    loss.is_nan() || loss > DIVERGED * work.untrained_loss()
}

fn mean(outcome: Outcome) -> f64 {
    outcome.loss / outcome.pairs.max(1) as f64
}
