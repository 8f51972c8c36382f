//! What recommending needs to know of some events, beside the items' vectors.

use std::sync::Arc;

use super::{Companions, EventLog, REACH};
use crate::basics::words::Words;

/// An item keeps up to so many followers, and fewer where all items together would have more than `MOST_IN_ALL`.
const MOST_FOLLOWERS: usize = 200;
const FEWEST_FOLLOWERS: usize = 30;
const MOST_IN_ALL: usize = 30_000_000;

#[derive(Default)]
pub struct ItemCounts {
    pub items: Arc<Words>,
    pub counts: Vec<u32>,
    /// In the last tenth of the events. All zero without times.
    pub recent: Vec<u32>,
    /// A pair at the distance d counts 1/√d, and half as much the other way round.
    pub followers: Companions,
    /// That of the last event, if they have times.
    pub last_time: Option<f64>,
}

fn followers_for(items: usize) -> usize {
    (MOST_IN_ALL / items.max(1)).clamp(FEWEST_FOLLOWERS, MOST_FOLLOWERS)
}

impl ItemCounts {
    pub fn of(log: &EventLog) -> Self {
        let after: [f32; REACH] = std::array::from_fn(|between| (between as f32 + 1.0).sqrt().recip());
        Self {
            items: log.items.clone().into(),
            counts: log.counts(|_| true),
            recent: log.recent_counts(),
            followers: log.companions(
                [after.map(|weight| weight / 2.0), after],
                followers_for(log.items.len()),
                |_| true,
            ),
            last_time: log.times.iter().copied().reduce(f64::max),
        }
    }

    /// Whether a table has enough events to take the place of these, and is not just some users' or some days'.
    pub fn are_replaced_by(&self, log: &EventLog) -> bool {
        2 * log.len() as u64 >= self.counts.iter().copied().map(u64::from).sum()
    }

    /// With the events of a smaller table, but for those that are too early to be new.
    pub fn with(&self, log: &EventLog) -> Self {
        let new = match self.last_time {
            Some(last) if !log.times.is_empty() => Self::of(&log.after(last)),
            _ => Self::of(log),
        };
        let mut numbers = Vec::new();
        let mut items = Words::clone(&self.items);
        for item in new.items.iter() {
            numbers.push(self.items.find_id(item).unwrap_or(items.len()));
            if numbers.last() == Some(&items.len()) {
                items.push(item);
            }
        }
        let (mut counts, mut recent) = (self.counts.clone(), self.recent.clone());
        counts.resize(items.len(), 0);
        recent.resize(items.len(), 0);
        let mut among_new = vec![None; items.len()];
        for (own, &number) in numbers.iter().enumerate() {
            counts[number] = counts[number].saturating_add(new.counts[own]);
            if self.last_time.is_some() && new.last_time.is_some() {
                recent[number] = recent[number].saturating_add(new.counts[own]);
            }
            among_new[number] = Some(own as u32);
        }
        let followers = Companions::build(items.len(), followers_for(items.len()), |item| {
            let earlier = (item < self.items.len()).then(|| self.followers.of(item as u32)).into_iter().flatten();
            let later = among_new[item].into_iter().flat_map(|own| new.followers.of(own));
            earlier.chain(later.map(|(other, weight)| (numbers[other as usize] as u32, weight))).collect()
        });
        let last_time = self.last_time.map(|last| new.last_time.unwrap_or(last));
        Self { items: items.into(), counts, recent, followers, last_time }
    }

    /// For an item without a vector: the weighted mean of those of its followers that have one, or zeros.
    pub fn mean_of_followers(&self, item: usize, dim: usize, vector: impl Fn(usize) -> Option<Vec<f32>>) -> Vec<f32> {
        let (mut sum, mut total) = (vec![0.0; dim], 0.0);
        for (other, weight) in self.followers.of(item as u32) {
            // Popular items follow everything.
            let weight = weight / (self.counts[other as usize].max(1) as f32).sqrt();
            if let Some(vector) = vector(other as usize) {
                crate::basics::simd::add_scaled(&mut sum, weight, &vector);
                total += weight;
            }
        }
        sum.iter().map(|value| if total > 0.0 { value / total } else { 0.0 }).collect()
    }
}
