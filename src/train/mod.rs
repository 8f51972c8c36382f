//! A training run from end to end.

mod monitor;
mod start;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use serde::Serialize;

use crate::backend::{Shape, gpu};
use crate::batch::Plan;
use crate::corpus::{Corpus, LEFT_OUT, LINE_START};
use crate::model::{self, Training};
use crate::settings::Config;
use crate::{Error, Result, files, simd};
use monitor::Monitor;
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
}

/// Trains a model and saves it to `config.output`, which is left as it was unless the run succeeds.
///
/// `progress` is called after each step. If it returns `Break`, the run ends with [`Error::Interrupted`].
pub fn train(config: &Config, mut progress: impl FnMut(&Progress) -> ControlFlow<()> + Send) -> Result<Report> {
    let output = check(config)?;
    let adapter = gpu::choose(&config.run.device)?;
    config.run.thread_pool()?.install(|| run(config, output, adapter.as_ref(), &mut progress))
}

/// Everything that can be checked before long work. Returns the output.
fn check(config: &Config) -> Result<&Path> {
    config.check_ranges()?;
    simd::level(config.run.simd)?;
    Corpus::check(config)?;
    let output = config.output.as_deref().ok_or_else(|| Error::Setting("there is nowhere to save the model; give -o MODEL, or set output in the config".into()))?;
    if config.corpus.iter().any(|path| files::same(path, output)) {
        return Err(Error::Setting(format!("the output {} is the corpus itself; choose another name", output.display())));
    }
    files::check_writable(output)?;
    Ok(output)
}

fn run(config: &Config, output: &Path, adapter: Option<&wgpu::Adapter>, progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>) -> Result<Report> {
    let settings = &config.settings;
    let clock = Instant::now();
    let corpus = Corpus::read(config)?;
    let (vocabulary, tokens) = (&corpus.vocabulary, corpus.tokens());
    tracing::info!("read {} tokens in {:.1} s; {} words get vectors", tokens.len(), clock.elapsed().as_secs_f64(), vocabulary.len());
    if !has_pairs(tokens) {
        return Err(Error::Data("there are no pairs to train: no line has two words of the vocabulary; put a sentence on each line, or lower min-count".into()));
    }

    let plan = Plan::new(settings, tokens, &vocabulary.counts);
    tracing::debug!("{} steps of about {} tokens", plan.steps(), plan.batch_size);
    if plan.kept_share() < 0.25 {
        tracing::warn!("sample {} keeps only {:.1}% of the tokens; for a small vocabulary, raise it or set it to 0", settings.sample, 100.0 * plan.kept_share());
    }
    let shape = Shape { rows: [vocabulary.len(); 2], dim: settings.dim, precision: settings.precision };
    let start::Opened { mut backend, device, synchronous } = start::open(&config.run, adapter, shape, &plan)?;
    randomise(backend.as_mut(), &shape, settings.seed)?;

    let mut monitor = Monitor::new(&plan, tokens.len() as u64);
    backend.run(&plan, 0..plan.steps(), &mut |outcome| progress(&monitor.add(outcome)?))?;
    let train_seconds = monitor.seconds();
    let losses = monitor.finish()?;

    let corpus_words = tokens.len() as u64;
    let training = Training { device: device.clone(), synchronous, corpus_words, batch_size: plan.batch_size, losses: losses.clone() };
    model::save(output, &model::Contents { vocabulary, settings, training: &training, shape }, backend.as_mut())?;
    let words_per_second = corpus_words as f64 * f64::from(settings.epochs) / train_seconds;
    Ok(Report { device, vocabulary: vocabulary.len(), corpus_words, train_seconds, words_per_second, losses })
}

/// Whether any line has two words of the vocabulary.
fn has_pairs(tokens: &[u32]) -> bool {
    let mut known = 0;
    tokens.iter().any(|token| {
        known = if token & LINE_START == 0 { known } else { 0 } + u32::from(token & !LINE_START != LEFT_OUT);
        known == 2
    })
}
