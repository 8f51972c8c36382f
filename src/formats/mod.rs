//! Other tools' vector files.

mod binary;
mod text;

use std::path::Path;

use rayon::prelude::*;

use crate::backend::split;
use crate::error::quote;
use crate::vectors::Vectors;
use crate::words::Words;
use crate::{Error, Result, files};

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
}

/// What a word2vec file says of itself. Nothing is allocated on its word.
#[derive(Clone, Copy)]
struct Header {
    count: usize,
    dim: usize,
}

const FASTTEXT_MAGIC: [u8; 4] = 793_712_314i32.to_le_bytes();

pub fn read(path: &Path) -> Result<Vectors> {
    let map = files::map(path)?;
    if map.starts_with(&FASTTEXT_MAGIC) {
        return Err(Error::format(
            path,
            "this is a fastText .bin model, which firth does not read; give its .vec file",
        ));
    }
    let bytes = map.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&map);
    let mut rows = Rows::default();
    match split_header(bytes) {
        Some((header, body)) if !text::starts_with_row(body, header.dim) && binary::is_likely(body, header) => {
            binary::read(path, header, body, &mut rows)?
        }
        Some((header, _)) => text::read(path, Some(header), bytes, &mut rows)?,
        None => text::read(path, None, bytes, &mut rows)?,
    }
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
        if let Some(at) = self.values.par_iter().position_first(|value| !value.is_finite()) {
            return Err(Error::format(
                path,
                format!(
                    "the vector of {} holds {}, but values must be finite",
                    quote(self.words.get(at / dim)),
                    self.values[at]
                ),
            ));
        }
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

pub fn write(vectors: &Vectors, path: &Path, format: Format) -> Result<()> {
    if let Some(word) = vectors.words().find(|word| word.iter().any(u8::is_ascii_whitespace)) {
        return Err(Error::Data(format!(
            "the word {} holds white space, which other tools would misread in this format",
            quote(word)
        )));
    }
    let write_row = if format == Format::Word2vecBinary { binary::write_row } else { text::write_row };
    let encode = |rows: &std::ops::Range<usize>| {
        let mut bytes = Vec::new();
        for (id, values) in rows.clone().zip(vectors.rows(rows.clone(), &mut Vec::new()).chunks_exact(vectors.dim())) {
            write_row(vectors.words.get(id), values, &mut bytes);
        }
        bytes
    };
    let fail = Error::io("write", path);
    files::replace(path, |out| {
        if format != Format::Glove {
            writeln!(out, "{} {}", vectors.len(), vectors.dim()).map_err(fail)?;
        }
        let blocks: Vec<_> = split(0..vectors.len(), 1024).collect();
        for round in blocks.chunks(2 * rayon::current_num_threads()) {
            let encoded: Vec<Vec<u8>> = round.par_iter().map(encode).collect();
            encoded.iter().try_for_each(|bytes| out.write_all(bytes)).map_err(fail)?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests;
