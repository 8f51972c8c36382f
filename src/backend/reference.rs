//! The step in plain float64, one pair at a time, which every tuned kernel is checked against.

use std::ops::Range;

use crate::batch::{Batch, NEGATIVE, inputs_of};

/// Rows of W, and rows of C.
pub type Matrices = [Vec<Vec<f64>>; 2];

pub struct Gradient {
    pub loss: f64,
    /// The direction that lowers the loss.
    pub sums: Matrices,
    pub weights: [Vec<f64>; 2],
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sum: &mut [f64], factor: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

pub fn gradient(matrices: &Matrices, batch: &Batch, tiles: Range<usize>) -> Gradient {
    let [w, c] = matrices;
    let mut sums = matrices.each_ref().map(|rows| vec![vec![0.0; w[0].len()]; rows.len()]);
    let mut weights = matrices.each_ref().map(|rows| vec![0.0; rows.len()]);
    let mut loss = 0.0;
    for tile in tiles {
        for place in inputs_of(tile) {
            let (input, window) = (batch.inputs[place] as usize, batch.windows[place]);
            let own = batch.spared(window);
            let contexts = window
                .before()
                .chain(window.after())
                .map(|at| batch.outputs[at as usize])
                .map(|id| (id & !NEGATIVE, id < NEGATIVE, 1.0, true));
            let share = f64::from(batch.noise_weight) * f64::from(window.len());
            let noise = batch.outputs[batch.columns(tile)[0].clone()].iter().map(|&id| (id, false, share, id != own));
            for (output, label, weight, counts) in contexts.chain(noise) {
                let output = output as usize;
                weights[0][input] += weight;
                weights[1][output] += weight;
                if counts {
                    let sign = if label { 1.0 } else { -1.0 };
                    let margin = sign * dot(&w[input], &c[output]);
                    loss += weight * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
                    let slope = sign * weight / (1.0 + margin.exp());
                    add(&mut sums[0][input], slope, &c[output]);
                    add(&mut sums[1][output], slope, &w[input]);
                }
            }
        }
    }
    Gradient { loss, sums, weights }
}

/// Each tile in turn, added without damping. Returns the loss.
pub fn in_place_step(matrices: &mut Matrices, batch: &Batch) -> f64 {
    let step = |tile| {
        let Gradient { loss, sums, .. } = gradient(matrices, batch, tile..tile + 1);
        matrices
            .iter_mut()
            .flatten()
            .zip(sums.iter().flatten())
            .for_each(|(row, sum)| add(row, batch.rate.into(), sum));
        loss
    };
    (0..batch.tiles.len()).map(step).sum()
}

/// All tiles at once, damped. Returns the loss. The constants are spelt out, to check the product's.
pub fn synchronous_step(matrices: &mut Matrices, batch: &Batch) -> f64 {
    let Gradient { loss, sums, weights } = gradient(matrices, batch, 0..batch.tiles.len());
    let rate = f64::from(batch.rate);
    let means = matrices.each_ref().map(|rows| {
        let mut sum = vec![0.0; rows[0].len()];
        rows.iter().take(1024).for_each(|row| add(&mut sum, 1.0, row));
        let length = dot(&sum, &sum).sqrt();
        sum.iter().map(|value| if length > 0.0 { value / length } else { 0.0 }).collect::<Vec<_>>()
    });
    for side in 0..2 {
        let mean = &means[1 - side];
        for ((row, sum), weight) in matrices[side].iter_mut().zip(&sums[side]).zip(&weights[side]) {
            let (heat, along) = (rate * weight, rate * dot(sum, mean));
            let damp = |(sum, mean): (&f64, &f64)| {
                along * mean * (2.0 / heat).min(1.0) + (rate * sum - along * mean) * (20.0 / heat).min(1.0)
            };
            let step: Vec<f64> = sum.iter().zip(mean).map(damp).collect();
            add(row, 1.0 / dot(&step, &step).sqrt().max(1.0), &step);
        }
    }
    loss
}
