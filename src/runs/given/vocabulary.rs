//! A caller's words, checked and put in the engine's order.

use super::order::{Order, tally};
use crate::basics::error::{Error, Result};
use crate::basics::lists::Lists;
use crate::basics::words::MOST_WORDS;
use crate::config::{Objective, Settings};
use crate::reading::sampling::{NEGATIVE, keep_probability};

/// What a [`Trainer`](super::Trainer) knows of each word. A word is its number, which is also its row.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Vocabulary {
    /// How often each occurs, in any order. Negative samples are drawn by these.
    pub counts: Vec<u64>,
    /// The chance that each one's tokens are kept. By default it follows from the counts and `sample`.
    pub keep: Option<Vec<f64>>,
    /// Each one's rows of [`Matrices::extra`](super::Matrices::extra), which are averaged with its own.
    pub subwords: Option<Vec<Vec<u32>>>,
    /// For hierarchical softmax, each one's context rows, and whether each is to score low. By default, Huffman's tree.
    pub paths: Option<Vec<Vec<(u32, bool)>>>,
    /// With negative sampling, train by hierarchical softmax too, on [`Matrices::nodes`](super::Matrices::nodes).
    pub has_both_objectives: bool,
}

impl Vocabulary {
    /// With nothing but counts.
    pub fn new(counts: Vec<u64>) -> Self {
        Self { counts, ..Self::default() }
    }

    fn check(&self, settings: &Settings) -> Result<()> {
        let words = self.counts.len();
        let lengths =
            [self.keep.as_ref().map(Vec::len), self.subwords.as_ref().map(Vec::len), self.paths.as_ref().map(Vec::len)];
        let total = self.counts.iter().try_fold(0u64, |sum, &count| sum.checked_add(count));
        let faults = [
            (words > MOST_WORDS, "it has more than 2^31 words"),
            (total.is_none_or(|total| total == 0), "its counts must add up to more than 0, and less than 2^64"),
            (
                lengths.iter().flatten().any(|&len| len != words),
                "keep, subwords and paths need an entry for each count",
            ),
            (self.keep.iter().flatten().any(|chance| !(0.0..=1.0).contains(chance)), "keep must be from 0 to 1"),
            (self.subwords.is_some() && !settings.model.takes_subwords(), "only skipgram and cbow take subwords"),
            (
                self.subwords.iter().flatten().flatten().any(|&row| row as usize >= MOST_EXTRA_ROWS),
                "the rows of subwords must be below 500,000,000",
            ),
            (
                self.paths.is_some()
                    && settings.objective != Objective::HierarchicalSoftmax
                    && !self.has_both_objectives,
                "paths are for hierarchical softmax",
            ),
            (
                self.has_both_objectives && settings.objective != Objective::NegativeSampling,
                "hierarchical softmax joins only negative sampling",
            ),
            (
                self.paths
                    .iter()
                    .flatten()
                    .any(|path| path.is_empty() || path.iter().any(|turn| turn.0 as usize >= words)),
                "each path needs a row, and there are only as many context rows as words",
            ),
        ];
        match faults.iter().find(|(is_wrong, _)| *is_wrong) {
            Some((_, why)) => Err(Error::Data(format!("the vocabulary cannot be trained: {why}"))),
            None => Ok(()),
        }
    }
}

/// Of n-grams or documents.
pub const MOST_EXTRA_ROWS: usize = 500_000_000;

/// A vocabulary by falling count, with the engine's rows in its lists.
pub struct Ordered {
    pub counts: Vec<u64>,
    pub keep: Vec<f64>,
    pub spellings: Option<Lists>,
    pub paths: Option<Lists>,
    pub words: Order,
    pub subwords: Order,
    /// Of the rows of hierarchical softmax. Any other objective's contexts are in the order of the words.
    pub nodes: Order,
    pub has_both_objectives: bool,
}

impl Ordered {
    pub fn new(given: &Vocabulary, settings: &Settings) -> Result<Self> {
        given.check(settings)?;
        let (words, len) = (Order::by_uses(&given.counts), given.counts.len());
        let theirs: Vec<usize> = words.theirs().collect();
        let (tokens, sample) = (given.counts.iter().sum::<u64>() as f64, settings.resolve().sample);
        let chance = |word: usize| match &given.keep {
            Some(chances) => chances[word],
            None => keep_probability(given.counts[word], tokens, sample),
        };

        let lists = given.subwords.iter().flatten().zip(&given.counts);
        let uses = tally(lists.flat_map(|(rows, &count)| rows.iter().map(move |&row| (row, count.max(1)))));
        let subwords = Order::of_used(len, &uses);
        let spellings = given.subwords.as_ref().map(|lists| {
            Lists::build(len, |id, rows| {
                rows.push(id as u32);
                rows.extend(lists[theirs[id]].iter().map(|&row| subwords.ours(row)));
            })
        });

        let nodes = match &given.paths {
            Some(paths) => {
                let counted = paths.iter().zip(&given.counts);
                let mut uses = tally(counted.flat_map(|(path, &count)| path.iter().map(move |turn| (turn.0, count))));
                uses.resize(len, 0);
                Order::by_uses(&uses)
            }
            None => Order::by_uses(&given.counts),
        };
        let turn = |&(row, scores_low): &(u32, bool)| nodes.ours(row) | if scores_low { NEGATIVE } else { 0 };
        let paths = given
            .paths
            .as_ref()
            .map(|paths| Lists::build(len, |id, rows| rows.extend(paths[theirs[id]].iter().map(turn))));
        Ok(Self {
            counts: theirs.iter().map(|&word| given.counts[word]).collect(),
            keep: theirs.iter().map(|&word| chance(word)).collect(),
            spellings,
            paths,
            words,
            subwords,
            nodes,
            has_both_objectives: given.has_both_objectives,
        })
    }
}
