//! From what a user typed to a vector.

use std::sync::Arc;

use super::{Vectors, mean, unit};
use crate::basics::error::{Error, Result, Spellings};
use crate::basics::words::Words;
use crate::reading::text::split::words;

/// Only the most frequent are offered for a word that is unknown, so that a hint takes little time in any model.
const WORDS_FOR_HINTS: usize = 100_000;

impl Vectors {
    /// A word's place in the vocabulary.
    pub fn position(&self, word: impl AsRef<[u8]>) -> Option<usize> {
        self.words.find(word.as_ref()).or_else(|| self.words.find(&self.spelling.query(word.as_ref())))
    }

    /// The same for an item or a node, whose id may have been saved as a float.
    pub(crate) fn position_of_id(&self, id: impl AsRef<[u8]>) -> Option<usize> {
        self.position(&id).or_else(|| self.words.find_id(id.as_ref()))
    }

    /// Whether the vocabulary has exactly this spelling.
    pub fn has_key(&self, word: impl AsRef<[u8]>) -> bool {
        self.words.find(word.as_ref()).is_some()
    }

    /// A word's vector.
    pub fn vector(&self, word: impl AsRef<[u8]>) -> Result<Vec<f32>> {
        self.lookup(word.as_ref()).ok_or_else(|| {
            let word = String::from_utf8_lossy(word.as_ref()).into_owned();
            let (known, asked) = (Arc::clone(&self.words), word.clone());
            Error::UnknownWord { near: Spellings(Box::new(move || spelled_like(&known, &asked))), word }
        })
    }

    /// A word's vector, or zeros if it has none, as in fastText.
    #[doc(hidden)]
    pub fn vector_or_zeros(&self, word: &[u8]) -> Vec<f32> {
        self.lookup(word).unwrap_or_else(|| vec![0.0; self.dim])
    }

    /// fastText's vector for a line: a classifier's own, or else the mean of its words' vectors at length 1.
    #[doc(hidden)]
    pub fn fasttext_sentence(&self, line: &[u8]) -> Vec<f32> {
        if let Some(classifier) = self.classifier() {
            return classifier.text_vector(line);
        }
        let vectors = words(line).filter_map(|word| self.lookup(word));
        mean(self.dim, vectors.filter(|vector| vector.iter().any(|&value| value != 0.0)).map(unit))
    }

    pub(crate) fn lookup(&self, word: &[u8]) -> Option<Vec<f32>> {
        if let Some(id) = self.position(word) {
            return Some(self.row(id));
        }
        if let Some(pruned) = self.classifier().filter(|classifier| classifier.kept_buckets().is_some()) {
            return Some(pruned.word_vector(word)).filter(|vector| vector.iter().any(|&value| value != 0.0));
        }
        let (ngrams, mut vector) = (self.ngrams.as_ref()?, vec![0.0; self.dim]);
        ngrams.compose(&self.spelling.query(word), None, &mut vector).then_some(vector)
    }
}

/// The closest few spellings in any letter case, frequent words first.
fn spelled_like(known: &Words, word: &str) -> Vec<String> {
    let word = word.to_lowercase();
    let allowed = (word.chars().count() / 3).clamp(1, 3);
    let distance = |id: usize| {
        let other = (known.get(id).len().abs_diff(word.len()) <= 2 * allowed).then(|| known.text(id).to_lowercase())?;
        Some((strsim::osa_distance(&word, &other), id)).filter(|&(distance, _)| distance <= allowed)
    };
    let mut near: Vec<_> = (0..known.len().min(WORDS_FOR_HINTS)).filter_map(distance).collect();
    near.sort_unstable();
    near.iter().take(3).map(|&(_, id)| known.text(id)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_looks_only_at_the_most_frequent_words() {
        let filler = std::iter::repeat_n("x", WORDS_FOR_HINTS);
        let known: Words = ["Tokyo"].into_iter().chain(filler).chain(["tokio"]).collect();
        assert_eq!(spelled_like(&known, "tokyio"), ["Tokyo"]);
    }
}
