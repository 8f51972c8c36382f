//! The step in plain float64, one pair at a time, which every tuned kernel is checked against.

use std::ops::Range;

use crate::engine::batch::cells::Pair;
use crate::engine::batch::{Batch, NEGATIVE, inputs_of};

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
            let window = batch.windows[place];
            let members: Vec<usize> = match batch.bags.get(place) {
                Some(bag) => bag.places().collect(),
                None => vec![place],
            };
            let members: Vec<usize> = members.iter().map(|&at| batch.inputs[at] as usize).collect();
            let share = 1.0 / members.len() as f64;
            let mut x = vec![0.0; w[0].len()];
            members.iter().for_each(|&row| add(&mut x, share, &w[row]));

            let pairs = f64::from(window.len());
            let contexts = window.before().chain(window.after()).map(|at| batch.outputs[at as usize]);
            let noise = &batch.outputs[batch.columns(tile)[0].clone()];
            // Each output's row, its slope, and its weight for damping.
            let mut terms: Vec<(u32, f64, f64)> = Vec::new();
            if batch.softmax {
                let score = |id: u32| dot(&x, &c[id as usize]);
                let total: f64 = noise.iter().map(|&id| score(id).exp()).sum();
                terms.extend(noise.iter().map(|&id| (id, -pairs * score(id).exp() / total, 0.0)));
                for id in contexts {
                    loss += total.ln() - score(id);
                    terms.push((id, 1.0, 2.0));
                }
            } else {
                let contexts = contexts.map(|id| (id & !NEGATIVE, if id < NEGATIVE { 1.0 } else { -1.0 }, 1.0, true));
                let weight = f64::from(batch.noise_weight) * pairs;
                for (id, sign, weight, counts) in
                    contexts.chain(noise.iter().map(|&id| (id, -1.0, weight, id != batch.spared(window))))
                {
                    let (margin, counted) = (sign * dot(&x, &c[id as usize]), if counts { weight } else { 0.0 });
                    loss += counted * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
                    terms.push((id, sign * counted / (1.0 + margin.exp()), weight));
                }
            }
            let part = if batch.gradient == crate::config::models::Gradient::Shared { share } else { 1.0 };
            for (output, slope, weight) in terms {
                weights[1][output as usize] += weight;
                add(&mut sums[1][output as usize], slope, &x);
                for &row in &members {
                    weights[0][row] += part * weight;
                    add(&mut sums[0][row], part * slope, &c[output as usize]);
                }
            }
        }
    }
    Gradient { loss, sums, weights }
}

/// Each tile in turn, with its hot rows damped. Returns the loss. The constants are spelt out, to check the product's.
pub fn in_place_step(matrices: &mut Matrices, batch: &Batch) -> f64 {
    let rate = f64::from(batch.rate);
    let mut total_loss = 0.0;
    for tile in 0..batch.tiles.len() {
        let Gradient { loss, sums, weights } = gradient(matrices, batch, tile..tile + 1);
        total_loss += loss;
        let inputs_repeat = weights[0].iter().any(|weight| rate * weight > 6.0);
        for (side, limit) in [4.0, if inputs_repeat { 0.0 } else { 4.0 }].into_iter().enumerate() {
            for ((row, sum), weight) in matrices[side].iter_mut().zip(&sums[side]).zip(&weights[side]) {
                let heat = rate * weight;
                if batch.damped && heat > limit {
                    let factor = rate * (4.0 / heat).min(1.0);
                    let length = factor * dot(sum, sum).sqrt();
                    add(row, factor / length.max(1.0), sum);
                } else {
                    add(row, rate, sum);
                }
            }
        }
    }
    total_loss
}

/// All tiles at once, damped. Returns the loss. The constants are spelt out, to check the product's.
pub fn synchronous_step(matrices: &mut Matrices, batch: &Batch) -> f64 {
    let Gradient { loss, sums, weights } = gradient(matrices, batch, 0..batch.tiles.len());
    let rate = f64::from(batch.rate);
    let means = [0, 1].map(|side| {
        let mut sum = vec![0.0; matrices[0][0].len()];
        matrices[side].iter().skip(batch.mean_starts[side]).take(1024).for_each(|row| add(&mut sum, 1.0, row));
        let length = dot(&sum, &sum).sqrt();
        sum.iter().map(|value| if length > 0.0 { value / length } else { 0.0 }).collect::<Vec<_>>()
    });
    for side in 0..2 {
        let mean = &means[1 - side];
        for ((row, sum), weight) in matrices[side].iter_mut().zip(&sums[side]).zip(&weights[side]) {
            if !batch.damped {
                add(row, rate, sum);
                continue;
            }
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

/// One pair of GloVe. Returns its loss.
pub fn glove_step(matrices: &mut Matrices, pair: &Pair, rate: f64, x_max: f64) -> f64 {
    let places = [pair.row as usize, pair.column as usize];
    let old = [0, 1].map(|side| matrices[side][places[side]].clone());
    let (dim, log_count) = (old[0].len() - 3, f64::from(pair.log_count));
    let error = dot(&old[0][..dim], &old[1][..dim]) + old[0][dim] + old[1][dim] - log_count;
    let slope = (log_count.exp() / x_max).powf(0.75).min(1.0) * error;
    for side in 0..2 {
        let (row, other) = (&mut matrices[side][places[side]], &old[1 - side][..dim]);
        add(row, -rate * slope / (1.0 + old[side][dim + 1]).sqrt(), other);
        row[dim] -= slope / (1.0 + row[dim + 2]).sqrt();
        row[dim + 1] += (rate * slope).powi(2) * dot(other, other) / dim as f64;
        row[dim + 2] += slope * slope;
    }
    slope * error / 2.0
}
