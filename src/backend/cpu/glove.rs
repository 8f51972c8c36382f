//! GloVe's step. For a pair with count x, weight f and e = w·c + b_w + b_c − ln x, the loss is f·e²/2.
//!
//! AdaGrad keeps one sum for a whole vector, the mean of those that GloVe keeps for each dimension.
//! That halves the memory and its traffic.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::Cpu;
use crate::backend::{Observer, Outcome};
use crate::batch::cells::{Cells, POWER, Pair};
use crate::simd::{LINE, prefetch_to_write};

/// Pairs ahead to prefetch.
const AHEAD: usize = 4;
/// Cells that a thread takes at once.
const CELLS_PER_TASK: usize = 8;

pub fn run(cpu: &Cpu, cells: &Cells, steps: Range<u64>, observe: &mut Observer) {
    let mut mask = vec![[0.0; LINE]; cpu.matrices[0].stride() / LINE];
    mask.as_flattened_mut()[..cells.settings.dim].fill(1.0);
    for step in steps {
        let diagonal = cells.step(step);
        let task = |own: &[&[Pair]]| dispatch!(cpu.level, simd => train(simd, cpu, cells, &mask, &own.concat()));
        let losses: Vec<f64> = diagonal.par_chunks(CELLS_PER_TASK).map(task).collect();
        if observe(Outcome::of_cells(cells, step, &diagonal, losses.iter().sum())).is_break() {
            return;
        }
    }
}

/// `mask` is 1 on a row's vector, and 0 on its state and padding.
#[inline(always)]
fn train<S: Simd>(simd: S, cpu: &Cpu, cells: &Cells, mask: &[[f32; LINE]], pairs: &[Pair]) -> f64 {
    let [w, c] = &cpu.matrices;
    let (dim, rate, log_x_max) = (cells.settings.dim, cells.settings.rate() as f32, cells.log_x_max());
    let mut loss = 0.0;
    for (at, pair) in pairs.iter().enumerate() {
        if let Some(later) = pairs.get(at + AHEAD) {
            for (address, lines) in [w.lines(later.row as usize), c.lines(later.column as usize)] {
                (0..lines).for_each(|line| prefetch_to_write(address.wrapping_add(64 * line)));
            }
        }
        let (row, column) = (pair.row as usize, pair.column as usize);
        let lines = || w.row_lines(row).iter().zip(c.row_lines(column)).zip(mask);
        let states = [&w.row(row)[dim..], &c.row(column)[dim..]];
        let old = states.map(|state| [state[0].get(), state[1].get(), state[2].get()]);
        let [mut product, mut x_squares, mut y_squares] = [f32x16::splat(simd, 0.0); 3];
        for ((x, y), mask) in lines() {
            let mask = f32x16::from_slice(simd, mask);
            let (x, y) = (f32x16::load_array(simd, x.get()) * mask, f32x16::load_array(simd, y.get()) * mask);
            (product, x_squares, y_squares) = (x.mul_add(y, product), x.mul_add(x, x_squares), y.mul_add(y, y_squares));
        }
        let error = product.reduce_sum() + old[0][0] + old[1][0] - pair.log_count;
        let slope = (POWER * (pair.log_count - log_x_max).min(0.0)).exp() * error;
        loss += f64::from(0.5 * slope * error);

        let (x_factor, y_factor) = (-rate * slope / (1.0 + old[0][1]).sqrt(), -rate * slope / (1.0 + old[1][1]).sqrt());
        for ((x_cell, y_cell), mask) in lines() {
            let mask = f32x16::from_slice(simd, mask);
            let (x, y) = (f32x16::load_array(simd, x_cell.get()), f32x16::load_array(simd, y_cell.get()));
            x_cell.set((y * mask).mul_add(x_factor, x).to_array());
            y_cell.set((x * mask).mul_add(y_factor, y).to_array());
        }
        for ((state, [bias, vector_sum, bias_sum]), squares) in
            states.into_iter().zip(old).zip([y_squares.reduce_sum(), x_squares.reduce_sum()])
        {
            state[0].set(bias - slope / (1.0 + bias_sum).sqrt());
            state[1].set(vector_sum + (rate * slope).powi(2) * squares / dim as f32);
            state[2].set(bias_sum + slope * slope);
        }
    }
    loss
}
