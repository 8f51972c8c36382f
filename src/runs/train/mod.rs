//! A training run from end to end.

mod buckets;
mod checkpoint;
mod classifier;
mod counted;
pub(crate) mod devices;
mod diagnosis;
pub(crate) mod fixed_point;
mod glove;
mod items;
mod lone_words;
mod metrics;
mod monitor;
mod origin;
mod pause;
mod predicted;
mod run;
mod same_job;
mod scoring;
mod start;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use serde::Serialize;

use crate::analysis::eval::{Benchmark, Evaluation};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::ranks::Ranks;
use crate::config::Config;
use crate::config::models::Learning;
use crate::embeddings::model::Model;
use crate::reading::corpus::Corpus;
use crate::reading::counts::Counts;
use crate::reading::source::Source;
use crate::runs::checkpoints;
use checkpoint::Checkpoint;
pub use metrics::read_metrics;
pub use monitor::{Progress, has_diverged};
use pause::Listener;
pub use pause::{Next, Pause};
pub use predicted::check_size;
pub use start::randomise;

/// What a finished run did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// `cpu`, or the adapter's name. Those of replicas that differ are joined by `and`.
    pub device: String,
    /// The copies of the model that trained at once.
    pub replicas: usize,
    /// Words that got vectors.
    pub vocabulary: usize,
    /// The labels that a classifier knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<usize>,
    /// Tokens in the corpus.
    pub corpus_words: u64,
    /// Time spent on steps, without reading the corpus or saving.
    pub train_seconds: f64,
    /// Corpus words before subsampling, over all epochs, divided by `train_seconds`.
    pub words_per_second: f64,
    /// For each epoch, the weighted loss with its negative terms, divided by the number of positive pairs.
    pub losses: Vec<f64>,
    /// The final score on each of the `eval` sets, and on what was held out.
    pub scores: Vec<Evaluation>,
}

/// Trains a model and saves it to `config.output`, which is left as it was unless the run succeeds.
///
/// `progress` is called after each step. If it returns `Break`, the run saves a checkpoint and ends
/// with [`Error::Interrupted`]. The SVD and the sparse models take no steps.
pub fn train(config: &Config, progress: impl FnMut(&Progress) -> ControlFlow<()> + Send) -> Result<Report> {
    train_on(Ranks::ALONE, config, progress)
}

/// As [`train`], with the matrices at rest after each epoch, so that `on_epoch` can save the model or end the run.
pub fn train_with_pauses(
    config: &Config,
    mut progress: impl FnMut(&Progress) -> ControlFlow<()> + Send,
    mut on_epoch: impl FnMut(&mut Pause) -> Next + Send,
) -> Result<Report> {
    start(Ranks::ALONE, config, Listener { on_step: &mut progress, on_epoch: Some(&mut on_epoch) })
}

/// [`train`] as one of several ranks, which must all call it. If `progress` stops any, all end with
/// [`Error::Interrupted`]. After any other error, the other ranks may be waiting, and the caller must end them.
pub fn train_on(
    ranks: Ranks,
    config: &Config,
    mut progress: impl FnMut(&Progress) -> ControlFlow<()> + Send,
) -> Result<Report> {
    start(ranks, config, Listener { on_step: &mut progress, on_epoch: None })
}

fn start(ranks: Ranks, config: &Config, mut listener: Listener) -> Result<Report> {
    let output = if ranks.is_first() { check(config)? } else { check_settings(config)? };
    config.check_digest()?;
    let resumed = if config.settings.model.takes_steps() { Checkpoint::find(output, &config.run)? } else { None };
    copy_pipes_to_read_twice(config)?;
    let mut config = config.clone();
    match &resumed {
        Some(checkpoint) => config = checkpoint.restore(&config)?,
        None => config.choose_tokenizer()?,
    }
    let config = &config;
    let sets = if ranks.is_first() { open_sets(config)? } else { Vec::new() };
    same_job::check_config(ranks, config)?;
    let places = devices::choose(config, ranks)?;
    let job = Job { config, output, sets: &sets, places: &places, ranks };
    let pool = config.run.thread_pool_among(ranks.sharing_cores)?;
    pool.install(|| match config.settings.model.description().learning {
        Learning::Predict(_) if config.settings.model.has_labels() => classifier::train(job, resumed, &mut listener),
        Learning::Predict(_) => predicted::train(job, resumed, &mut listener),
        Learning::FitCounts => glove::train(job, resumed, &mut listener),
        Learning::Factorise => counted::factorise(job),
        Learning::KeepSparse => counted::keep_sparse(job),
    })
}

/// The corpus is read for what is held out or asked, and again for training.
fn copy_pipes_to_read_twice(config: &Config) -> Result<()> {
    if config.count_matrix.is_some() || (config.settings.hold_out == 0.0 && config.run.future.is_none()) {
        return Ok(());
    }
    for source in Source::of(config)?.iter().filter(|source| source.is_pipe()) {
        config.provenance.pipes.copy(source.path(), &config.run.temp_folder(), &config.run.stop)?;
    }
    Ok(())
}

/// Those of `eval`, that of `future`, and then what `hold-out` keeps back.
pub fn open_sets(config: &Config) -> Result<Vec<Benchmark>> {
    let held_out = (config.settings.hold_out > 0.0).then(|| Benchmark::held_out(config));
    // Anything else that is wrong with the table is reported when it is read for training.
    let held_out = held_out.filter(|set| set.is_ok() || !config.has_default_hold_out());
    let future = config.run.future.iter().map(|path| Benchmark::future(&config.with_corpus(path), config));
    config.run.eval.iter().map(|path| Benchmark::open_for(path, config)).chain(future).chain(held_out).collect()
}

/// Reads all that a run would, and returns the digests that its model would store.
pub fn inputs(config: &Config) -> Result<BTreeMap<String, u32>> {
    let origin = config.start_from.as_deref().map(|path| origin::Origin::open(path, config)).transpose()?;
    let earlier = origin.as_ref().map(|origin| &origin.vocabulary);
    let corpus = if config.settings.model.has_labels() {
        classifier::read(config, origin.as_ref())?.2
    } else if config.count_matrix.is_some() {
        Counts::of(config)?.checksum
    } else {
        Corpus::read_after(config, earlier, Ranks::ALONE)?.checksum()
    };
    Ok(origin.iter().flat_map(origin::Origin::checksums).chain([("corpus".into(), corpus)]).collect())
}

/// A checked config, with what it names opened.
#[derive(Clone, Copy)]
struct Job<'a> {
    config: &'a Config,
    output: &'a Path,
    sets: &'a [Benchmark],
    /// One for each replica of this rank, if the model takes steps.
    places: &'a [devices::Place],
    ranks: Ranks,
}

impl Job<'_> {
    /// On all ranks.
    fn replicas(&self) -> usize {
        self.ranks.count * self.places.len()
    }
}

/// Checks all but the files that are written, and returns the output.
fn check_settings(config: &Config) -> Result<&Path> {
    config.check_ranges()?;
    config.run.simd.level()?;
    config.check_combination()?;
    if config.count_matrix.is_none() {
        Source::of(config)?;
    }
    config.output.as_deref().ok_or_else(|| {
        Error::Setting("there is nowhere to save the model; give -o MODEL, or set output in the config".into())
    })
}

/// Checks settings and paths before long work, and returns the output.
pub fn check(config: &Config) -> Result<&Path> {
    // A run that has begun may end as it began.
    let has_begun = config.output.as_deref().and_then(checkpoints::path_for).is_some_and(|path| path.exists());
    if !(has_begun && config.run.resume && !config.run.restart) {
        config.check_preset()?;
    }
    let output = check_settings(config)?;
    let model = config.settings.model;
    let takes_steps = model.takes_steps();
    let is_scored = !config.run.eval.is_empty() || config.run.future.is_some() || config.settings.hold_out > 0.0;
    if !takes_steps && is_scored && files::is_stream(output) {
        return Err(Error::Setting(format!(
            "model {model} is scored from its file, so with eval the output must be one"
        )));
    }

    let mut files = config.files();
    let checkpoint = checkpoints::path_for(output);
    // A model that is continued may be replaced by its successor, but by nothing else.
    let is_succeeded =
        |start: &Path| files::same(start, output) || checkpoint.iter().any(|path| files::same(start, path));
    files.read(config.start_from.iter().filter(|start| !is_succeeded(start)));
    files.write("output", [output]);
    if takes_steps {
        files.write("checkpoint", checkpoint);
    }
    files.write("metrics", &config.run.metrics);
    files.check()?;
    Model::check_name(output)?;
    Ok(output)
}
