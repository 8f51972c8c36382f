//! Cutting steps into rounds whose cold rows fit half the cache, so that two rounds' rows can be there at once.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;

use crate::basics::error::Result;
use crate::config::Side;
use crate::engine::backend::gpu::residence::Residence;
use crate::engine::batch::{Batch, Filler, Plan, RowMarks};

#[derive(Default)]
pub struct PagedRound {
    pub steps: Range<u64>,
    /// The cold rows of each matrix that the steps touch, ascending.
    pub rows: [Vec<u32>; 2],
}

pub struct Schedule<'a> {
    plan: &'a Plan<'a>,
    residences: &'a [Residence; 2],
    /// Those that are in no round yet.
    steps: Range<u64>,
    /// The uses of cold rows in each of the first few of them.
    ahead: VecDeque<[Vec<u32>; 2]>,
    marks: [RowMarks; 2],
}

impl<'a> Schedule<'a> {
    pub fn new(plan: &'a Plan<'a>, residences: &'a [Residence; 2], steps: Range<u64>) -> Self {
        Self { plan, residences, steps, ahead: VecDeque::new(), marks: plan.rows().map(RowMarks::new) }
    }

    /// It has at least one step, however many rows that touches, unless none is left.
    pub fn next_round(&mut self) -> Result<PagedRound> {
        let mut round = PagedRound { steps: self.steps.start..self.steps.start, ..PagedRound::default() };
        while !self.steps.is_empty() {
            if self.ahead.is_empty() {
                self.look_ahead()?;
            }
            let new_rows = [0, 1].map(|side| {
                self.ahead[0][side].iter().copied().filter(|&row| self.marks[side].add(row)).collect::<Vec<_>>()
            });
            let fits =
                |side: usize| round.rows[side].len() + new_rows[side].len() <= self.residences[side].cache_rows / 2;
            let is_taken = round.steps.is_empty() || fits(0) && fits(1);
            if !is_taken {
                self.marks.iter_mut().zip(&new_rows).for_each(|(marks, rows)| marks.remove(rows));
                break;
            }
            round.rows.iter_mut().zip(new_rows).for_each(|(rows, new_rows)| rows.extend(new_rows));
            round.steps.end += 1;
            self.steps.start += 1;
            self.ahead.pop_front();
        }
        for (rows, marks) in round.rows.iter_mut().zip(&mut self.marks) {
            marks.remove(rows);
            rows.par_sort_unstable();
        }
        Ok(round)
    }

    fn look_ahead(&mut self) -> Result<()> {
        let steps = self.steps.start..self.steps.end.min(self.steps.start + rayon::current_num_threads() as u64);
        let cold_uses = |(filler, batch): &mut (Filler, Batch), step: u64| {
            filler.step(self.plan, step, batch)?;
            Ok(Side::BOTH
                .map(|side| batch.rows(side).filter(|&row| !self.residences[side as usize].is_hot(row)).collect()))
        };
        let found: Result<Vec<_>> = steps.into_par_iter().map_init(Default::default, cold_uses).collect();
        self.ahead = found?.into();
        Ok(())
    }
}
