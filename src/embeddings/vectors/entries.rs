//! The largest entries of a sparse model's row or column, by name.

use super::{Best, Neighbour, Values, Vectors, best};
use crate::basics::error::{Error, Result, quote};
use crate::basics::words::Words;
use crate::reading::counts::Sparse;

impl Vectors {
    /// In a sparse model, the contexts or documents in which a word weighs most.
    pub fn top_contexts(&self, word: impl AsRef<[u8]>, top: usize) -> Result<Vec<Neighbour>> {
        let (_, columns) = self.sparse()?;
        let row = self.vector(word)?;
        Ok(largest(row.into_iter().enumerate().filter(|&(_, value)| value != 0.0), &columns, top))
    }

    /// In a sparse model, the words that weigh most in a document or a context.
    pub fn top_terms(&self, document: impl AsRef<[u8]>, top: usize) -> Result<Vec<Neighbour>> {
        let ((matrix, columns), name) = (self.sparse()?, document.as_ref());
        let column = columns.find(name).ok_or_else(|| {
            Error::Data(format!(
                "there is no document or context {}; the first is {}",
                quote(name),
                quote(columns.get(0))
            ))
        })?;
        let entry = |word: usize| matrix.row(word).find(|&(at, _)| at == column).map(|(_, value)| (word, value));
        Ok(largest((0..self.len()).filter_map(entry), &self.words, top))
    }

    fn sparse(&self) -> Result<(&Sparse, Words)> {
        match (&self.values, &self.model) {
            (Values::Sparse(matrix), Some(model)) if matrix.width() > 0 => Ok((matrix, model.labels()?)),
            _ => Err(Error::Setting(
                "only the sparse models have named columns: ppmi, cooccurrence and term-document".into(),
            )),
        }
    }
}

fn largest(entries: impl Iterator<Item = (usize, f32)>, names: &Words, top: usize) -> Vec<Neighbour> {
    let (ids, values): (Vec<usize>, Vec<f32>) = entries.unzip();
    best(&values, top, Best::Highest).map(|at| Neighbour { word: names.text(ids[at]), score: values[at] }).collect()
}
