//! The stretches of a corpus that show each word in use.

use std::ops::Range;

use super::reduce::Additions;
use crate::basics::error::Result;
use crate::basics::random::{Key, Purpose, permute};
use crate::embeddings::encoders::{Encoder, Passage};
use crate::embeddings::vectors::unit;
use crate::reading::corpus::{Corpus, LINE_START};

/// The most tokens in a window.
const WINDOW: usize = 24;

pub struct Windows<'a> {
    corpus: &'a Corpus,
    /// The words that get vectors are the first so many.
    words: usize,
    chosen: Vec<&'a [u32]>,
}

impl<'a> Windows<'a> {
    /// Goes through the windows in a random order, and takes each that has a word with fewer than `contexts` uses so far.
    pub fn choose(corpus: &'a Corpus, words: usize, contexts: u32, seed: u64) -> Self {
        let (tokens, key) = (corpus.tokens(), Key::new(seed, Purpose::Order));
        let stretches = tokens.len().div_ceil(WINDOW) as u64;
        let (mut uses, mut chosen) = (vec![0u32; words], Vec::new());
        for turn in 0..stretches {
            let start = permute(key, stretches, turn) as usize * WINDOW;
            for window in tokens[start..tokens.len().min(start + WINDOW)].chunk_by(|_, &next| next < LINE_START) {
                if ids(window).any(|id| id < words && uses[id] < contexts) {
                    ids(window).filter(|&id| id < words).for_each(|id| uses[id] = uses[id].saturating_add(1));
                    chosen.push(window);
                }
            }
        }
        Self { corpus, words, chosen }
    }

    pub fn len(&self) -> usize {
        self.chosen.len()
    }

    /// Every word of these windows, at length 1.
    pub fn encode(&self, encoder: &Encoder, some: Range<usize>, spelt: &dyn Fn(usize) -> String) -> Result<Additions> {
        let (mut passages, mut rows) = (Vec::new(), Vec::new());
        for window in &self.chosen[some] {
            let mut passage = Passage::default();
            for id in ids(window).filter(|&id| id < self.corpus.words.len()) {
                passage.push(&spelt(id), id < self.words);
                rows.extend((id < self.words).then_some(id));
            }
            passages.push(passage);
        }
        Ok(rows.into_iter().zip(encoder.in_context(&passages)?.into_iter().map(unit)).collect())
    }

    /// A passage with one marked word.
    pub fn example() -> Passage {
        Passage::around("a ", "word", "")
    }
}

fn ids(window: &[u32]) -> impl Iterator<Item = usize> {
    window.iter().map(|token| (token & !LINE_START) as usize)
}
