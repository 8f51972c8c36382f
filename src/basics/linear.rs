//! Dense linear algebra on tall matrices. Rows are shared out in fixed blocks, so that results do
//! not depend on the number of threads.

use faer::{Mat, MatRef, Side};
use rayon::prelude::*;

use crate::basics::error::{Error, Result};
use crate::basics::ranges::split;

fn blocks(rows: usize) -> impl IndexedParallelIterator<Item = std::ops::Range<usize>> {
    split(0..rows, 4096).collect::<Vec<_>>().into_par_iter()
}

/// Aᵀ·B.
pub fn inner(a: MatRef<f32>, b: MatRef<f32>) -> Mat<f32> {
    let parts: Vec<_> = blocks(a.nrows()).map(|rows| a.get(rows.clone(), ..).transpose() * b.get(rows, ..)).collect();
    parts.iter().fold(Mat::zeros(a.ncols(), b.ncols()), |sum, part| sum + part)
}

/// A·B, for a tall A.
pub fn outer(a: MatRef<f32>, b: MatRef<f32>) -> Mat<f32> {
    let parts: Vec<_> = blocks(a.nrows()).map(|rows| (a.get(rows.clone(), ..) * b, rows)).collect();
    let mut product = Mat::zeros(a.nrows(), b.ncols());
    parts.into_iter().for_each(|(part, rows)| product.get_mut(rows, ..).copy_from(part));
    product
}

/// The falling eigenvalues and the eigenvectors of a symmetric matrix, given its lower half.
pub fn eigen(matrix: MatRef<f64>) -> Result<(Vec<f64>, Mat<f64>)> {
    let found = matrix.self_adjoint_eigen(Side::Lower).map_err(failed)?;
    Ok((found.S().column_vector().iter().rev().copied().collect(), found.U().reverse_cols().to_owned()))
}

/// The `count` directions along which `rows` are largest, each with its largest entry positive. Zero where there are no more.
pub fn principal(rows: &[Vec<f32>], count: usize) -> Result<Vec<Vec<f32>>> {
    let dim = rows[0].len();
    let found = Mat::from_fn(rows.len(), dim, |row, column| f64::from(rows[row][column])).thin_svd().map_err(failed)?;
    let direction = |column: faer::ColRef<f64>| {
        let sign = column.iter().max_by(|a, b| a.abs().total_cmp(&b.abs())).map_or(1.0, |largest| largest.signum());
        column.iter().map(|value| (value * sign) as f32).collect()
    };
    Ok(found.V().col_iter().map(direction).chain(std::iter::repeat(vec![0.0; dim])).take(count).collect())
}

/// U·Vᵀ, for a square U·Σ·Vᵀ.
pub fn nearest_rotation(matrix: MatRef<f32>) -> Result<Mat<f32>> {
    let side = matrix.nrows();
    let found = Mat::from_fn(side, side, |row, column| f64::from(matrix[(row, column)])).thin_svd().map_err(failed)?;
    let rotation = found.U() * found.V().transpose();
    Ok(Mat::from_fn(side, side, |row, column| rotation[(row, column)] as f32))
}

fn failed<E>(_: E) -> Error {
    Error::Data("the values are too large to decompose in 32-bit floats".into())
}
