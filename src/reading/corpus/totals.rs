//! The exact count of every different word, in about 25 bytes beside the word itself.
//!
//! Words are shared out among shards by their hash, so that threads add to them without locks, and
//! so that each shard can grow, and be sorted, by itself.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rayon::prelude::*;

use super::{LEFT_OUT, Vocabulary};
use crate::basics::error::{Error, Result};
use crate::basics::memory::return_freed_memory;
use crate::basics::words::{MOST_WORDS, Words};

const SHARDS: usize = 64;
/// A shard of this many words frees memory that is worth giving back.
const MANY_WORDS: usize = 1 << 16;

pub struct Totals {
    hasher: RandomState,
    shards: Vec<Shard>,
}

#[derive(Default)]
struct Shard {
    words: Words,
    counts: Vec<u64>,
    /// Places in `words`.
    index: HashTable<u32>,
}

/// A word's number until all words are counted: its place in its shard, and that shard.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Entered(u32);

impl Entered {
    fn new(shard: usize, place: u32) -> Self {
        Self(place * SHARDS as u32 + shard as u32)
    }

    fn shard(self) -> usize {
        self.0 as usize % SHARDS
    }

    fn place(self) -> usize {
        self.0 as usize / SHARDS
    }
}

/// The vocabulary id of each word that was entered, or [`LEFT_OUT`].
pub struct FinalIds(Vec<Vec<u32>>);

impl FinalIds {
    pub fn of(&self, word: Entered) -> u32 {
        self.0[word.shard()][word.place()]
    }
}

impl Totals {
    pub fn new() -> Self {
        Self { hasher: RandomState::default(), shards: (0..SHARDS).map(|_| Shard::default()).collect() }
    }

    /// Adds these counts, and returns each word's number. A word may be listed more than once.
    pub fn add(&mut self, listed: &Vocabulary) -> Result<Vec<Entered>> {
        if self.shards.iter().map(|shard| shard.words.len()).sum::<usize>() + listed.words.len() > MOST_WORDS {
            return Err(Error::Data("the corpus has more than two billion different words".into()));
        }
        let hasher = &self.hasher;
        let mut by_shard = vec![Vec::new(); SHARDS];
        for (at, word) in listed.words.iter().enumerate() {
            // The index goes by the lowest and the highest bits of the hash, so the shard goes by others.
            by_shard[(hasher.hash_one(word) >> 32) as usize % SHARDS].push(at);
        }
        let add_own = |(shard, own): (&mut Shard, &Vec<usize>)| -> Vec<u32> {
            own.iter().map(|&at| shard.add(hasher, listed.words.get(at), listed.counts[at])).collect()
        };
        let places: Vec<Vec<u32>> = self.shards.par_iter_mut().zip(&by_shard).map(add_own).collect();

        let mut entered = vec![Entered(0); listed.words.len()];
        for (shard, (own, places)) in by_shard.iter().zip(places).enumerate() {
            for (&at, place) in own.iter().zip(places) {
                entered[at] = Entered::new(shard, place);
            }
        }
        Ok(entered)
    }

    /// The words seen at least `min_count` times. If there is none, the most frequent ones stay, so that a refusal can give their count.
    pub fn finish(self, min_count: u64) -> (Vocabulary, FinalIds) {
        let highest = self.shards.iter().flat_map(Shard::real_words).map(|(_, count)| count).max().unwrap_or(0);
        let sort = |shard: Shard| {
            let sorted = shard.into_sorted(min_count.min(highest));
            if sorted.entered > MANY_WORDS {
                return_freed_memory();
            }
            sorted
        };
        let sorted: Vec<SortedShard> = self.shards.into_par_iter().map(sort).collect();

        // The shards are merged through a heap of each one's next word.
        let mut vocabulary = Vocabulary::default();
        let mut ids_by_rank: Vec<Vec<u32>> =
            sorted.iter().map(|shard| Vec::with_capacity(shard.places.len())).collect();
        let mut rests: Vec<_> = sorted.iter().enumerate().map(|(number, shard)| shard.words(number)).collect();
        let mut next_words: BinaryHeap<Reverse<Next>> =
            rests.iter_mut().filter_map(Iterator::next).map(Reverse).collect();
        while let Some(mut first) = next_words.peek_mut() {
            let Next { count: Reverse(count), word, shard, .. } = first.0;
            ids_by_rank[shard].push(vocabulary.words.len() as u32);
            vocabulary.words.push(word);
            vocabulary.counts.push(count);
            match rests[shard].next() {
                Some(next) => *first = Reverse(next),
                None => drop(PeekMut::pop(first)),
            }
        }
        drop(rests);

        let by_place = |(shard, ids_by_rank): (SortedShard, Vec<u32>)| {
            let mut ids = vec![LEFT_OUT; shard.entered];
            for (&place, id) in shard.places.iter().zip(ids_by_rank) {
                ids[place as usize] = id;
            }
            ids
        };
        let ids = sorted.into_par_iter().zip(ids_by_rank).map(by_place).collect();
        return_freed_memory();
        (vocabulary, FinalIds(ids))
    }
}

impl Shard {
    /// Returns the word's place.
    fn add(&mut self, hasher: &RandomState, word: &[u8], count: u64) -> u32 {
        let Self { words, counts, index } = self;
        let is_word = |&place: &u32| words.get(place as usize) == word;
        let rehash = |&place: &u32| hasher.hash_one(words.get(place as usize));
        match index.entry(hasher.hash_one(word), is_word, rehash) {
            Entry::Occupied(known) => {
                counts[*known.get() as usize] += count;
                *known.get()
            }
            Entry::Vacant(free) => {
                let place = counts.len() as u32;
                free.insert(place);
                words.push(word);
                counts.push(count);
                place
            }
        }
    }

    /// The place and the count of each word. A token that is only a byte order mark is spelt as nothing, and is no word.
    fn real_words(&self) -> impl Iterator<Item = (usize, u64)> {
        self.counts.iter().copied().enumerate().filter(|&(place, _)| !self.words.get(place).is_empty())
    }

    fn into_sorted(self, min_count: u64) -> SortedShard {
        let kept = self.real_words().filter(|&(_, count)| count >= min_count);
        let mut order: Vec<(Reverse<u64>, u64, u32)> =
            kept.map(|(place, count)| (Reverse(count), first_bytes(self.words.get(place)), place as u32)).collect();
        let word = |place: u32| self.words.get(place as usize);
        order.sort_unstable_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| word(a.2).cmp(word(b.2))));

        let mut sorted = SortedShard { entered: self.words.len(), ..SortedShard::default() };
        sorted.places = order.iter().map(|&(.., place)| place).collect();
        sorted.lens = sorted.places.iter().map(|&place| word(place).len() as u16).collect();
        sorted.bytes.reserve_exact(sorted.lens.iter().map(|&len| usize::from(len)).sum());
        for &place in &sorted.places {
            sorted.bytes.extend_from_slice(word(place));
        }
        sorted.counts = order.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0.0, same.len())).collect();
        sorted
    }
}

/// A word's first eight bytes as a number that orders as they do. Most comparisons need no more.
fn first_bytes(word: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    let len = word.len().min(8);
    bytes[..len].copy_from_slice(&word[..len]);
    u64::from_be_bytes(bytes)
}

/// The words that a shard keeps, in the order of the vocabulary.
#[derive(Default)]
struct SortedShard {
    bytes: Vec<u8>,
    /// A token has at most a kilobyte, and spelling only a few times that.
    lens: Vec<u16>,
    /// Each different count, with the number of words that have it.
    counts: Vec<(u64, usize)>,
    /// Each word's place before sorting.
    places: Vec<u32>,
    /// The number of words before any was left out.
    entered: usize,
}

/// A shard's next word. These order as the vocabulary does.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Next<'a> {
    count: Reverse<u64>,
    first_bytes: u64,
    word: &'a [u8],
    shard: usize,
}

impl SortedShard {
    /// `shard` is its own number.
    fn words(&self, shard: usize) -> impl Iterator<Item = Next<'_>> {
        let counts = self.counts.iter().flat_map(|&(count, words)| std::iter::repeat_n(count, words));
        let mut rest = &self.bytes[..];
        self.lens.iter().zip(counts).map(move |(&len, count)| {
            let word;
            (word, rest) = rest.split_at(usize::from(len));
            Next { count: Reverse(count), first_bytes: first_bytes(word), word, shard }
        })
    }
}
