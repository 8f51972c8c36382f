//! Where the numbers of some vectors are.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, pod_read_unaligned};
use fearless_simd::{f32x16, prelude::*};
use memmap2::Mmap;

use crate::basics::error::Result;
use crate::basics::simd::{LINE, add_scaled, prefetch};
use crate::basics::subwords::Hashing;
use crate::config::Side;
use crate::embeddings::model::quantised::Quantised;
use crate::embeddings::model::{Model, StoredBuckets, Table};
use crate::reading::counts::Sparse;

/// Rows that are fetched from memory while as many are added up.
const ROWS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub enum Values {
    Owned(Arc<Vec<f32>>),
    Mapped(Table),
    /// Floats from any offset in another tool's file.
    Unaligned(Arc<Mmap>, usize),
    Quantised(Quantised),
    Sum(Box<[Values; 2]>),
    /// With other values for the first rows.
    Replaced {
        first: Arc<Vec<f32>>,
        all: Box<Values>,
    },
    Sparse(Sparse),
    /// The rows of some words, and then only those of some buckets.
    Thinned {
        stored: Box<Values>,
        words: usize,
        buckets: StoredBuckets,
    },
}

impl Values {
    /// A dense model's W.
    pub fn of_targets(model: &Model) -> Result<Self> {
        match model.quantised()? {
            Some(matrix) => Ok(Self::Quantised(matrix)),
            None => Ok(Self::Mapped(model.table(Side::Input)?).thinned(model.words.len(), model.stored_buckets()?)),
        }
    }

    /// With the buckets that these rows lack, if they do.
    pub fn thinned(self, words: usize, buckets: Option<StoredBuckets>) -> Self {
        match buckets {
            Some(buckets) => Self::Thinned { stored: self.into(), words, buckets },
            None => self,
        }
    }

    pub fn stored_buckets(&self) -> Option<&StoredBuckets> {
        match self {
            Self::Thinned { buckets, .. } => Some(buckets),
            Self::Replaced { all, .. } => all.stored_buckets(),
            _ => None,
        }
    }

    /// Adds some scattered rows to `sum`.
    #[inline(always)]
    pub fn add_rows<S: Simd>(&self, simd: S, rows: &[u32], sum: &mut [f32]) {
        let Some(bytes) = self.float_bytes() else {
            let mut spare = Vec::new();
            for &row in rows {
                add_scaled(sum, 1.0, self.rows(sum.len(), row as usize..row as usize + 1, &mut spare));
            }
            return;
        };
        let row_bytes = size_of_val(sum);
        let row_of = |row: u32| &bytes[row as usize * row_bytes..][..row_bytes];
        let (lines, rest) = sum.as_chunks_mut::<LINE>();
        for (at, group) in rows.chunks(ROWS_AT_ONCE).enumerate() {
            for &next in rows.iter().skip((at + 1) * ROWS_AT_ONCE).take(ROWS_AT_ONCE) {
                row_of(next).chunks(4 * LINE).for_each(|line| prefetch(line.as_ptr()));
            }
            for (line, sum) in lines.iter_mut().enumerate() {
                let mut total = f32x16::from_slice(simd, sum);
                for &row in group {
                    total += f32x16::load_array(simd, pod_read_unaligned(&row_of(row)[4 * LINE * line..][..4 * LINE]));
                }
                total.store_slice(sum);
            }
            for &row in group.iter().filter(|_| !row_bytes.is_multiple_of(4 * LINE)) {
                let values = row_of(row)[4 * LINE * lines.len()..].as_chunks().0;
                rest.iter_mut().zip(values).for_each(|(sum, &value)| *sum += f32::from_le_bytes(value));
            }
        }
    }

    /// All rows, if they are stored as 32-bit floats.
    fn float_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Owned(values) => Some(cast_slice(values)),
            Self::Mapped(table) => table.floats().map(cast_slice),
            Self::Unaligned(map, start) => Some(&map[*start..]),
            Self::Quantised(_) | Self::Sum(_) | Self::Replaced { .. } | Self::Sparse(_) | Self::Thinned { .. } => None,
        }
    }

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
            Self::Replaced { first, all } => {
                let replaced = first.len() / dim;
                if rows.start >= replaced {
                    return all.rows(dim, rows, spare);
                }
                *spare = first[rows.start * dim..rows.end.min(replaced) * dim].to_vec();
                spare.extend_from_slice(all.rows(dim, replaced..rows.end.max(replaced), &mut Vec::new()));
            }
            Self::Thinned { stored, words, buckets } => {
                let place = |row: usize| match row.checked_sub(*words) {
                    Some(bucket) => buckets.numbers.binary_search(&(bucket as u32)).ok().map(|place| words + place),
                    None => Some(row),
                };
                if let (1, Some(place)) = (rows.len(), place(rows.start)) {
                    return stored.rows(dim, place..place + 1, spare);
                }
                spare.resize(rows.len() * dim, 0.0);
                for (row, values) in rows.zip(spare.chunks_mut(dim)) {
                    match place(row) {
                        Some(place) => values.copy_from_slice(stored.rows(dim, place..place + 1, &mut Vec::new())),
                        None => buckets.start.draw(row - words, values),
                    }
                }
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
