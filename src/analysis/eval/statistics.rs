//! Scores with bootstrap intervals. A sample of the items is a count for each, so that none needs sorting again.

use rayon::prelude::*;

use super::Subscore;
use crate::basics::random::{Key, Purpose, below};

const SAMPLES: u64 = 1000;

pub fn accuracy(name: &str, right: &[bool], total: usize) -> Subscore {
    estimate(name, right.len(), total, |counts| {
        f64::from(counts.iter().zip(right).map(|(count, &right)| count * u32::from(right)).sum::<u32>())
            / right.len() as f64
    })
}

pub fn mean(name: &str, values: &[f64], total: usize) -> Subscore {
    estimate(name, values.len(), total, |counts| {
        counts.iter().zip(values).map(|(&count, value)| f64::from(count) * value).sum::<f64>() / values.len() as f64
    })
}

/// A positive's outcome is the share of the negatives that score below it, and the AUC is their mean.
pub fn auc(name: &str, positives: &[f64], mut negatives: Vec<f64>, total: usize) -> Subscore {
    negatives.sort_by(f64::total_cmp);
    let beaten = |&own: &f64| {
        let below = negatives.partition_point(|&other| other < own);
        let up_to = negatives.partition_point(|&other| other <= own);
        (below + up_to) as f64 / (2 * negatives.len()) as f64
    };
    mean(name, &positives.iter().map(beaten).collect::<Vec<_>>(), total)
}

/// Each item has its label, and the one that it was given. The mean is over the labels that are either.
pub fn macro_f1(name: &str, items: &[[usize; 2]], labels: usize, total: usize) -> Subscore {
    estimate(name, items.len(), total, |counts| {
        let (mut right, mut met) = (vec![0.0; labels], vec![0.0; labels]);
        for (&count, &[label, given]) in counts.iter().zip(items) {
            right[label] += if label == given { f64::from(count) } else { 0.0 };
            met[label] += f64::from(count);
            met[given] += f64::from(count);
        }
        let each = || right.iter().zip(&met).filter(|(_, met)| **met > 0.0).map(|(right, met)| 2.0 * right / met);
        each().sum::<f64>() / each().count() as f64
    })
}

/// Each item has some predictions, and then how many of those are right.
pub fn precision(items: &[[u32; 2]], total: usize) -> Subscore {
    estimate("", items.len(), total, |counts| {
        let sum = |side: usize| {
            counts.iter().zip(items).map(|(&count, own)| u64::from(count) * u64::from(own[side])).sum::<u64>()
        };
        sum(1) as f64 / sum(0) as f64
    })
}

/// Spearman's rho, which is undefined where either side is constant.
pub fn spearman(name: &str, sides: [&[f64]; 2], total: usize) -> Subscore {
    let orders = sides.map(|values| {
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        order
    });
    estimate(name, sides[0].len(), total, |counts| {
        let [a, b] = [0, 1].map(|side| centred_ranks(sides[side], &orders[side], counts));
        let product = |a: &[f64], b: &[f64]| {
            a.iter().zip(b).zip(counts).map(|((a, b), &count)| a * b * f64::from(count)).sum::<f64>()
        };
        product(&a, &b) / (product(&a, &a) * product(&b, &b)).sqrt()
    })
}

/// Ranks less their mean. Ties share the mean of their ranks.
fn centred_ranks(values: &[f64], order: &[usize], counts: &[u32]) -> Vec<f64> {
    let (mut ranks, mut before) = (vec![0.0; values.len()], 0.0);
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let len: f64 = tied.iter().map(|&index| f64::from(counts[index])).sum();
        tied.iter().for_each(|&index| ranks[index] = before + (len - values.len() as f64) / 2.0);
        before += len;
    }
    ranks
}

fn estimate(name: &str, used: usize, total: usize, score: impl Fn(&[u32]) -> f64 + Sync) -> Subscore {
    let sample = |number: u64| {
        let (key, mut counts) = (Key::new(0, Purpose::Resample).with(number), vec![0; used]);
        (0..used as u32).for_each(|draw| counts[below(key.at(draw), used as u32) as usize] += 1);
        score(&counts)
    };
    let mut scores: Vec<f64> = (0..SAMPLES).into_par_iter().map(sample).filter(|score| score.is_finite()).collect();
    scores.sort_by(f64::total_cmp);
    let interval = (!scores.is_empty()).then(|| [25, 975].map(|place| scores[scores.len() * place / 1000]));
    Subscore {
        name: name.into(),
        score: Some(score(&vec![1; used])).filter(|score| score.is_finite()),
        interval,
        used,
        total,
    }
}
