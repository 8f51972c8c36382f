//! One thread's numbering and counts of the words that it has met.

use std::hash::BuildHasher;

use fearless_simd::{Level, dispatch};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::split::Splitter;
use super::{LEFT_OUT, LINE_START};
use crate::words::Words;
use crate::{Error, Result};

/// Longer tokens are not words but encoded data or unsegmented text, and are skipped.
pub const MAX_TOKEN: usize = 1024;

/// Words up to this length are compared without leaving the table.
const INLINE: usize = 15;

struct Entry {
    /// The first bytes, and the length in the last byte.
    head: u128,
    id: u32,
    count: u64,
}

#[derive(Default)]
pub struct Lexicon {
    table: HashTable<Entry>,
    hasher: RandomState,
    words: Words,
    ids: Vec<u32>,
    too_long: u64,
}

/// Words with their counts, in the order of their private numbers.
pub struct Tally {
    pub words: Words,
    pub counts: Vec<u64>,
}

impl Lexicon {
    /// The private numbers of a text's tokens, and whether a line ends after the last.
    pub fn encode(&mut self, text: &[u8]) -> Result<(&mut [u32], bool)> {
        if self.words.len() + text.len() >= LEFT_OUT as usize {
            return Err(Error::Data("the corpus has more than two billion different words".into()));
        }
        self.ids.clear();
        let mut splitter = Splitter::new(text);
        let mut tokens = Vec::new();
        let mut line_ended = false;
        dispatch!(Level::new(), simd => {
            while splitter.next_tokens(simd, &mut tokens) {
                for token in &tokens {
                    let len = (token.end - token.start) as usize;
                    line_ended |= token.starts_line;
                    if len > MAX_TOKEN {
                        self.too_long += 1;
                        continue;
                    }
                    let id = self.count(&text[token.start as usize..], len);
                    self.ids.push(id | if std::mem::take(&mut line_ended) { LINE_START } else { 0 });
                }
            }
        });
        Ok((&mut self.ids, line_ended | splitter.line_ended))
    }

    /// Counts the word in the first `len` bytes. The bytes after it allow one wide load.
    #[inline(always)]
    fn count(&mut self, text: &[u8], len: usize) -> u32 {
        let word = &text[..len];
        let wide = text.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|i| text.get(i).copied().unwrap_or(0)));
        let head = u128::from_le_bytes(wide) & ((1 << (8 * len.min(INLINE))) - 1) | (len.min(255) as u128) << 120;
        let hash = hash(&self.hasher, head, word);
        let words = &self.words;
        let same = |entry: &Entry| entry.head == head && (len <= INLINE || words.get(entry.id as usize) == word);
        match self.table.find_mut(hash, same) {
            Some(entry) => {
                entry.count += 1;
                entry.id
            }
            None => self.insert(hash, head, word),
        }
    }

    #[cold]
    fn insert(&mut self, hashed: u64, head: u128, word: &[u8]) -> u32 {
        let id = self.words.len() as u32;
        self.words.push(word);
        let rehash = |entry: &Entry| hash(&self.hasher, entry.head, self.words.get(entry.id as usize));
        self.table.insert_unique(hashed, Entry { head, id, count: 1 }, rehash);
        id
    }

    pub fn too_long(&self) -> u64 {
        self.too_long
    }

    pub fn into_tally(self) -> Tally {
        let mut counts = vec![0; self.words.len()];
        for entry in self.table {
            counts[entry.id as usize] = entry.count;
        }
        Tally { words: self.words, counts }
    }
}

#[inline(always)]
fn hash(hasher: &RandomState, head: u128, word: &[u8]) -> u64 {
    if (head >> 120) as usize <= INLINE { hasher.hash_one(head) } else { hasher.hash_one(word) }
}
