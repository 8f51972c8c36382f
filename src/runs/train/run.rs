//! The course of a run: start or resume, take steps with pauses to save and score, and save.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::time::Instant;

use super::checkpoint::{self, Checkpoint};
use super::metrics::Metrics;
use super::monitor::{Monitor, State};
use super::{Job, Listener, Report, start};
use crate::analysis::eval::{Evaluation, Protocol};
use crate::basics::error::{Error, Result};
use crate::basics::ranges::split;
use crate::basics::simd;
use crate::basics::words::Words;
use crate::config::{Settings, Shape, Side};
use crate::embeddings::model::{self, Contents, Matrix, Training};
use crate::embeddings::vectors::{Values, Vectors};
use crate::engine::backend::{Backend, rounds};
use crate::engine::batch::Work;

/// Scores during a run use at most this many words, so that a huge W is not copied to the host.
const SCORED_WORDS: usize = 1_000_000;

/// What a run is about.
pub struct Subject<'a> {
    /// As the model's file will store them.
    pub settings: &'a Settings,
    pub words: &'a Words,
    pub counts: &'a [u64],
    pub labels: &'a Words,
    pub corpus_words: u64,
    /// Digests that a checkpoint must share.
    pub inputs: BTreeMap<String, u32>,
}

struct Run<'a> {
    job: Job<'a>,
    work: Work<'a>,
    /// `None` where the output is a pipe or a device.
    checkpoint: Option<&'a Path>,
    backend: Box<dyn Backend>,
    monitor: Monitor<'a>,
    contents: Contents<'a>,
}

/// `begin` gives the matrices their first values, unless the run is resumed.
pub(super) fn run(
    job: Job,
    work: Work,
    subject: &Subject,
    resumed: Option<Checkpoint>,
    begin: impl FnOnce(&mut dyn Backend, &Shape) -> Result<()>,
    listener: &mut Listener,
) -> Result<Report> {
    let &Subject { settings, words, counts, labels, corpus_words, ref inputs } = subject;
    let shape = work.shape();
    let checkpoint = checkpoint::path_for(job.output);
    let checkpoint = checkpoint.as_deref();
    if let Some(resumed) = &resumed {
        resumed.check_inputs(inputs, work)?;
        resumed.check_settings(settings)?;
    }
    let start::Opened { mut backend, device, mut synchronous } = start::open(&job.config.run, job.adapter, work)?;
    let state = match resumed {
        Some(resumed) => {
            tracing::info!("resuming at step {} of {}", resumed.state.steps, work.steps());
            synchronous &= resumed.was_synchronous();
            resumed.load(backend.as_mut(), &shape)?;
            resumed.state
        }
        None => {
            begin(backend.as_mut(), &shape)?;
            State::at_start(work)
        }
    };

    let training = Training {
        device,
        synchronous,
        corpus_words,
        batch_size: work.batch_size(),
        inputs: inputs.clone(),
        ..Training::reading_as(&job.config.run)
    };
    let contents = Contents { words, counts, labels, settings, training, checkpoint: None };
    let mut run = Run { job, work, checkpoint, backend, monitor: Monitor::new(work, corpus_words, state), contents };
    let scores = run
        .take_steps(listener)
        .and_then(|()| run.save(job.output))
        .and_then(|()| run.score())
        .map_err(|error| run.with_advice(error))?;
    run.monitor.warn_if_poor();
    // The finished model takes its place. If it cannot be removed, it is only clutter.
    let _ = checkpoint.map(std::fs::remove_file);

    let State { losses, seconds, .. } = run.monitor.state;
    let words_per_second = corpus_words as f64 * f64::from(settings.epochs) / seconds;
    Ok(Report {
        device: run.contents.training.device,
        vocabulary: words.len(),
        corpus_words,
        train_seconds: seconds,
        words_per_second,
        losses,
        scores,
    })
}

impl Run<'_> {
    fn take_steps(&mut self, listener: &mut Listener) -> Result<()> {
        let (work, options) = (self.work, &self.job.config.run);
        let mut metrics =
            options.metrics.as_deref().map(|path| Metrics::open(path, self.monitor.state.losses.len())).transpose()?;
        let has_checkpoint = self.checkpoint.is_some();
        let is_due = |saved: Instant| {
            has_checkpoint
                && options.checkpoint_every > 0.0
                && saved.elapsed().as_secs_f64() >= options.checkpoint_every
        };
        let mut saved = Instant::now();
        while self.monitor.state.steps < work.steps() {
            let first = self.monitor.state.steps;
            let last =
                if metrics.is_some() { (first + 1).next_multiple_of(work.steps_per_epoch()) } else { work.steps() };
            let (mut latest, mut interrupted) = (None, false);
            rounds::run(self.backend.as_mut(), work, first..last, |round| {
                let seconds_each = round.seconds / round.outcomes.len() as f64;
                for outcome in round.outcomes {
                    let progress = self.monitor.add(outcome, seconds_each)?;
                    if listener(&progress).is_break() {
                        interrupted = true;
                    }
                    latest = Some(progress);
                }
                if interrupted || is_due(saved) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            self.monitor.check()?;
            if let (Some(metrics), Some(progress)) = (&mut metrics, latest.filter(|latest| latest.epoch_done)) {
                metrics.add(&progress, &self.score()?);
            }
            if interrupted {
                let Some(checkpoint) = self.checkpoint else {
                    return Err(Error::Interrupted(
                        "interrupted; an output that is not a file has no checkpoint".into(),
                    ));
                };
                self.save(checkpoint)?;
                return Err(Error::Interrupted(format!(
                    "interrupted; the same command with --resume continues from {}",
                    checkpoint.display()
                )));
            }
            if let Some(checkpoint) = self.checkpoint
                && is_due(saved)
                && self.monitor.state.steps < work.steps()
            {
                match self.save(checkpoint) {
                    Err(error @ Error::Io { .. }) => tracing::warn!(
                        "{error}; training goes on, but make room before it ends, or the model cannot be saved"
                    ),
                    other => other?,
                }
                saved = Instant::now();
            }
        }
        Ok(())
    }

    fn save(&mut self, path: &Path) -> Result<()> {
        self.contents.training.losses.clone_from(&self.monitor.state.losses);
        self.contents.checkpoint = (Some(path) == self.checkpoint).then(|| serde_json::json!(self.monitor.state));
        self.contents.save(path, &self.work.shape(), &[], |side, rows| self.backend.read(side, rows))?;
        tracing::debug!("saved {} at step {}", path.display(), self.monitor.state.steps);
        Ok(())
    }

    fn score(&mut self) -> Result<Vec<Evaluation>> {
        if self.job.sets.is_empty() {
            return Ok(Vec::new());
        }
        let (shape, settings) = (self.work.shape(), self.contents.settings);
        let words: Words = self.contents.words.iter().take(SCORED_WORDS).collect();
        let mut read = |side: Side, rows: Range<usize>| {
            let mut values = Vec::with_capacity(rows.len() * settings.dim);
            for piece in split(rows, 4096) {
                values.extend(shape.columns(self.backend.read(side, piece)?, 0..settings.dim));
            }
            Ok::<_, Error>(values)
        };
        let matrix = model::default_matrix(settings);
        let mut values = read(if matrix == Matrix::Context { Side::Output } else { Side::Input }, 0..words.len())?;
        if matrix == Matrix::Sum {
            simd::add_scaled(&mut values, 1.0, &read(Side::Output, 0..words.len())?);
        }
        let vectors = match settings.hashing() {
            Some(hashing) => {
                values.extend(read(Side::Input, shape.rows[1]..shape.rows[0])?);
                Vectors::from_ngrams(words.len(), words.into(), settings.dim, hashing, Values::Owned(values.into()))
            }
            None => Vectors::from_values(words, settings.dim, values),
        };
        Ok(self.job.sets.iter().map(|set| set.evaluate(&vectors, &Protocol::default())).collect())
    }

    /// Adds how to go on after a failure of the disk or the device.
    fn with_advice(&self, error: Error) -> Error {
        let advice = if let Some(checkpoint) = self.checkpoint.filter(|path| path.exists()) {
            format!("once that is mended, the same command with --resume continues from {}", checkpoint.display())
        } else {
            "no checkpoint was saved yet, so once that is mended, start again".into()
        };
        match error {
            Error::Device(cause) => Error::Device(format!("{cause}; {advice}, on this or any other device")),
            Error::Io { action, path, source } => {
                Error::Io { action, path, source: std::io::Error::new(source.kind(), format!("{source}; {advice}")) }
            }
            other => other,
        }
    }
}
