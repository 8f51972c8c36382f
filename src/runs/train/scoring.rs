//! Scoring the vectors that a back end holds.

use std::ops::Range;
use std::sync::Arc;

use super::Job;
use crate::analysis::eval::{Evaluation, Protocol};
use crate::analysis::recommend::ItemVectors;
use crate::basics::error::Result;
use crate::basics::files::Spill;
use crate::basics::ranges::split;
use crate::basics::simd;
use crate::basics::words::Words;
use crate::config::{Shape, Side};
use crate::embeddings::model::{self, Contents, Matrix};
use crate::embeddings::vectors::classifier::Parts;
use crate::embeddings::vectors::{Classifier, Values, Vectors};
use crate::engine::backend::Backend;
use crate::reading::text::Spelling;

/// Scores during a run use at most this many words, so that a huge W is not copied to the host.
const SCORED_WORDS: usize = 1_000_000;
const ROWS_IN_A_PIECE: usize = 4096;

pub(super) fn score(
    job: Job,
    backend: &mut dyn Backend,
    shape: &Shape,
    contents: &Contents,
) -> Result<Vec<Evaluation>> {
    if job.sets.is_empty() {
        return Ok(Vec::new());
    }
    if contents.settings.model.has_labels() {
        let classifier = classifier(job, backend, shape, contents)?;
        return job.sets.iter().map(|set| set.evaluate_classifier(&classifier, &Protocol::default())).collect();
    }
    let vectors = vectors(job, backend, shape, contents)?;
    Ok(job.sets.iter().map(|set| set.evaluate_with_matrices(&vectors, &Protocol::default())).collect())
}

pub(super) fn vectors(job: Job, backend: &mut dyn Backend, shape: &Shape, contents: &Contents) -> Result<ItemVectors> {
    let (settings, dim) = (contents.settings, contents.settings.dim);
    let words: Words = contents.words.iter().take(SCORED_WORDS).collect();
    let mut read =
        |side: Side, rows: Range<usize>| backend.read(side, rows).map(|values| shape.columns(values, 0..dim));
    let word_pieces = split(0..words.len(), ROWS_IN_A_PIECE);
    let mut matrices = None;
    if job.config.input.group_by.is_some() && ItemVectors::has_matrices(settings) {
        let mut whole =
            |side| read(side, 0..words.len()).map(|values| Vectors::from_values(words.clone(), dim, values));
        matrices = Some([whole(Side::Input)?, whole(Side::Output)?]);
    }

    let matrix = model::default_matrix(settings);
    let mut vectors = if let Some(hashing) = settings.hashing() {
        // The buckets may be most of the model, so they go through a file.
        let mut rows = Spill::new(&job.config.run.temp_folder())?;
        for piece in word_pieces.chain(split(shape.rows[1]..shape.rows[0], ROWS_IN_A_PIECE)) {
            rows.write(&read(Side::Input, piece)?)?;
        }
        let rows = Values::Unaligned(Arc::new(rows.finish()?), 0).thinned(words.len(), contents.buckets.clone());
        Vectors::from_ngrams(words.len(), words.into(), dim, hashing, rows)
    } else {
        let mut values = Vec::with_capacity(words.len() * dim);
        for piece in word_pieces {
            let mut rows = read(if matrix == Matrix::Context { Side::Output } else { Side::Input }, piece.clone())?;
            if matrix == Matrix::Sum {
                simd::add_scaled(&mut rows, 1.0, &read(Side::Output, piece)?);
            }
            values.extend(rows);
        }
        Vectors::from_values(words, dim, values)
    };
    if matrix == Matrix::Blend {
        let contexts = Vectors::from_values(Arc::clone(&vectors.words), dim, read(Side::Output, 0..vectors.len())?);
        let blend = contents.training.blend.clone().unwrap_or_else(|| vectors.blend_with(&contexts));
        vectors = vectors.blended(&contexts, &blend);
    }
    let counts = &contents.counts[..vectors.len()];
    let mut vectors = vectors.with_counts(counts)?;
    vectors.spelling = Spelling::of(settings);
    vectors.seen = contents.training.seen.clone().into();
    let rule = contents.training.recommending.unwrap_or_default();
    Ok(ItemVectors { given: vectors, matrices, rule, counts: contents.item_counts.clone() })
}

fn classifier(job: Job, backend: &mut dyn Backend, shape: &Shape, contents: &Contents) -> Result<Classifier> {
    let mut inputs = Spill::new(&job.config.run.temp_folder())?;
    for piece in shape.pieces(Side::Input) {
        inputs.write(&backend.read(Side::Input, piece)?)?;
    }
    Ok(Classifier::new(Parts {
        settings: contents.settings.clone(),
        input: job.config.input.clone(),
        words: contents.words.clone().into(),
        counts: contents.counts.into(),
        labels: contents.labels.clone(),
        label_counts: contents.label_counts.into(),
        inputs: Values::Unaligned(Arc::new(inputs.finish()?), 0),
        outputs: backend.read(Side::Output, 0..contents.labels.len())?,
        usual_rows: contents.training.usual_rows,
        origin: None,
    }))
}
