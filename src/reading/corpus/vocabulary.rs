//! The words that get vectors.

use rayon::prelude::*;

use super::LEFT_OUT;
use crate::basics::error::{Error, Result};
use crate::basics::words::Words;
use crate::config::Settings;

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

    /// The first `max-vocab` of the words seen at least `min_count` times, whatever their order.
    pub fn limited(&self, settings: &Settings, min_count: u64) -> Result<Self> {
        let frequent = self.entries().filter(|&(_, count)| count >= min_count);
        let kept: Vec<_> = frequent.take(settings.max_vocab.unwrap_or(usize::MAX)).collect();
        if kept.is_empty() { Err(self.all_too_rare(min_count)) } else { Ok(Self::listed(&kept)) }
    }

    /// Cuts off the words past `min-count` and `max-vocab`, without a copy. The counts must be falling.
    pub fn cut_off(&mut self, settings: &Settings) -> Result<()> {
        let frequent = self.counts.partition_point(|&count| count >= settings.min_count);
        if frequent == 0 {
            return Err(self.all_too_rare(settings.min_count));
        }
        let len = frequent.min(settings.max_vocab.unwrap_or(usize::MAX));
        self.words.truncate(len);
        self.counts.truncate(len);
        self.counts.shrink_to_fit();
        Ok(())
    }

    /// Gives `109.0` the spelling `109`, or the other way round, if only that is `known`.
    pub(super) fn respell_ids_as(&mut self, known: &Words) {
        let respelt = |id| {
            let twin = known.find_id(id).map(|at| known.get(at));
            twin.filter(|twin| self.words.find(twin).is_none()).unwrap_or(id)
        };
        let mut words: Words = self.words.iter().map(respelt).collect();
        words.kind = self.words.kind;
        self.words = words;
    }

    fn all_too_rare(&self, min_count: u64) -> Error {
        let highest = self.counts.iter().max().unwrap_or(&0);
        Error::Data(format!("the vocabulary is empty: min-count is {min_count}, but the highest count is {highest}"))
    }

    /// The id of each word, or [`LEFT_OUT`].
    pub(super) fn ids_of(&self, words: &Words) -> Vec<u32> {
        words.iter().map(|word| self.words.find(word).map_or(LEFT_OUT, |id| id as u32)).collect()
    }
}
