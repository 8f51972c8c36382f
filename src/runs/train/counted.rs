//! The models that take no steps: weighted counts, kept as they are or factorised.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use super::metrics::Metrics;
use super::{Job, Progress, Report, lone_words};
use crate::analysis::eval::Protocol;
use crate::basics::error::{Error, Result};
use crate::basics::words::Words;
use crate::config::{Config, Settings, Shape, Side};
use crate::embeddings::model::{Contents, Training};
use crate::embeddings::vectors::Vectors;
use crate::reading::counts::svd::{self, Svd};
use crate::reading::counts::{self, Counts};
use crate::reading::table;

pub(super) fn keep_sparse(job: Job) -> Result<Report> {
    let clock = Instant::now();
    let weighted = weigh(count(job.config)?, job.config)?;
    let seconds = clock.elapsed().as_secs_f64();
    job.config.run.stop.check()?;
    let stored = job.config.settings_for(weighted.corpus_words, weighted.words.len());
    contents(&weighted, job.config, &stored)?.save_sparse(job.output, &weighted.matrix)?;
    report(job, &weighted, seconds)
}

pub(super) fn factorise(job: Job) -> Result<Report> {
    let clock = Instant::now();
    let settings = job.config.settings.resolve();
    let has_documents = settings.model.has_documents();
    let raw = count(job.config)?;
    // New text is weighed by these.
    let mut documents_with_word = Vec::new();
    if has_documents {
        documents_with_word.extend((0..raw.words.len()).map(|word| raw.matrix.row(word).len() as u64));
    }
    let weighted = weigh(raw, job.config)?;
    let kept_dims = settings.drop_top..settings.drop_top + settings.dim;
    let Svd { values, vectors: [u, v] } =
        svd::truncated(&weighted.matrix, kept_dims.end, settings.seed, &job.config.run)?;
    let seconds = clock.elapsed().as_secs_f64();

    let no_labels = Words::default();
    let stored = job.config.settings_for(weighted.corpus_words, weighted.words.len());
    let mut contents = contents(&weighted, job.config, &stored)?;
    contents.training.singular_values = values[kept_dims.clone()].to_vec();
    let words = weighted.words.len();
    // W is U. The rows of V are documents, which follow the words in W, or else contexts, which are C if they are the same words.
    let rows = if has_documents {
        [words + weighted.labels.len(), 0]
    } else {
        contents.labels = &no_labels;
        let contexts_are_words = weighted.words.parts() == weighted.labels.parts();
        [words, if contexts_are_words { words } else { 0 }]
    };

    let to_the_power = |power: f64| -> Vec<f32> {
        values.iter().map(|&value| if value > 0.0 { value.powf(power) as f32 } else { 0.0 }).collect()
    };
    let word_scales = to_the_power(settings.singular_exponent);
    // A document is its column projected on U, whatever the exponent, so that new text can join it.
    let document_scales = to_the_power(1.0);
    let read = |side: Side, rows: Range<usize>| {
        let mut values = Vec::with_capacity(rows.len() * settings.dim);
        for row in rows {
            let (factor, row, scales) = match side {
                Side::Input if row < words => (&u, row, &word_scales),
                Side::Input => (&v, row - words, &document_scales),
                Side::Output => (&v, row, &word_scales),
            };
            values.extend(kept_dims.clone().map(|dim| factor[(row, dim)] * scales[dim]));
        }
        Ok(values)
    };
    let shape = Shape { rows, dim: settings.dim, precision: settings.precision.storage() };
    job.config.run.stop.check()?;
    contents.save(job.output, &shape, &documents_with_word, read)?;
    report(job, &weighted, seconds)
}

fn count(config: &Config) -> Result<Counts> {
    let counts = Counts::of(config)?;
    config.log_settings_for(counts.corpus_words, counts.words.len());
    if !config.settings.model.has_documents() {
        lone_words::warn_of_empty_rows(&counts);
    }
    Ok(counts)
}

fn weigh(raw: Counts, config: &Config) -> Result<Counts> {
    let matrix = counts::weigh(&raw.matrix, config)?;
    if matrix.len() == 0 {
        let weighting = config.settings.resolve().weighting;
        return Err(Error::Data(format!(
            "weighting {weighting} makes every count zero; change it, or shift, or give more documents"
        )));
    }
    Ok(Counts { matrix, ..raw })
}

fn contents<'a>(counts: &'a Counts, config: &Config, settings: &'a Settings) -> Result<Contents<'a>> {
    let training = Training {
        device: "cpu".into(),
        synchronous: true,
        corpus_words: counts.corpus_words,
        inputs: BTreeMap::from([("corpus".to_owned(), counts.checksum)]),
        input: table::settled(config),
        ..Training::default()
    };
    Ok(Contents {
        words: &counts.words,
        counts: &counts.totals,
        labels: &counts.labels,
        label_counts: &[],
        settings,
        training,
        checkpoint: None,
        buckets: None,
        item_counts: None,
    })
}

/// Scores the saved model, and writes its one line of metrics.
fn report(job: Job, counts: &Counts, train_seconds: f64) -> Result<Report> {
    let mut scores = Vec::new();
    if !job.sets.is_empty() {
        let vectors = Vectors::open(job.output)?;
        scores.extend(job.sets.iter().map(|set| set.evaluate(&vectors, &Protocol::default())));
    }
    let corpus_words = counts.corpus_words;
    let words_per_second = corpus_words as f64 / train_seconds;
    if let Some(path) = &job.config.run.metrics {
        let progress = Progress {
            epoch: 1,
            epochs: 1,
            epoch_done: true,
            words: corpus_words,
            total_words: corpus_words,
            words_per_second,
            loss: f64::NAN,
            rate: f64::NAN,
        };
        Metrics::open(path, 0)?.add(&progress, &scores);
    }
    Ok(Report {
        device: "cpu".into(),
        replicas: 1,
        labels: None,
        vocabulary: counts.words.len(),
        corpus_words,
        train_seconds,
        words_per_second,
        losses: Vec::new(),
        scores,
    })
}
