//! A list of words as bytes, and its index.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::basics::error::{Error, Result, quote};

/// The most words in a list, or rows in a matrix. An id has 31 bits, and the highest two stand for tokens without one.
pub const MOST_WORDS: usize = (1 << 31) - 2;

/// Building the index costs more than this many scans, and one query needs no more.
const SCANS_BEFORE_INDEX: u32 = 16;

/// Words laid end to end. They are bytes, since corpora and vector files hold broken UTF-8.
#[derive(Clone, Debug, Default)]
pub struct Words {
    bytes: Vec<u8>,
    ends: Vec<u64>,
    index: OnceLock<(RandomState, HashTable<u32>)>,
    scans: Arc<AtomicU32>,
}

impl Words {
    /// `None` unless `ends` rises to the length of `bytes`.
    pub fn from_parts(bytes: Vec<u8>, ends: Vec<u64>) -> Option<Self> {
        let whole = ends.is_sorted() && ends.last().copied().unwrap_or(0) == bytes.len() as u64;
        whole.then(|| Self { bytes, ends, ..Self::default() })
    }

    pub fn parts(&self) -> (&[u8], &[u64]) {
        (&self.bytes, &self.ends)
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn push(&mut self, word: &[u8]) {
        self.bytes.extend_from_slice(word);
        self.ends.push(self.bytes.len() as u64);
        self.index.take();
    }

    #[inline]
    pub fn get(&self, id: usize) -> &[u8] {
        let start = if id == 0 { 0 } else { self.ends[id - 1] };
        &self.bytes[start as usize..self.ends[id] as usize]
    }

    /// A word for display.
    pub fn text(&self, id: usize) -> String {
        String::from_utf8_lossy(self.get(id)).into_owned()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|id| self.get(id))
    }

    /// Fails if a word holds one of `bytes`, which `what` names, since a format could not keep it.
    pub fn refuse(&self, bytes: &[u8], what: &str) -> Result<()> {
        self.iter().find(|word| word.iter().any(|byte| bytes.contains(byte))).map_or(Ok(()), |word| {
            Err(Error::Data(format!("the key {} holds {what}, which would be misread in this format", quote(word))))
        })
    }

    /// Keeps only the first `len`.
    pub fn truncate(&mut self, len: usize) {
        self.ends.truncate(len);
        self.bytes.truncate(self.ends.last().map_or(0, |&end| end as usize));
        self.ends.shrink_to_fit();
        self.bytes.shrink_to_fit();
        self.index.take();
    }

    /// The memory that they take, without the index.
    pub fn bytes_held(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..])
    }

    /// The first place of a word.
    pub fn find(&self, word: &[u8]) -> Option<usize> {
        if self.index.get().is_none() && self.scans.fetch_add(1, Ordering::Relaxed) < SCANS_BEFORE_INDEX {
            return self.iter().position(|known| known == word);
        }
        let (hasher, table) = self.index.get_or_init(|| {
            let hasher = RandomState::default();
            let mut table = HashTable::with_capacity(self.len());
            for (id, word) in self.iter().enumerate() {
                let rehash = |&known: &u32| hasher.hash_one(self.get(known as usize));
                table
                    .entry(hasher.hash_one(word), |&known| self.get(known as usize) == word, rehash)
                    .or_insert(id as u32);
            }
            (hasher, table)
        });
        table.find(hasher.hash_one(word), |&known| self.get(known as usize) == word).map(|&id| id as usize)
    }
}

impl<W: AsRef<[u8]>> FromIterator<W> for Words {
    fn from_iter<I: IntoIterator<Item = W>>(iter: I) -> Self {
        let mut words = Self::default();
        iter.into_iter().for_each(|word| words.push(word.as_ref()));
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_and_the_index_find_the_same_first_place() {
        let words: Words = ["b", "", "ab", "b"].into_iter().collect();
        for _ in 0..SCANS_BEFORE_INDEX {
            assert_eq!(["b", "", "ab", "a"].map(|word| words.find(word.as_bytes())), [Some(0), Some(1), Some(2), None]);
        }
        assert!(words.index.get().is_some());
    }
}
