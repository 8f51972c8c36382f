//! Truncated SVD by randomised block Krylov iteration (Musco and Musco, 2015).
//!
//! A basis Q grows a block at a time from a random one, by multiplying with A·Aᵀ, until the top
//! eigenvalues of Qᵀ·A·Aᵀ·Q settle. Only the sparse matrix and thin dense ones are ever held.

use faer::{Mat, MatRef};
use fearless_simd::{Level, f32x16, prelude::*};
use rand::RngExt;
use rayon::prelude::*;

use super::Sparse;
use crate::basics::error::{Error, Result};
use crate::basics::linear::{self, inner, outer};
use crate::basics::memory::host_memory;
use crate::basics::random::{Key, Purpose};
use crate::basics::simd::{Aligned, LINE, dispatch};
use crate::config::{RunOptions, Size};

/// Vectors in a block. Narrow blocks converge on fewer vectors in all, and this many use the memory's bandwidth well.
const BLOCK: usize = 2 * LINE;
/// The relative change in any wanted eigenvalue, from one block to the next, that counts as settled.
const SETTLED: f64 = 1e-3;
/// Singular values below this share of the largest are lost in 32-bit rounding, and count as zero.
const NEGLIGIBLE: f64 = 1e-3;

pub struct Svd {
    /// Falling.
    pub values: Vec<f64>,
    /// U and V, with a column for each value.
    pub vectors: [Mat<f32>; 2],
}

pub fn truncated(matrix: &Sparse, rank: usize, seed: u64, run: &RunOptions) -> Result<Svd> {
    let (height, width) = (matrix.height(), matrix.width());
    let side = height.min(width);
    if rank > side {
        return Err(Error::Setting(format!(
            "dim and drop-top come to {rank}, but a matrix of {height} × {width} has a rank of at most {side}; lower dim"
        )));
    }
    let most = side.min(5 * rank + 8 * BLOCK);
    let needed = 4 * (side * most + 2 * (height + width) * (rank + BLOCK)) as u64;
    if needed > host_memory() {
        let (needed, memory) = (Size::rounded(needed), Size::rounded(host_memory()));
        return Err(Error::TooBig(format!(
            "the SVD needs {needed}, but this machine has {memory}; lower dim or max-vocab"
        )));
    }
    let transposed = matrix.transposed(&run.temp_folder())?;
    let [short, long] = if height <= width { [matrix, &transposed] } else { [&transposed, matrix] };

    let apply = |block: MatRef<f32>| run.stop.check().map(|()| times(short, times(long, block).as_ref()));
    let (eigenvalues, first) = top_eigenvectors(side, rank, most, seed, apply)?;
    let negligible = NEGLIGIBLE * eigenvalues[0].max(0.0).sqrt();
    let values: Vec<f64> =
        eigenvalues.iter().map(|value| Some(value.sqrt()).filter(|&value| value > negligible).unwrap_or(0.0)).collect();
    if let Some(real) = values.iter().position(|&value| value == 0.0) {
        tracing::warn!("the matrix has a rank of only {real}, so further dimensions are zero");
    }
    // Multiplying both out makes an all-zero row's vector exactly zero.
    let divided = |mut vectors: Mat<f32>| {
        for (column, &value) in vectors.col_iter_mut().zip(&values) {
            column.iter_mut().for_each(|entry| *entry = if value > 0.0 { *entry / value as f32 } else { 0.0 });
        }
        vectors
    };
    let second = divided(times(long, first.as_ref()));
    let first = divided(times(short, second.as_ref()));
    Ok(Svd { values, vectors: if height <= width { [first, second] } else { [second, first] } })
}

/// Of the symmetric matrix that `apply` multiplies by, with a basis of at most `most` vectors.
fn top_eigenvectors(
    len: usize,
    rank: usize,
    most: usize,
    seed: u64,
    apply: impl Fn(MatRef<f32>) -> Result<Mat<f32>>,
) -> Result<(Vec<f64>, Mat<f32>)> {
    let mut generator = Key::new(seed, Purpose::Start).generator();
    let mut basis: Vec<f32> = Vec::with_capacity(len * most);
    let mut projected = Mat::<f64>::zeros(most, most);
    let mut block = Mat::<f32>::from_fn(len, BLOCK.min(most), |_, _| generator.random_range(-1.0..1.0));
    let mut before = vec![0.0; rank];
    loop {
        let known = basis.len() / len;
        // Twice, since once leaves too much of the basis in a block that lies nearly within it.
        for _ in 0..2 {
            let earlier = MatRef::from_column_major_slice(&basis, len, known);
            block = (&block - outer(earlier, inner(earlier, block.as_ref()).as_ref())).qr().compute_thin_Q();
        }
        block.col_iter().for_each(|column| basis.extend(column.iter()));
        let size = known + block.ncols();
        let all = MatRef::from_column_major_slice(&basis, len, size);
        block = apply(block.as_ref())?;
        let products = inner(all, block.as_ref());
        (known..size)
            .for_each(|new| (0..=new).for_each(|old| projected[(new, old)] = products[(old, new - known)].into()));

        if size == most || size >= rank + BLOCK {
            let (values, vectors) = linear::eigen(projected.get(..size, ..size))?;
            let floor = values[0] * NEGLIGIBLE * NEGLIGIBLE;
            let change = values
                .iter()
                .zip(&before)
                .map(|(now, before)| (now - before).abs() / now.max(floor))
                .fold(0.0, f64::max);
            before.copy_from_slice(&values[..rank]);
            if size == most || change < SETTLED {
                tracing::debug!("the SVD took a basis of {size} vectors, and last changed by {change:.1e}");
                return Ok((
                    before,
                    outer(all, Mat::from_fn(size, rank, |row, column| vectors[(row, column)] as f32).as_ref()),
                ));
            }
        }
        block = block.get(.., ..BLOCK.min(most - size)).to_owned();
        // A little noise gives the basis somewhere to grow once it spans all that the matrix reaches.
        let noise = (1e-5 * block.norm_l2() / ((len * block.ncols()) as f32).sqrt()).max(1e-15);
        block
            .col_iter_mut()
            .flat_map(|column| column.iter_mut())
            .for_each(|entry| *entry += noise * generator.random_range(-1.0..1.0));
    }
}

/// A sparse matrix times a dense one.
fn times(sparse: &Sparse, dense: MatRef<f32>) -> Mat<f32> {
    let mut product = Mat::zeros(sparse.height(), dense.ncols());
    let mut memory = Aligned::default();
    let packed = memory.take::<f32>(dense.nrows() * BLOCK).as_chunks_mut::<BLOCK>().0;
    for columns in crate::basics::ranges::split(0..dense.ncols(), BLOCK) {
        packed.par_iter_mut().enumerate().for_each(|(row, values)| {
            values.iter_mut().zip(columns.clone()).for_each(|(value, column)| *value = dense[(row, column)])
        });
        let packed = &*packed;
        let multiply = |rows: std::ops::Range<usize>| {
            let mut sums = vec![[0.0; BLOCK]; rows.len()];
            dispatch!(Level::new(), simd => {
                for (row, sums) in rows.zip(&mut sums) {
                    let (mut low, mut high) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
                    for (column, value) in sparse.row(row) {
                        low = f32x16::from_slice(simd, &packed[column][..LINE]).mul_add(value, low);
                        high = f32x16::from_slice(simd, &packed[column][LINE..]).mul_add(value, high);
                    }
                    low.store_slice(&mut sums[..LINE]);
                    high.store_slice(&mut sums[LINE..]);
                }
            });
            sums
        };
        let blocks: Vec<_> = sparse.blocks().into_par_iter().map(multiply).collect();
        for (row, sums) in blocks.iter().flatten().enumerate() {
            columns.clone().zip(sums).for_each(|(column, sum)| product[(row, column)] = *sum);
        }
    }
    product
}
