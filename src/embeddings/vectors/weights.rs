//! How much each word counts in the vector of a text.

use super::Vectors;

/// A word that makes up this share of a corpus counts half (Arora, Liang and Ma, 2017).
const HALVING_SHARE: f64 = 1e-3;
/// In a distilled model, a word must also be this many times as frequent as the average one. A small vocabulary comes
/// from a narrow domain, whose frequent words are its subject.
const HALVING_RATIO: f64 = 50.0;

/// A way of averaging words' vectors.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Mean {
    /// Every word counts the same
    Plain,
    /// Frequent words count less
    Weighted,
}

/// For each word of a vocabulary. It is empty for a plain mean.
pub struct WordWeights(Vec<f32>);

impl WordWeights {
    /// A word outside the vocabulary is rare, and counts in full.
    pub fn of(&self, id: Option<usize>) -> f32 {
        id.and_then(|id| self.0.get(id)).copied().unwrap_or(1.0)
    }
}

impl Vectors {
    /// Weighted for a distilled model, and plain for any other.
    pub fn usual_mean(&self) -> Mean {
        if self.is_distilled() { Mean::Weighted } else { Mean::Plain }
    }

    fn is_distilled(&self) -> bool {
        self.model.as_ref().is_some_and(|model| model.training().teacher.is_some())
    }

    pub(crate) fn weights(&self, mean: Mean) -> WordWeights {
        let shares = match (mean, self.counts()) {
            (Mean::Plain, _) => Vec::new(),
            (Mean::Weighted, Some(counts)) => shares(counts.iter().map(|&count| count as f64)),
            (Mean::Weighted, None) => zipf_shares(self.len()),
        };
        let least = if self.is_distilled() { HALVING_RATIO / self.len() as f64 } else { 0.0 };
        WordWeights(shares.into_iter().map(|share| weight(share, HALVING_SHARE.max(least))).collect())
    }
}

pub fn weight(share: f64, halving_share: f64) -> f32 {
    (halving_share / (halving_share + share)) as f32
}

/// Scaled to a sum of 1.
pub fn shares(counts: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let total = counts.clone().sum::<f64>().max(f64::MIN_POSITIVE);
    counts.map(|count| count / total).collect()
}

/// What Zipf's law expects of words that are in order of frequency.
pub fn zipf_shares(len: usize) -> Vec<f64> {
    shares((1..=len).map(|rank| 1.0 / rank as f64))
}
