//! What each row has of its own for a whole run.

use std::sync::Arc;

use rayon::prelude::*;

use super::RowMarks;
use crate::basics::lists::Lists;
use crate::basics::subwords::Hashing;
use crate::basics::words::Words;
use crate::config::Side;
use crate::reading::sampling::NEGATIVE;

/// A row that is used this often in an epoch has the run's own rate.
const PLAIN_RATE_USES: f64 = 1000.0;
const LOWEST_FACTOR: f64 = 0.1;
const HIGHEST_FACTOR: f64 = 4.0;

/// A value for each row, for each matrix that has any.
#[derive(Clone, Debug)]
pub struct ByRow<T>(pub [Option<Arc<[T]>>; 2]);

impl<T> Default for ByRow<T> {
    fn default() -> Self {
        Self([None, None])
    }
}

impl<T> ByRow<T> {
    #[inline(always)]
    pub fn of(&self, side: Side) -> Option<&[T]> {
        self.0[side as usize].as_deref()
    }
}

/// Whether a row is never to change.
pub type Frozen = ByRow<bool>;

impl Frozen {
    #[inline(always)]
    pub fn has(&self, side: Side, row: u32) -> bool {
        self.of(side).is_some_and(|frozen| frozen[row as usize])
    }
}

/// What the rate is multiplied by for a row.
pub type RowRates = ByRow<f32>;

impl RowRates {
    #[inline(always)]
    pub fn at(&self, side: Side, row: u32) -> f32 {
        self.of(side).map_or(1.0, |rates| rates[row as usize])
    }
}

/// Each word's rows of W: its own, and then its n-grams'.
pub fn spellings(hashing: Hashing, words: &Words) -> Lists {
    Lists::build_in_parallel(words.len(), |id, rows| hashing.rows(words.get(id), Some(id), words.len(), rows))
}

/// Of a matrix's `rows`, numbers afresh the first `kept` and those in the lists. Returns the number that each had.
pub fn pack_rows(lists: &mut Lists, kept: usize, rows: usize) -> Vec<u32> {
    let mut marks = RowMarks::new(rows);
    for row in (0..kept.min(rows) as u32).chain(lists.items().iter().copied()) {
        marks.add(row);
    }
    let remaining = marks.take();
    lists.items_mut().par_iter_mut().for_each(|row| *row = remaining.partition_point(|other| other < row) as u32);
    remaining
}

/// How often each of a matrix's `rows` is used. A word stands for its list of rows, or for its own if there are no lists.
pub fn uses_by_row(uses_by_word: &[f64], lists: Option<&Lists>, rows: usize) -> Vec<f64> {
    let mut uses = vec![0.0; rows];
    for (word, &word_uses) in uses_by_word.iter().enumerate() {
        for row in lists.map_or(&[word as u32][..], |lists| lists.get(word as u32)) {
            uses[(row & !NEGATIVE) as usize] += word_uses;
        }
    }
    uses
}

/// The factors of the rate for a matrix's `rows`.
pub fn row_rates(power: f64, kept_counts: &[f64], lists: Option<&Lists>, rows: usize) -> Arc<[f32]> {
    let uses = uses_by_row(kept_counts, lists, rows);
    // No word stands for a document's row, which keeps the rate that inference has.
    let factor = |&uses: &f64| {
        if uses == 0.0 { 1.0 } else { (uses / PLAIN_RATE_USES).powf(-power).clamp(LOWEST_FACTOR, HIGHEST_FACTOR) }
    };
    uses.iter().map(|uses| factor(uses) as f32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_s_rate_follows_all_the_words_that_use_it() {
        assert_eq!(*row_rates(0.5, &[1e9, 4000.0, 250.0, 1.0], None, 5), [0.1, 0.5, 2.0, 4.0, 1.0]);
        let lists = Lists::build(2, |word, rows| rows.extend([word as u32, 2 | NEGATIVE]));
        assert_eq!(*row_rates(1.0, &[500.0, 2000.0], Some(&lists), 3), [2.0, 0.5, 0.4]);
    }
}
