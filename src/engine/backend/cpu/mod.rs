//! The CPU back end.

mod activation;
mod bags;
mod copies;
mod damping;
mod glove;
mod hot_rows;
mod in_place;
mod kernel;
mod matrix;
mod per_thread;
mod prefetch;
mod product;
mod softmax;
mod sums;
mod synchronous;
mod tile_runner;
mod worker;

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::rounds::Pace;
use super::{Backend, Outcome, advice};
use crate::basics::error::{Error, Result};
use crate::basics::memory::host_memory;
use crate::config::{Shape, Side, Size};
use crate::engine::batch::{Batch, Work};
use in_place::InPlace;
use matrix::{Matrix, ReadRows, stride_for};
use synchronous::Synchronous;
use tile_runner::TileRunner;

/// Rows that a thread writes at once.
const ROWS_PER_TASK: usize = 1024;

/// How tiles change the matrices.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum StepKind {
    /// One after another, on each thread: the fastest.
    InPlace,
    /// A whole batch at once: the same result on any number of threads.
    Synchronous,
}

pub struct Cpu {
    matrices: [Matrix; 2],
    dim: usize,
    level: Level,
    step: Step,
}

enum Step {
    InPlace(InPlace),
    Synchronous(Synchronous),
}

impl Cpu {
    pub fn new(shape: Shape, level: Level, kind: StepKind) -> Result<Self> {
        let needed = Self::bytes(&shape);
        let memory = host_memory();
        let too_big = || {
            let advice = advice::to_fit(&shape, memory / 10 * 9, Self::bytes);
            Error::TooBig(format!(
                "the model needs {}, but this machine has {} of memory; {advice}",
                Size::rounded(needed),
                Size::rounded(memory)
            ))
        };
        if needed > memory {
            return Err(too_big());
        }
        let matrix = |rows| Matrix::new(rows, shape.dim, shape.precision).map_err(|_| too_big());
        let matrices = [matrix(shape.rows[0])?, matrix(shape.rows[1])?];
        let step = match kind {
            StepKind::InPlace => Step::InPlace(InPlace::new()),
            StepKind::Synchronous => Step::Synchronous(Synchronous::new(shape.rows)),
        };
        Ok(Self { matrices, dim: shape.dim, level, step })
    }

    fn bytes(shape: &Shape) -> u64 {
        shape.rows.iter().map(|&rows| (rows * stride_for(shape.dim) * shape.precision.bytes()) as u64).sum()
    }

    /// Runs a batch's tiles in place on this thread, and returns the summed loss.
    pub fn tiles_in_place(&mut self, batch: &Batch) -> f64 {
        let matrices = self.matrices.each_mut().map(|matrix| matrix.slab().into_cells());
        TileRunner::default().run(self.level, &matrices, batch)
    }
}

impl Backend for Cpu {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        let matrix = &mut self.matrices[side as usize];
        let mut rest = matrix.slab();
        let mut end = first;
        let mut tasks = Vec::new();
        for values in values.chunks(ROWS_PER_TASK * self.dim) {
            let start = end;
            end += values.len() / self.dim;
            tasks.push((start, rest.take_until(end), values));
        }
        tasks.into_par_iter().for_each(|(start, slab, values)| {
            let rows = slab.into_cells();
            for (row, values) in (start..).zip(values.chunks(self.dim)) {
                rows.write(row, values);
            }
        });
        if let Step::Synchronous(step) = &mut self.step {
            step.note_written(side, matrix, first..end);
        }
        Ok(())
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        let matrix = &self.matrices[side as usize];
        let mut values = vec![0.0; rows.len() * self.dim];
        values.par_chunks_mut(self.dim).zip(rows).for_each(|(values, row)| matrix.read(row, values));
        Ok(values)
    }

    fn pace(&self, work: Work) -> Pace {
        Pace::Steps(match (work, &self.step) {
            (Work::Tiles(plan), Step::InPlace(_)) => InPlace::steps_per_round(plan),
            (Work::Tiles(_), Step::Synchronous(step)) => step.steps_per_round(),
            (Work::Cells(_), _) => 1,
        })
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        let Self { matrices, level, step, .. } = self;
        match (work, step) {
            (Work::Tiles(plan), Step::InPlace(step)) => step.take_steps(*level, matrices, plan, steps),
            (Work::Tiles(plan), Step::Synchronous(step)) => step.take_steps(*level, matrices, plan, steps),
            (Work::Cells(cells), _) => Ok(steps.map(|step| glove::take_step(*level, matrices, cells, step)).collect()),
        }
    }
}
