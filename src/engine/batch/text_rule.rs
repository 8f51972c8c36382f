//! What a classifier's weighting, label smoothing and balance make of its steps.

use std::sync::Arc;

use super::rows::{ByRow, RowRates, row_rates};
use crate::config::{Objective, Resolved, Weighting};
use crate::reading::corpus::{Idf, Texts};

/// The length of a text's weights. It makes the best rate 2, as it is for a plain mean.
const LENGTH_OF_WEIGHTS: f32 = 0.125;

/// Its default is fastText's rule.
#[derive(Clone, Debug, Default)]
pub struct TextRule {
    /// See [`length_factor`](crate::basics::subwords::length_factor).
    pub usual_rows: Option<f32>,
    /// The share of a text's label that is spread over all labels, and the part of it that each gets.
    pub smoothing: f32,
    pub smoothed: Arc<[f32]>,
}

impl TextRule {
    /// With the factors of the rate for the rows of W, and the offsets of the labels' scores.
    pub(super) fn new(settings: &Resolved, texts: &Texts) -> (Self, RowRates, Option<Arc<[f32]>>) {
        let mut rule = Self { smoothing: settings.label_smoothing as f32, ..Self::default() };
        let mut rates = (settings.row_rates != 0.0)
            .then(|| row_rates(settings.row_rates, &texts.uses_by_row(), None, texts.input_rows()));
        if settings.weighting == Weighting::Tfidf {
            let Idf { weights, usual_rows } = texts.idf();
            // A weight is part of its row, so that the model stays fastText's. It then scales the row's gradient, and
            // scales the row's change again: the same steps come from a rate that has its square.
            let rate = |(row, weight): (usize, &f32)| {
                usual_rows * (LENGTH_OF_WEIGHTS * weight).powi(2) * rates.as_ref().map_or(1.0, |rates| rates[row])
            };
            rates = Some(weights.iter().enumerate().map(rate).collect());
            // A tree's likeliest label changes with the vector's length, so fastText would give another.
            rule.usual_rows = (settings.objective != Objective::HierarchicalSoftmax).then_some(usual_rows);
        }

        let counts: Vec<f32> = match settings.balance {
            true => texts.label_counts.iter().map(|&count| count.max(1) as f32).collect(),
            false => vec![1.0; texts.label_counts.len()],
        };
        let total: f32 = counts.iter().sum();
        rule.smoothed = counts.iter().map(|count| rule.smoothing * count / total).collect();
        // Each label's frequency is added to its scores only in training, so the model itself learns none of it.
        let offsets = settings.balance.then(|| counts.iter().map(|count| (count / total).ln()).collect());
        (rule, ByRow([rates, None]), offsets)
    }
}
