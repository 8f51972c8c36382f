//! Subwords around any back end. Its steps train one row for each word, as if there were no subwords. Between rounds,
//! the words' changes go to their n-grams on the host, and each word's row becomes the mean of its rows again.
//!
//! So a token costs a step one row in place of some twenty, and the buckets need no room on a GPU.

use std::ops::Range;

use rayon::prelude::*;

use super::cpu::HostMatrices;
use super::merge::share_of_sum;
use super::rounds::{self, Pace};
use super::{Backend, Outcome};
use crate::basics::error::Result;
use crate::basics::lists::Lists;
use crate::basics::simd::{LINE, add_scaled, dispatch, dot, prefetch};
use crate::config::{Shape, Side, Storage};
use crate::engine::batch::{Plan, Work};

const FEWEST_ROUNDS_IN_AN_EPOCH: u64 = 6;
/// A stop waits for the end of a round, so it has at most this many kept tokens, or this many for each word.
const LONGEST_ROUND: u64 = 1 << 25;
const TOKENS_PER_WORD: u64 = 50;
/// Rows that a thread takes at once.
const ROWS_PER_TASK: usize = 512;
/// Scattered rows are asked for this many ahead.
const AHEAD: usize = 8;

/// The rows of W, of which the steps see only means.
pub struct Subwords {
    /// Each word's rows: its own, and then its n-grams'.
    pub spellings: Lists,
    /// With the buckets' rows after the words'.
    pub shape: Shape,
}

pub struct Exchange<'a> {
    plan: &'a Plan<'a>,
    subwords: &'a Subwords,
    /// Each row's words.
    users: Lists,
    /// W, which between rounds is all that the run knows of it.
    rows: Vec<f32>,
    /// For each word, its mean at the start of a round, and then its change in that round.
    words: Vec<f32>,
    inner: Box<dyn Backend + 'a>,
}

impl<'a> Exchange<'a> {
    /// `inner` takes the steps of `plan`.
    pub fn new(plan: &'a Plan<'a>, subwords: &'a Subwords, inner: Box<dyn Backend + 'a>) -> Result<Self> {
        let Shape { rows: [rows, words], dim, .. } = subwords.shape;
        HostMatrices::check_room(&Shape { precision: Storage::F32, ..subwords.shape }, 1.0)?;
        let users = subwords.spellings.inverted(rows);
        Ok(Self { plan, subwords, users, rows: vec![0.0; rows * dim], words: vec![0.0; words * dim], inner })
    }

    /// Makes each word's row the mean of its rows of W.
    fn compose(&mut self) -> Result<()> {
        let (Subwords { spellings, shape }, rows) = (self.subwords, &self.rows);
        let dim = shape.dim;
        self.words.par_chunks_mut(ROWS_PER_TASK * dim).enumerate().for_each(|(task, means)| {
            dispatch!(self.plan.level, _ => {
                for (word, mean) in (task * ROWS_PER_TASK..).zip(means.chunks_mut(dim)) {
                    let count = sum_listed(spellings, word, rows, mean).len() as f32;
                    mean.iter_mut().for_each(|value| *value /= count);
                }
            });
        });
        for words in Work::Tiles(self.plan).shape().pieces(Side::Input) {
            self.inner.write(Side::Input, words.start, &self.words[words.start * dim..words.end * dim])?;
        }
        Ok(())
    }

    /// Gives each row of W what its words have learned, as replicas' changes are merged.
    fn distribute(&mut self) -> Result<()> {
        let Shape { dim, precision, .. } = self.subwords.shape;
        for words in Work::Tiles(self.plan).shape().pieces(Side::Input) {
            let trained = self.inner.read(Side::Input, words.clone())?;
            for (value, trained) in self.words[words.start * dim..].iter_mut().zip(trained) {
                *value = trained - *value;
            }
        }
        let (changes, users) = (&self.words, &self.users);
        let squares: Vec<f32> = changes.par_chunks(dim).map(|change| dot(change, change)).collect();
        self.rows.par_chunks_mut(ROWS_PER_TASK * dim).enumerate().for_each(|(task, rows)| {
            let mut sum = vec![0.0; dim];
            dispatch!(self.plan.level, _ => {
                for (row, values) in (task * ROWS_PER_TASK..).zip(rows.chunks_mut(dim)) {
                    // A model that is continued holds every bucket, and most have no word.
                    if users.get(row as u32).is_empty() {
                        continue;
                    }
                    let words = sum_listed(users, row, changes, &mut sum);
                    let sum_of_squares = words.iter().map(|&word| squares[word as usize]).sum();
                    add_scaled(values, share_of_sum(sum_of_squares, dot(&sum, &sum)), &sum);
                }
            });
            // A checkpoint must hold all that the next round starts from.
            if precision == Storage::F16 {
                rows.iter_mut().for_each(|value| *value = precision.round(*value));
            }
        });
        Ok(())
    }
}

/// Writes the sum of the rows of `matrix` that one list names, and returns that list.
#[inline(always)]
fn sum_listed<'a>(lists: &'a Lists, list: usize, matrix: &[f32], sum: &mut [f32]) -> &'a [u32] {
    let dim = sum.len();
    let row_of = |row: u32| &matrix[row as usize * dim..][..dim];
    sum.fill(0.0);
    for place in lists.places(list as u32) {
        // The row ahead may be in a later list.
        if let Some(&later) = lists.items().get(place + AHEAD) {
            row_of(later).chunks(LINE).for_each(|line| prefetch(line.as_ptr().cast()));
        }
        add_scaled(sum, 1.0, row_of(lists.items()[place]));
    }
    lists.get(list as u32)
}

impl Backend for Exchange<'_> {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        if side == Side::Output {
            return self.inner.write(side, first, values);
        }
        let Shape { dim, precision, .. } = self.subwords.shape;
        for (held, &value) in self.rows[first * dim..].iter_mut().zip(values) {
            *held = precision.round(value);
        }
        Ok(())
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        let dim = self.subwords.shape.dim;
        match side {
            Side::Input => Ok(self.rows[rows.start * dim..rows.end * dim].to_vec()),
            Side::Output => self.inner.read(side, rows),
        }
    }

    fn is_fixed_point(&self) -> bool {
        self.inner.is_fixed_point()
    }

    /// Rounds divide each epoch evenly, so that no pause changes a result.
    fn pace(&self, _: Work, step: u64) -> Pace {
        let steps = self.plan.steps_per_epoch;
        let longest = LONGEST_ROUND.max(TOKENS_PER_WORD * self.subwords.shape.rows[1] as u64);
        let rounds = (steps * self.plan.batch_size as u64).div_ceil(longest).max(FEWEST_ROUNDS_IN_AN_EPOCH);
        let in_epoch = step % steps;
        let round = in_epoch * rounds / steps;
        Pace::Steps(((round + 1) * steps).div_ceil(rounds) - in_epoch)
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        self.compose()?;
        let outcomes = rounds::run_all(self.inner.as_mut(), work, steps)?;
        self.distribute()?;
        Ok(outcomes)
    }
}
