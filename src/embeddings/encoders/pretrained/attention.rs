//! Self-attention. The texts of a batch lie end to end, so there is no padding and no mask for it.

use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, Tensor, bail};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::Level;

use super::kernels::{matrix, softmax};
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
    pub fn biases(&self, head: usize, query: usize, len: usize) -> &[f32] {
        self.biases.get(head).map_or(&[], |own| &own[self.longest - 1 - query..][..len])
    }

    pub fn scale(&self, head_width: usize) -> f32 {
        if self.is_scaled { (head_width as f32).sqrt().recip() } else { 1.0 }
    }

    /// Given the width of a query, a key and a value together.
    pub fn head_width(&self, columns: usize) -> Result<usize> {
        if !columns.is_multiple_of(3 * self.heads) {
            bail!("{columns} values are not the queries, keys and values of {} heads", self.heads);
        }
        Ok(columns / (3 * self.heads))
    }

    /// `all` has a row for each piece: its query, its key and its value. `lengths` are those of the texts.
    pub fn apply(&self, all: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        if all.device().is_cpu() {
            all.apply_op1_no_bwd(&Attend { attention: self, lengths })
        } else {
            self.apply_portably(all, lengths)
        }
    }

    /// Takes the texts of one length together.
    pub fn apply_portably(&self, all: &Tensor, lengths: &[usize]) -> Result<Tensor> {
        let (heads, head_width) = (self.heads, self.head_width(all.dim(1)?)?);
        let (mut mixed, mut first) = (Vec::new(), 0);
        for equal in lengths.chunk_by(usize::eq) {
            let (texts, len) = (equal.len(), equal[0]);
            let own = all.narrow(0, first, texts * len)?.reshape((texts, len, 3, heads, head_width))?;
            // texts × heads × len × head_width.
            let part = |part: usize| own.narrow(2, part, 1)?.squeeze(2)?.transpose(1, 2)?.contiguous();
            let mut scores = (part(0)?.matmul(&part(1)?.t()?)? * f64::from(self.scale(head_width)))?;
            if !self.biases.is_empty() {
                let rows = (0..heads).flat_map(|head| (0..len).flat_map(move |query| self.biases(head, query, len)));
                let biases = Tensor::from_iter(rows.copied(), all.device())?.reshape((heads, len, len))?;
                scores = scores.broadcast_add(&biases)?;
            }
            let shares = candle_nn::ops::softmax_last_dim(&scores)?;
            mixed.push(shares.matmul(&part(2)?)?.transpose(1, 2)?.reshape((texts * len, heads * head_width))?);
            first += texts * len;
        }
        Tensor::cat(&mixed, 0)
    }
}

/// Attention within each of some texts, whose pieces' queries, keys and values are the rows of one tensor.
struct Attend<'a> {
    attention: &'a Attention,
    lengths: &'a [usize],
}

impl CustomOp1 for Attend<'_> {
    fn name(&self) -> &'static str {
        "attend"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (all, attention) = (matrix(storage, layout)?, self.attention);
        let (width, head_width) = (all.ncols() / 3, attention.head_width(all.ncols())?);
        let mut result = vec![0.0; all.nrows() * width];
        let mut mixed = MatMut::from_row_major_slice_mut(&mut result, all.nrows(), width);
        let (mut scores, mut first, level) = (Vec::new(), 0, Level::new());
        for &len in self.lengths {
            scores.resize(len * len, 0.0);
            for head in 0..attention.heads {
                let column = head * head_width;
                let [queries, keys, values] =
                    [0, 1, 2].map(|part| all.submatrix(first, part * width + column, len, head_width));
                let products = MatMut::from_row_major_slice_mut(&mut scores, len, len);
                matmul(products, Accum::Replace, queries, keys.transpose(), attention.scale(head_width), Par::Seq);
                dispatch!(level, simd => {
                    for (query, row) in scores.chunks_mut(len).enumerate() {
                        add_scaled(row, 1.0, attention.biases(head, query, len));
                        softmax(simd, row);
                    }
                });
                let shares = MatRef::from_row_major_slice(&scores, len, len);
                let own = mixed.as_mut().submatrix_mut(first, column, len, head_width);
                matmul(own, Accum::Replace, shares, values, 1.0, Par::Seq);
            }
            first += len;
        }
        Ok((CpuStorage::F32(result), (all.nrows(), width).into()))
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
