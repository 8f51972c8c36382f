//! Letting held-out items choose how a model recommends.

use super::next_items::{NextItems, Question, marks};
use crate::analysis::recommend::{ItemVectors, Recommender};
use crate::basics::error::Result;
use crate::config::{Device, Pairing, Rule};

const DECAYS: [f64; 5] = [0.3, 0.45, 0.6, 0.8, 0.95];
const POPULARITIES: [f64; 6] = [0.0, 0.015, 0.045, 0.07, 0.12, 0.3];
/// Rules are judged by their NDCG over this many items, which varies less than that of a short list.
const TOP: usize = 50;
/// The questions that are asked: at most these, and fewer where the pairs of a question and an item would pass these.
const MOST_QUESTIONS: usize = 5000;
const FEWEST_QUESTIONS: usize = 500;
const MOST_PAIRS: usize = 200_000_000;
/// The usual rule stays unless another is ahead by this many standard errors.
const LEAD: f64 = 2.0;

/// The best of each number in turn, for each pairing.
pub fn choose(set: &NextItems, vectors: &ItemVectors) -> Result<Rule> {
    let wanted = (MOST_PAIRS / vectors.given.len().max(1)).clamp(FEWEST_QUESTIONS, MOST_QUESTIONS);
    let questions: Vec<Question> =
        set.questions.iter().step_by(set.questions.len().div_ceil(wanted)).cloned().collect();
    let positions = set.positions(&vectors.given);
    let has_repeats = set.share_of_repeats() > 0.0;
    let pairings: &[Pairing] =
        if vectors.matrices.is_some() { &[Pairing::Sum, Pairing::Cross] } else { &[Pairing::Given] };

    let mut tried: Vec<(Rule, Vec<f64>)> = Vec::new();
    for &pairing in pairings {
        let first = Rule { pairing, ..Rule::default() };
        let mut recommender = Recommender::of(vectors, &first, TOP, &Device::Cpu)?;
        let mut best_among = |rules: &[Rule]| -> Result<Rule> {
            for rule in rules {
                if tried.iter().all(|(earlier, _)| earlier != rule) {
                    recommender.set_numbers(rule);
                    let marks = marks(&recommender, &questions, &positions, TOP)?;
                    tried.push((*rule, marks.iter().map(|own| own.ndcg).collect()));
                }
            }
            Ok(best(tried.iter().filter(|(rule, _)| rule.pairing == pairing)).0)
        };
        let rule = best_among(&[first, Rule { repeats: has_repeats, ..first }])?;
        let rule = best_among(&POPULARITIES.map(|popularity| Rule { popularity, ..rule }))?;
        best_among(&DECAYS.map(|decay| Rule { decay, ..rule }))?;
    }
    let ((usual, usual_scores), (rule, scores)) = (&tried[0], best(tried.iter()));
    Ok(if is_clearly_ahead(scores, usual_scores) { *rule } else { *usual })
}

/// The first of those with the highest mean.
fn best<'a>(tried: impl Iterator<Item = &'a (Rule, Vec<f64>)>) -> &'a (Rule, Vec<f64>) {
    let total = |scores: &[f64]| scores.iter().sum::<f64>();
    tried.min_by(|a, b| total(&b.1).total_cmp(&total(&a.1))).expect("the usual rule is always tried")
}

fn is_clearly_ahead(own: &[f64], other: &[f64]) -> bool {
    let gains = || own.iter().zip(other).map(|(own, other)| own - other);
    gains().sum::<f64>() > LEAD * gains().map(|gain| gain * gain).sum::<f64>().sqrt()
}
