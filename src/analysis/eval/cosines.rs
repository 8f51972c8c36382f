//! The cosines of a set's words with a block of candidates, for dense and for sparse vectors.

use fearless_simd::{Level, prelude::*};

use crate::basics::panels::{Panels, ROWS, products};
use crate::basics::simd::{LINE, dispatch};
use crate::embeddings::vectors::{Values, Vectors, inverse_root};
use crate::reading::counts::Sparse;

/// Candidates scored at once: few enough that their cosines stay in cache.
pub const BLOCK: usize = 128;

/// For each of the set's words, its cosine with each candidate of a block. A short block is padded with zeros.
pub type Cosines = Vec<[f32; BLOCK]>;

/// The unit vectors of a set's words.
pub enum SetVectors<'a> {
    Dense {
        vectors: &'a Vectors,
        /// Row after row.
        units: Vec<f32>,
    },
    Sparse {
        matrix: &'a Sparse,
        words: usize,
        /// For each column, the words that have a value there.
        by_column: Vec<Vec<(u32, f32)>>,
    },
}

impl<'a> SetVectors<'a> {
    pub fn new(vectors: &'a Vectors, ids: Vec<usize>) -> Self {
        let Values::Sparse(matrix) = &vectors.values else {
            return Self::Dense { vectors, units: ids.iter().flat_map(|&id| vectors.unit(id)).collect() };
        };
        let mut by_column = vec![Vec::new(); matrix.width()];
        for (word, &id) in (0..).zip(&ids) {
            for (column, value) in sparse_unit(matrix, id) {
                by_column[column].push((word, value));
            }
        }
        Self::Sparse { matrix, words: ids.len(), by_column }
    }

    pub fn cosines(&self, block: &[usize]) -> Cosines {
        match self {
            Self::Dense { vectors, units } => {
                let dim = vectors.dim();
                let candidates = Panels::new(dim, block.iter().map(|&id| vectors.unit(id)));
                let mut cosines = vec![[0.0; BLOCK]; units.len() / dim];
                dispatch!(Level::new(), simd => {
                    for (words, cosines) in units.chunks(ROWS * dim).zip(cosines.chunks_mut(ROWS)) {
                        for (at, panel) in candidates.iter().enumerate() {
                            for (cosines, sums) in cosines.iter_mut().zip(products(simd, panel, words)) {
                                sums.store_slice(&mut cosines[at * LINE..][..LINE]);
                            }
                        }
                    }
                });
                cosines
            }
            Self::Sparse { matrix, words, by_column } => {
                let mut cosines = vec![[0.0; BLOCK]; *words];
                for (candidate, &id) in block.iter().enumerate() {
                    let mut sums = vec![0.0; *words];
                    for (column, value) in sparse_unit(matrix, id) {
                        for &(word, own_value) in &by_column[column] {
                            sums[word as usize] += own_value * value;
                        }
                    }
                    for (cosines, sum) in cosines.iter_mut().zip(sums) {
                        cosines[candidate] = sum;
                    }
                }
                cosines
            }
        }
    }
}

fn sparse_unit(matrix: &Sparse, id: usize) -> impl Iterator<Item = (usize, f32)> {
    let scale = inverse_root(matrix.row(id).map(|(_, value)| value * value).sum());
    matrix.row(id).map(move |(column, value)| (column, value * scale))
}
