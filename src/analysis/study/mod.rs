//! What vectors say about their corpus: bias, and change over time.

mod bias;
mod change;
mod weat;
mod word_lists;

pub use bias::{Debiasing, Leaning};
pub use change::{Period, Periods};
pub use weat::{Association, WeatTest};
pub use word_lists::{read_pairs, read_words};

use crate::basics::error::{Error, Result, quote, quote_all};
use crate::embeddings::vectors::{Vectors, unit};

impl Vectors {
    /// A listed word's unit vector. Published lists capitalise names, so lower case is tried too.
    pub(crate) fn listed(&self, word: &str) -> Option<Vec<f32>> {
        let id = self.listed_position(word);
        let guessed = || {
            self.lookup(word.as_bytes())
                .inspect(|_| tracing::warn!("{} is unknown, so its n-grams stand for it", quote(word)))
        };
        id.map(|id| self.row(id)).or_else(guessed).map(unit)
    }

    /// The [positions](Self::position) of a list's words, as they stand or else in lower case.
    /// Unknown ones are left out with a warning.
    pub fn positions(&self, words: &[String]) -> Result<Vec<usize>> {
        let known: Vec<usize> = words.iter().filter_map(|word| self.listed_position(word)).collect();
        warn_of(&words.iter().filter(|word| self.listed_position(word).is_none()).cloned().collect::<Vec<_>>());
        if known.is_empty() { Err(none_known(words)) } else { Ok(known) }
    }

    fn listed_position(&self, word: &str) -> Option<usize> {
        self.position(word).or_else(|| self.position(word.to_lowercase()))
    }

    /// The known words of a list with their unit vectors. The others join `missing`.
    pub(crate) fn known<'a>(&self, words: &'a [String], missing: &mut Vec<String>) -> Result<Vec<(&'a str, Vec<f32>)>> {
        let mut found = Vec::new();
        for word in words {
            match self.listed(word) {
                Some(vector) => found.push((word.as_str(), vector)),
                None => missing.push(word.clone()),
            }
        }
        if found.is_empty() { Err(none_known(words)) } else { Ok(found) }
    }
}

fn none_known(words: &[String]) -> Error {
    Error::Data(format!("no word of the list {} is in the vocabulary", quote_all(words.iter().take(5))))
}

/// Names the listed words that a model lacks.
pub(crate) fn warn_of(missing: &[String]) {
    if !missing.is_empty() {
        tracing::warn!("left out {} unknown words: {}", missing.len(), quote_all(missing.iter().take(20)));
    }
}
