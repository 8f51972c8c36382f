//! Training only the buckets that some word's n-grams fall in. Of two million, most have none.
//!
//! The others never move, so they take no memory: they get their starting values as the model is saved.

use std::ops::Range;

use rayon::prelude::*;

use super::start::{fill, random_row};
use crate::basics::error::Result;
use crate::config::{Resolved, Shape, Side};
use crate::engine::backend::cpu::HostMatrices;
use crate::engine::backend::rounds::Pace;
use crate::engine::backend::{Backend, MEAN_ROWS, Outcome};
use crate::engine::batch::{Plan, Work};

/// Rows that a thread fills at once.
const ROWS_PER_TASK: usize = 512;

pub struct UsedBuckets<'a> {
    /// With every bucket.
    pub whole: Shape,
    /// For each row of W that is trained, its number in the whole model. These ascend.
    rows: Vec<u32>,
    settings: &'a Resolved,
}

impl<'a> UsedBuckets<'a> {
    /// Takes the unused buckets out of `plan`.
    pub fn pack(plan: &mut Plan<'a>) -> Result<Self> {
        let whole = Work::Tiles(plan).shape();
        // A model that this machine could not hold would be of no use on it.
        HostMatrices::check_room(&whole, 1.0)?;
        // The rows of the mean direction stay, so that the steps are those of the whole model.
        Ok(Self { whole, rows: plan.drop_unused_buckets(MEAN_ROWS), settings: plan.settings })
    }

    /// Gives the rows that are trained their starting values.
    pub fn randomise(&self, backend: &mut dyn Backend, packed: &Shape) -> Result<()> {
        fill(backend, packed, Side::Input, |row, values| random_row(self.settings, self.rows[row] as usize, values))
    }

    /// A back end that reads and writes the whole model.
    pub fn around<'b>(&'b self, packed: Box<dyn Backend + 'b>) -> Box<dyn Backend + 'b> {
        Box::new(WholeModel { buckets: self, packed })
    }

    /// The packed rows among some of the whole model's.
    fn within(&self, rows: &Range<usize>) -> Range<usize> {
        let before = |edge: usize| self.rows.partition_point(|&row| (row as usize) < edge);
        before(rows.start)..before(rows.end)
    }
}

struct WholeModel<'a> {
    buckets: &'a UsedBuckets<'a>,
    packed: Box<dyn Backend + 'a>,
}

impl Backend for WholeModel<'_> {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        if side == Side::Output {
            return self.packed.write(side, first, values);
        }
        let dim = self.buckets.whole.dim;
        let packed_rows = self.buckets.within(&(first..first + values.len() / dim));
        let mut kept = Vec::with_capacity(packed_rows.len() * dim);
        for &row in &self.buckets.rows[packed_rows.clone()] {
            kept.extend_from_slice(&values[(row as usize - first) * dim..][..dim]);
        }
        self.packed.write(side, packed_rows.start, &kept)
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        if side == Side::Output {
            return self.packed.read(side, rows);
        }
        let UsedBuckets { whole: Shape { dim, precision, .. }, settings, .. } = *self.buckets;
        let packed_rows = self.buckets.within(&rows);
        let trained = self.packed.read(side, packed_rows.clone())?;
        let numbers = &self.buckets.rows[packed_rows];
        let mut all = vec![0.0; rows.len() * dim];
        let tasks = all.par_chunks_mut(dim).zip(rows).with_min_len(ROWS_PER_TASK);
        tasks.for_each(|(values, row)| match numbers.binary_search(&(row as u32)) {
            Ok(index) => values.copy_from_slice(&trained[index * dim..][..dim]),
            Err(_) => {
                random_row(settings, row, values);
                values.iter_mut().for_each(|value| *value = precision.round(*value));
            }
        });
        Ok(all)
    }

    fn is_fixed_point(&self) -> bool {
        self.packed.is_fixed_point()
    }

    fn pace(&self, work: Work, step: u64) -> Pace {
        self.packed.pace(work, step)
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        self.packed.take_steps(work, steps)
    }
}
