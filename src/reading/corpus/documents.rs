//! Which tokens belong to which document.

use std::ops::Range;

use crate::basics::words::Words;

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
        Self { ids, starts, rows }
    }

    /// Stretches without ids, each a document of its own.
    pub fn numbered(starts: Vec<u64>) -> Self {
        Self { ids: Words::default(), rows: (0..starts.len() as u32).collect(), starts }
    }

    /// Each stretch's id.
    pub(super) fn names(&self) -> Words {
        self.rows.iter().map(|&row| self.ids.get(row as usize)).collect()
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
