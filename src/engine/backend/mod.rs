//! The devices that hold W and C and take steps on them.
//!
//! docs/training-step.md derives the steps, and the damping that these constants belong to.

mod advice;
pub mod agreement;
#[cfg(test)]
mod cases;
pub mod cpu;
pub mod exchange;
pub mod gpu;
mod merge;
#[cfg(test)]
mod reference;
pub mod replicas;
pub mod rounds;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::basics::error::Result;
use crate::config::Side;
use crate::engine::batch::cells::{Cells, Pair};
use crate::engine::batch::{Batch, Work};

/// The most frequent rows of a matrix, whose sum gives its mean direction.
pub const MEAN_ROWS: usize = 1024;
/// A row's heat is the rate times its total weight. In a batch, this much goes undamped along the mean direction.
const ALONG_LIMIT: f32 = 2.0;
/// The heat that goes undamped across it.
const ACROSS_LIMIT: f32 = 20.0;
/// The heat that goes undamped in one tile of the in-place step, which diverges from about 5.
const TILE_LIMIT: f32 = 4.0;
/// A tile with an input this hot is mostly repeats, and all its outputs count as hot.
const REPEATING_HEAT: f32 = 6.0;
/// In place, the most by which a labelled text moves one of its own scores through C. A classifier's rate is high and
/// its rows grow long, so that each overshoot would make the next one larger.
const TEXT_LIMIT: f32 = 3.0;
/// What the bound on a row's sum becomes in fixed point. Half of `i32` is left for rounding.
const FIXED_RANGE: f32 = (1u32 << 30) as f32;
/// Keeps a scale finite while a matrix is still zero.
const SMALLEST_BOUND: f32 = 1e-20;

/// What a step, or a part of one, saw.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable, serde::Deserialize, serde::Serialize)]
#[repr(C)]
pub struct Outcome {
    /// The weighted loss, summed.
    pub loss: f64,
    pub pairs: u64,
    pub words: u64,
}

impl Outcome {
    fn of(batch: &Batch, loss: f64) -> Self {
        Self { loss, pairs: batch.pairs, words: batch.words }
    }

    fn of_cells(cells: &Cells, step: u64, diagonal: &[&[Pair]], loss: f64) -> Self {
        Self { loss, pairs: diagonal.iter().map(|cell| cell.len() as u64).sum(), words: cells.corpus_words(step) }
    }
}

impl std::ops::AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        self.loss += other.loss;
        self.pairs += other.pairs;
        self.words += other.words;
    }
}

/// Both matrices start at zero. Rows cross this interface as `dim` floats each.
pub trait Backend: Send {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()>;

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>>;

    /// Whether the matrices are held in 16-bit fixed point. A step or a write may end that.
    fn is_fixed_point(&self) -> bool {
        false
    }

    /// For the round that starts at `step`.
    fn pace(&self, work: Work, step: u64) -> rounds::Pace;

    /// Takes one round of steps, all of them and in order, and returns an outcome for each.
    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>>;
}

/// A back end whose scattered rows can be reached, as merging needs.
pub trait ListedRows: Backend {
    fn read_listed(&mut self, side: Side, rows: &[u32]) -> Result<Vec<f32>>;

    /// The rows must ascend.
    fn write_listed(&mut self, side: Side, rows: &[u32], values: &[f32]) -> Result<()>;

    /// The bytes of rows that are best moved at once. On the host they should stay in cache.
    fn piece_bytes(&self) -> usize {
        1 << 20
    }
}
