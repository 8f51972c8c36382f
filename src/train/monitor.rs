//! Following a run: its losses, its speed, and whether it has diverged.

use std::ops::ControlFlow;
use std::time::Instant;

use crate::backend::Outcome;
use crate::batch::Plan;
use crate::{Error, Result};

/// How far a run has come.
#[derive(Clone, Debug)]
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

pub struct Monitor<'a> {
    plan: &'a Plan<'a>,
    corpus_words: u64,
    clock: Instant,
    steps: u64,
    epoch: Outcome,
    recent: Outcome,
    trained: bool,
    losses: Vec<f64>,
    /// The loss that ended the run.
    diverged: Option<f64>,
}

impl<'a> Monitor<'a> {
    pub fn new(plan: &'a Plan<'a>, corpus_words: u64) -> Self {
        let none = Outcome::default();
        Self { plan, corpus_words, clock: Instant::now(), steps: 0, epoch: none, recent: none, trained: false, losses: Vec::new(), diverged: None }
    }

    pub fn seconds(&self) -> f64 {
        self.clock.elapsed().as_secs_f64()
    }

    /// Takes in one step. `Break` once the run has diverged.
    pub fn add(&mut self, outcome: Outcome) -> ControlFlow<(), Progress> {
        let settings = self.plan.settings;
        self.steps += 1;
        self.epoch += outcome;
        self.recent += outcome;
        self.trained |= outcome.pairs > 0;
        if self.recent.pairs >= PAIRS_TO_JUDGE || !self.recent.loss.is_finite() || self.steps == self.plan.steps() {
            let loss = mean(std::mem::take(&mut self.recent));
            let untrained = (1 + settings.negatives) as f64 * std::f64::consts::LN_2;
            if loss.is_nan() || loss > DIVERGED * untrained {
                self.diverged.get_or_insert(loss);
            }
        }
        if self.diverged.is_some() {
            return ControlFlow::Break(());
        }

        let words = self.losses.len() as u64 * self.corpus_words + self.epoch.words;
        let progress = Progress {
            epoch: self.losses.len() as u32 + 1,
            epochs: settings.epochs,
            epoch_done: self.steps.is_multiple_of(self.plan.steps_per_epoch),
            words,
            total_words: self.corpus_words * u64::from(settings.epochs),
            words_per_second: words as f64 / self.seconds(),
            loss: mean(self.epoch),
            rate: self.plan.rate(self.steps - 1).into(),
        };
        if progress.epoch_done {
            self.losses.push(mean(std::mem::take(&mut self.epoch)));
        }
        ControlFlow::Continue(progress)
    }

    /// The loss of each epoch, if the run reached a sound end.
    pub fn finish(self) -> Result<Vec<f64>> {
        let settings = self.plan.settings;
        if let Some(loss) = self.diverged {
            let (epoch, rate) = (self.losses.len() + 1, settings.learning_rate);
            Err(Error::Diverged(format!("training diverged in epoch {epoch} (the loss reached {loss:.3e}), so no model was saved; lower learning-rate from {rate}")))
        } else if self.steps < self.plan.steps() {
            Err(Error::Interrupted(format!("interrupted in epoch {}, so no model was saved", self.losses.len() + 1)))
        } else if !self.trained {
            Err(Error::Data(format!("there are no pairs to train: sample {} dropped them all; raise it, or set it to 0", settings.sample)))
        } else {
            Ok(self.losses)
        }
    }
}

fn mean(outcome: Outcome) -> f64 {
    outcome.loss / outcome.pairs.max(1) as f64
}
