//! A caller's sentences, as the engine's ids in a temporary file.

use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use super::order::{Order, tally};
use super::vocabulary::{MOST_EXTRA_ROWS, Ordered};
use crate::basics::error::{Error, Result};
use crate::basics::files::Spill;
use crate::basics::lists::Lists;
use crate::reading::corpus::{Documents, LINE_START};

/// Takes sentences one at a time. [`Trainer::writer`](super::Trainer::writer) makes one.
pub struct SentenceWriter {
    vocabulary: Arc<Ordered>,
    takes_tags: bool,
    file: Spill,
    line: Vec<u32>,
    len: u64,
    counts: Vec<u64>,
    starts: Vec<u64>,
    tags: Lists,
}

/// Sentences that are ready for any number of passes.
pub struct Sentences {
    pub(super) vocabulary: Arc<Ordered>,
    ids: Mmap,
    /// How often each word occurs here.
    pub(super) counts: Vec<u64>,
    /// With the engine's rows of each.
    pub(super) documents: Option<(Documents, Lists)>,
    pub(super) tags: Order,
}

impl SentenceWriter {
    pub(super) fn new(vocabulary: Arc<Ordered>, takes_tags: bool, folder: &Path) -> Result<Self> {
        let counts = vec![0; vocabulary.counts.len()];
        let file = Spill::new(folder)?;
        Ok(Self {
            vocabulary,
            takes_tags,
            file,
            line: Vec::new(),
            len: 0,
            counts,
            starts: Vec::new(),
            tags: Lists::default(),
        })
    }

    /// Adds a sentence of words' numbers. For the Doc2Vec models, `tags` are its rows of
    /// [`Matrices::extra`](super::Matrices::extra).
    pub fn push(&mut self, words: &[u32], tags: &[u32]) -> Result<()> {
        if let Some(word) = words.iter().find(|&&word| word as usize >= self.counts.len()) {
            return Err(Error::Data(format!("a sentence has word {word}, but there are {} words", self.counts.len())));
        }
        if !tags.is_empty() && !self.takes_tags {
            return Err(Error::Data("a sentence has tags, but only pv-dbow and pv-dm take them".into()));
        }
        if tags.iter().any(|&tag| tag as usize >= MOST_EXTRA_ROWS) || self.starts.len() >= MOST_EXTRA_ROWS {
            return Err(Error::Data(format!("there may be at most {MOST_EXTRA_ROWS} documents and tags")));
        }
        if words.is_empty() {
            return Ok(());
        }
        if self.takes_tags {
            self.starts.push(self.len);
            self.tags.push(tags.iter().copied());
        }
        self.line.clear();
        self.line.extend(words.iter().map(|&word| self.vocabulary.words.ours(word)));
        self.line.iter().for_each(|&id| self.counts[id as usize] += 1);
        self.line[0] |= LINE_START;
        self.len += words.len() as u64;
        self.file.write(&self.line)
    }

    /// Ends the sentences.
    pub fn finish(self) -> Result<Sentences> {
        let tags = Order::of_used(self.counts.len(), &tally(self.tags.items().iter().map(|&tag| (tag, 1))));
        let rows = Lists::build(self.starts.len(), |at, rows| {
            rows.extend(self.tags.get(at as u32).iter().map(|&tag| tags.ours(tag)));
        });
        let documents = self.takes_tags.then(|| (Documents::numbered(self.starts), rows));
        Ok(Sentences { vocabulary: self.vocabulary, ids: self.file.finish()?, counts: self.counts, documents, tags })
    }
}

impl Sentences {
    pub(super) fn tokens(&self) -> &[u32] {
        if self.ids.is_empty() { &[] } else { bytemuck::cast_slice(&self.ids) }
    }
}
