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
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    pub words: Words,
    pub counts: Vec<u64>,
}

impl Vocabulary {
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&[u8], u64)> {
        self.words.iter().zip(self.counts.iter().copied())
    }

    pub fn count_of(&self, word: &[u8]) -> u64 {
        self.words.find(word).map_or(0, |id| self.counts[id])
    }

    /// In the order given.
    pub fn listed(entries: &[(&[u8], u64)]) -> Self {
        Self {
            words: entries.iter().map(|(word, _)| word).collect(),
            counts: entries.iter().map(|&(_, count)| count).collect(),
        }
    }

    pub(super) fn sorted(mut entries: Vec<(&[u8], u64)>) -> Self {
        entries.par_sort_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
        Self::listed(&entries)
    }

    /// Adds up the threads' counts, and keeps the words seen at least `min_count` times.
    pub(super) fn merge(tallies: &[Tally], min_count: u64) -> Result<Self> {
        let mut totals = totals(tallies);
        totals.retain(|(word, _)| !word.is_empty());
        let highest = totals
            .iter()
            .map(|&(_, count)| count)
            .max()
            .ok_or_else(|| Error::Data("the corpus is empty: it holds no tokens".into()))?;
        // The most frequent word stays, so that `limited` can say what its count is.
        totals.retain(|&(_, count)| count >= min_count.min(highest));
        Ok(Self::sorted(totals))
    }

    /// The first `max_vocab` of the words that `keep` allows, given a word and its count.
    pub fn limited(&self, settings: &Settings, keep: impl Fn(&[u8], u64) -> bool) -> Result<Self> {
        let kept: Vec<_> = self
            .entries()
            .filter(|&(word, count)| keep(word, count))
            .take(settings.max_vocab.unwrap_or(usize::MAX))
            .collect();
        if kept.is_empty() {
            let (least, highest) = (settings.min_count, self.counts.iter().max().unwrap_or(&0));
            return Err(Error::Data(format!(
                "the vocabulary is empty: min-count is {least}, but the highest count is {highest}"
            )));
        }
        Ok(Self::listed(&kept))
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
    let owners: Vec<Vec<u8>> = tallies
        .par_iter()
        .map(|tally| tally.words.iter().map(|word| (hasher.hash_one(word) % parts) as u8).collect())
        .collect();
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
