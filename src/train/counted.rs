//! The models that start from counts.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use super::checkpoint::Checkpoint;
use super::metrics::Metrics;
use super::run::{self, Subject};
use super::{Job, Listener, Progress, Report, lone_words, start};
use crate::backend::{Backend, Shape};
use crate::batch::cells::Cells;
use crate::batch::{Side, Work};
use crate::counts::svd::{self, Svd};
use crate::counts::{self, Counts, Sparse};
use crate::eval::Protocol;
use crate::model::{Contents, Training};
use crate::settings::{Config, Method};
use crate::vectors::Vectors;
use crate::words::Words;
use crate::{Error, Result};

pub(super) fn glove(job: Job, listener: &mut Listener) -> Result<Report> {
    let settings = &job.config.settings;
    let resumed = Checkpoint::find(job.output, job.config)?;
    let Counts { matrix, words, labels, totals, corpus_words, checksum } = Counts::of(job.config)?;
    if words.parts() != labels.parts() {
        return Err(Error::Data(
            "GloVe needs a count matrix with the same words for its rows and its columns, in the same order".into(),
        ));
    }
    warn_of_lone_words(job.config, &matrix, &words, &totals);
    let cells = Cells::new(settings, &matrix, corpus_words, &job.config.run.temp_folder())?;
    drop(matrix);
    let inputs = BTreeMap::from([("corpus".to_owned(), checksum)]);
    let subject = Subject { words: &words, counts: &totals, labels: &Words::default(), corpus_words, inputs };
    let begin = |backend: &mut dyn Backend, shape: &Shape| {
        Side::BOTH.into_iter().try_for_each(|side| {
            start::fill(backend, shape, side, |row, values| {
                start::random_row(settings.seed, 2 * row + side as usize, &mut values[..settings.dim])
            })
        })
    };
    run::run(job, Work::Cells(&cells), &subject, resumed, begin, listener)
}

pub(super) fn weigh_or_factorise(Job { config, output, sets, .. }: Job) -> Result<Report> {
    let (settings, clock) = (&config.settings, Instant::now());
    let Counts { matrix: raw, words, labels, totals, corpus_words, checksum } = Counts::of(config)?;
    warn_of_lone_words(config, &raw, &words, &totals);
    let matrix = counts::weigh(&raw, config)?;
    if matrix.len() == 0 {
        return Err(Error::Data(format!(
            "weighting {} makes every count zero; change it, or shift, or give more documents",
            settings.weighting()
        )));
    }
    let is_lsa = settings.model == Method::Lsa;
    let document_counts: Vec<u64> = (0..raw.height()).filter(|_| is_lsa).map(|row| raw.row(row).len() as u64).collect();
    drop(raw);

    let inputs = BTreeMap::from([("corpus".to_owned(), checksum)]);
    let training =
        Training { device: "cpu".into(), synchronous: true, corpus_words, inputs, ..Training::reading_as(&config.run) };
    let mut contents =
        Contents { words: &words, counts: &totals, labels: &labels, settings, training, checkpoint: None };
    let (no_labels, train_seconds);
    if settings.model.is_sparse() {
        train_seconds = clock.elapsed().as_secs_f64();
        contents.save_sparse(output, &matrix)?;
    } else {
        let kept = settings.drop_top..settings.drop_top + settings.dim;
        let Svd { values, vectors } = svd::truncated(&matrix, kept.end, settings.seed, &config.run.temp_folder())?;
        train_seconds = clock.elapsed().as_secs_f64();
        contents.training.singular_values = values[kept.clone()].to_vec();
        let rows = if is_lsa {
            [words.len() + labels.len(), 0]
        } else {
            no_labels = Words::default();
            contents.labels = &no_labels;
            [words.len(), if words.parts() == labels.parts() { words.len() } else { 0 }]
        };
        let scales = |power: f64| -> Vec<f32> {
            values.iter().map(|&value| if value > 0.0 { value.powf(power) as f32 } else { 0.0 }).collect()
        };
        // A document is its column projected on U, whatever the exponent, so that new text can join it.
        let (word_scales, document_scales) = (scales(settings.singular_exponent), scales(1.0));
        let read = |side: Side, rows: Range<usize>| {
            let row = |row: usize| {
                let (matrix, row, scales) = match row.checked_sub(words.len()) {
                    Some(document) => (&vectors[1], document, &document_scales),
                    None => (&vectors[side as usize], row, &word_scales),
                };
                kept.clone().map(move |column| matrix[(row, column)] * scales[column])
            };
            Ok(rows.flat_map(row).collect())
        };
        contents.save(
            output,
            &Shape { rows, dim: settings.dim, precision: settings.precision },
            &document_counts,
            read,
        )?;
    }

    let scored = (!sets.is_empty()).then(|| Vectors::open(output)).transpose()?;
    let scores: Vec<_> =
        scored.iter().flat_map(|vectors| sets.iter().map(|set| set.evaluate(vectors, &Protocol::default()))).collect();
    let words_per_second = corpus_words as f64 / train_seconds;
    if let Some(path) = &config.run.metrics {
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
        vocabulary: words.len(),
        corpus_words,
        train_seconds,
        words_per_second,
        losses: Vec::new(),
        scores,
    })
}

fn warn_of_lone_words(config: &Config, counts: &Sparse, words: &Words, totals: &[u64]) {
    if !config.settings.model.has_documents() {
        let lone: Vec<usize> = (0..words.len()).filter(|&id| totals[id] > 0 && counts.row(id).len() == 0).collect();
        lone_words::warn(words, &lone);
    }
}
