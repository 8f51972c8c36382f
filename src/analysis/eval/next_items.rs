//! Scoring recommendations on the items that users took next.

use super::questions::{Answers, NextItems, Question};
use super::{Benchmark, Evaluation, Kind, Protocol, Subscore, cooccurrence, overlap, statistics};
use crate::analysis::recommend::{ItemVectors, Ranker};
use crate::basics::error::{Error, Result};
use crate::config::{Device, Rule};
use crate::reading::corpus::seen;
use crate::reading::sequences::ItemCounts;

/// Users whose rankings are held at once.
const QUESTIONS_AT_ONCE: usize = 8192;
/// Of what training holds out, fewer users are asked where the pairs of a user and an item would pass these.
const MOST_PAIRS: usize = 5_000_000_000;

/// What a right item is worth at a place of a list, from 0.
pub fn gain(place: usize) -> f64 {
    (place as f64 + 2.0).log2().recip()
}

/// How good one list of items is.
#[derive(Clone, Copy, Default)]
struct Marks {
    recall: f64,
    reciprocal_rank: f64,
    ndcg: f64,
}

impl Marks {
    /// From whether each of up to `top` items is one of so many answers.
    fn of(list: impl Iterator<Item = bool>, answers: usize, top: usize) -> Self {
        let hits: Vec<usize> =
            list.take(top).enumerate().filter_map(|(place, is_hit)| is_hit.then_some(place)).collect();
        Self {
            recall: hits.len() as f64 / answers as f64,
            reciprocal_rank: hits.first().map_or(0.0, |&place| 1.0 / (place + 1) as f64),
            ndcg: hits.iter().map(|&place| gain(place)).fold(0.0, |sum, own| sum + own)
                / (0..answers.min(top)).map(gain).sum::<f64>(),
        }
    }
}

/// A ranker, and the numbers that it and a set have for each other's items.
pub struct Asker {
    pub ranker: Ranker,
    pub numbers: Vec<Option<u32>>,
    pub in_set: Vec<Option<u32>>,
}

impl Asker {
    pub fn history(&self, question: &Question) -> Vec<u32> {
        question.history.iter().filter_map(|&item| self.numbers[item as usize]).collect()
    }

    fn marks(&self, rule: &Rule, questions: &[Question], top: usize) -> Result<Vec<Marks>> {
        let mut all = Vec::new();
        for questions in questions.chunks(QUESTIONS_AT_ONCE) {
            let histories: Vec<Vec<u32>> = questions.iter().map(|own| self.history(own)).collect();
            for (question, hits) in questions.iter().zip(self.ranker.rank(rule, &histories)?) {
                let list =
                    hits.iter().map(|hit| self.in_set[hit.position].is_some_and(|item| question.is_answer(item)));
                all.push(Marks::of(list, question.answers.len(), top));
            }
        }
        Ok(all)
    }
}

/// For a baseline that offers every user the items with the highest counts. `item_at` gives a count's item in the set.
fn marks_of_counts(
    counts: &[u32],
    item_at: impl Fn(usize) -> Option<u32>,
    questions: &[Question],
    repeats: bool,
    top: usize,
) -> Vec<Marks> {
    let mut order: Vec<usize> = (0..counts.len()).collect();
    order.sort_by_key(|&at| std::cmp::Reverse(counts[at]));
    let mark = |question: &Question| {
        let is_offered = |item: &Option<u32>| repeats || item.is_none_or(|item| !question.history.contains(&item));
        let offered = order.iter().map(|&at| item_at(at)).filter(is_offered);
        Marks::of(offered.map(|item| item.is_some_and(|item| question.is_answer(item))), question.answers.len(), top)
    };
    questions.iter().map(mark).collect()
}

/// A history's different items: the most frequent first, and of equals the latest.
fn by_frequency(history: &[u32]) -> Vec<u32> {
    let mut count_and_place = foldhash::HashMap::<u32, (usize, usize)>::default();
    for (place, &item) in history.iter().enumerate() {
        let entry = count_and_place.entry(item).or_default();
        *entry = (entry.0 + 1, place);
    }
    let mut items: Vec<u32> = count_and_place.keys().copied().collect();
    items.sort_by_key(|item| std::cmp::Reverse(count_and_place[item]));
    items
}

impl NextItems {
    pub(super) fn asker(&self, vectors: &ItemVectors, top: usize) -> Result<Asker> {
        // A model's own counts have the events that it held out.
        let takes_past = |own: &_| self.whole_table().is_some() || ItemCounts::are_replaced_by(own, &self.past);
        let counts = match vectors.counts.as_deref().is_some_and(takes_past) {
            true => self.counts_of_past(),
            false => vectors.counts_for(Some(&self.past)),
        };
        let ranker = Ranker::new(vectors, counts, top, &Device::Cpu)?;
        let numbers: Vec<Option<u32>> = self.names.iter().map(|name| ranker.number_of(name)).collect();
        let mut in_set = vec![None; ranker.counts.items.len()];
        for (item, number) in (0..).zip(&numbers) {
            number.iter().for_each(|&number| in_set[number as usize] = Some(item));
        }
        Ok(Asker { ranker, numbers, in_set })
    }

    /// An answer that cannot be offered is a miss, so that a smaller vocabulary gains nothing.
    pub fn evaluate(&self, set: &Benchmark, vectors: Result<ItemVectors>, protocol: &Protocol) -> Evaluation {
        let scored = vectors.and_then(|vectors| self.scores(set, vectors, protocol));
        set.or_unscored(Kind::NextItem, self.questions.len(), scored)
    }

    fn scores(&self, set: &Benchmark, mut vectors: ItemVectors, protocol: &Protocol) -> Result<Evaluation> {
        vectors.rule = protocol.rule.unwrap_or(vectors.rule);
        let (top, rule, given) = (protocol.top.max(1), vectors.rule, &vectors.given);
        let most = if self.for_fitting.is_empty() { usize::MAX } else { MOST_PAIRS / self.names.len() };
        let asked = self.questions.iter().take(most.max(1));
        let mut questions: Vec<Question> =
            asked.map(|own| if protocol.new_items_only { own.of_new_items() } else { own.clone() }).collect();
        questions.retain(|own| !own.answers.is_empty());
        if questions.is_empty() {
            return Err(Error::Data("every test item is already in its user's history".into()));
        }
        // New users come last.
        questions.sort_by_key(|own| own.history.is_empty());
        let returning = &questions[..questions.partition_point(|own| !own.history.is_empty())];

        let asker = self.asker(&vectors, top)?;
        let positions: Vec<Option<usize>> = self.names.iter().map(|name| given.position_of_id(name)).collect();
        let can_ask = returning.iter().flat_map(|own| &own.history).any(|&item| positions[item as usize].is_some());
        let of_all = if can_ask { asker.marks(&rule, &questions, top)? } else { Vec::new() };
        let own = &of_all[..returning.len().min(of_all.len())];
        let popular = marks_of_counts(&asker.ranker.counts.counts, |at| asker.in_set[at], returning, rule.repeats, top);
        let histories: Vec<&[u32]> = returning.iter().map(|own| &own.history[..]).collect();
        let mark = |(list, question): (&Vec<u32>, &Question)| {
            Marks::of(list.iter().map(|&item| question.is_answer(item)), question.answers.len(), top)
        };
        let together: Vec<Marks> = match &vectors.counts {
            // The baseline must know all that the model has counted.
            Some(counts) if self.whole_table().is_none() && !counts.are_replaced_by(&self.past) => {
                asker.marks(&Rule { follows: 1e6, own: 0.0, ..rule }, returning, top)?
            }
            _ => {
                cooccurrence::rank(&self.past, &histories, rule.repeats, top).iter().zip(returning).map(mark).collect()
            }
        };

        let mean = |name: &str, all: &[Marks], measure: fn(&Marks) -> f64| -> Subscore {
            let name = name.replace('@', &format!("@{top}"));
            statistics::mean(&name, &all.iter().map(measure).collect::<Vec<_>>(), questions.len())
        };
        let mut alternatives = vec![
            mean("MRR@", own, |own| own.reciprocal_rank),
            mean("popularity, recall@", &popular, |own| own.recall),
            mean("popularity, MRR@", &popular, |own| own.reciprocal_rank),
            mean("NDCG@", own, |own| own.ndcg),
            mean("popularity, NDCG@", &popular, |own| own.ndcg),
            mean("co-occurrence, recall@", &together, |own| own.recall),
            mean("co-occurrence, MRR@", &together, |own| own.reciprocal_rank),
            mean("co-occurrence, NDCG@", &together, |own| own.ndcg),
        ];
        if !self.past.times.is_empty() {
            let recent =
                marks_of_counts(&self.past.recent_counts(), |at| Some(at as u32), returning, rule.repeats, top);
            alternatives.push(mean("recent popularity, recall@", &recent, |own| own.recall));
            alternatives.push(mean("recent popularity, MRR@", &recent, |own| own.reciprocal_rank));
            alternatives.push(mean("recent popularity, NDCG@", &recent, |own| own.ndcg));
        }
        if rule.repeats {
            let lists: Vec<Vec<u32>> = histories.iter().map(|history| by_frequency(history)).collect();
            let habits: Vec<Marks> = lists.iter().zip(returning).map(mark).collect();
            alternatives.push(mean("own items, recall@", &habits, |own| own.recall));
            alternatives.push(mean("own items, NDCG@", &habits, |own| own.ndcg));
        }
        if returning.len() < questions.len() {
            alternatives.push(mean("recall@ with new users", &of_all, |own| own.recall));
            alternatives.push(mean("NDCG@ with new users", &of_all, |own| own.ndcg));
        }
        let answers = |each: fn(&Question) -> usize| returning.iter().map(each).sum::<usize>() as f64;
        let percent =
            100.0 - 100.0 * answers(|own| own.of_new_items().answers.len()) / answers(|own| own.answers.len());
        if percent > 1.0 && !rule.repeats {
            tracing::warn!(
                "{percent:.0}% of the test items are already in their user's history; --repeats offers those, \
                 and --repeats=false asks only about the others"
            );
        }
        Ok(Evaluation {
            measure: format!("recall@{top}"),
            alternatives,
            warning: self.warning(set, &vectors, &positions),
            ..set.evaluation(Kind::NextItem, given.len(), mean("", own, |own| own.recall))
        })
    }

    fn warning(&self, set: &Benchmark, vectors: &ItemVectors, positions: &[Option<usize>]) -> Option<String> {
        let digest = |question: &Question| {
            let is_known = |id: &&u32| positions[**id as usize].is_some();
            // The order of several answers is lost.
            question.answers.first().filter(|only| question.answers.len() == 1 && is_known(only))?;
            let sequence = question.history.iter().chain(&question.answers).filter(is_known);
            seen::sequence_digest(sequence.map(|&id| seen::name_digest(self.names.get(id as usize))))
        };
        match &self.answers {
            Answers::HeldOut(origin, _) => {
                origin.warning(set, &vectors.given, self.questions.iter().filter_map(digest))
            }
            Answers::Future(counts) => {
                let counted = |item: usize| match &vectors.counts {
                    Some(own) => Some(own.counts[own.items.find_id(self.names.get(item))?].into()),
                    None => Some(vectors.given.counts()?[positions[item]?]),
                };
                overlap::of_future(set, counts, counted)
            }
        }
    }
}
