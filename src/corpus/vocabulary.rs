//! The words that get vectors.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::LEFT_OUT;
use super::lexicon::Tally;
use crate::settings::Settings;
use crate::words::Words;
use crate::{Error, Result};

/// Words by falling count, and by their bytes where counts are equal.
#[derive(Clone, Debug)]
pub struct Vocabulary {
    pub words: Words,
    pub counts: Vec<u64>,
}

impl Vocabulary {
    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// Adds up the threads' counts, and keeps the words that the settings allow.
    pub(super) fn merge(tallies: &[Tally], settings: &Settings) -> Result<Self> {
        let mut totals = totals(tallies);
        let Some(highest) = totals.iter().map(|&(_, count)| count).max() else {
            return Err(Error::Data("the corpus is empty: it holds no tokens".into()));
        };
        if highest < settings.min_count {
            return Err(Error::Data(format!(
                "the vocabulary is empty: min-count is {}, but the highest count in the corpus is {highest}",
                settings.min_count
            )));
        }
        totals.retain(|&(_, count)| count >= settings.min_count);
        totals.par_sort_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
        totals.truncate(settings.max_vocab.unwrap_or(usize::MAX));
        Ok(Self { words: totals.iter().map(|(word, _)| word).collect(), counts: totals.iter().map(|&(_, count)| count).collect() })
    }

    /// The id of each word, or [`LEFT_OUT`].
    pub(super) fn ids_of(&self, words: &Words) -> Vec<u32> {
        words.iter().map(|word| self.words.find(word).map_or(LEFT_OUT, |id| id as u32)).collect()
    }
}

/// Each thread adds up the words whose hash falls to it.
fn totals(tallies: &[Tally]) -> Vec<(&[u8], u64)> {
    let parts = tallies.len().min(256) as u64;
    let hasher = RandomState::default();
    let owners: Vec<Vec<u8>> =
        tallies.par_iter().map(|tally| tally.words.iter().map(|word| (hasher.hash_one(word) % parts) as u8).collect()).collect();
    let add_up = |part: u64| {
        let mut totals = HashMap::<&[u8], u64>::default();
        for (tally, owners) in tallies.iter().zip(&owners) {
            for (id, _) in owners.iter().enumerate().filter(|&(_, &owner)| u64::from(owner) == part) {
                *totals.entry(tally.words.get(id)).or_default() += tally.counts[id];
            }
        }
        totals
    };
    (0..parts).into_par_iter().flat_map_iter(add_up).collect()
}
