//! A training run from end to end.

mod checkpoint;
mod metrics;
mod monitor;
mod origin;
mod run;
mod start;

use std::ops::ControlFlow;
use std::path::Path;

use serde::Serialize;

use crate::backend::gpu;
use crate::eval::{Benchmark, Evaluation};
use crate::settings::Config;
use crate::text::Source;
use crate::{Error, Result, files, simd};
pub use monitor::Progress;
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
/// with [`Error::Interrupted`].
pub fn train(config: &Config, mut progress: impl FnMut(&Progress) -> ControlFlow<()> + Send) -> Result<Report> {
    let output = check(config)?;
    let sets = config.run.eval.iter().map(Benchmark::open).collect::<Result<Vec<_>>>()?;
    let adapter = gpu::choose(&config.run.device)?;
    config.run.thread_pool()?.install(|| run::run(config, output, &sets, adapter.as_ref(), &mut progress))
}

/// Checks settings and paths before long work, and returns the output.
pub fn check(config: &Config) -> Result<&Path> {
    config.check_ranges()?;
    simd::level(config.run.simd)?;
    Source::list(&config.corpus)?;
    let output = config.output.as_deref().ok_or_else(|| {
        Error::Setting("there is nowhere to save the model; give -o MODEL, or set output in the config".into())
    })?;
    if config.freeze.is_some() && config.start_from.is_none() {
        return Err(Error::Setting("freeze keeps starting vectors, but there are none; give start-from too".into()));
    }
    config.check_destination("output", output)?;
    if let Some(metrics) = &config.run.metrics {
        if metrics == output || config.start_from.as_ref().is_some_and(|model| files::same(model, metrics)) {
            return Err(Error::Setting(format!(
                "the metrics {} would replace a model; choose another name",
                metrics.display()
            )));
        }
        config.check_destination("metrics", metrics)?;
    }
    if config.run.cache.as_deref() == Some(output) {
        return Err(Error::Setting(format!(
            "the cache and the output are both {}; choose another name",
            output.display()
        )));
    }
    Ok(output)
}
