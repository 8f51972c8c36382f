//! Which events are kept out of training.

use super::log::are_positions;
use super::sorting::{Event, Sorted};
use super::times::Time;
use crate::basics::error::Result;
use crate::basics::random::{Key, Purpose};
use crate::config::{HoldOutBy, Settings};

/// Enough for a score, and few enough to keep in memory.
pub const MOST_QUESTIONS: usize = 100_000;
pub const MOST_ITEMS_IN_QUESTIONS: usize = 10_000_000;
/// The times that the start of the period is chosen among.
const SAMPLE: usize = 100_000;
/// A period is of use if so many sequences, or a third of all, have events on both sides of its start.
const FEWEST_SPANNING: usize = 200;
/// Without one, a small table gives up the last events of about so many sequences, as far as its share allows.
const SEQUENCES_WANTED: f64 = 4000.0;

pub enum HoldOut {
    /// All events from this time on.
    Period(Time),
    /// The last events of this share of the sequences.
    Last { share: f64, are_baskets_whole: bool, questions: usize, items_in_questions: usize },
}

impl HoldOut {
    pub(super) fn choose(settings: &Settings, sorted: &Sorted, gap: f64) -> Result<Self> {
        let last =
            |share, are_baskets_whole| Self::Last { share, are_baskets_whole, questions: 0, items_in_questions: 0 };
        let share = settings.hold_out;
        if share == 0.0 || settings.hold_out_by == HoldOutBy::LastItem {
            return Ok(last(share, false));
        }
        let (mut times, mut passed, spacing) = (Vec::new(), 0usize, sorted.len().div_ceil(SAMPLE));
        sorted.each_sequence(gap, |events| {
            let to_next = passed.next_multiple_of(spacing) - passed;
            times.extend(events.iter().skip(to_next).step_by(spacing).map(Event::time));
            passed += events.len();
            Ok(())
        })?;
        times.sort_unstable();
        let start = times[(((1.0 - share) * times.len() as f64) as usize).min(times.len() - 1)];

        let (mut sequences, mut spanning, mut from_the_first) = (0, 0, 0);
        sorted.each_sequence(gap, |events| {
            let (first, last) = (events[0].time(), events[events.len() - 1].time());
            sequences += 1;
            spanning += usize::from(first < start && start <= last);
            from_the_first += usize::from(first <= times[0]);
            Ok(())
        })?;
        // Coarse times, such as years, may put far more in the period than its share.
        let held = times.len() - times.partition_point(|&time| time < start);
        let is_too_long = held as f64 > 2.0 * share * times.len() as f64;
        if spanning >= FEWEST_SPANNING.min(sequences / 3 + 1)
            && !is_too_long
            && !are_positions(from_the_first, sequences)
        {
            return Ok(Self::Period(start));
        }
        let affordable = share * sorted.len() as f64;
        Ok(last(share.max(SEQUENCES_WANTED.min(affordable) / sequences as f64), true))
    }

    /// How many of a sequence's events are not held out. The sequences must come in order.
    pub(super) fn known(&mut self, events: &[Event]) -> usize {
        let before = |start: Time| events.partition_point(|event| event.time() < start);
        match self {
            Self::Period(start) => before(*start),
            Self::Last { share, are_baskets_whole, questions, items_in_questions } => {
                let last = events[events.len() - 1];
                let is_chosen = Key::new(last.group, Purpose::Name).with(last.time().whole as u64).fraction() < *share;
                let has_room = *questions < MOST_QUESTIONS && *items_in_questions < MOST_ITEMS_IN_QUESTIONS;
                if !is_chosen || !has_room || events.len() < 2 {
                    return events.len();
                }
                // Of a sequence that is one basket, only a part can be asked for.
                let earlier = before(last.time());
                let known = if *are_baskets_whole && earlier > 0 { earlier } else { events.len() - 1 };
                *questions += 1;
                *items_in_questions += known;
                known
            }
        }
    }
}
