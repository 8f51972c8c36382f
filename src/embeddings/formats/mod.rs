//! Other tools' vector files.

mod binary;
mod classifiers;
mod fasttext;
mod npy;
mod quantise;
mod rows;
mod supervised;
mod tables;
mod text;
mod write;

use std::path::Path;

use crate::basics::container::is_container;
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, JobFiles, Opened, foreign};
use crate::basics::subwords::Hashing;
use crate::config::Storage;
use crate::embeddings::model::{Matrix, Model};
use crate::embeddings::vectors::Vectors;
pub use quantise::Quantisation;
use rows::Collector;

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
    /// fastText's .bin, with the n-grams, or with a whole classifier
    Fasttext,
    /// The same, for a classifier whose texts you will tokenise for fastText as firth did
    FasttextTokenised,
    /// A NumPy array, with the words in FILE.words
    Npy,
    /// The same in half precision
    NpyF16,
    /// For TensorFlow's Embedding Projector, with the words in FILE.labels.tsv
    Projector,
    /// A firth model with only these vectors and their n-grams, which opens at once
    Firth,
    /// The same in half precision
    FirthF16,
    /// A sparse model for SciPy, with the labels in FILE.rows and FILE.columns
    MatrixMarket,
    /// A firth model with a byte for each value
    #[value(name = "firth-int8", alias = "int8")]
    FirthInt8,
    /// A product-quantised firth model, with a byte for every four values
    #[value(name = "firth-pq", alias = "pq")]
    FirthPq,
    /// A table with the columns id and vector, a list of floats
    Parquet,
    /// The same as PostgreSQL's COPY reads it for pgvector, with a header and exact ids
    Csv,
    /// The same with an apostrophe before any id that a spreadsheet would run
    SafeCsv,
    /// That between tabs
    Tsv,
    /// The same as one JSON list of objects
    Json,
    /// The same with an object on each line
    Jsonl,
}

impl Vectors {
    /// Opens a firth model's usual vectors, or a file in a [`Format`], compressed or not.
    /// The content decides which, not the name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_part(path, None, None)
    }

    /// As [`open`](Self::open), with a choice of a firth model's matrices, and only the first `limit` words.
    pub fn open_part(path: impl AsRef<Path>, matrix: Option<Matrix>, limit: Option<usize>) -> Result<Self> {
        let (path, limit) = (path.as_ref(), limit.unwrap_or(usize::MAX));
        if limit == 0 {
            return Err(Error::Setting("limit is 0, but must be at least 1".into()));
        }
        if path.to_string_lossy().starts_with("hf:") && !path.exists() {
            let name = path.display();
            return Err(Error::Setting(format!("{name} is an encoder, which has no vocabulary; distil it first")));
        }
        if Model::recognises(path)? {
            let model = Model::open(path)?;
            Ok(Self::of(&model, matrix.unwrap_or(model.default_matrix()))?.first(limit))
        } else if matrix.is_none_or(|matrix| matrix == Matrix::Target) {
            let mut vectors = read(path, limit)?;
            vectors.source = files::real_path(path).ok();
            Ok(vectors)
        } else {
            Err(Error::Setting(format!(
                "{} has no context vectors or documents; only a firth model keeps them",
                path.display()
            )))
        }
    }

    /// Writes the vectors for another tool, replacing `path` atomically. A name that ends in
    /// `.gz`, `.bz2`, `.xz` or `.zst` is compressed, unless the format is firth's own.
    /// A [classifier](Self::classifier) is written whole where the format can hold it.
    pub fn export(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        self.check_spares_source(format.files(path.as_ref()))?;
        match self.classifier().filter(|_| format.holds_classifiers()) {
            Some(classifier) => classifier.export(path, format),
            None => write::write(self, path.as_ref(), format),
        }
    }

    /// Saves them as a firth model that holds a text of the caller's, as its one label.
    #[doc(hidden)]
    pub fn save_with_record(&self, path: &Path, record: &[u8]) -> Result<()> {
        write::save_model(self, path, Storage::F32, Default::default(), &[record].into_iter().collect())
    }

    /// Saves them as a firth model that names a digest of what they were made from.
    pub(crate) fn save_with_input(&self, path: &Path, key: &str, digest: u32) -> Result<()> {
        write::save_model(self, path, Storage::F32, [(key.to_owned(), digest)].into(), &Default::default())
    }

    /// Saves a small firth model with these vectors and their n-grams, replacing `path` atomically.
    pub fn export_quantised(&self, path: impl AsRef<Path>, quantisation: Quantisation) -> Result<()> {
        self.check_spares_source([path.as_ref()])?;
        match self.classifier() {
            Some(classifier) => classifier.export_quantised(path, quantisation),
            None => write::save_quantised(self, path.as_ref(), quantisation),
        }
    }

    /// No format keeps all that another file holds.
    fn check_spares_source(&self, outputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let outputs: Vec<_> = outputs.into_iter().collect();
        let is_copy = |output: &&Path| self.model.as_ref().is_some_and(|model| model.is_saved_as(output));
        let mut files = JobFiles::default();
        files.read(self.source.iter().filter(|source| source.is_file()));
        files.read(outputs.iter().map(AsRef::as_ref).filter(is_copy));
        files.write("output", &outputs);
        files.check()
    }
}

/// What a word2vec file says of itself. Nothing is allocated on its word.
#[derive(Clone, Copy)]
struct Header {
    count: usize,
    dim: usize,
    /// The length of the header itself.
    bytes: usize,
}

impl Header {
    fn find(start: &[u8]) -> Option<Self> {
        let blank = start.len() - start.trim_ascii_start().len();
        let line_end = if start.contains(&b'\n') { b'\n' } else { b'\r' };
        let len = start[blank..].iter().take(100).position(|&byte| byte == line_end)?;
        let line = std::str::from_utf8(&start[blank..blank + len]).ok()?;
        let numbers: Vec<usize> =
            line.split_ascii_whitespace().map(|field| field.parse().ok()).collect::<Option<_>>()?;
        let &[count, dim] = &numbers[..] else { return None };
        let bytes = blank + len + 1;
        // Two numbers after a space may instead be the row of a key that is empty or a space.
        let is_indented = start[..blank].ends_with(b" ");
        let is_row = is_indented && (count == 0 || !text::starts_with_row_of_exactly(&start[bytes..], dim));
        (dim > 0 && !(is_row && text::starts_with_row_of_exactly(&start[bytes..], 2))).then_some(Self {
            count,
            dim,
            bytes,
        })
    }
}

/// Reads at most `limit` vectors. The file is judged by its start, and read no further than it must be.
fn read(path: &Path, limit: usize) -> Result<Vectors> {
    let input = Opened::open(path)?.without_mark()?;
    let refuse = |problem: &str| Err(Error::format(&input.name, problem));
    if supervised::recognises(&input.start) {
        return Ok(Vectors::of_classifier(supervised::read(path, input)?).first(limit));
    }
    if fasttext::recognises(&input.start) {
        return fasttext::read(input, limit);
    }
    if is_container(&input.start) {
        return refuse("a firth model is mapped into memory, so it must be a plain file; unpack it first");
    }
    let mut collector = Collector::new(&input.name, limit);
    if input.start.starts_with(npy::MAGIC) {
        npy::read(path, input, &mut collector)?;
        return collector.finish();
    }
    if tables::recognises(&input.start) {
        tables::read(path, input, &mut collector)?;
        return collector.finish();
    }
    if let Some(problem) = foreign::recognise(&input.start) {
        return refuse(problem);
    }

    let is_binary = |header: &Header| {
        let body = &input.start[header.bytes..];
        !text::starts_with_row(body, header.dim) && binary::is_likely(body, *header)
    };
    match Header::find(&input.start) {
        Some(header) if is_binary(&header) => binary::read(input, header, &mut collector)?,
        None if foreign::is_binary(&input.start) => {
            return refuse("this is binary data, but not a firth model, nor a word2vec or fastText file");
        }
        header => text::read(input, header, &mut collector)?,
    }
    collector.finish()
}

/// The dim and the n-grams of a fastText model, if that is what `path` is. A pipe is not looked at, which would use it up.
pub fn fasttext_shape(path: &Path) -> Result<Option<(usize, Hashing)>> {
    if !path.is_file() {
        return Ok(None);
    }
    Ok(fasttext::describe(&Opened::open(path)?.start))
}

#[cfg(test)]
mod tests;
