//! GloVe's step. For a pair with count x, weight f and error e = w·c + b_w + b_c − ln x, the loss is f·e²/2.
//!
//! AdaGrad keeps one sum for a whole vector, the mean of those that GloVe keeps for each dimension.
//! That halves the memory and its traffic.

use std::cell::Cell;

use fearless_simd::{Level, f32x16, prelude::*};
use rayon::prelude::*;

use super::matrix::{CellRows, Matrix, ReadRows, as_lines};
use super::prefetch::Intent;
use crate::basics::simd::{LINE, dispatch};
use crate::engine::backend::Outcome;
use crate::engine::batch::cells::{Cells, POWER, Pair};

/// Pairs ahead to prefetch.
const AHEAD: usize = 4;
/// Cells that a thread takes at once.
const CELLS_PER_TASK: usize = 8;

pub fn take_step(level: Level, matrices: &mut [Matrix; 2], cells: &Cells, step: u64) -> Outcome {
    let mut mask = vec![[0.0; LINE]; matrices[0].stride() / LINE];
    mask.as_flattened_mut()[..cells.settings.dim].fill(1.0);
    let shared = matrices.each_mut().map(Matrix::shared);
    let task = |own_cells: &[&[Pair]]| {
        // SAFETY: no two cells of a diagonal have a row in common, so no two threads do.
        let matrices = shared.each_ref().map(|matrix| unsafe { matrix.cells() });
        dispatch!(level, simd => train(simd, &matrices, cells, &mask, &own_cells.concat()))
    };
    let diagonal = cells.step(step);
    let losses: Vec<f64> = diagonal.par_chunks(CELLS_PER_TASK).map(task).collect();
    Outcome::of_cells(cells, step, &diagonal, losses.iter().sum())
}

/// What follows a row's vector.
struct State {
    bias: f32,
    /// AdaGrad's sums of squared gradients.
    vector_squares: f32,
    bias_squares: f32,
}

impl State {
    #[inline(always)]
    fn read(cells: &[Cell<f32>]) -> Self {
        Self { bias: cells[0].get(), vector_squares: cells[1].get(), bias_squares: cells[2].get() }
    }

    /// Writes the state after a step with this slope, whose change to the vector had this mean square.
    #[inline(always)]
    fn write_stepped(&self, cells: &[Cell<f32>], slope: f32, mean_square: f32) {
        cells[0].set(self.bias - slope / (1.0 + self.bias_squares).sqrt());
        cells[1].set(self.vector_squares + mean_square);
        cells[2].set(self.bias_squares + slope * slope);
    }
}

/// Steps on each pair in turn, and returns the summed loss. `mask` is 1 on a row's vector, and 0 on its state and padding.
#[inline(always)]
fn train<S: Simd>(simd: S, [w, c]: &[CellRows; 2], cells: &Cells, mask: &[[f32; LINE]], pairs: &[Pair]) -> f64 {
    let dim = cells.settings.dim;
    let rate = cells.settings.rate as f32;
    let log_x_max = cells.log_x_max();
    let mut loss = 0.0;
    for (at, pair) in pairs.iter().enumerate() {
        if let Some(later) = pairs.get(at + AHEAD) {
            w.cache_lines(later.row as usize).fetch(Intent::Write);
            c.cache_lines(later.column as usize).fetch(Intent::Write);
        }
        let x_row = w.floats(pair.row as usize).expect("GloVe has 32 bits");
        let y_row = c.floats(pair.column as usize).expect("GloVe has 32 bits");
        let x_state = State::read(&x_row[dim..]);
        let y_state = State::read(&y_row[dim..]);
        let lines = || as_lines(x_row).iter().zip(as_lines(y_row)).zip(mask);

        let [mut product, mut x_squared, mut y_squared] = [f32x16::splat(simd, 0.0); 3];
        for ((x_line, y_line), mask) in lines() {
            let mask = f32x16::from_slice(simd, mask);
            let x = f32x16::load_array(simd, x_line.get()) * mask;
            let y = f32x16::load_array(simd, y_line.get()) * mask;
            product = x.mul_add(y, product);
            x_squared = x.mul_add(x, x_squared);
            y_squared = y.mul_add(y, y_squared);
        }
        let error = product.reduce_sum() + x_state.bias + y_state.bias - pair.log_count;
        let weight = (POWER * (pair.log_count - log_x_max).min(0.0)).exp();
        let slope = weight * error;
        loss += f64::from(0.5 * slope * error);

        let x_factor = -rate * slope / (1.0 + x_state.vector_squares).sqrt();
        let y_factor = -rate * slope / (1.0 + y_state.vector_squares).sqrt();
        for ((x_line, y_line), mask) in lines() {
            let mask = f32x16::from_slice(simd, mask);
            let x = f32x16::load_array(simd, x_line.get());
            let y = f32x16::load_array(simd, y_line.get());
            x_line.set((y * mask).mul_add(x_factor, x).to_array());
            y_line.set((x * mask).mul_add(y_factor, y).to_array());
        }
        let step_squared = (rate * slope).powi(2);
        x_state.write_stepped(&x_row[dim..], slope, step_squared * y_squared.reduce_sum() / dim as f32);
        y_state.write_stepped(&y_row[dim..], slope, step_squared * x_squared.reduce_sum() / dim as f32);
    }
    loss
}
