//! The course of a run: start or resume, take steps with pauses to save and score, and save.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::buckets::{self, UsedBuckets};
use super::checkpoint::Checkpoint;
use super::devices::{self, Opened};
use super::metrics::Metrics;
use super::monitor::{Monitor, State};
use super::{Job, Listener, Next, Pause, Report, items, scoring};
use crate::analysis::eval::{Benchmark, Evaluation, Protocol, choose_rules};
use crate::basics::error::{Error, Result};
use crate::basics::words::Words;
use crate::config::{Rule, Settings, Shape, Side};
use crate::embeddings::model::{Blend, Contents, Start, Training};
use crate::embeddings::vectors::Vectors;
use crate::engine::backend::exchange::{Exchange, Subwords};
use crate::engine::backend::replicas::Merging;
use crate::engine::backend::{Backend, rounds};
use crate::engine::batch::Work;
use crate::reading::corpus::seen::Seen;
use crate::reading::sequences::ItemCounts;
use crate::reading::table;
use crate::runs::checkpoints::{self, Saver};

/// What a run is about.
pub struct Subject<'a> {
    /// As the model's file will store them.
    pub settings: &'a Settings,
    pub words: &'a Words,
    pub counts: &'a [u64],
    pub labels: &'a Words,
    pub label_counts: &'a [u64],
    pub corpus_words: u64,
    /// Digests that a checkpoint must share.
    pub inputs: BTreeMap<String, u32>,
    /// If there are several replicas.
    pub merging: Option<Merging>,
    /// Whether to take the steps in 16-bit fixed point, if they are on the CPU.
    pub fixed_point: bool,
    /// See [`Training::shared_negatives`].
    pub shared_negatives: Option<usize>,
    /// See [`Training::seen`].
    pub seen: Seen,
    /// If the steps know only the buckets that are in use.
    pub buckets: Option<&'a UsedBuckets<'a>>,
    /// If the file is to leave out the buckets that still have these values.
    pub bucket_start: Option<Start>,
    /// If the steps know no buckets at all.
    pub exchanged: Option<&'a Subwords>,
    /// If the corpus is events.
    pub item_counts: Option<Arc<ItemCounts>>,
    /// See [`Training::blend`].
    pub blend: Option<Blend>,
}

struct Run<'a> {
    job: Job<'a>,
    work: Work<'a>,
    /// That of the back end.
    shape: Shape,
    /// If the back end holds all buckets, and the file will not.
    bucket_start: Option<Start>,
    /// `None` where the output is a pipe or a device, and on all ranks but the first.
    checkpoint: Option<&'a Path>,
    /// Whether that file is this run's.
    has_checkpoint: bool,
    /// Whether the matrices hold exactly the steps that the monitor has counted.
    is_at_rest: bool,
    backend: Box<dyn Backend + 'a>,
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
    let &Subject { settings, words, counts, labels, label_counts, corpus_words, ref inputs, merging, buckets, .. } =
        subject;
    let shape = subject.exchanged.map_or(work.shape(), |subwords| subwords.shape);
    let checkpoint = if job.ranks.is_first() { checkpoints::path_for(job.output) } else { None };
    let checkpoint = checkpoint.as_deref();
    if let Some(resumed) = &resumed {
        resumed.check_inputs(inputs, words)?;
    }
    let Opened { mut backend, device, mut synchronous } = match (work, merging) {
        (Work::Tiles(plan), Some(merging)) => {
            devices::open_replicas(&job.config.run, job.places, job.ranks, plan, merging)?
        }
        _ => {
            let was_on_cpu = resumed.as_ref().map(|resumed| resumed.training().device == "cpu");
            devices::open_one(&job.config.run, &job.places[0], work, subject.fixed_point, was_on_cpu)?
        }
    };
    if let (Work::Tiles(plan), Some(subwords)) = (work, subject.exchanged) {
        backend = Box::new(Exchange::new(plan, subwords, backend)?);
    }
    let mut fixed_point = backend.is_fixed_point();
    if resumed.is_none() {
        begin(backend.as_mut(), &shape)?;
    }
    let has_checkpoint = resumed.is_some();
    let mut state = resumed.as_ref().map_or_else(State::default, |resumed| resumed.state.clone());
    state.count_in(work, corpus_words);
    state.preset = Some(job.config.preset_name());
    if let Some(resumed) = resumed {
        tracing::info!("resuming at step {} of {}", state.steps, work.steps());
        synchronous &= resumed.training().synchronous;
        fixed_point = resumed.training().fixed_point;
        resumed.load(backend.as_mut(), &shape, words, buckets)?;
    }

    job.config.run.stop.check()?;
    let training = Training {
        device,
        synchronous,
        corpus_words,
        batch_size: work.batch_size(),
        replicas: merging.map(|_| job.replicas()),
        merge_every: merging.map(|merging| merging.round_tokens),
        rate_factor: merging.and_then(|merging| merging.rate_factor),
        fixed_point,
        shared_negatives: subject.shared_negatives,
        usual_rows: if let Work::Tiles(plan) = work { plan.text_rule.usual_rows } else { None },
        blend: subject.blend.clone(),
        inputs: inputs.clone(),
        seen: subject.seen.clone(),
        recommending: subject.item_counts.as_ref().map(|_| Rule::with_counts()),
        last_time: subject.item_counts.as_ref().and_then(|counts| counts.last_time),
        input: table::settled(job.config),
        ..Training::default()
    };
    let bucket_start = if buckets.is_some() { None } else { subject.bucket_start };
    let buckets = buckets.map(|buckets| buckets.stored(words.len()));
    let item_counts = subject.item_counts.clone();
    let contents =
        Contents { words, counts, labels, label_counts, settings, training, checkpoint: None, buckets, item_counts };
    let monitor = Monitor::new(work, corpus_words, state);
    let mut run = Run {
        job,
        work,
        shape,
        bucket_start,
        checkpoint,
        has_checkpoint,
        is_at_rest: true,
        backend,
        monitor,
        contents,
    };
    let scores = run
        .take_steps(listener)
        .and_then(|()| run.choose_rule())
        .and_then(|()| if job.ranks.is_first() { run.save(job.output) } else { Ok(()) })
        .and_then(|()| run.score())
        .map_err(|error| run.fail(error))?;
    run.monitor.warn_if_poor();
    if job.ranks.is_first() {
        checkpoints::remove(job.output);
    }

    let State { losses, seconds, .. } = run.monitor.state;
    let words_per_second = corpus_words as f64 * losses.len() as f64 / seconds;
    Ok(Report {
        device: run.contents.training.device,
        replicas: job.replicas(),
        vocabulary: words.len(),
        labels: settings.model.has_labels().then_some(labels.len()),
        corpus_words,
        train_seconds: seconds,
        words_per_second,
        losses,
        scores,
    })
}

impl Run<'_> {
    fn take_steps(&mut self, listener: &mut Listener) -> Result<()> {
        let (work, options, ranks) = (self.work, &self.job.config.run, self.job.ranks);
        let metrics_path = if ranks.is_first() { options.metrics.as_deref() } else { None };
        let mut metrics = metrics_path.map(|path| Metrics::open(path, self.monitor.state.losses.len())).transpose()?;
        let mut saver = Saver::new(self.checkpoint.map(Path::to_owned), options);
        while self.monitor.state.steps < work.steps() {
            let first = self.monitor.state.steps;
            let rests_after_epochs = metrics.is_some() || listener.on_epoch.is_some();
            let last =
                if rests_after_epochs { (first + 1).next_multiple_of(work.steps_per_epoch()) } else { work.steps() };
            let (mut latest, mut interrupted) = (None, false);
            self.is_at_rest = false;
            rounds::run(self.backend.as_mut(), work, first..last, |round| {
                let seconds_each = round.seconds / round.outcomes.len() as f64;
                for outcome in round.outcomes {
                    let progress = self.monitor.add(outcome, seconds_each)?;
                    if (listener.on_step)(&progress).is_break() {
                        interrupted = true;
                    }
                    latest = Some(progress);
                }
                // Other pauses need no agreement: the other ranks just wait at the next merge.
                interrupted = ranks.any(interrupted);
                if interrupted || saver.is_due() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            self.is_at_rest = true;
            self.monitor.check()?;
            self.monitor.check_trained()?;
            if let Some(progress) = &latest.filter(|latest| latest.epoch_done) {
                if let Some(metrics) = &mut metrics {
                    if self.monitor.state.steps == work.steps() {
                        self.choose_rule()?;
                    }
                    metrics.add(progress, &self.score()?);
                }
                if let Some(on_epoch) = listener.on_epoch.as_mut()
                    && !interrupted
                {
                    match on_epoch(&mut Pause { progress, save: &mut |path| self.save(path) }) {
                        Next::Continue => {}
                        Next::Finish => return Ok(()),
                        Next::Interrupt => interrupted = true,
                    }
                }
            }
            if interrupted {
                return Err(saver.interrupt(|path| self.save(path)));
            }
            if self.monitor.state.steps < work.steps() {
                saver.save_if_due(|path| self.save(path))?;
            }
        }
        Ok(())
    }

    fn save(&mut self, path: &Path) -> Result<()> {
        self.contents.training.losses.clone_from(&self.monitor.state.losses);
        self.monitor.state.fixed_point = self.backend.is_fixed_point();
        self.contents.checkpoint = (Some(path) == self.checkpoint).then(|| serde_json::json!(self.monitor.state));
        match self.bucket_start {
            Some(start) => self.save_trained_buckets(path, start)?,
            None => self.contents.save(path, &self.shape, &[], |side, rows| self.backend.read(side, rows))?,
        }
        self.has_checkpoint |= Some(path) == self.checkpoint;
        tracing::debug!("saved {} at step {}", path.display(), self.monitor.state.steps);
        Ok(())
    }

    fn save_trained_buckets(&mut self, path: &Path, start: Start) -> Result<()> {
        let (backend, words) = (self.backend.as_mut(), self.contents.words.len());
        let stored = buckets::find_trained(backend, &self.shape, words, start)?;
        let of_file = Shape { rows: [words + stored.numbers.len(), self.shape.rows[1]], ..self.shape };
        let contents = Contents { buckets: Some(stored.clone()), ..self.contents.clone() };
        contents.save(path, &of_file, &[], |side, rows| match side {
            Side::Input => buckets::read_stored(backend, &self.shape, words, &stored, rows),
            Side::Output => backend.read(side, rows),
        })
    }

    /// Once, at the end of the run.
    fn choose_rule(&mut self) -> Result<()> {
        let has_chosen = self.contents.training.recommending_otherwise.is_some();
        if has_chosen {
            return Ok(());
        }
        let job = self.job;
        let Some(held_out) = job.held_out_events() else { return Ok(()) };
        items::place_new_items(held_out, self.backend.as_mut(), &self.shape, &self.contents)?;
        let vectors = scoring::vectors(job, self.backend.as_mut(), &self.shape, &self.contents)?;
        let [rule, other] = choose_rules(held_out, &vectors)?;
        tracing::info!("the held-out events choose the weights: {rule}");
        self.contents.training.recommending = Some(rule);
        self.contents.training.recommending_otherwise = Some(other);
        Ok(())
    }

    fn score(&mut self) -> Result<Vec<Evaluation>> {
        let settings = self.contents.settings;
        let has_own_way_with_texts = settings.model.has_documents() || settings.phrases > 0;
        if has_own_way_with_texts && self.job.sets.iter().any(Benchmark::takes_texts) {
            // Only a whole model can infer, or join phrases.
            let parent = self.job.config.run.temp_folder();
            let folder = tempfile::tempdir_in(&parent).map_err(Error::io("make a folder in", &parent))?;
            self.save(&folder.path().join("model"))?;
            let vectors = Vectors::open(folder.path().join("model"))?;
            return Ok(self.job.sets.iter().map(|set| set.evaluate(&vectors, &Protocol::default())).collect());
        }
        scoring::score(self.job, self.backend.as_mut(), &self.shape, &self.contents)
    }

    /// Keeps what can be kept, and adds to the error how to go on.
    fn fail(&mut self, error: Error) -> Error {
        let is_worth_keeping = match error {
            Error::Diverged(_) | Error::Interrupted(_) => return error,
            _ if !self.monitor.has_trained() => return error,
            // A device that has failed may hold anything.
            Error::Device(_) => false,
            // Part of a round would be taken twice, so an exact checkpoint is better, though it is older.
            _ => self.is_at_rest || !self.has_checkpoint,
        };
        if let Some(path) = self.checkpoint
            && is_worth_keeping
        {
            self.contents.training.synchronous &= self.is_at_rest;
            if let Err(cause) = self.save(path) {
                tracing::warn!("no new checkpoint could be saved: {cause}");
            }
        }
        let advice = match self.checkpoint {
            Some(path) if self.has_checkpoint => {
                format!("once that is mended, the same command with --resume continues from {}", path.display())
            }
            _ => "no checkpoint was saved yet, so once that is mended, start again".into(),
        };
        match error {
            Error::Device(cause) => Error::Device(format!("{cause}; {advice}, on this or any other device")),
            other => other.with_advice(&advice),
        }
    }
}
