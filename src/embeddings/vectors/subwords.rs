//! Handing the rows of n-grams to and from other programs.

use super::{Values, Vectors};
use crate::basics::error::{Error, Result};
use crate::basics::subwords::Hashing;
use crate::basics::words::{MOST_WORDS, Words};
use crate::config::Settings;

/// What a subword model's vectors are the means of. N-grams are hashed as fastText hashes them.
#[derive(Clone, Debug, PartialEq)]
pub struct SubwordRows {
    /// The shortest and the longest n-gram.
    pub lengths: (u32, u32),
    /// Each word's own row, and then each bucket's.
    pub values: Vec<f32>,
}

impl Vectors {
    /// Vectors from memory that are made of n-grams.
    pub fn with_subwords(
        words: impl IntoIterator<Item = impl AsRef<[u8]>>,
        dim: usize,
        SubwordRows { lengths: (min, max), values }: SubwordRows,
    ) -> Result<Self> {
        let words: Words = words.into_iter().collect();
        let rows = values.len().checked_div(dim).filter(|&rows| rows * dim == values.len() && rows <= MOST_WORDS);
        let Some(buckets @ 1..) = rows.and_then(|rows| rows.checked_sub(words.len())) else {
            return Err(Error::Data(format!(
                "{} words need a row of {dim} values each, and then buckets",
                words.len()
            )));
        };
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::Data("the rows of words and n-grams must be finite".into()));
        }
        let hashing = Hashing { min, max, buckets: buckets as u32 };
        Settings::default().set_hashing(hashing)?;
        Ok(Self::from_ngrams(words.len(), words.into(), dim, hashing, Values::Owned(values.into())))
    }

    /// The shortest and the longest n-gram, and the number of buckets, as a file of fastText's has them.
    #[doc(hidden)]
    pub fn hashing(&self) -> [u32; 3] {
        let Hashing { min, max, buckets } = self.ngrams.as_ref().map_or(Hashing::NONE, |ngrams| ngrams.hashing);
        [min, max, buckets]
    }

    /// Some rows of fastText's input matrix, which has the words' own rows and then the buckets.
    #[doc(hidden)]
    pub fn input_rows(&self, rows: std::ops::Range<usize>) -> Result<Vec<f32>> {
        let (values, len) = match &self.ngrams {
            Some(ngrams) => (&ngrams.rows, ngrams.bucket_rows().end),
            None => (&self.values, self.len()),
        };
        if rows.start >= rows.end || rows.end > len {
            return Err(Error::Setting(format!("there is no row {}; the matrix has {len}", rows.start)));
        }
        Ok(values.rows(self.dim, rows, &mut Vec::new()).to_vec())
    }

    /// A copy of the rows, if these have subwords.
    pub fn subword_rows(&self) -> Option<SubwordRows> {
        let ngrams = self.ngrams.as_ref().filter(|_| self.has_subwords())?;
        let mut values = Vec::new();
        for rows in [0..self.len(), ngrams.bucket_rows()] {
            values.extend_from_slice(ngrams.rows.rows(self.dim, rows, &mut Vec::new()));
        }
        Some(SubwordRows { lengths: (ngrams.hashing.min.max(1), ngrams.hashing.max), values })
    }
}
