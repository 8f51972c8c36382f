//! What counts become.

use super::Sparse;
use crate::basics::error::Result;
use crate::config::{Config, Weighting};

/// How soon a word's repeats stop counting in BM25, and how much a document's length counts.
const K1: f64 = 1.5;
const B: f64 = 0.75;

/// The weight of a count in a text, for a word that is in `with` of all `documents`.
pub fn term_weight(weighting: Weighting, count: f64, with: usize, documents: usize) -> f64 {
    let (with, documents) = (with as f64, documents as f64);
    match weighting {
        Weighting::Binary => 1.0,
        Weighting::Tf => (count + 1.0).log10(),
        Weighting::Tfidf => (count + 1.0).log10() * (documents / with.max(1.0)).log10(),
        Weighting::TfidfSklearn => count * (((documents + 1.0) / (with + 1.0)).ln() + 1.0),
        // In BM25, a query has only its counts.
        Weighting::Count | Weighting::Bm25 | Weighting::Pmi | Weighting::Ppmi => count,
    }
}

/// A count of zero stays zero under every weighting.
pub fn weigh(counts: &Sparse, config: &Config) -> Result<Sparse> {
    let (settings, folder) = (config.settings.resolve(), &config.run.temp_folder());
    let weighting = settings.weighting;
    let term = |row: usize, count| term_weight(weighting, count, counts.row(row).len(), counts.width());
    match weighting {
        Weighting::Count => Ok(counts.clone()),
        Weighting::Binary | Weighting::Tf | Weighting::Tfidf => counts.map(folder, |row, _, count| term(row, count)),
        Weighting::TfidfSklearn => {
            let mut squares = vec![0.0; counts.width()];
            counts.for_each(|row, column, count| squares[column] += term(row, count).powi(2));
            counts.map(folder, |row, column, count| term(row, count) / squares[column].sqrt())
        }
        Weighting::Bm25 => {
            let (mut lengths, documents) = (vec![0.0; counts.width()], counts.width() as f64);
            counts.for_each(|_, column, count| lengths[column] += count);
            let mean_length = lengths.iter().sum::<f64>() / documents;
            counts.map(folder, |row, column, count| {
                let rarity = ((documents + 1.0) / (counts.row(row).len() as f64 + 0.5)).ln();
                rarity * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * lengths[column] / mean_length))
            })
        }
        Weighting::Pmi | Weighting::Ppmi => {
            let (mut rows, mut columns) = (vec![0.0; counts.height()], vec![0.0f64; counts.width()]);
            counts.for_each(|row, column, count| {
                rows[row] += count;
                columns[column] += count;
            });
            columns.iter_mut().filter(|sum| **sum > 0.0).for_each(|sum| *sum = sum.powf(settings.context_smoothing));
            let scale = columns.iter().sum::<f64>() / settings.shift;
            let floor = if weighting == Weighting::Ppmi { 0.0 } else { f64::MIN };
            counts.map(folder, |row, column, count| (count * scale / (rows[row] * columns[column])).log2().max(floor))
        }
    }
}
