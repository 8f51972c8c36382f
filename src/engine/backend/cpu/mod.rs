//! The CPU back end.

mod activation;
mod adder;
mod apply;
mod copies;
mod damping;
mod delivery;
mod fixed;
mod format;
mod glove;
mod host;
mod hot_rows;
mod in_place;
mod kernel;
mod lists;
mod matrix;
mod means;
mod per_thread;
mod position_table;
mod prefetch;
mod product;
mod row_sums;
mod short_sums;
mod short_windows;
mod sink;
mod slot_rows;
mod softmax;
mod strips;
mod sums;
mod synchronous;
#[cfg(test)]
mod tests;
mod tile_runner;
mod weighted_sums;
mod wide_windows;
mod worker;

use std::ops::Range;

use fearless_simd::Level;

use super::rounds::Pace;
use super::{Backend, ListedRows, Outcome};
use crate::basics::error::Result;
use crate::config::{Shape, Side};
use crate::engine::batch::{Batch, Plan, Work};
pub use fixed::{Grid, obstacle as obstacle_to_fixed_point};
use format::Format;
pub use host::HostMatrices;
use in_place::InPlace;
use synchronous::Synchronous;
use tile_runner::TileRunner;

/// How tiles change the matrices.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum StepKind {
    /// One after another, on each thread: the fastest.
    InPlace,
    /// A whole batch at once: the same result on any number of threads.
    Synchronous,
}

pub struct Cpu {
    host: HostMatrices,
    level: Level,
    step: Step,
}

enum Step {
    InPlace(InPlace),
    Synchronous(Synchronous),
}

impl Cpu {
    pub fn new(shape: Shape, level: Level, kind: StepKind) -> Result<Self> {
        Self::in_formats(shape, [shape.precision.into(); 2], level, kind)
    }

    /// Holds the matrices in 16-bit fixed point, until they reach its range.
    pub fn in_fixed_point(plan: &Plan, level: Level, kind: StepKind) -> Result<Self> {
        Self::in_formats(Work::Tiles(plan).shape(), Grid::of_matrices(plan).map(Format::Fixed), level, kind)
    }

    fn in_formats(shape: Shape, formats: [Format; 2], level: Level, kind: StepKind) -> Result<Self> {
        let host = HostMatrices::in_formats(shape, formats)?;
        let step = match kind {
            StepKind::InPlace => Step::InPlace(InPlace::new()),
            StepKind::Synchronous => Step::Synchronous(Synchronous::new()),
        };
        Ok(Self { host, level, step })
    }

    /// Runs a batch's tiles in place on this thread, and returns the summed loss.
    pub fn tiles_in_place(&mut self, batch: &Batch) -> f64 {
        let matrices = self.host.matrices.each_mut().map(|matrix| matrix.slab().into_cells());
        TileRunner::default().run(self.level, &matrices, batch)
    }
}

impl Backend for Cpu {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        self.host.write(side, first, values);
        if let Step::Synchronous(step) = &mut self.step {
            step.note_written(&self.host.matrices, side, first..first + values.len() / self.host.shape.dim);
        }
        Ok(())
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        Ok(self.host.read(side, rows))
    }

    fn is_fixed_point(&self) -> bool {
        self.host.format(Side::Input).grid().is_some()
    }

    fn pace(&self, work: Work, _: u64) -> Pace {
        Pace::Steps(match (work, &self.step) {
            (Work::Tiles(plan), Step::InPlace(_)) => InPlace::steps_per_round(plan),
            (Work::Tiles(_), Step::Synchronous(step)) => step.steps_per_round(),
            (Work::Cells(_), _) => 1,
        })
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        let Self { host: HostMatrices { matrices, .. }, level, step } = self;
        match (work, step) {
            (Work::Tiles(plan), Step::InPlace(step)) => step.take_steps(*level, matrices, plan, steps),
            (Work::Tiles(plan), Step::Synchronous(step)) => step.take_steps(*level, matrices, plan, steps),
            (Work::Cells(cells), _) => Ok(steps.map(|step| glove::take_step(*level, matrices, cells, step)).collect()),
        }
    }
}

impl ListedRows for Cpu {
    fn read_listed(&mut self, side: Side, rows: &[u32]) -> Result<Vec<f32>> {
        Ok(self.host.read_listed(side, rows))
    }

    fn write_listed(&mut self, side: Side, rows: &[u32], values: &[f32]) -> Result<()> {
        self.host.write_listed(side, rows, values);
        if let Step::Synchronous(step) = &mut self.step {
            step.note_written(&self.host.matrices, side, rows.iter().map(|&row| row as usize));
        }
        Ok(())
    }
}
