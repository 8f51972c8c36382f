//! Words with their vectors, from any source.

mod query;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::batch::Side;
use crate::formats::{self, Format};
use crate::model::{Matrix, Model, Table};
use crate::text::Spelling;
use crate::words::Words;
use crate::{Result, simd};
pub use query::Neighbour;

/// A vector for each word, most frequent first.
///
/// Queries are spelt as a model's corpus was: in lower case if it was, and several words as one phrase.
#[derive(Clone)]
pub struct Vectors {
    pub(crate) words: Arc<Words>,
    spelling: Spelling,
    dim: usize,
    values: Values,
}

#[derive(Clone)]
enum Values {
    Owned(Arc<Vec<f32>>),
    Mapped(Table),
    Sum(Table, Table),
}

impl Vectors {
    /// Opens a firth model's word vectors, or a word2vec or GloVe file. The content decides which, not the name.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if Model::recognises(path)? { Self::of(&Model::open(path)?, Matrix::Target) } else { formats::read(path) }
    }

    /// One of a model's sets of vectors. They stay in the mapped file.
    pub fn of(model: &Model, matrix: Matrix) -> Result<Self> {
        let values = match matrix {
            Matrix::Target => Values::Mapped(model.table(Side::Input)?),
            Matrix::Context => Values::Mapped(model.table(Side::Output)?),
            Matrix::Sum => Values::Sum(model.table(Side::Input)?, model.table(Side::Output)?),
        };
        Ok(Self {
            words: Arc::clone(&model.words),
            spelling: Spelling::of(model.settings()),
            dim: model.settings().dim,
            values,
        })
    }

    pub(crate) fn from_values(words: impl Into<Arc<Words>>, dim: usize, values: Vec<f32>) -> Self {
        Self { words: words.into(), spelling: Spelling::default(), dim, values: Values::Owned(Arc::new(values)) }
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The length of each vector.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The words in order. They are bytes, since real files hold broken UTF-8.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.words.iter()
    }

    /// A word's vector.
    pub fn vector(&self, word: impl AsRef<[u8]>) -> Result<Vec<f32>> {
        Ok(self.row(self.id(word.as_ref())?))
    }

    /// Writes the vectors for another tool, replacing `path` atomically.
    pub fn export(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        formats::write(self, path.as_ref(), format)
    }

    pub(crate) fn row(&self, id: usize) -> Vec<f32> {
        self.rows(id..id + 1, &mut Vec::new()).to_vec()
    }

    /// Consecutive rows, borrowed where they are stored as they are, else computed into `spare`.
    pub(crate) fn rows<'a>(&'a self, rows: Range<usize>, spare: &'a mut Vec<f32>) -> &'a [f32] {
        match &self.values {
            Values::Owned(values) => &values[rows.start * self.dim..rows.end * self.dim],
            Values::Mapped(table) => table.rows(rows, spare),
            Values::Sum(first, second) => {
                *spare = first.rows(rows.clone(), spare).to_vec();
                simd::add_scaled(spare, 1.0, second.rows(rows, &mut Vec::new()));
                spare
            }
        }
    }

    /// A row at length 1, or zero.
    pub(crate) fn unit(&self, id: usize) -> Vec<f32> {
        let mut row = self.row(id);
        let scale = inverse_length(&row);
        row.iter_mut().for_each(|value| *value *= scale);
        row
    }
}

/// Zero for a zero vector, whose cosine with anything is then zero.
#[inline(always)]
pub fn inverse_length(vector: &[f32]) -> f32 {
    let squared = simd::dot(vector, vector);
    if squared > 0.0 { squared.sqrt().recip() } else { 0.0 }
}
