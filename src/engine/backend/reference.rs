//! The step in plain float64, one pair at a time, which every tuned kernel is checked against.

use std::ops::Range;

use crate::config::Side;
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

/// One input against one output.
struct Term {
    row: u32,
    slope: f64,
    /// For damping the input, and the output.
    weights: [f64; 2],
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(sum: &mut [f64], factor: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

fn times(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

/// The table is spelt out, to check the product's.
fn position_weight(batch: &Batch, offset: f64, dim: usize) -> f64 {
    let Some(positions) = batch.positions else { return 1.0 };
    let one_sided = 2.0 * offset.powi(-2);
    match dim.checked_div(positions.one_sided_dims) {
        Some(0) => one_sided * f64::from(offset < 0.0),
        Some(1) => one_sided * f64::from(offset > 0.0),
        _ => offset.abs().powf(-0.5),
    }
}

pub fn gradient(matrices: &Matrices, batch: &Batch, tiles: Range<usize>) -> Gradient {
    gradient_of(matrices, batch, tiles, false)
}

fn gradient_of(matrices: &Matrices, batch: &Batch, tiles: Range<usize>, damps_texts: bool) -> Gradient {
    let [w, c] = matrices;
    let mut sums = matrices.each_ref().map(|rows| vec![vec![0.0; w[0].len()]; rows.len()]);
    let mut weights = matrices.each_ref().map(|rows| vec![0.0; rows.len()]);
    let (mut loss, mut squares) = (0.0, 0.0);
    for tile in tiles {
        for place in inputs_of(tile) {
            let window = batch.windows[place];
            let members: Vec<usize> = match batch.bags.get(place) {
                Some(bag) => bag.places().collect(),
                None => vec![place],
            };
            let hole = batch.bags.get(place).map_or(0, |bag| bag.hole as usize);
            let offsets = || members.iter().map(|&at| at as f64 - hole as f64);
            let divisor = match batch.positions {
                Some(_) => offsets().map(|offset| offset.abs().powf(-0.5)).sum(),
                None => match batch.text_rule.usual_rows {
                    Some(usual) => (members.len() as f64 * f64::from(usual)).sqrt(),
                    None => members.len() as f64,
                },
            };
            // Each member's row, and its weight for each dim.
            let weights_at = |offset| (0..w[0].len()).map(|dim| position_weight(batch, offset, dim)).collect();
            let rows = members.iter().map(|&at| batch.inputs[at] as usize);
            let members: Vec<(usize, Vec<f64>)> = rows.zip(offsets().map(weights_at)).collect();
            let share = 1.0 / divisor;
            let mut x = vec![0.0; w[0].len()];
            members.iter().for_each(|(row, by_dim)| add(&mut x, share, &times(by_dim, &w[*row])));

            squares += dot(&x, &x);

            let weight_at = |at: u32| 1.0 - f64::from(batch.taper) * (f64::from(at.abs_diff(window.centre())) - 1.0);
            let places = window.before().chain(window.after());
            let pairs: f64 = places.clone().map(weight_at).sum();
            let contexts = places.map(|at| (batch.outputs[at as usize], weight_at(at)));
            let negatives = &batch.outputs[batch.columns(tile)[0].clone()];
            let mut terms = Vec::new();
            let offset = |id: u32| batch.offsets.as_ref().map_or(0.0, |offsets| f64::from(offsets[id as usize]));
            let score = |id: u32| dot(&x, &c[id as usize]) + offset(id);
            let unsmoothed = 1.0 - f64::from(batch.text_rule.smoothing);
            if batch.scores_all {
                for (row, &part) in (0..).zip(batch.text_rule.smoothed.iter()) {
                    terms.push(Term { row, slope: pairs * f64::from(part), weights: [0.0; 2] });
                }
            }
            if batch.one_vs_all {
                if pairs > 0.0 {
                    for &row in negatives {
                        loss += score(row).exp().ln_1p();
                        terms.push(Term { row, slope: -1.0 / (1.0 + (-score(row)).exp()), weights: [0.0; 2] });
                    }
                }
                for (row, _) in contexts {
                    loss -= score(row);
                    terms.push(Term { row, slope: unsmoothed, weights: [2.0; 2] });
                }
            } else if batch.scores_all {
                let total: f64 = negatives.iter().map(|&id| score(id).exp()).sum();
                for &row in negatives {
                    terms.push(Term { row, slope: -pairs * score(row).exp() / total, weights: [0.0; 2] });
                }
                for (row, _) in contexts {
                    loss += total.ln() - score(row);
                    terms.push(Term { row, slope: unsmoothed, weights: [2.0; 2] });
                }
            } else {
                let mut add_term = |row: u32, sign: f64, counted: f64, weights: [f64; 2]| {
                    let margin = sign * score(row);
                    loss += counted * ((-margin).max(0.0) + (-margin.abs()).exp().ln_1p());
                    terms.push(Term { row, slope: sign * counted / (1.0 + margin.exp()), weights });
                };
                for (id, weight) in contexts {
                    add_term(id & !NEGATIVE, if id < NEGATIVE { 1.0 } else { -1.0 }, weight, [weight, 1.0]);
                }
                let weight = f64::from(batch.negative_weight) * pairs;
                for &id in negatives {
                    add_term(id, -1.0, if id == batch.spared(window) { 0.0 } else { weight }, [weight; 2]);
                }
            }
            let part = if batch.gradient == crate::config::models::Gradient::Shared { share } else { 1.0 };
            let mut change = vec![0.0; x.len()];
            terms.iter().for_each(|term| add(&mut change, term.slope, &c[term.row as usize]));
            let (mut through_w, mut through_c) = (1.0, 1.0);
            if damps_texts {
                let rate = f64::from(batch.rate);
                through_w = (rate * share * dot(&change, &change).sqrt()).recip().min(1.0);
                through_c = (3.0 / (rate * dot(&x, &x))).min(1.0);
            }
            let input_weight: f64 = terms.iter().map(|term| term.weights[0]).sum();
            for (row, by_dim) in &members {
                weights[0][*row] +=
                    input_weight * batch.positions.map_or(part, |positions| positions.heat_share().into());
                add(&mut sums[0][*row], through_w * part, &times(by_dim, &change));
            }
            for Term { row: output, slope, weights: [_, output_weight] } in terms {
                weights[1][output as usize] += output_weight;
                add(&mut sums[1][output as usize], through_c * slope, &x);
            }
        }
    }
    if damps_texts {
        weights[1].iter_mut().for_each(|weight| *weight *= (squares / 16.0).min(1.0));
    }
    Gradient { loss, sums, weights }
}

/// The rate of each row of both matrices.
fn rates(matrices: &Matrices, batch: &Batch) -> [Vec<f64>; 2] {
    Side::BOTH.map(|side| {
        let rows = 0..matrices[side as usize].len() as u32;
        rows.map(|row| f64::from(batch.rate) * f64::from(batch.row_rates.at(side, row))).collect()
    })
}

/// Each tile in turn, with its hot rows damped. Returns the loss. The constants are spelt out, to check the product's.
pub fn in_place_step(matrices: &mut Matrices, batch: &Batch) -> f64 {
    let rates = rates(matrices, batch);
    let mut total_loss = 0.0;
    for tile in 0..batch.tiles.len() {
        let Gradient { loss, sums, weights } =
            gradient_of(matrices, batch, tile..tile + 1, batch.damped && batch.bags_are_texts);
        total_loss += loss;
        let inputs_repeat = weights[0].iter().zip(&rates[0]).any(|(weight, rate)| rate * weight > 6.0);
        for (side, limit) in [4.0, if inputs_repeat { 0.0 } else { 4.0 }].into_iter().enumerate() {
            for (at, row) in matrices[side].iter_mut().enumerate() {
                let (sum, weight, rate) = (&sums[side][at], weights[side][at], rates[side][at]);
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
    let rates = rates(matrices, batch);
    let means = [0, 1].map(|side| {
        let mut sum = vec![0.0; matrices[0][0].len()];
        matrices[side].iter().skip(batch.mean_starts[side]).take(1024).for_each(|row| add(&mut sum, 1.0, row));
        let length = dot(&sum, &sum).sqrt();
        sum.iter().map(|value| if length > 0.0 { value / length } else { 0.0 }).collect::<Vec<_>>()
    });
    for side in 0..2 {
        let mean = &means[1 - side];
        for (at, row) in matrices[side].iter_mut().enumerate() {
            let (sum, weight, rate) = (&sums[side][at], weights[side][at], rates[side][at]);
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
