//! The inner step of a blocked matrix product: a few rows against 16 vectors that lie side by side.

use fearless_simd::{f32x16, prelude::*};

use super::simd::LINE;

/// Rows in a step. Their sums fill the registers of AVX2.
pub const ROWS: usize = 6;

/// Vectors in groups of [`LINE`]. A group holds their first values, then their second, and so on.
pub struct Panels {
    values: Vec<[f32; LINE]>,
    dim: usize,
}

impl Panels {
    /// The last group is filled up with zeros.
    pub fn new(dim: usize, vectors: impl ExactSizeIterator<Item = impl AsRef<[f32]>>) -> Self {
        let mut values = vec![[0.0; LINE]; vectors.len().div_ceil(LINE) * dim];
        for (at, vector) in vectors.enumerate() {
            for (lanes, &value) in values[at / LINE * dim..][..dim].iter_mut().zip(vector.as_ref()) {
                lanes[at % LINE] = value;
            }
        }
        Self { values, dim }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &[[f32; LINE]]> {
        self.values.chunks_exact(self.dim)
    }
}

/// Each of up to [`ROWS`] rows, which lie end to end, times each vector of a panel. The last row stands in for any missing.
#[inline(always)]
pub fn products<S: Simd>(simd: S, panel: &[[f32; LINE]], rows: &[f32]) -> [f32x16<S>; ROWS] {
    let dim = panel.len();
    let row = |at: usize| &rows[(at * dim).min(rows.len() - dim)..][..dim];
    let rows = [row(0), row(1), row(2), row(3), row(4), row(5)];
    let mut sums = [f32x16::splat(simd, 0.0); ROWS];
    for (at, lanes) in (0..dim).zip(panel) {
        let lanes = f32x16::from_slice(simd, lanes);
        for (sum, row) in sums.iter_mut().zip(rows) {
            *sum = lanes.mul_add(f32x16::splat(simd, row[at]), *sum);
        }
    }
    sums
}
