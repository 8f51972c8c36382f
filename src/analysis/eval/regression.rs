//! Multinomial logistic regression, as scikit-learn defines it, by L-BFGS.

use std::collections::VecDeque;

use fearless_simd::Level;

use crate::basics::simd::{add_scaled, dispatch, dot};

/// scikit-learn's C. At its default of 1, vectors of length 1 would be fitted too loosely.
const INVERSE_PENALTY: f32 = 10.0;
const MOST_STEPS: usize = 100;
/// It ends once a step lowers the loss by less than this share.
const TOLERANCE: f64 = 1e-5;
const STEPS_REMEMBERED: usize = 8;
/// Labels are taken this many at a time, which the compiler does in vectors.
const LANES: usize = 8;

/// The features that are not zero, by their numbers.
pub type Features = Vec<(u32, f32)>;

pub struct Regression {
    /// For each feature and then for the intercept, a weight for each label.
    weights: Vec<f32>,
    labels: usize,
}

#[inline(always)]
fn add_row(sums: &mut [f32], factor: f32, row: &[f32]) {
    for (sums, row) in sums.as_chunks_mut::<LANES>().0.iter_mut().zip(row.as_chunks::<LANES>().0) {
        *sums = std::array::from_fn(|lane| sums[lane] + factor * row[lane]);
    }
}

impl Regression {
    /// Each example has a label below `labels`, and features below `features`.
    pub fn fit(examples: &[(&Features, usize)], features: usize, labels: usize) -> Self {
        let mut model = Self { weights: vec![0.0; (features + 1) * labels.next_multiple_of(LANES)], labels };
        let (mut loss, mut gradient) = model.loss_and_gradient(examples);
        let mut history: VecDeque<[Vec<f32>; 2]> = VecDeque::new();
        for _ in 0..MOST_STEPS {
            let mut step = direction(&gradient, &history);
            let (next, next_loss, next_gradient) = loop {
                let mut next = Self { weights: model.weights.clone(), labels };
                add_scaled(&mut next.weights, 1.0, &step);
                let (own_loss, own_gradient) = next.loss_and_gradient(examples);
                let promised = -f64::from(dot(&step, &gradient));
                if own_loss <= loss - 1e-4 * promised {
                    break (next, own_loss, own_gradient);
                }
                if promised.is_nan() || promised < TOLERANCE * TOLERANCE * loss {
                    return model;
                }
                step.iter_mut().for_each(|value| *value /= 2.0);
            };
            if loss - next_loss <= TOLERANCE * loss {
                return next;
            }
            let mut change = next_gradient.clone();
            add_scaled(&mut change, -1.0, &gradient);
            if history.len() == STEPS_REMEMBERED {
                history.pop_front();
            }
            history.push_back([step, change]);
            (model, loss, gradient) = (next, next_loss, next_gradient);
        }
        model
    }

    pub fn predict(&self, features: &Features) -> usize {
        let mut scores = Vec::new();
        self.score(features, &mut scores);
        (0..self.labels).min_by(|&a, &b| scores[b].total_cmp(&scores[a])).unwrap_or(0)
    }

    #[inline(always)]
    fn score(&self, features: &Features, scores: &mut Vec<f32>) {
        let width = self.labels.next_multiple_of(LANES);
        self.weights[self.weights.len() - width..].clone_into(scores);
        for &(feature, value) in features {
            add_row(scores, value, &self.weights[feature as usize * width..][..width]);
        }
    }

    fn loss_and_gradient(&self, examples: &[(&Features, usize)]) -> (f64, Vec<f32>) {
        dispatch!(Level::new(), _ => self.sum_over(examples))
    }

    #[inline(always)]
    fn sum_over(&self, examples: &[(&Features, usize)]) -> (f64, Vec<f32>) {
        let width = self.labels.next_multiple_of(LANES);
        let intercept = self.weights.len() - width;
        // With two labels scikit-learn has one weight, which is the difference of these two.
        let penalty = if self.labels == 2 { 2.0 } else { 1.0 } / INVERSE_PENALTY;
        let mut gradient = vec![0.0; self.weights.len()];
        add_scaled(&mut gradient[..intercept], penalty, &self.weights[..intercept]);
        let mut loss = f64::from(dot(&gradient, &self.weights)) / 2.0;
        let mut slopes = Vec::new();
        for &(features, label) in examples {
            self.score(features, &mut slopes);
            let own = &mut slopes[..self.labels];
            let highest = own.iter().copied().fold(f32::MIN, f32::max);
            loss += f64::from(highest - own[label]);
            own.iter_mut().for_each(|score| *score = (*score - highest).exp());
            let sum: f32 = own.iter().sum();
            loss += f64::from(sum.ln());
            own.iter_mut().for_each(|power| *power /= sum);
            own[label] -= 1.0;
            add_row(&mut gradient[intercept..], 1.0, &slopes);
            for &(feature, value) in features {
                add_row(&mut gradient[feature as usize * width..][..width], value, &slopes);
            }
        }
        (loss, gradient)
    }
}

/// The two loops of L-BFGS, over the earlier steps and the changes of the gradient that they made.
fn direction(gradient: &[f32], history: &VecDeque<[Vec<f32>; 2]>) -> Vec<f32> {
    let mut own: Vec<f32> = gradient.iter().map(|value| -value).collect();
    let mut shares = Vec::new();
    for [step, change] in history.iter().rev() {
        shares.push(dot(step, &own) / dot(step, change));
        add_scaled(&mut own, -shares[shares.len() - 1], change);
    }
    let scale = match history.back() {
        Some([step, change]) => dot(step, change) / dot(change, change),
        None => dot(gradient, gradient).sqrt().recip(),
    };
    own.iter_mut().for_each(|value| *value *= scale);
    for ([step, change], share) in history.iter().zip(shares.into_iter().rev()) {
        let correction = share - dot(change, &own) / dot(step, change);
        add_scaled(&mut own, correction, step);
    }
    own
}
