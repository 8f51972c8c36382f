//! The synchronous step on the CPU: all tiles read the same W and C, and then each touched row takes its sum.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;

use super::damping::damp_batch_sum;
use super::matrix::{CellRows, Matrix, ReadRows};
use super::per_thread::PerThread;
use super::prefetch::{CacheLines, Intent};
use super::sums::{Bound, SummingSink, Sums};
use super::worker::Worker;
use crate::basics::error::Result;
use crate::basics::ranges::split;
use crate::basics::simd::{add_scaled, dot, largest_entry};
use crate::config::Side;
use crate::engine::backend::{MEAN_ROWS, Outcome, SMALLEST_BOUND};
use crate::engine::batch::{Batch, Builder, Plan, Slots, Touched};

/// Tiles, and rows, that a thread takes at once.
const TILES_PER_TASK: usize = 32;
const ROWS_PER_TASK: usize = 256;

/// What lasts from round to round.
pub struct Synchronous {
    /// One for each thread, so that a round's batches are built at once.
    builders: Vec<Builder>,
    threads: PerThread<(Worker, [Sums; 2])>,
    /// The size of each row's largest entry, which bounds the sums without reading the rows.
    peaks: [Vec<f32>; 2],
}

impl Synchronous {
    /// For matrices that are still zero.
    pub fn new(rows: [usize; 2]) -> Self {
        Self {
            builders: (0..rayon::current_num_threads()).map(|_| Builder::default()).collect(),
            threads: PerThread::new(),
            peaks: rows.map(|rows| vec![0.0; rows]),
        }
    }

    pub fn steps_per_round(&self) -> u64 {
        self.builders.len() as u64
    }

    /// Must hear of any rows that changed outside a step.
    pub fn note_written(&mut self, side: Side, rows: impl Iterator<Item = usize>, peaks: Vec<f32>) {
        for (row, peak) in rows.zip(peaks) {
            self.peaks[side as usize][row] = peak;
        }
    }

    pub fn take_steps(
        &mut self,
        level: Level,
        matrices: &mut [Matrix; 2],
        plan: &Plan,
        steps: Range<u64>,
    ) -> Result<Vec<Outcome>> {
        let Self { builders, threads, peaks } = self;
        let mut stepper = Stepper { level, matrices, threads, peaks };
        let mut outcomes = Vec::new();
        for steps in split(steps.start as usize..steps.end as usize, builders.len()) {
            let builders = &mut builders[..steps.len()];
            builders.par_iter_mut().zip(steps).try_for_each(|(builder, step)| builder.build(plan, step as u64))?;
            for Builder { batch, slots, .. } in builders {
                let loss = stepper.step(batch, slots);
                outcomes.push(Outcome::of(batch, loss));
            }
        }
        Ok(outcomes)
    }
}

struct Stepper<'a> {
    level: Level,
    matrices: &'a mut [Matrix; 2],
    threads: &'a mut PerThread<(Worker, [Sums; 2])>,
    peaks: &'a mut [Vec<f32>; 2],
}

impl Stepper<'_> {
    /// Returns the batch's summed loss.
    fn step(&mut self, batch: &Batch, slots: &Slots) -> f64 {
        // A row's gradient is a weighted sum of rows of the other matrix. So the other matrix's
        // largest entry bounds it, and the other matrix's mean is the direction that it piles up in.
        let bound_and_mean = |side: Side| {
            let other = side.other() as usize;
            let other_peaks = slots[side.other()].rows.iter().map(|&row| self.peaks[other][row as usize]);
            let bound =
                Bound { largest_entry: other_peaks.fold(0.0, f32::max), extra_weight: batch.extra_weight(side) };
            (bound, mean_direction(&self.matrices[other], batch.mean_starts[other]))
        };
        let ((w_bound, c_mean), (c_bound, w_mean)) =
            rayon::join(|| bound_and_mean(Side::Input), || bound_and_mean(Side::Output));

        let loss = self.sum_gradients(batch, slots, [w_bound, c_bound]);

        let all_sums: Vec<&[Sums; 2]> = self.threads.all().map(|(_, sums)| &*sums).collect();
        let update = |side: Side, bound: Bound, other_mean: Vec<f32>| Update {
            batch,
            side,
            touched: &slots[side],
            sums: all_sums.iter().map(|sums| &sums[side as usize]).collect(),
            bound,
            other_mean,
        };
        let w_update = update(Side::Input, w_bound, c_mean);
        let c_update = update(Side::Output, c_bound, w_mean);
        let [w, c] = self.matrices;
        let [w_peaks, c_peaks] = self.peaks;
        rayon::join(|| w_update.apply(self.level, w, w_peaks), || c_update.apply(self.level, c, c_peaks));
        loss
    }

    fn sum_gradients(&mut self, batch: &Batch, slots: &Slots, bounds: [Bound; 2]) -> f64 {
        for (_, sums) in self.threads.all() {
            for side in Side::BOTH {
                sums[side as usize].clear(slots[side].rows.len());
            }
        }
        let matrices = &*self.matrices;
        let sum_tiles = |tiles: Range<usize>| {
            let (worker, sums) = &mut *self.threads.mine();
            dispatch!(self.level, simd => {
                let mut sink = SummingSink { simd, slots, bounds, sums, stride: matrices[0].stride() };
                worker.run(simd, matrices, batch, tiles, 1.0, &mut sink)
            })
        };
        let tasks: Vec<_> = split(0..batch.tiles.len(), TILES_PER_TASK).collect();
        // Collected and then added in order, so that the loss too is the same on any number of threads.
        let losses: Vec<f64> = tasks.into_par_iter().with_max_len(1).map(sum_tiles).collect();
        losses.iter().sum()
    }
}

/// The unit mean of the most frequent rows, which begin at `start`, or zero.
fn mean_direction(matrix: &Matrix, start: usize) -> Vec<f32> {
    let mut sum = vec![0.0; matrix.stride()];
    let mut values = vec![0.0; matrix.stride()];
    for row in start..matrix.rows().min(start + MEAN_ROWS) {
        matrix.read(row, &mut values);
        add_scaled(&mut sum, 1.0, &values);
    }
    let length = dot(&sum, &sum).sqrt().max(SMALLEST_BOUND);
    sum.iter().map(|value| value / length).collect()
}

/// What the touched rows of one matrix need in order to take their sums.
struct Update<'a> {
    batch: &'a Batch,
    side: Side,
    touched: &'a Touched,
    /// Each thread's.
    sums: Vec<&'a Sums>,
    bound: Bound,
    other_mean: Vec<f32>,
}

impl Update<'_> {
    /// Slots ahead to prefetch.
    const AHEAD: usize = 6;

    fn apply(&self, level: Level, matrix: &mut Matrix, mut peaks: &mut [f32]) {
        // Touched rows ascend, so each task's rows lie in a slab of the matrix that no other task needs.
        let mut rest = matrix.slab();
        let mut first_row = 0;
        let mut tasks = Vec::new();
        for slots in split(0..self.touched.rows.len(), ROWS_PER_TASK) {
            let end_row = self.touched.rows[slots.end - 1] as usize + 1;
            let own_peaks = peaks.split_off_mut(..end_row - first_row).expect("every row has a peak");
            tasks.push((slots, rest.take_until(end_row), first_row, own_peaks));
            first_row = end_row;
        }
        tasks.into_par_iter().for_each(|(slots, slab, first_row, peaks)| {
            dispatch!(level, simd => self.apply_slots(simd, slots, slab.into_cells(), first_row, peaks));
        });
    }

    /// Moves the rows of some slots, and renews their `peaks`, which start at `first_row`.
    #[inline(always)]
    fn apply_slots<S: Simd>(&self, simd: S, slots: Range<usize>, rows: CellRows, first_row: usize, peaks: &mut [f32]) {
        let stride = rows.stride();
        let mut total = vec![0i32; stride];
        let mut change = vec![0.0; stride];
        let mut spare = vec![0.0; stride];
        for slot in slots.clone() {
            self.prefetch(&rows, (slot + Self::AHEAD).min(slots.end - 1));
            let row = self.touched.rows[slot];
            if self.batch.frozen.has(self.side, row) {
                continue;
            }
            total.fill(0);
            for sums in &self.sums {
                for (total, part) in total.iter_mut().zip(sums.get(slot, stride).unwrap_or_default()) {
                    *total = total.wrapping_add(*part);
                }
            }
            let weight = self.touched.weights[slot];
            let rate = self.batch.rate * self.batch.row_rates.at(self.side, row);
            let unit = rate / self.bound.scale(weight);
            change.iter_mut().zip(&total).for_each(|(change, &total)| *change = total as f32 * unit);
            if self.batch.damped {
                damp_batch_sum(simd, &mut change, rate * weight, &self.other_mean);
            }
            rows.add(simd, row as usize, &change, self.batch.rounding, &mut spare);
            rows.read(row as usize, &mut spare);
            peaks[row as usize - first_row] = largest_entry(&spare);
        }
    }

    #[inline(always)]
    fn prefetch(&self, rows: &CellRows, slot: usize) {
        rows.cache_lines(self.touched.rows[slot] as usize).fetch(Intent::Read);
        for sums in &self.sums {
            if let Some(sum) = sums.get(slot, rows.stride()) {
                CacheLines::of(sum).fetch(Intent::Read);
            }
        }
    }
}
