//! Letting held-out events choose the weights of a ranking.
//!
//! Each user's likely items are listed once, by some very different rules. The weights then climb on the NDCG of those.

use rayon::prelude::*;

use super::next_items::{Asker, gain};
use super::questions::{NextItems, Question};
use crate::analysis::recommend::{ItemVectors, SIGNALS, weights_of};
use crate::basics::error::Result;
use crate::config::Rule;

/// Rules are judged by their NDCG over this many items, which varies less than that of a short list.
const TOP: usize = 30;
/// The questions that are asked: at most these, and fewer where the pairs of a question and an item would pass these.
const MOST_QUESTIONS: usize = 5000;
const FEWEST_QUESTIONS: usize = 500;
const MOST_PAIRS: usize = 500_000_000;
/// Of a user's own items, the latest are listed.
const OWN_EVENTS: usize = 1000;
/// A change must be ahead by this many standard errors.
const LEAD: f64 = 1.0;
/// A smaller share of repeats among the answers is a table's noise.
const FEWEST_REPEATS: f64 = 0.01;
const MOST_ROUNDS: usize = 5;

/// Each takes a rule and a factor. A weight can leave zero, and reach it.
const CHANGES: [fn(&mut Rule, f64); 6] = [
    |rule, factor| rule.recent = moved(rule.recent, factor, 0.01).max(0.0),
    |rule, factor| rule.own = moved(rule.own, factor, 0.05),
    |rule, factor| rule.all = (rule.all + 0.25 * factor.log2()).clamp(0.0, 1.0),
    |rule, factor| rule.follows = moved(rule.follows, factor, 0.2).max(0.0),
    |rule, factor| rule.popularity = moved(rule.popularity, factor, 0.01),
    |rule, factor| {
        for weight in [&mut rule.follows, &mut rule.popularity, &mut rule.recent, &mut rule.own] {
            *weight *= factor;
        }
    },
];
const FACTORS: [f64; 6] = [0.25, 0.5, 0.7, 1.4, 2.0, 4.0];

/// A weight that is far larger than `step` is multiplied by the factor, and a small one moves by about that step.
fn moved(weight: f64, factor: f64, step: f64) -> f64 {
    step * ((weight / step).asinh() + factor.ln()).sinh()
}

/// One user's likely items.
struct Pool {
    /// Each with whether it is an answer. The user's own come last.
    items: Vec<([f32; SIGNALS], bool)>,
    new_items: usize,
    /// The most that a list could gain, without repeats and with them.
    ideals: [f64; 2],
}

impl Pool {
    fn gains(&self, rule: &Rule) -> f64 {
        let items = &self.items[..if rule.repeats { self.items.len() } else { self.new_items }];
        let weights = weights_of(rule);
        let score =
            |signals: &[f32; SIGNALS]| signals.iter().zip(weights).map(|(own, weight)| own * weight).sum::<f32>();
        let scores: Vec<f32> = items.iter().map(|(signals, _)| score(signals)).collect();
        let place = |at: usize| {
            let (earlier, later) = scores.split_at(at);
            earlier.iter().filter(|&&other| other >= scores[at]).count()
                + later.iter().filter(|&&other| other > scores[at]).count()
        };
        (0..items.len()).filter(|&at| items[at].1).map(place).filter(|&place| place < TOP).map(gain).sum()
    }
}

/// The better rule, and then the best one with the other choice of repeats.
pub fn choose(set: &NextItems, vectors: &ItemVectors) -> Result<[Rule; 2]> {
    let wanted = (MOST_PAIRS / set.names.len()).clamp(FEWEST_QUESTIONS, MOST_QUESTIONS);
    let all = if set.for_fitting.is_empty() { &set.questions } else { &set.for_fitting };
    let questions: Vec<&Question> = all.iter().filter(|own| !own.history.is_empty()).take(wanted).collect();
    let pools = pools(&set.asker(vectors, 2 * TOP)?, &questions)?;
    let [without, with] = [false, true].map(|repeats| {
        // From the usual weights, no one change leads to a ranking by what is new.
        let [usual, trending] = [Rule::with_counts(), by_trend()].map(|start| climb(&pools, Rule { repeats, ..start }));
        let is_ahead = is_clearly_ahead(&ndcgs(&pools, &trending, repeats), &ndcgs(&pools, &usual, repeats));
        if is_ahead { trending } else { usual }
    });
    let (mut answers, mut repeats) = (0, 0);
    for question in &questions {
        answers += question.answers.len();
        repeats += question.answers.len() - question.of_new_items().answers.len();
    }
    let gains_by_repeats = is_clearly_ahead(&ndcgs(&pools, &with, true), &ndcgs(&pools, &without, true));
    let has_repeats = repeats as f64 > FEWEST_REPEATS * answers as f64;
    Ok(if has_repeats && gains_by_repeats { [with, without] } else { [without, with] })
}

/// Nearly by recent popularity alone.
fn by_trend() -> Rule {
    Rule { follows: 0.5, recent: 0.5, own: 1.0, ..Rule::with_counts() }
}

/// Of the users who have an answer among their likely items. No rule would change the others' scores.
fn pools(asker: &Asker, questions: &[&Question]) -> Result<Vec<Pool>> {
    let usual = Rule::with_counts();
    let rules = [
        usual,
        by_trend(),
        Rule { follows: 0.0, all: 0.0, popularity: 0.02, ..usual },
        Rule { follows: 0.0, all: 1.0, popularity: 0.02, ..usual },
        Rule { follows: 20.0, ..usual },
        Rule { popularity: 0.3, recent: 0.0, ..usual },
        Rule { popularity: 0.0, recent: 0.15, all: 1.0, ..usual },
    ];
    let histories: Vec<Vec<u32>> = questions.iter().map(|own| asker.history(own)).collect();
    let lists = rules.iter().map(|rule| asker.ranker.rank(rule, &histories)).collect::<Result<Vec<_>>>()?;
    let pool = |user: usize| {
        let (question, history) = (questions[user], &histories[user]);
        let mut new: Vec<u32> = lists.iter().flat_map(|list| &list[user]).map(|hit| hit.position as u32).collect();
        let mut own = history[history.len().saturating_sub(OWN_EVENTS)..].to_vec();
        for items in [&mut new, &mut own] {
            items.sort_unstable();
            items.dedup();
        }
        let items = [&new[..], &own].concat();
        let is_answer = |item: &u32| asker.in_set[*item as usize].is_some_and(|item| question.is_answer(item));
        let ideal = |answers: usize| (0..answers.clamp(1, TOP)).map(gain).sum();
        items.iter().any(is_answer).then(|| Pool {
            items: asker
                .ranker
                .signals(usual.decay, history, &items)
                .into_iter()
                .zip(items.iter().map(is_answer))
                .collect(),
            new_items: new.len(),
            ideals: [ideal(question.of_new_items().answers.len()), ideal(question.answers.len())],
        })
    };
    Ok((0..questions.len()).into_par_iter().filter_map(pool).collect())
}

fn ndcgs(pools: &[Pool], rule: &Rule, asks_for_repeats: bool) -> Vec<f64> {
    pools.par_iter().map(|pool| pool.gains(rule) / pool.ideals[usize::from(asks_for_repeats)]).collect()
}

fn climb(pools: &[Pool], mut rule: Rule) -> Rule {
    let mut scores = ndcgs(pools, &rule, rule.repeats);
    for _ in 0..MOST_ROUNDS {
        let before = rule;
        for change in CHANGES {
            let start = rule;
            for factor in FACTORS {
                let mut tried = start;
                change(&mut tried, factor);
                let own = ndcgs(pools, &tried, tried.repeats);
                if is_clearly_ahead(&own, &scores) && tried.check().is_ok() {
                    rule = tried;
                    scores = own;
                }
            }
        }
        if rule == before {
            break;
        }
    }
    rule
}

fn is_clearly_ahead(own: &[f64], other: &[f64]) -> bool {
    let gains = || own.iter().zip(other).map(|(own, other)| own - other);
    gains().sum::<f64>() > LEAD * gains().map(|gain| gain * gain).sum::<f64>().sqrt()
}
