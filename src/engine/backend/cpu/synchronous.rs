//! The synchronous step on the CPU: all tiles read the same W and C, and then each touched row takes its sum.

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::apply::{self, Totals};
use super::fixed::Dither;
use super::format::Format;
use super::matrix::{Matrix, ReadRows, leave_fixed_point};
use super::per_thread::PerThread;
use super::short_sums::{ShortSummingSink, ShortSums};
use super::slot_rows::SlotRows;
use super::sums::{Bound, SummingSink};
use super::worker::Worker;
use crate::basics::error::Result;
use crate::basics::ranges::split;
use crate::basics::simd::{dispatch, largest_entry};
use crate::config::Side;
use crate::engine::backend::Outcome;
use crate::engine::batch::{Batch, Builder, Plan, Slots};

/// Tiles that a thread takes at once.
const TILES_PER_TASK: usize = 32;

/// The size of each row's largest entry, which bounds sums in floats without reading the rows.
/// They are found for the first step in floats.
type Peaks = [Vec<f32>; 2];

/// What lasts from round to round.
pub struct Synchronous {
    /// One for each thread, so that a round's batches are built at once.
    builders: Vec<Builder>,
    threads: PerThread<Thread>,
    peaks: Option<Peaks>,
}

impl Synchronous {
    pub fn new() -> Self {
        Self {
            builders: (0..rayon::current_num_threads()).map(|_| Builder::default()).collect(),
            threads: PerThread::new(),
            peaks: None,
        }
    }

    pub fn steps_per_round(&self) -> u64 {
        self.builders.len() as u64
    }

    /// Must hear of any rows that changed outside a step.
    pub fn note_written(&mut self, matrices: &[Matrix; 2], side: Side, rows: impl Iterator<Item = usize>) {
        let Some(peaks) = &mut self.peaks else { return };
        let rows: Vec<usize> = rows.collect();
        for (&row, peak) in rows.iter().zip(peaks_of(&matrices[side as usize], &rows)) {
            peaks[side as usize][row] = peak;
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

#[derive(Default)]
struct Thread {
    worker: Worker,
    /// For matrices of floats, and for those in fixed point.
    sums: [SlotRows<i32>; 2],
    short_sums: [ShortSums; 2],
}

struct Stepper<'a> {
    level: Level,
    matrices: &'a mut [Matrix; 2],
    threads: &'a mut PerThread<Thread>,
    peaks: &'a mut Option<Peaks>,
}

impl Stepper<'_> {
    /// Returns the batch's summed loss.
    fn step(&mut self, batch: &Batch, slots: &Slots) -> f64 {
        match self.matrices[0].format() {
            Format::Fixed(_) => self.step_in_fixed_point(batch, slots),
            Format::F32 | Format::F16 => self.step_in_floats(batch, slots),
        }
    }

    fn step_in_floats(&mut self, batch: &Batch, slots: &Slots) -> f64 {
        let all_peaks = |matrix: &Matrix| peaks_of(matrix, &Vec::from_iter(0..matrix.rows()));
        let peaks = self.peaks.get_or_insert_with(|| self.matrices.each_ref().map(all_peaks));
        // A row's gradient is a weighted sum of rows of the other matrix, so that one's largest entry bounds it.
        let bound = |side: Side| {
            let other_peaks = slots[side.other()].rows.iter().map(|&row| peaks[side.other() as usize][row as usize]);
            Bound {
                largest_entry: other_peaks.fold(0.0, f32::max),
                extra_weight: batch.extra_weight(side),
                factor: batch.bound_factor(side),
            }
        };
        let bounds: [Bound; 2] = rayon::join(|| bound(Side::Input), || bound(Side::Output)).into();
        let (level, matrices) = (self.level, &*self.matrices);
        for thread in self.threads.all() {
            for side in Side::BOTH {
                thread.sums[side as usize].clear(slots[side].rows.len(), matrices[0].stride());
            }
        }
        let loss = sum_losses(batch, |tiles| {
            let Thread { worker, sums, .. } = &mut *self.threads.mine();
            dispatch!(level, simd => {
                worker.run(simd, matrices, batch, tiles, 1.0, &mut SummingSink { simd, slots, bounds, sums })
            })
        });

        let threads: Vec<&Thread> = self.threads.all().map(|thread| &*thread).collect();
        let totals = Side::BOTH.map(|side| Totals::Gradients {
            sums: threads.iter().map(|thread| &thread.sums[side as usize]).collect(),
            bound: bounds[side as usize],
        });
        apply::both(level, self.matrices, batch, slots, totals, peaks.each_mut().map(|peaks| Some(&mut peaks[..])));
        loss
    }

    fn step_in_fixed_point(&mut self, batch: &Batch, slots: &Slots) -> f64 {
        let (level, matrices) = (self.level, &*self.matrices);
        for thread in self.threads.all() {
            for side in Side::BOTH {
                thread.short_sums[side as usize].clear(slots[side].rows.len(), matrices[0].stride());
            }
        }
        let dither = Dither::new(batch.rounding.with_name(b"sums"));
        let loss = sum_losses(batch, |tiles| {
            let Thread { worker, short_sums, .. } = &mut *self.threads.mine();
            dispatch!(level, simd => {
                let mut sink = ShortSummingSink::new(simd, slots, short_sums, dither);
                worker.run(simd, matrices, batch, tiles, batch.rate, &mut sink)
            })
        });

        let threads: Vec<&Thread> = self.threads.all().map(|thread| &*thread).collect();
        let totals = Side::BOTH.map(|side| Totals::Changes {
            sums: threads.iter().map(|thread| &thread.short_sums[side as usize]).collect(),
        });
        let rows_reached_range = apply::both(level, self.matrices, batch, slots, totals, [None, None]);
        // Judged after every step, since the length of a round depends on the threads.
        if rows_reached_range || threads.iter().any(|thread| thread.worker.reached_range()) {
            leave_fixed_point(self.matrices);
        }
        loss
    }
}

fn peaks_of(matrix: &Matrix, rows: &[usize]) -> Vec<f32> {
    let peak = |values: &mut Vec<f32>, &row: &usize| {
        dispatch!(Level::new(), simd => {
            matrix.read(simd, row, values);
            largest_entry(values)
        })
    };
    rows.par_iter().map_with(vec![0.0; matrix.stride()], peak).collect()
}

/// Runs all tiles, and returns the summed loss.
fn sum_losses(batch: &Batch, run: impl Fn(Range<usize>) -> f64 + Send + Sync) -> f64 {
    let tasks: Vec<_> = split(0..batch.tiles.len(), TILES_PER_TASK).collect();
    // Collected and then added in order, so that the loss too is the same on any number of threads.
    let losses: Vec<f64> = tasks.into_par_iter().with_max_len(1).map(run).collect();
    losses.iter().sum()
}
