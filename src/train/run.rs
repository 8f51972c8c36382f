//! The course of a run: read, start or resume, take steps with pauses to save and score, and save.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::checkpoint::{self, Checkpoint};
use super::metrics::Metrics;
use super::monitor::{Monitor, State};
use super::origin::Origin;
use super::{Progress, Report, start};
use crate::backend::{Backend, Shape};
use crate::batch::{LONGEST_LINE, Plan, Side};
use crate::corpus::{Corpus, LINE_START};
use crate::eval::{Benchmark, Evaluation, Protocol};
use crate::model::{self, Contents, Training};
use crate::settings::{Config, WindowKind};
use crate::vectors::Vectors;
use crate::words::Words;
use crate::{Error, Result};

/// Scores during a run use at most this many words, so that a huge W is not copied to the host.
const SCORED_WORDS: usize = 1_000_000;

type Listener<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + 'a;

struct Run<'a> {
    config: &'a Config,
    plan: &'a Plan<'a>,
    words: &'a Arc<Words>,
    sets: &'a [Benchmark],
    checkpoint: &'a Path,
    backend: Box<dyn Backend>,
    monitor: Monitor<'a>,
    contents: Contents<'a>,
}

pub fn run(
    config: &Config,
    output: &Path,
    sets: &[Benchmark],
    adapter: Option<&wgpu::Adapter>,
    listener: &mut Listener,
) -> Result<Report> {
    let settings = &config.settings;
    let checkpoint = &checkpoint::path_for(output);
    let resumed = Checkpoint::find(checkpoint, config)?;
    let origin = config.start_from.as_deref().map(|path| Origin::open(path, config)).transpose()?;
    let clock = Instant::now();
    let corpus = Corpus::read_after(config, origin.as_ref().map(|origin| &origin.vocabulary))?;
    let (words, corpus_words) = (&corpus.words, corpus.token_count());
    tracing::info!(
        "read {corpus_words} tokens in {:.1} s; {} words get vectors",
        clock.elapsed().as_secs_f64(),
        words.len()
    );

    let mut plan = Plan::new(settings, corpus.tokens(), &corpus.counts);
    check_plan(&plan, &corpus)?;
    let mut counts = corpus.counts.clone();
    let mut inputs = BTreeMap::from([("corpus".to_owned(), corpus.checksum())]);
    if let Some(origin) = &origin {
        plan.frozen = origin.frozen_rows(words);
        counts
            .iter_mut()
            .zip(words.iter())
            .for_each(|(count, word)| *count = count.saturating_add(origin.vocabulary.count_of(word)));
        inputs.extend([
            ("start-from".into(), origin.checksum()),
            ("freeze".into(), crc32fast::hash(origin.frozen.parts().0)),
        ]);
    }
    resumed.iter().try_for_each(|resumed| resumed.check_inputs(&inputs, &plan))?;

    let shape = Shape { rows: [words.len(); 2], dim: settings.dim, precision: settings.precision };
    let start::Opened { mut backend, device, mut synchronous } = start::open(&config.run, adapter, shape, &plan)?;
    let state = match (resumed, origin) {
        (Some(resumed), _) => {
            tracing::info!("resuming at step {} of {}", resumed.state.steps, plan.steps());
            synchronous &= resumed.was_synchronous();
            resumed.load(backend.as_mut(), &shape).map(|()| resumed.state)?
        }
        (None, Some(origin)) => {
            origin.load(backend.as_mut(), &shape, words, settings.seed).map(|()| State::default())?
        }
        (None, None) => start::randomise(backend.as_mut(), &shape, settings.seed).map(|()| State::default())?,
    };

    let training =
        Training { device, synchronous, corpus_words, batch_size: plan.batch_size, losses: Vec::new(), inputs };
    let contents = Contents { words, counts: &counts, settings, training, checkpoint: None, shape };
    let mut run = Run {
        config,
        plan: &plan,
        words,
        sets,
        checkpoint,
        backend,
        monitor: Monitor::new(&plan, corpus_words, state),
        contents,
    };
    let scores = run
        .take_steps(listener)
        .and_then(|()| run.save(output))
        .and_then(|()| run.score())
        .map_err(|error| run.with_advice(error))?;
    // The finished model takes its place. If it cannot be removed, it is only clutter.
    let _ = std::fs::remove_file(checkpoint);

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

fn check_plan(plan: &Plan, corpus: &Corpus) -> Result<()> {
    let mut known = 0;
    let makes_a_pair = |token: &u32| {
        known = if token & LINE_START == 0 { known } else { 0 }
            + u32::from(((token & !LINE_START) as usize) < corpus.words.len());
        known == 2
    };
    if !corpus.tokens().iter().any(makes_a_pair) {
        return Err(Error::Data("there are no pairs to train: no line has two words of the vocabulary; put a sentence on each line, or lower min-count".into()));
    }
    if plan.settings.window_kind == WindowKind::Line && plan.longest_line() > LONGEST_LINE {
        let longest = plan.longest_line();
        return Err(Error::Data(format!(
            "a line has {longest} tokens, but window-kind line allows {LONGEST_LINE}; split such lines, or use window-kind fixed"
        )));
    }
    tracing::debug!("{} steps of about {} tokens", plan.steps(), plan.batch_size);
    if plan.kept_share() < 0.25 {
        let (sample, percent) = (plan.settings.sample, 100.0 * plan.kept_share());
        tracing::warn!(
            "sample {sample} and min-count keep only {percent:.1}% of the tokens; for a small vocabulary, raise sample or set it to 0"
        );
    }
    Ok(())
}

impl Run<'_> {
    fn take_steps(&mut self, listener: &mut Listener) -> Result<()> {
        let (plan, options) = (self.plan, &self.config.run);
        let mut metrics =
            options.metrics.as_deref().map(|path| Metrics::open(path, self.monitor.state.losses.len())).transpose()?;
        let is_due = |saved: Instant| {
            options.checkpoint_every > 0.0 && saved.elapsed().as_secs_f64() >= options.checkpoint_every
        };
        let mut saved = Instant::now();
        while self.monitor.state.steps < plan.steps() {
            let first = self.monitor.state.steps;
            let last =
                if metrics.is_some() { (first + 1).next_multiple_of(plan.steps_per_epoch) } else { plan.steps() };
            let (mut latest, mut interrupted) = (None, false);
            self.monitor.restart_clock();
            self.backend.run(plan, first..last, &mut |outcome| {
                interrupted |= listener(latest.insert(self.monitor.add(outcome)?)).is_break();
                if interrupted || is_due(saved) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            self.monitor.check()?;
            if let (Some(metrics), Some(progress)) = (&mut metrics, latest.filter(|latest| latest.epoch_done)) {
                metrics.add(&progress, &self.score()?);
            }
            if interrupted {
                self.save(self.checkpoint)?;
                return Err(Error::Interrupted(format!(
                    "interrupted; the same command with --resume continues from {}",
                    self.checkpoint.display()
                )));
            }
            if is_due(saved) && self.monitor.state.steps < plan.steps() {
                match self.save(self.checkpoint) {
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
        self.contents.checkpoint = (path == self.checkpoint).then(|| serde_json::json!(self.monitor.state));
        model::save(path, &self.contents, self.backend.as_mut())?;
        tracing::debug!("saved {} at step {}", path.display(), self.monitor.state.steps);
        Ok(())
    }

    fn score(&mut self) -> Result<Vec<Evaluation>> {
        if self.sets.is_empty() {
            return Ok(Vec::new());
        }
        let shape = Shape { rows: [self.words.len().min(SCORED_WORDS); 2], ..self.contents.shape };
        let mut values = Vec::with_capacity(shape.rows[0] * shape.dim);
        for rows in shape.pieces(Side::Input) {
            values.extend(self.backend.read(Side::Input, rows)?);
        }
        let vectors = Vectors::from_values(self.words.iter().take(SCORED_WORDS).collect::<Words>(), shape.dim, values);
        Ok(self.sets.iter().map(|set| set.evaluate(&vectors, &Protocol::default())).collect())
    }

    /// Adds how to go on after a failure of the disk or the device.
    fn with_advice(&self, error: Error) -> Error {
        let advice = if self.checkpoint.exists() {
            format!("once that is mended, the same command with --resume continues from {}", self.checkpoint.display())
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
