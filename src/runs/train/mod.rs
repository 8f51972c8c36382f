//! A training run from end to end.

mod checkpoint;
mod counted;
mod diagnosis;
mod glove;
mod lone_words;
mod metrics;
mod monitor;
mod origin;
mod predicted;
mod run;
mod start;

use std::ops::ControlFlow;
use std::path::Path;

use serde::Serialize;

use crate::analysis::eval::{Benchmark, Evaluation};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::config::models::Learning;
use crate::config::{Config, Device};
use crate::reading::text::Source;
pub use monitor::Progress;
pub use predicted::check_size;
pub use start::randomise;

/// What a finished run did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// `cpu`, or the adapter's name.
    pub device: String,
    /// Words that got vectors.
    pub vocabulary: usize,
    /// Tokens in the corpus.
    pub corpus_words: u64,
    /// Time spent on steps, without reading the corpus or saving.
    pub train_seconds: f64,
    /// Corpus words before subsampling, over all epochs, divided by `train_seconds`.
    pub words_per_second: f64,
    /// For each epoch, the weighted loss with its noise terms, divided by the number of positive pairs.
    pub losses: Vec<f64>,
    /// The final score on each of the `eval` sets.
    pub scores: Vec<Evaluation>,
}

/// Trains a model and saves it to `config.output`, which is left as it was unless the run succeeds.
///
/// `progress` is called after each step. If it returns `Break`, the run saves a checkpoint and ends
/// with [`Error::Interrupted`]. The SVD and the sparse models take no steps.
pub fn train(config: &Config, mut progress: impl FnMut(&Progress) -> ControlFlow<()> + Send) -> Result<Report> {
    let output = check(config)?;
    let sets = config.run.eval.iter().map(Benchmark::open).collect::<Result<Vec<_>>>()?;
    let config = &Config { settings: config.settings.with_model_defaults(), ..config.clone() };
    let model = config.settings.model;
    let adapter = if model.takes_steps() { crate::device::choose(&config.run.device)? } else { None };
    if adapter.is_none() && !matches!(config.run.device, Device::Auto | Device::Cpu) {
        tracing::warn!("model {model} always runs on the CPU");
    }
    let job = Job { config, output, sets: &sets, adapter: adapter.as_ref() };
    config.run.thread_pool()?.install(|| match model.description().learning {
        Learning::Predict(_) => predicted::train(job, &mut progress),
        Learning::FitCounts => glove::train(job, &mut progress),
        Learning::Factorise => counted::factorise(job),
        Learning::KeepSparse => counted::keep_sparse(job),
    })
}

/// A checked config, with what it names opened.
#[derive(Clone, Copy)]
struct Job<'a> {
    config: &'a Config,
    output: &'a Path,
    sets: &'a [Benchmark],
    adapter: Option<&'a wgpu::Adapter>,
}

type Listener<'a> = dyn FnMut(&Progress) -> ControlFlow<()> + 'a;

/// Checks settings and paths before long work, and returns the output.
pub fn check(config: &Config) -> Result<&Path> {
    config.check_ranges()?;
    config.run.simd.level()?;
    config.check_combination()?;
    if config.count_matrix.is_none() {
        Source::list(&config.corpus)?;
    }
    let output = config.output.as_deref().ok_or_else(|| {
        Error::Setting("there is nowhere to save the model; give -o MODEL, or set output in the config".into())
    })?;
    let model = config.settings.model;
    let takes_steps = model.takes_steps();
    if !takes_steps && !config.run.eval.is_empty() && files::is_stream(output) {
        return Err(Error::Setting(format!(
            "model {model} is scored from its file, so with eval the output must be one"
        )));
    }

    let mut files = config.files();
    let checkpoint = checkpoint::path_for(output);
    // A model that is continued may be replaced by its successor, but by nothing else.
    let is_succeeded =
        |start: &Path| files::same(start, output) || checkpoint.iter().any(|own| files::same(start, own));
    files.read(config.start_from.iter().filter(|start| !is_succeeded(start)));
    files.write("output", [output]);
    files.write("checkpoint", checkpoint.filter(|_| takes_steps));
    files.write("metrics", &config.run.metrics);
    files.check()?;
    Ok(output)
}
