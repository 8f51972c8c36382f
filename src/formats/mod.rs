//! Other tools' vector files.

mod binary;
mod fasttext;
mod text;
mod write;

use std::path::Path;

use rayon::prelude::*;

use crate::container::is_container;
use crate::error::quote;
use crate::text::Source;
use crate::vectors::Vectors;
use crate::words::Words;
use crate::{Error, Result};
pub use write::write;

/// A kind of file that other tools read.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// A header with the count and dim, then a word and its numbers on each line (also fastText's .vec)
    #[value(name = "word2vec-text")]
    Word2vecText,
    /// The same header, then each word with its 32-bit floats
    #[value(name = "word2vec-binary")]
    Word2vecBinary,
    /// As word2vec-text, without the header
    Glove,
    /// fastText's .bin, with the n-grams
    Fasttext,
    /// A NumPy array, with the words in FILE.words
    Npy,
    /// The same in half precision
    NpyF16,
    /// For TensorFlow's Embedding Projector, with the words in FILE.labels.tsv
    Projector,
    /// A firth model with only these vectors, which opens at once
    Firth,
    /// The same in half precision
    FirthF16,
    /// A sparse model for SciPy, with the labels in FILE.rows and FILE.columns
    MatrixMarket,
}

/// What a word2vec file says of itself. Nothing is allocated on its word.
#[derive(Clone, Copy)]
struct Header {
    count: usize,
    dim: usize,
}

/// Reads at most `limit` vectors.
pub fn read(path: &Path, limit: usize) -> Result<Vectors> {
    let map = Source::new(path, path).map()?;
    if map.starts_with(&fasttext::MAGIC) {
        return fasttext::read(path, map, limit);
    }
    if is_container(&map) {
        return Err(Error::format(
            path,
            "a firth model is mapped into memory, so it must be a plain file; unpack it first",
        ));
    }
    let bytes = map.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&map);
    let old_mac = (!bytes.contains(&b'\n'))
        .then(|| bytes.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect::<Vec<_>>());
    let bytes = old_mac.as_deref().unwrap_or(bytes);
    let rows = match split_header(bytes) {
        Some((header, body)) if !text::starts_with_row(body, header.dim) && binary::is_likely(body, header) => {
            binary::read(path, header, body, limit)?
        }
        Some((header, body)) => text::read(path, Some(header), bytes, bytes.len() - body.len(), limit)?,
        None => text::read(path, None, bytes, 0, limit)?,
    };
    rows.finish(path)
}

fn split_header(bytes: &[u8]) -> Option<(Header, &[u8])> {
    let bytes = bytes.trim_ascii_start();
    let end = bytes.iter().take(100).position(|&byte| byte == b'\n')?;
    let numbers: Vec<usize> = std::str::from_utf8(&bytes[..end])
        .ok()?
        .split_ascii_whitespace()
        .map(|field| field.parse().ok())
        .collect::<Option<_>>()?;
    match numbers[..] {
        [count, dim] if dim > 0 => Some((Header { count, dim }, &bytes[end + 1..])),
        _ => None,
    }
}

/// Rows as a file gives them.
#[derive(Default)]
struct Rows {
    words: Words,
    values: Vec<f32>,
}

impl Rows {
    /// Refuses values that are not finite, and keeps the first of any repeated word.
    fn finish(mut self, path: &Path) -> Result<Vectors> {
        if self.words.is_empty() {
            return Err(Error::format(path, "it holds no vectors"));
        }
        let dim = self.values.len() / self.words.len();
        check_finite(path, &self.words, &self.values)?;
        let firsts: Vec<usize> =
            (0..self.words.len()).filter(|&id| self.words.find(self.words.get(id)) == Some(id)).collect();
        if firsts.len() < self.words.len() {
            tracing::warn!(
                "{}: {} rows repeat an earlier word and are left out",
                path.display(),
                self.words.len() - firsts.len()
            );
            for (to, from) in firsts.iter().enumerate() {
                self.values.copy_within(from * dim..(from + 1) * dim, to * dim);
            }
            self.values.truncate(firsts.len() * dim);
            self.words = firsts.iter().map(|&id| self.words.get(id)).collect();
        }
        Ok(Vectors::from_values(self.words, dim, self.values))
    }
}

fn check_finite(path: &Path, words: &Words, values: &[f32]) -> Result<()> {
    let is_broken = |row: &[f32]| !row.iter().fold(true, |finite, value| finite & value.is_finite());
    values.par_chunks(values.len() / words.len()).position_first(is_broken).map_or(Ok(()), |id| {
        Err(Error::format(
            path,
            format!("the vector of {} holds NaN or infinity, but values must be finite", quote(words.get(id))),
        ))
    })
}

#[cfg(test)]
mod tests;
