//! Self-attention. The texts of a batch lie end to end, so there is no padding and no mask for it.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::Level;

use super::kernels::softmax;
use super::tensor::{Fitting, Tensor};
use crate::basics::simd::{add_scaled, dispatch};

/// Added to the score of a piece that may not be seen.
const HIDDEN: f32 = -1e30;

/// What all blocks of a model share.
pub struct Attention {
    pub heads: usize,
    is_scaled: bool,
    /// The most pieces in a text.
    longest: usize,
    /// For each head, what a score gains by the key's place after the query's, from 1 − longest up.
    /// It is empty if that is always zero.
    biases: Vec<Vec<f32>>,
}

impl Attention {
    pub fn new(heads: usize, longest: usize) -> Self {
        Self { heads, is_scaled: true, longest, biases: Vec::new() }
    }

    pub fn unscaled(self) -> Self {
        Self { is_scaled: false, ..self }
    }

    /// No piece sees those after it.
    pub fn causal(self) -> Self {
        self.with_biases(|_, distance| if distance > 0 { HIDDEN } else { 0.0 })
    }

    /// As in T5 and MPNet. `table` is buckets × heads, with at least four buckets.
    pub fn relative(self, table: &[f32], max_distance: usize) -> Self {
        let (heads, buckets) = (self.heads, table.len() / self.heads);
        self.with_biases(|head, distance| table[bucket(distance, buckets, max_distance) * heads + head])
    }

    fn with_biases(self, bias: impl Fn(usize, isize) -> f32) -> Self {
        let distances = 1 - self.longest as isize..self.longest as isize;
        let of_head = |head: usize| distances.clone().map(|distance| bias(head, distance)).collect();
        Self { biases: (0..self.heads).map(of_head).collect(), ..self }
    }

    /// For the keys of one query in a text of `len` pieces, or none.
    #[inline(always)]
    fn biases(&self, head: usize, query: usize, len: usize) -> &[f32] {
        self.biases.get(head).map_or(&[], |own| &own[self.longest - 1 - query..][..len])
    }

    /// `all` has a row for each piece: its query, its key and its value. `lengths` are those of the texts.
    pub fn apply(&self, all: &Tensor, lengths: &[usize]) -> Fitting<Tensor> {
        if !all.width.is_multiple_of(3 * self.heads) {
            return Err(format!("{} values are not the queries, keys and values of {} heads", all.width, self.heads));
        }
        let width = all.width / 3;
        let head_width = width / self.heads;
        let scale = if self.is_scaled { (head_width as f32).sqrt().recip() } else { 1.0 };
        let mut mixed = Tensor { values: vec![0.0; all.height() * width], width };
        let (all, level) = (all.view(), Level::new());
        let mut scores = Vec::new();
        let mut first = 0;
        for &len in lengths {
            scores.resize(len * len, 0.0);
            for head in 0..self.heads {
                let column = head * head_width;
                let [queries, keys, values] =
                    [0, 1, 2].map(|part| all.submatrix(first, part * width + column, len, head_width));
                let products = MatMut::from_row_major_slice_mut(&mut scores, len, len);
                matmul(products, Accum::Replace, queries, keys.transpose(), scale, Par::Seq);
                dispatch!(level, simd => {
                    for (query, row) in scores.chunks_mut(len).enumerate() {
                        add_scaled(row, 1.0, self.biases(head, query, len));
                        softmax(simd, row);
                    }
                });
                let shares = MatRef::from_row_major_slice(&scores, len, len);
                let of_head = mixed.view_mut().submatrix_mut(first, column, len, head_width);
                matmul(of_head, Accum::Replace, shares, values, 1.0, Par::Seq);
            }
            first += len;
        }
        Ok(mixed)
    }
}

/// Half of the buckets are for keys after the query. Of each half, the first half hold one distance each,
/// and the rest widen geometrically up to `max_distance`.
fn bucket(distance: isize, buckets: usize, max_distance: usize) -> usize {
    let (half, exact, size) = (buckets / 2, buckets / 4, distance.unsigned_abs());
    let side = if distance > 0 { half } else { 0 };
    if size < exact {
        return side + size;
    }
    let share = (size as f32 / exact as f32).ln() / (max_distance as f32 / exact as f32).ln();
    side + exact + ((share * (half - exact) as f32) as usize).min(half - exact - 1)
}
