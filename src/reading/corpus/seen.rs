//! A sample of the edges or the sequences that a model was trained on, by which a test set can be told from them.
//!
//! It holds the smallest of their digests. So of anything else with a digest that small, it is known that it was not seen.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Corpus, LINE_START};
use crate::basics::random::{Key, Purpose};

const SIZE: usize = 256;
/// Shorter sequences are often the same by chance.
const SHORTEST_SEQUENCE: usize = 4;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Seen(BTreeSet<u64>);

pub fn name_digest(name: &[u8]) -> u64 {
    Key::new(0, Purpose::Name).with_name(name).bits()
}

/// Of the digests of its two names, in either order.
pub fn edge_digest(a: u64, b: u64) -> u64 {
    finish(Key::default().with(a.min(b)).with(a.max(b)))
}

pub fn sequence_digest(names: impl Iterator<Item = u64>) -> Option<u64> {
    let (key, len) = names.fold((Key::default(), 0), |(key, len), name| (key.with(name), len + 1));
    (len >= SHORTEST_SEQUENCE).then(|| finish(key))
}

/// Any reader of JSON keeps 53 bits.
fn finish(key: Key) -> u64 {
    key.bits() >> 11
}

impl Seen {
    /// The corpus is walks on a graph, or else sequences of items.
    pub fn of(corpus: &Corpus, is_graph: bool) -> Self {
        let names: Vec<u64> = corpus.words.iter().map(name_digest).collect();
        let name = |token: &u32| names.get((token & !LINE_START) as usize).copied();
        let add_line = |mut seen: Self, line: &[u32]| {
            if is_graph {
                let steps = line.windows(2).filter_map(|step| Some(edge_digest(name(&step[0])?, name(&step[1])?)));
                seen.extend(steps);
            } else {
                seen.extend(sequence_digest(line.iter().filter_map(name)));
            }
            seen
        };
        let lines = corpus.tokens().par_chunk_by(|_, &next| next < LINE_START);
        lines.fold(Self::default, add_line).reduce(Self::default, |own, other| own.joined(&other))
    }

    pub fn joined(mut self, other: &Self) -> Self {
        self.extend(other.0.iter().copied());
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The largest digest that it can speak for.
    fn bound(&self) -> u64 {
        self.0.last().copied().filter(|_| self.0.len() >= SIZE).unwrap_or(u64::MAX)
    }

    fn extend(&mut self, digests: impl IntoIterator<Item = u64>) {
        let mut bound = self.bound();
        for digest in digests {
            if digest < bound && self.0.insert(digest) {
                if self.0.len() > SIZE {
                    self.0.pop_last();
                }
                bound = self.bound();
            }
        }
    }

    /// Of some digests, how many were seen, and how many it can speak for.
    pub fn count(&self, digests: impl Iterator<Item = u64>) -> (usize, usize) {
        let bound = self.bound();
        let known: BTreeSet<u64> = digests.filter(|&digest| digest <= bound).collect();
        (known.intersection(&self.0).count(), known.len())
    }
}
