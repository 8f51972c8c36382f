//! Which tokens belong to which document.

use std::ops::Range;

use crate::basics::error::Result;
use crate::basics::words::Words;
use crate::config::Input;
use crate::reading::text::labels::{self, BETWEEN_LABELS};

/// Stretches of tokens, each with an id. Those that share an id are one document.
#[derive(Default)]
pub struct Documents {
    /// In the order in which they first occur.
    pub ids: Words,
    pub(super) starts: Vec<u64>,
    /// Each stretch's place in `ids`.
    rows: Vec<u32>,
}

impl Documents {
    pub fn new(names: &Words, starts: Vec<u64>) -> Self {
        let (mut ids, mut rows) = (Words::default(), Vec::with_capacity(names.len()));
        for (at, name) in names.iter().enumerate() {
            match names.find(name).filter(|&first| first < at) {
                Some(first) => rows.push(rows[first]),
                None => {
                    rows.push(ids.len() as u32);
                    ids.push(name);
                }
            }
        }
        ids.kind = names.kind;
        Self { ids, starts, rows }
    }

    /// Where the documents are named by their labels, gives each label one spelling. `earlier` are a continued model's.
    pub fn join_twin_labels(&mut self, earlier: &Words, input: &Input) -> Result<()> {
        let labels_of = |id: usize| self.ids.get(id).split(|&byte| byte == BETWEEN_LABELS);
        let mut counts = foldhash::HashMap::default();
        for label in self.rows.iter().flat_map(|&row| labels_of(row as usize)) {
            *counts.entry(label).or_default() += 1;
        }
        let spellings = labels::spellings(&counts, earlier, input)?;
        let respelt = |id: usize| {
            let mut seen = foldhash::HashSet::default();
            let own: Vec<&[u8]> =
                labels_of(id).map(|label| spellings[label]).filter(|&label| seen.insert(label)).collect();
            own.join(&BETWEEN_LABELS)
        };
        self.ids = (0..self.ids.len()).map(respelt).collect();
        Ok(())
    }

    /// Stretches without ids, each a document of its own.
    pub fn numbered(starts: Vec<u64>) -> Self {
        Self { ids: Words::default(), rows: (0..starts.len() as u32).collect(), starts }
    }

    /// Each stretch's id.
    pub(super) fn names(&self) -> Words {
        let mut names: Words = self.rows.iter().map(|&row| self.ids.get(row as usize)).collect();
        names.kind = self.ids.kind;
        names
    }

    /// The document of the token at a position, and where its stretch ends.
    #[inline]
    pub fn at(&self, position: usize) -> (u32, usize) {
        let next = self.starts.partition_point(|&start| start <= position as u64);
        (self.rows[next - 1], self.starts.get(next).map_or(usize::MAX, |&start| start as usize))
    }

    pub fn stretch_count(&self) -> usize {
        self.starts.len()
    }

    /// One stretch's document and tokens, in a corpus of `len` tokens.
    #[inline]
    pub fn stretch(&self, number: usize, len: usize) -> (u32, Range<usize>) {
        let end = self.starts.get(number + 1).map_or(len, |&start| start as usize);
        (self.rows[number], self.starts[number] as usize..end)
    }

    /// Each stretch's document and tokens, in a corpus of `len` tokens.
    pub fn each_stretch(&self, len: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
        (0..self.stretch_count()).map(move |number| self.stretch(number, len))
    }

    /// Each document's stretches, in a corpus of `len` tokens.
    pub fn stretches(&self, len: usize) -> Vec<Vec<Range<usize>>> {
        let mut all = vec![Vec::new(); self.ids.len()];
        for (row, tokens) in self.each_stretch(len) {
            all[row as usize].push(tokens);
        }
        all
    }
}
