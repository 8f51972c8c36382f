//! The words that several models share. A model with fewer words is asked fewer and easier
//! questions, and has fewer wrong answers to choose from, so only scores on common words compare.

use foldhash::HashSet;

use super::{Protocol, lower_case};
use crate::embeddings::vectors::Vectors;

/// The words, in any letter case, that every one of some models has. Pass it as [`Protocol::within`].
#[derive(Clone, Debug, Default)]
pub struct CommonWords {
    /// `None` before the first model.
    sets: Option<Sets>,
}

#[derive(Clone, Debug)]
struct Sets {
    all: HashSet<String>,
    /// Those within every model's cut-off.
    frequent: HashSet<String>,
}

impl CommonWords {
    /// Keeps only the words that these vectors have too. For analogies they must be within the protocol's cut-off.
    pub fn add(&mut self, vectors: &Vectors, protocol: &Protocol) {
        let narrowed = |known: Option<&HashSet<String>>, limit: usize| {
            let words = vectors.words().take(limit).map(lower_case);
            words.filter(|word| known.is_none_or(|known| known.contains(word))).collect()
        };
        let known = self.sets.as_ref();
        self.sets = Some(Sets {
            all: narrowed(known.map(|sets| &sets.all), usize::MAX),
            frequent: narrowed(known.map(|sets| &sets.frequent), protocol.cut_off),
        });
    }

    /// The words that analogies are answered with.
    pub(super) fn frequent(&self) -> impl Iterator<Item = &String> {
        self.sets.iter().flat_map(|sets| &sets.frequent)
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.sets.as_ref().is_none_or(|sets| sets.all.contains(word))
    }

    pub(super) fn has_frequent(&self, word: &str) -> bool {
        self.sets.as_ref().is_none_or(|sets| sets.frequent.contains(word))
    }
}
