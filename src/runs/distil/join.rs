//! Setting static vectors beside an encoder's.

use std::path::{Path, PathBuf};

use super::reduce::Rows;
use crate::basics::error::{Error, Result};
use crate::basics::simd::add_scaled;
use crate::basics::words::Words;
use crate::embeddings::vectors::Vectors;

/// How far each side is whitened by itself first.
const WHITEN: f64 = 0.5;

pub struct Joined {
    path: PathBuf,
    vectors: Vectors,
}

impl Joined {
    pub fn open(path: &Path) -> Result<Self> {
        let vectors = Vectors::open(path)?;
        vectors.check_dense()?;
        Ok(Self { path: path.to_owned(), vectors })
    }

    pub fn dim(&self) -> usize {
        self.vectors.dim()
    }

    /// Each word's two vectors end to end, centred and scaled so that the static one has this share of a cosine.
    pub fn beside(&self, encoded: &Rows, words: &Words, share: f32) -> Result<Rows> {
        let mut trained = Rows::zeros(words.len(), self.dim())?;
        let mut missing = 0;
        for (row, word) in words.iter().enumerate() {
            match self.vectors.lookup(word) {
                Some(vector) => trained.row_mut(row).copy_from_slice(&vector),
                None => missing += 1,
            }
        }
        let (path, len) = (self.path.display(), words.len());
        if missing + 1 >= len {
            return Err(Error::Data(format!(
                "{path} lacks {missing} of the corpus's {len} words, so it cannot be joined"
            )));
        } else if missing > 0 {
            tracing::warn!("{path} lacks {missing} of the {len} words, which keep only the encoder's part");
        }

        let evened = |rows: Rows| {
            let width = rows.width;
            rows.into_units().reduce(width, WHITEN).map(|(rows, _)| rows.into_units())
        };
        let (encoded, trained) = (evened(encoded.clone())?, evened(trained)?);
        let mut both = Rows::zeros(len, encoded.width + trained.width)?;
        for row in 0..len {
            let (first, second) = both.row_mut(row).split_at_mut(encoded.width);
            add_scaled(first, (1.0 - share).sqrt(), encoded.row(row));
            add_scaled(second, share.sqrt(), trained.row(row));
        }
        Ok(both)
    }
}
