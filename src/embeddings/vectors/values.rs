//! Where the numbers of some vectors are.

use std::ops::Range;
use std::sync::Arc;

use memmap2::Mmap;

use crate::basics::simd::add_scaled;
use crate::basics::subwords::Hashing;
use crate::embeddings::model::Table;
use crate::embeddings::model::quantised::Quantised;
use crate::reading::counts::Sparse;

#[derive(Clone)]
pub enum Values {
    Owned(Arc<Vec<f32>>),
    Mapped(Table),
    /// Floats from any offset in another tool's file.
    Unaligned(Arc<Mmap>, usize),
    Quantised(Quantised),
    Sum(Box<[Values; 2]>),
    Sparse(Sparse),
}

impl Values {
    /// Consecutive rows, borrowed where they are stored as they are, else computed into `spare`.
    pub fn rows<'a>(&'a self, dim: usize, rows: Range<usize>, spare: &'a mut Vec<f32>) -> &'a [f32] {
        match self {
            Self::Owned(values) => return &values[rows.start * dim..rows.end * dim],
            Self::Mapped(table) => return table.rows(rows, spare),
            Self::Unaligned(map, start) => {
                spare.resize(rows.len() * dim, 0.0);
                bytemuck::cast_slice_mut(spare)
                    .copy_from_slice(&map[start + 4 * rows.start * dim..start + 4 * rows.end * dim]);
            }
            Self::Quantised(matrix) => matrix.read(rows, spare),
            Self::Sum(both) => {
                *spare = both[0].rows(dim, rows.clone(), spare).to_vec();
                add_scaled(spare, 1.0, both[1].rows(dim, rows, &mut Vec::new()));
            }
            Self::Sparse(matrix) => {
                *spare = vec![0.0; rows.len() * dim];
                rows.zip(spare.chunks_mut(dim))
                    .for_each(|(row, dense)| matrix.row(row).for_each(|(column, value)| dense[column] = value));
            }
        }
        spare
    }
}

/// The rows that a subword model makes its vectors from: the words' own, then the buckets.
pub struct Ngrams {
    pub hashing: Hashing,
    pub words: usize,
    pub dim: usize,
    pub rows: Values,
}

impl Ngrams {
    pub fn bucket_rows(&self) -> Range<usize> {
        self.words..self.words + self.hashing.buckets as usize
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        self.rows.rows(self.dim, row..row + 1, &mut Vec::new()).to_vec()
    }

    /// Adds the mean of a word's rows to `vector`, and says whether it has any.
    pub fn compose(&self, word: &[u8], id: Option<usize>, vector: &mut [f32]) -> bool {
        let (mut rows, mut spare) = (Vec::new(), Vec::new());
        self.hashing.rows(word, id, self.words, &mut rows);
        for &row in &rows {
            add_scaled(
                vector,
                1.0 / rows.len() as f32,
                self.rows.rows(self.dim, row as usize..row as usize + 1, &mut spare),
            );
        }
        !rows.is_empty()
    }
}
