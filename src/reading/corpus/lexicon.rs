//! One thread's numbering and counts of the words that it has met.

use std::hash::BuildHasher;

use fearless_simd::Level;
use foldhash::fast::RandomState;

use super::{LINE_START, Vocabulary};
use crate::basics::simd::{dispatch, prefetch};
use crate::basics::words::Words;
use crate::reading::text::Spelling;
use crate::reading::text::split::{LONGEST_TOKEN, Splitter};

/// Words up to this length are compared without leaving the table.
const INLINE: usize = 15;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Entry {
    /// The first bytes, and the length in the last byte. Zero in a free entry.
    head: u128,
    hash: u32,
    id: u32,
    count: u64,
}

pub struct Lexicon {
    /// Open addressing, at most half full. A library table would not let entries be prefetched,
    /// and waiting for rare words' entries is most of the cost of counting.
    table: Vec<Entry>,
    hasher: RandomState,
    words: Words,
}

/// A text as a lexicon's private numbers.
#[derive(Default)]
pub struct Encoded {
    pub tokens: Vec<u32>,
    /// Whether a line ends after the last token.
    pub line_ended: bool,
    pub tokens_before_marks: Vec<usize>,
    /// Tokens that were skipped.
    pub too_long: u64,
}

impl Lexicon {
    pub fn new() -> Self {
        Self { table: vec![Entry::default(); 1024], hasher: RandomState::default(), words: Words::default() }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Numbers and counts a text's tokens. `marks` are rising offsets between tokens.
    pub fn encode(&mut self, text: &[u8], marks: impl Iterator<Item = usize>) -> Encoded {
        let mut encoded = Encoded { tokens: Vec::with_capacity(text.len() / 4), ..Encoded::default() };
        let mut start = 0;
        for mark in marks {
            self.append(&text[start..mark], &mut encoded);
            encoded.tokens_before_marks.push(encoded.tokens.len());
            start = mark;
        }
        self.append(&text[start..], &mut encoded);
        encoded
    }

    fn append(&mut self, text: &[u8], encoded: &mut Encoded) {
        let mut splitter = Splitter::new(text);
        let mut line_ended = encoded.line_ended;
        let (mut tokens, mut keys) = (Vec::new(), Vec::new());
        dispatch!(Level::new(), simd => {
            while splitter.next_tokens(simd, &mut tokens) {
                // A few hundred entries are asked for before the first is needed.
                keys.resize(tokens.len(), (0, 0));
                for (token, key) in tokens.iter().zip(&mut keys) {
                    *key = self.key(&text[token.start as usize..], (token.end - token.start) as usize);
                    prefetch(self.table.as_ptr().wrapping_add(key.1 as usize & (self.table.len() - 1)).cast());
                }
                for (token, &(head, hash)) in tokens.iter().zip(&keys) {
                    let word = &text[token.start as usize..token.end as usize];
                    line_ended |= token.starts_line;
                    if word.len() > LONGEST_TOKEN {
                        encoded.too_long += 1;
                        continue;
                    }
                    let id = self.count(word, head, hash);
                    encoded.tokens.push(if line_ended { id | LINE_START } else { id });
                    line_ended = false;
                }
            }
        });
        encoded.line_ended = line_ended || splitter.line_ended;
    }

    /// The head and hash of the word in the first `len` bytes. The bytes after it allow one wide load.
    #[inline(always)]
    fn key(&self, text: &[u8], len: usize) -> (u128, u32) {
        let wide = match text.first_chunk() {
            Some(&bytes) => u128::from_le_bytes(bytes),
            None => text.iter().rev().fold(0, |wide, &byte| wide << 8 | u128::from(byte)),
        };
        let head = wide & ((1 << (8 * len.min(INLINE))) - 1) | (len.min(255) as u128) << 120;
        (head, if len <= INLINE { self.hasher.hash_one(head) } else { self.hasher.hash_one(&text[..len]) } as u32)
    }

    #[inline(always)]
    fn count(&mut self, word: &[u8], head: u128, hash: u32) -> u32 {
        let mask = self.table.len() - 1;
        let mut at = hash as usize & mask;
        loop {
            let entry = &mut self.table[at];
            if entry.head == head && (word.len() <= INLINE || self.words.get(entry.id as usize) == word) {
                entry.count += 1;
                return entry.id;
            }
            if entry.head == 0 {
                return self.insert(at, word, head, hash);
            }
            at = (at + 1) & mask;
        }
    }

    #[cold]
    fn insert(&mut self, at: usize, word: &[u8], head: u128, hash: u32) -> u32 {
        let id = self.words.len() as u32;
        self.words.push(word);
        self.table[at] = Entry { head, hash, id, count: 1 };
        if 2 * self.words.len() > self.table.len() {
            let mut larger = vec![Entry::default(); 2 * self.table.len()];
            let mask = larger.len() - 1;
            for entry in self.table.iter().filter(|entry| entry.head != 0) {
                let mut at = entry.hash as usize & mask;
                while larger[at].head != 0 {
                    at = (at + 1) & mask;
                }
                larger[at] = *entry;
            }
            self.table = larger;
        }
        id
    }

    /// Empties it, and returns its words with their counts in the order of their numbers. Spelling may make some the same.
    pub fn drain(&mut self, spelling: &Spelling) -> Vocabulary {
        let mut counts = vec![0; self.words.len()];
        for entry in self.table.iter_mut().filter(|entry| entry.head != 0) {
            counts[entry.id as usize] = entry.count;
            *entry = Entry::default();
        }
        let words = std::mem::take(&mut self.words).iter().map(|word| spelling.token(word)).collect();
        Vocabulary { words, counts }
    }
}
