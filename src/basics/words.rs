//! A list of words as bytes, and its index.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::error::{Error, Result, quote};
use super::files::Cell;

/// The most words in a list, or rows in a matrix. An id has 31 bits, and the highest two stand for tokens without one.
pub const MOST_WORDS: usize = (1 << 31) - 2;

/// Building the index costs more than this many scans, and one query needs no more.
const SCANS_BEFORE_INDEX: u32 = 16;

/// What a cell was, before it became text.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum CellKind {
    /// From CSV or the like, where `NA` may stand for no value.
    #[default]
    Untyped,
    Text,
    Integer,
    List,
}

/// Words laid end to end. They are bytes, since corpora and vector files hold broken UTF-8.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Words {
    bytes: Vec<u8>,
    ends: Vec<u64>,
    /// What they were read from, if they are ids. Integers are written as such.
    pub kind: CellKind,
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

    /// Before an id of this kind is pushed. Ids of several kinds are all text.
    pub fn expect(&mut self, kind: CellKind) {
        self.kind = if self.is_empty() || self.kind == kind { kind } else { CellKind::Text };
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

    pub fn cell(&self, id: usize) -> Cell<'_> {
        Cell::id(self.get(id), self.kind == CellKind::Integer)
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

    /// The place of an id, which one of two programs may have saved as a float: `109` and `109.0` are the same.
    /// An id from CSV has lost its outer spaces.
    pub fn find_id(&self, id: &[u8]) -> Option<usize> {
        let whole = without_zero_decimals(id.trim_ascii());
        let as_float =
            || self.find(&[whole, b".0"].concat()).filter(|&at| without_zero_decimals(self.get(at)) == whole);
        self.find(id).or_else(|| self.find(whole)).or_else(as_float)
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

/// A name without the zero decimals that a whole number gets in a column of floats: `109` for `109.0`.
pub fn without_zero_decimals(name: &[u8]) -> &[u8] {
    let Some(point) = name.iter().position(|&byte| byte == b'.') else { return name };
    let (whole, decimals) = (&name[..point], &name[point + 1..]);
    let digits = whole.strip_prefix(b"-").unwrap_or(whole);
    let is_whole = !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    if is_whole && !decimals.is_empty() && decimals.iter().all(|&byte| byte == b'0') { whole } else { name }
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
