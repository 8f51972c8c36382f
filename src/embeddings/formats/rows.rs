//! Collecting the rows of a vector file as it is read, within limits.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::basics::error::{Error, Result, quote};
use crate::basics::memory::host_memory;
use crate::basics::words::{MOST_WORDS, Words};
use crate::config::Size;
use crate::embeddings::vectors::Vectors;

pub const LONGEST_KEY: usize = 1 << 20;
/// A file that is mostly repeats is refused once it has this many rows, or four times that, and so on.
const FIRST_CHECK_FOR_REPEATS: usize = 1 << 20;

/// Rows as a file gives them.
#[derive(Default)]
pub struct Rows {
    pub words: Words,
    pub values: Vec<f32>,
}

pub struct Collector {
    path: PathBuf,
    rows: Rows,
    limit: usize,
    memory: u64,
    next_check_for_repeats: usize,
}

impl Collector {
    /// It keeps the first `limit` rows.
    pub fn new(path: &Path, limit: usize) -> Self {
        Self {
            path: path.to_owned(),
            rows: Rows::default(),
            limit,
            memory: host_memory(),
            next_check_for_repeats: FIRST_CHECK_FOR_REPEATS,
        }
    }

    pub fn len(&self) -> usize {
        self.rows.words.len()
    }

    /// How many more rows it takes.
    pub fn room(&self) -> usize {
        self.limit - self.len()
    }

    pub fn add(&mut self, new: &Rows) -> Result<()> {
        let wanted = new.words.len().min(self.room());
        if wanted == 0 {
            return Ok(());
        }
        let values = &new.values[..wanted * (new.values.len() / new.words.len())];
        let held = self.rows.words.bytes_held() + size_of_val(&self.rows.values[..]) + size_of_val(values);
        if held as u64 > self.memory / 10 * 9 || self.len() + wanted > MOST_WORDS {
            return Err(Error::TooBig(format!(
                "{}: more than its first {} vectors would not fit in this machine's {} of memory; give --limit",
                self.path.display(),
                self.len(),
                Size::rounded(self.memory)
            )));
        }
        self.rows.words.expect(new.words.kind);
        new.words.iter().take(wanted).for_each(|word| self.rows.words.push(word));
        self.rows.values.extend_from_slice(values);
        if self.len() >= self.next_check_for_repeats {
            self.next_check_for_repeats = 4 * self.len();
            self.check_for_repeats()?;
        }
        Ok(())
    }

    /// Judges by the latest rows, which is quick.
    fn check_for_repeats(&self) -> Result<()> {
        const SAMPLE: usize = 1 << 16;
        let latest: foldhash::HashSet<&[u8]> =
            (self.len() - SAMPLE..self.len()).map(|id| self.rows.words.get(id)).collect();
        if latest.len() < SAMPLE / 2 {
            let problem = format!("by row {}, most rows repeat a key, so this is not a vector file", self.len());
            return Err(Error::format(&self.path, problem));
        }
        Ok(())
    }

    /// Refuses values that are not finite, and keeps the first of any repeated word.
    pub fn finish(self) -> Result<Vectors> {
        let Self { path, rows: Rows { mut words, mut values }, .. } = self;
        if words.is_empty() {
            return Err(Error::format(&path, "it holds no vectors"));
        }
        let dim = values.len() / words.len();
        check_finite(&path, &words, &values)?;
        let firsts: Vec<usize> = (0..words.len()).filter(|&id| words.find(words.get(id)) == Some(id)).collect();
        if firsts.len() < words.len() {
            let repeats = words.len() - firsts.len();
            tracing::warn!("{}: {repeats} rows repeat an earlier word and are left out", path.display());
            for (to, from) in firsts.iter().enumerate() {
                values.copy_within(from * dim..(from + 1) * dim, to * dim);
            }
            values.truncate(firsts.len() * dim);
            words = firsts.iter().map(|&id| words.get(id)).collect();
        }
        Ok(Vectors::from_values(words, dim, values))
    }
}

pub fn check_finite(path: &Path, words: &Words, values: &[f32]) -> Result<()> {
    // Without an early exit, this vectorises.
    let is_broken = |row: &[f32]| !row.iter().fold(true, |finite, value| finite & value.is_finite());
    let Some(id) = values.par_chunks(values.len() / words.len()).position_first(is_broken) else { return Ok(()) };
    let word = quote(words.get(id));
    Err(Error::format(path, format!("the vector of {word} holds NaN or infinity, but values must be finite")))
}
