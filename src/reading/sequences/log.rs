//! A table's sequences of items in memory, and which items stand near each other in them.

use rayon::prelude::*;

use super::sorting::Event;
use super::times::Time;
use crate::basics::error::{Error, Result};
use crate::basics::lists::Lists;
use crate::basics::ranges::split;
use crate::basics::words::Words;

/// Items count as together within this many places of a sequence.
pub const REACH: usize = 10;
/// An item's companions are counted at an even sample of this many of its places.
const MOST_PLACES: usize = 5000;
/// The share of the events that are recent.
const RECENT_SHARE: f64 = 0.1;

#[derive(Clone, Default)]
pub struct EventLog {
    pub items: Words,
    pub sequences: Lists,
    /// One for each event, or none if they tell only the order within a sequence.
    pub times: Vec<f64>,
}

/// For each item, some others and how much they stood near it, the most first.
#[derive(Clone, Default)]
pub struct Companions {
    pub items: Lists,
    pub weights: Vec<f32>,
}

impl Companions {
    pub fn of(&self, item: u32) -> impl Iterator<Item = (u32, f32)> {
        self.items.get(item).iter().copied().zip(self.weights[self.items.places(item)].iter().copied())
    }

    /// `list` gives an item's companions in any order, perhaps several times each. The heaviest are kept.
    pub fn build(items: usize, most: usize, list: impl Fn(usize) -> Vec<(u32, f32)> + Sync) -> Self {
        let heaviest = |item: usize| {
            let mut own = list(item);
            own.sort_unstable_by_key(|&(other, weight)| (other, weight.to_bits()));
            let sum = |same: &[(u32, f32)]| (same[0].0, same.iter().map(|(_, weight)| weight).sum::<f32>());
            let mut sums: Vec<(u32, f32)> = own.chunk_by(|a, b| a.0 == b.0).map(sum).collect();
            sums.sort_by(|a, b| b.1.total_cmp(&a.1));
            sums[..sums.len().min(most)].to_vec()
        };
        let mut all = Self::default();
        for some in split(0..items, 1 << 14) {
            for own in some.into_par_iter().with_max_len(16).map(heaviest).collect::<Vec<_>>() {
                all.items.push(own.iter().map(|(other, _)| *other));
                all.weights.extend(own.iter().map(|(_, weight)| *weight));
            }
        }
        all
    }
}

/// Whether times only count each sequence's places, since so many of the sequences start at the very first.
pub(super) fn are_positions(from_the_first: usize, sequences: usize) -> bool {
    10 * from_the_first > 9 * sequences
}

impl EventLog {
    pub fn push(&mut self, events: &[Event]) -> Result<()> {
        if self.times.len() + events.len() > u32::MAX as usize {
            return Err(Error::Data("there are more than four billion events".into()));
        }
        self.sequences.push(events.iter().map(|event| event.item));
        self.times.extend(events.iter().map(|event| event.time().since(Time::default())));
        Ok(())
    }

    /// Items are numbered anew by falling count and then by name, so that the order of the rows breaks no tie.
    pub fn finish(mut self, items: Words) -> Self {
        let first = self.times.iter().copied().fold(f64::INFINITY, f64::min);
        let starts = (0..self.sequences.len() as u32).filter_map(|sequence| self.sequences.places(sequence).next());
        if are_positions(starts.filter(|&start| self.times.get(start) == Some(&first)).count(), self.sequences.len()) {
            self.times = Vec::new();
        }
        self.items = items;
        let counts = self.counts(|_| true);
        let mut order: Vec<usize> = (0..counts.len()).filter(|&item| counts[item] > 0).collect();
        order.par_sort_unstable_by_key(|&item| (std::cmp::Reverse(counts[item]), self.items.get(item)));
        let mut numbers = vec![0; counts.len()];
        (0..).zip(&order).for_each(|(number, &item)| numbers[item] = number);
        self.sequences.items_mut().iter_mut().for_each(|item| *item = numbers[*item as usize]);
        let mut sorted: Words = order.iter().map(|&item| self.items.get(item)).collect();
        sorted.kind = self.items.kind;
        Self { items: sorted, ..self }
    }

    pub fn len(&self) -> usize {
        self.sequences.items().len()
    }

    /// Each item's, among the events whose places are wanted.
    pub fn counts(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<u32> {
        let mut counts = vec![0; self.items.len()];
        for (place, &item) in self.sequences.items().iter().enumerate() {
            counts[item as usize] += u32::from(is_wanted(place));
        }
        counts
    }

    /// All zero without times.
    pub fn recent_counts(&self) -> Vec<u32> {
        let mut times = self.times.clone();
        if times.is_empty() {
            return vec![0; self.items.len()];
        }
        let place = ((1.0 - RECENT_SHARE) * times.len() as f64) as usize;
        let start = *times.select_nth_unstable_by(place, f64::total_cmp).1;
        self.counts(|place| self.times[place] >= start)
    }

    /// Only the events after a time. It must have times.
    pub fn after(&self, time: f64) -> Self {
        let mut later = Self::default();
        for sequence in 0..self.sequences.len() as u32 {
            let places = || self.sequences.places(sequence).filter(|&place| self.times[place] > time);
            later.sequences.push(places().map(|place| self.sequences.items()[place]));
            later.times.extend(places().map(|place| self.times[place]));
        }
        later.finish(self.items.clone())
    }

    /// Of the items that are wanted. A pair has the weight of its distance: the first if the other item is before, and
    /// the second if it is after.
    pub fn companions(
        &self,
        weights: [[f32; REACH]; 2],
        most: usize,
        is_wanted: impl Fn(usize) -> bool + Sync,
    ) -> Companions {
        let events = self.sequences.items();
        let mut reaches: Vec<[u8; 2]> = Vec::with_capacity(events.len());
        for sequence in 0..self.sequences.len() as u32 {
            let len = self.sequences.places(sequence).len();
            reaches.extend((0..len).map(|at| [at, len - 1 - at].map(|room| room.min(REACH) as u8)));
        }
        let places = self.sequences.places_by_item(self.items.len());
        Companions::build(self.items.len(), most, |item| {
            let own = if is_wanted(item) { places.get(item as u32) } else { &[] };
            let sample = own.iter().step_by(own.len().div_ceil(MOST_PLACES).max(1));
            let scale = own.len() as f32 / sample.len() as f32;
            let mut near = Vec::new();
            for place in sample.map(|&place| place as usize) {
                let [before, after] = reaches[place].map(usize::from);
                near.extend((0..before).map(|between| (events[place - between - 1], scale * weights[0][between])));
                near.extend((0..after).map(|between| (events[place + between + 1], scale * weights[1][between])));
            }
            near
        })
    }
}
