//! Agreement between cosines and people's ratings of word pairs.

use super::spellings;
use crate::simd::dot;
use crate::vectors::Vectors;

/// Spearman's rho, and the number of pairs used.
pub fn score(vectors: &Vectors, pairs: &[([String; 2], f64)]) -> (f64, usize) {
    let known = spellings(vectors, pairs.iter().flat_map(|(words, _)| words), vectors.len());
    let unit = |word: &String| Some(vectors.unit(known.get(word.as_str())?[0]));
    let (cosines, ratings): (Vec<f64>, Vec<f64>) =
        pairs.iter().filter_map(|([a, b], rating)| Some((f64::from(dot(&unit(a)?, &unit(b)?)), rating))).unzip();
    (spearman(&cosines, &ratings), cosines.len())
}

/// NaN where either side is constant.
pub fn spearman(a: &[f64], b: &[f64]) -> f64 {
    let (a, b) = (centred_ranks(a), centred_ranks(b));
    let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    product(&a, &b) / (product(&a, &a) * product(&b, &b)).sqrt()
}

/// Ranks less their mean. Ties share the mean of their ranks.
fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut before = 0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = before as f64 + (tied.len() as f64 - values.len() as f64) / 2.0;
        tied.iter().for_each(|&index| ranks[index] = rank);
        before += tied.len();
    }
    ranks
}
