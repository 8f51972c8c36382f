//! The devices that hold W and C and take steps on them.
//!
//! # The synchronous step
//!
//! All tiles of a batch read the same W and C, and gradients are summed for each row in fixed
//! point, so that the order of the additions does not matter. A plain sum Δ would diverge, since
//! a frequent row takes thousands of steps in one direction at once. Most of that excess lies
//! along the mean of the other matrix, so that direction is damped hard and the rest gently:
//!
//! ```text
//! h = rate × the row's total weight
//! step = Δ∥·min(1, 2/h) + Δ⊥·min(1, 20/h), shortened to length 1 if longer
//! ```

pub mod cpu;
pub mod gpu;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;

use std::ops::{ControlFlow, Range};

use crate::Result;
use crate::batch::cells::{Cells, Pair, STATE};
use crate::batch::{Batch, Side, Work};
use crate::settings::Precision;

/// The most frequent rows of a matrix, whose sum gives its mean direction.
const MEAN_ROWS: usize = 1024;
/// The largest h that goes undamped along the mean direction.
const ALONG_LIMIT: f32 = 2.0;
/// The largest h that goes undamped across it.
const ACROSS_LIMIT: f32 = 20.0;
/// What the bound on a row's sum becomes in fixed point. Half of `i32` is left for rounding.
const FIXED_RANGE: f32 = (1u32 << 30) as f32;
/// Keeps a scale finite while a matrix is still zero.
const SMALLEST_BOUND: f32 = 1e-20;

/// The sizes of W and C.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Indexed by [`Side`].
    pub rows: [usize; 2],
    pub dim: usize,
    pub precision: Precision,
}

impl Shape {
    pub fn of(work: Work) -> Self {
        let (dim, precision) = (work.settings().dim, work.settings().precision);
        match work {
            Work::Tiles(plan) => Self { rows: plan.rows(), dim, precision },
            Work::Cells(cells) => Self { rows: [cells.words; 2], dim: dim + STATE, precision },
        }
    }

    /// Some columns of whole rows.
    pub fn columns(&self, values: Vec<f32>, columns: Range<usize>) -> Vec<f32> {
        if columns.len() == self.dim {
            values
        } else {
            values.chunks(self.dim).flat_map(|row| &row[columns.clone()]).copied().collect()
        }
    }

    /// Ranges of rows small enough to pass through the host one at a time.
    pub fn pieces(&self, side: Side) -> impl Iterator<Item = Range<usize>> + use<> {
        split(0..self.rows[side as usize], ((2 << 20) / self.dim).max(1))
    }
}

/// Cuts a range into consecutive parts of at most `size`.
pub fn split(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}

/// What a step, or a part of one, saw.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize, serde::Serialize)]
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

/// Hears of each finished step in order, and may ask for a stop.
pub type Observer<'a> = dyn FnMut(Outcome) -> ControlFlow<()> + 'a;

/// Both matrices start at zero. Rows cross this interface as `dim` floats each.
pub trait Backend: Send {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()>;

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>>;

    /// Takes steps in order. After a request to stop, those under way finish and are observed too,
    /// so the matrices always hold exactly the steps observed.
    fn run(&mut self, work: Work, steps: Range<u64>, observe: &mut Observer) -> Result<()>;
}

/// Names the settings under which a model would need at most `room` bytes, given its `size`.
fn advice(shape: &Shape, room: u64, size: impl Fn(&Shape) -> u64) -> String {
    let largest = |limit: usize, with: &dyn Fn(usize) -> Shape| {
        let (mut fits, mut fails) = (0, limit);
        while fails - fits > 1 {
            let middle = fits.midpoint(fails);
            *(if size(&with(middle)) <= room { &mut fits } else { &mut fails }) = middle;
        }
        (fits > 0).then_some(fits)
    };
    let half = (size(&Shape { precision: Precision::F16, ..*shape }) <= room).then(|| "--precision f16".to_owned());
    let dim = largest(shape.dim, &|dim| Shape { dim, ..*shape }).map(|dim| format!("--dim {dim}"));
    let fewer =
        |words: usize| Shape { rows: shape.rows.map(|rows| rows - (shape.rows[1] - words).min(rows)), ..*shape };
    let words = largest(shape.rows[1], &fewer).map(|words| format!("--max-vocab {words}"));
    let mut options: Vec<String> = [half, dim, words].into_iter().flatten().collect();
    if shape.rows[0] > shape.rows[1] && size(&Shape { rows: [shape.rows[1]; 2], ..*shape }) <= room {
        options.push("fewer --buckets or documents".into());
    }
    if options.is_empty() {
        "lower --dim, --max-vocab and --batch-size together".into()
    } else {
        format!("it would fit with {}", options.join(" or "))
    }
}
