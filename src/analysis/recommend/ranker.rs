//! From a history to its best items.
//!
//! All that every item has, its vector and its counts, makes one product, which the batched search takes. Following a
//! history only adds to a score. So the best items are among the best by that product, the followers and the user's own.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::ItemVectors;
use crate::basics::error::Result;
use crate::basics::simd::{add_scaled, dot};
use crate::config::{Device, Pairing, Rule};
use crate::embeddings::vectors::{Finder, Hit, Metric, Probe, Search, Vectors, inverse_root, unit};
use crate::reading::sequences::ItemCounts;
use crate::reading::text::Spelling;

/// Earlier items of a history that weigh less than this do not change a ranking.
const SMALLEST_WEIGHT: f32 = 1e-4;
const DECAY_OF_ALL: f32 = 0.99;
/// The latest items whose followers count, each for this share of the next later one's.
const FOLLOWED_ITEMS: usize = 10;
const DECAY_OF_FOLLOWS: f32 = 0.7;
/// Added to an item's count, so that the followers of a rare one count for less.
const DOUBT: f32 = 10.0;
/// A GPU takes only the histories up to about this length, so longer ones are asked apart.
const LONG_HISTORY: usize = 64;

/// Likeness to the latest items and to all, following, the count, the recent count, and the user's own count.
pub const SIGNALS: usize = 6;

pub fn weights_of(rule: &Rule) -> [f32; SIGNALS] {
    [1.0 - rule.all, rule.all, rule.follows, rule.popularity, rule.recent, rule.own].map(|weight| weight as f32)
}

/// Items are places in `counts`.
pub struct Ranker {
    pub counts: Arc<ItemCounts>,
    /// Each item's vector, and then the logarithms of its count and its recent count.
    candidates: Vectors,
    /// With [`Pairing::Cross`], what a history is made of in their place.
    targets: Option<Vectors>,
    finder: Finder,
    spelling: Spelling,
    top: usize,
}

/// What brings a matrix's first rows to length 1 on average, so that one weight suits every pairing.
fn scale_of(matrix: &Vectors, rows: usize) -> f32 {
    let square = |id: usize| {
        let row = matrix.row(id);
        f64::from(dot(&row, &row))
    };
    inverse_root(((0..rows).map(square).sum::<f64>() / rows as f64) as f32)
}

impl Ranker {
    /// For rules with the pairing of the vectors' own.
    pub fn new(vectors: &ItemVectors, counts: Arc<ItemCounts>, top: usize, device: &Device) -> Result<Self> {
        let (given, items, pairing) = (&vectors.given, &counts.items, vectors.rule.pairing);
        given.check_dense()?;
        let cross = vectors.matrices.as_ref().filter(|_| pairing == Pairing::Cross);
        let scales = cross.map(|both| both.each_ref().map(|matrix| scale_of(matrix, given.len())));
        let stored = |id: usize, side: usize| match (&vectors.matrices, scales, pairing) {
            (Some(both), Some(scales), _) => both[side].row(id).iter().map(|value| value * scales[side]).collect(),
            (Some([w, c]), _, Pairing::Sum) => unit(w.row(id).iter().zip(c.row(id)).map(|(w, c)| w + c).collect()),
            _ => given.unit(id),
        };
        let position = |item: usize| match Arc::ptr_eq(items, &given.words) {
            true => Some(item),
            false => given.words.find_id(items.get(item)),
        };
        let positions: Vec<Option<usize>> = (0..items.len()).into_par_iter().map(position).collect();
        let vector = |item: usize, side: usize| match positions[item] {
            Some(id) => stored(id, side),
            None => unit(counts.mean_of_followers(item, given.dim(), |other| Some(stored(positions[other]?, side)))),
        };
        let matrix = |side: usize| {
            let mut values = vec![0.0; items.len() * (given.dim() + 2)];
            values.par_chunks_mut(given.dim() + 2).enumerate().for_each(|(item, row)| {
                let (own, logarithms) = row.split_at_mut(given.dim());
                own.copy_from_slice(&vector(item, side));
                logarithms
                    .copy_from_slice(&[(counts.counts[item].max(1) as f32).ln(), (counts.recent[item] as f32).ln_1p()]);
            });
            Vectors::from_values(Arc::clone(items), given.dim() + 2, values)
        };
        let (candidates, top) = (matrix(1), top.min(items.len()));
        Ok(Self {
            targets: cross.map(|_| matrix(0)),
            finder: Finder::new(&candidates, &Search { metric: Metric::Dot, ..Search::top(top) }, device)?,
            candidates,
            spelling: given.spelling.clone(),
            counts,
            top,
        })
    }

    pub fn number_of(&self, item: &[u8]) -> Option<u32> {
        let items = &self.counts.items;
        items.find_id(item).or_else(|| items.find_id(&self.spelling.token(item))).map(|number| number as u32)
    }

    /// See [`Finder::stretches`].
    pub fn stretches(&self, histories: usize) -> Result<impl Iterator<Item = Range<usize>> + use<>> {
        self.finder.stretches(histories)
    }

    /// For each history. An empty one gets the most popular items.
    pub fn rank(&self, rule: &Rule, histories: &[Vec<u32>]) -> Result<Vec<Vec<Hit>>> {
        let probes = histories.par_iter().map(|history| self.probe(rule, history)).enumerate();
        let (short, long): (Vec<_>, Vec<_>) = probes.partition(|(_, probe)| probe.given.len() <= LONG_HISTORY);
        let mut found = vec![Vec::new(); histories.len()];
        for some in [short, long] {
            let (places, probes): (Vec<usize>, Vec<Probe>) = some.into_iter().unzip();
            let lists = self.finder.find(&probes)?.into_par_iter().zip(&probes).zip(&places);
            let lists = lists.map(|((hits, probe), &at)| self.complete(hits, rule, &probe.terms[0].0, &histories[at]));
            for (hits, &at) in lists.collect::<Vec<_>>().into_iter().zip(&places) {
                found[at] = hits;
            }
        }
        Ok(found)
    }

    /// Those of some items after a history, in the order of [`weights_of`].
    pub fn signals(&self, decay: f64, history: &[u32], items: &[u32]) -> Vec<[f32; SIGNALS]> {
        let [latest, all] = [decay as f32, DECAY_OF_ALL].map(|decay| self.mean(history, decay));
        let (follows, own) = (self.follows(history), own_counts(history));
        let of_item = |item: &u32| {
            let row = self.candidates.row(*item as usize);
            let (vector, counts) = row.split_at(latest.len());
            let [follows, own] = [&follows, &own].map(|all| all.get(item).copied().unwrap_or(0.0));
            [dot(vector, &latest), dot(vector, &all), follows.sqrt(), counts[0], counts[1], own.ln_1p()]
        };
        items.iter().map(of_item).collect()
    }

    fn mean(&self, history: &[u32], decay: f32) -> Vec<f32> {
        let (rows, dim) = (self.targets.as_ref().unwrap_or(&self.candidates), self.candidates.dim() - 2);
        let (mut sum, mut spare) = (vec![0.0; dim], Vec::new());
        let (mut weight, mut total) = (1.0, 0.0);
        for item in history.iter().rev().map(|&item| item as usize) {
            add_scaled(&mut sum, weight, &rows.rows(item..item + 1, &mut spare)[..dim]);
            total += weight;
            weight *= decay;
            if weight < SMALLEST_WEIGHT {
                break;
            }
        }
        sum.iter().map(|value| value / f32::max(total, 1.0)).collect()
    }

    /// How often each item has followed the latest of a history.
    fn follows(&self, history: &[u32]) -> HashMap<u32, f32> {
        let mut sums = HashMap::default();
        for (age, &item) in (0..).zip(history.iter().rev().take(FOLLOWED_ITEMS)) {
            let share = DECAY_OF_FOLLOWS.powi(age) / (self.counts.counts[item as usize] as f32 + DOUBT);
            for (follower, weight) in self.counts.followers.of(item) {
                *sums.entry(follower).or_default() += share * weight;
            }
        }
        sums
    }

    fn probe(&self, rule: &Rule, history: &[u32]) -> Probe {
        let [latest, all, _, popularity, recent, _] = weights_of(rule);
        let mut query = vec![0.0; self.candidates.dim() - 2];
        for (weight, decay) in [(latest, rule.decay as f32), (all, DECAY_OF_ALL)] {
            if weight > 0.0 {
                add_scaled(&mut query, weight, &self.mean(history, decay));
            }
        }
        let has_no_order = history.is_empty() && popularity <= 0.0;
        query.extend(if has_no_order { [1.0; 2] } else { [popularity, recent] });
        let mut given: Vec<usize> = history.iter().map(|&item| item as usize).collect();
        given.sort_unstable();
        given.dedup();
        Probe { terms: vec![(query, 1.0)], given }
    }

    /// Adds the followers and the user's own items to the best others by the product with `query`.
    fn complete(&self, mut hits: Vec<Hit>, rule: &Rule, query: &[f32], history: &[u32]) -> Vec<Hit> {
        let mut bonuses = self.follows(history);
        bonuses.values_mut().for_each(|sum| *sum = rule.follows as f32 * sum.sqrt());
        for (item, count) in own_counts(history) {
            match rule.repeats {
                true => *bonuses.entry(item).or_default() += rule.own as f32 * count.ln_1p(),
                false => drop(bonuses.remove(&item)),
            }
        }
        hits.retain(|hit| !bonuses.contains_key(&(hit.position as u32)));
        let mut spare = Vec::new();
        for (item, bonus) in bonuses {
            let position = item as usize;
            let score = dot(self.candidates.rows(position..position + 1, &mut spare), query) + bonus;
            hits.push(Hit { position, score });
        }
        let by_rank = |a: &Hit, b: &Hit| b.score.total_cmp(&a.score).then(a.position.cmp(&b.position));
        if hits.len() > self.top {
            hits.select_nth_unstable_by(self.top, by_rank);
            hits = hits[..self.top].to_vec();
        }
        hits.sort_unstable_by(by_rank);
        hits
    }
}

fn own_counts(history: &[u32]) -> HashMap<u32, f32> {
    let mut counts = HashMap::default();
    history.iter().for_each(|&item| *counts.entry(item).or_default() += 1.0);
    counts
}
