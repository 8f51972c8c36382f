//! The end of a synchronous step: each touched row takes its sum, damped.

use std::ops::Range;

use fearless_simd::{Level, Simd};
use rayon::prelude::*;

use super::adder::Adder;
use super::damping::damp_batch_sum;
use super::fixed::Grid;
use super::matrix::{CellRows, Matrix, ReadRows};
use super::prefetch::{CacheLines, Intent};
use super::short_sums::{self, ShortSums};
use super::slot_rows::SlotRows;
use super::sums::Bound;
use crate::basics::ranges::split;
use crate::basics::simd::{Aligned, add_scaled, dispatch, dot, largest_entry};
use crate::config::Side;
use crate::engine::backend::{MEAN_ROWS, SMALLEST_BOUND};
use crate::engine::batch::{Batch, Slots, Touched};

/// Rows that a thread takes at once.
const ROWS_PER_TASK: usize = 256;
/// Slots ahead to prefetch.
const AHEAD: usize = 6;

/// Each thread's sums for one matrix.
pub enum Totals<'a> {
    /// Without any rate.
    Gradients { sums: Vec<&'a SlotRows<i32>>, bound: Bound },
    /// With the batch's rate, but not the row's own.
    Changes { sums: Vec<&'a ShortSums> },
}

/// Moves the touched rows of W and C, and renews any `peaks`. Returns whether one in fixed point reached its range.
pub fn both(
    level: Level,
    [w, c]: &mut [Matrix; 2],
    batch: &Batch,
    slots: &Slots,
    [w_totals, c_totals]: [Totals; 2],
    [w_peaks, c_peaks]: [Option<&mut [f32]>; 2],
) -> bool {
    // A row's gradient is a weighted sum of rows of the other matrix, so it piles up along that one's mean.
    let (w_mean, c_mean) = rayon::join(
        || mean_direction(level, w, batch.mean_starts[0]),
        || mean_direction(level, c, batch.mean_starts[1]),
    );
    let update = |side: Side, totals, other_mean| Update { batch, side, touched: &slots[side], totals, other_mean };
    let (w_update, c_update) = (update(Side::Input, w_totals, c_mean), update(Side::Output, c_totals, w_mean));
    let (w_reached_range, c_reached_range) =
        rayon::join(|| w_update.apply(level, w, w_peaks), || c_update.apply(level, c, c_peaks));
    w_reached_range || c_reached_range
}

/// The unit mean of the most frequent rows, which begin at `start`, or zero.
fn mean_direction(level: Level, matrix: &Matrix, start: usize) -> Vec<f32> {
    let mut sum = vec![0.0; matrix.stride()];
    let mut values = vec![0.0; matrix.stride()];
    dispatch!(level, simd => {
        for row in start..matrix.rows().min(start + MEAN_ROWS) {
            matrix.read(simd, row, &mut values);
            add_scaled(&mut sum, 1.0, &values);
        }
    });
    let length = dot(&sum, &sum).sqrt().max(SMALLEST_BOUND);
    sum.iter().map(|value| value / length).collect()
}

/// What the touched rows of one matrix need in order to take their sums.
struct Update<'a> {
    batch: &'a Batch,
    side: Side,
    touched: &'a Touched,
    totals: Totals<'a>,
    other_mean: Vec<f32>,
}

impl Update<'_> {
    /// Returns whether a row in fixed point has reached its range.
    fn apply(&self, level: Level, matrix: &mut Matrix, mut peaks: Option<&mut [f32]>) -> bool {
        // Touched rows ascend, so each task's rows lie in a slab of the matrix that no other task needs.
        let mut rest = matrix.slab();
        let mut first_row = 0;
        let mut tasks = Vec::new();
        for slots in split(0..self.touched.rows.len(), ROWS_PER_TASK) {
            let end_row = self.touched.rows[slots.end - 1] as usize + 1;
            let own_peaks = peaks.as_mut().and_then(|rest| rest.split_off_mut(..end_row - first_row));
            tasks.push((slots, rest.take_until(end_row), first_row, own_peaks));
            first_row = end_row;
        }
        let reached_range = tasks.into_par_iter().map(|(slots, slab, first_row, peaks)| {
            dispatch!(level, simd => self.apply_slots(simd, slots, slab.into_cells(), first_row, peaks))
        });
        reached_range.reduce(|| false, |a, b| a || b)
    }

    /// Moves the rows of some slots, and renews any `peaks`, which start at `first_row`.
    #[inline(always)]
    fn apply_slots<S: Simd>(
        &self,
        simd: S,
        slots: Range<usize>,
        rows: CellRows,
        first_row: usize,
        mut peaks: Option<&mut [f32]>,
    ) -> bool {
        let stride = rows.stride();
        let mut total = vec![0i32; stride];
        let mut parts = Vec::new();
        let mut change = Aligned::default();
        let change = change.take::<f32>(stride);
        let mut adder = Adder::new(simd, self.batch.rounding, stride);
        for slot in slots.clone() {
            self.prefetch(&rows, (slot + AHEAD).min(slots.end - 1));
            let row = self.touched.rows[slot];
            if self.batch.frozen.has(self.side, row) {
                continue;
            }
            let weight = self.touched.weights[slot];
            let row_rate = self.batch.row_rates.at(self.side, row);
            let rate = self.batch.rate * row_rate;
            match &self.totals {
                Totals::Gradients { sums, bound } => {
                    total.fill(0);
                    for sum in sums.iter().filter_map(|sums| sums.get(slot)) {
                        total.iter_mut().zip(sum).for_each(|(total, part)| *total = total.wrapping_add(*part));
                    }
                    let unit = rate / bound.scale(weight);
                    change.iter_mut().zip(&total).for_each(|(change, &total)| *change = total as f32 * unit);
                }
                Totals::Changes { sums } => {
                    short_sums::total(simd, sums, slot, row_rate * Grid::FINE.unit(), &mut parts, change);
                }
            }
            if self.batch.damped {
                damp_batch_sum(simd, change, rate * weight, &self.other_mean);
            }
            adder.add(&rows, row as usize, change, 1.0, self.batch.rounding);
            if let Some(peaks) = &mut peaks {
                rows.read(simd, row as usize, change);
                peaks[row as usize - first_row] = largest_entry(change);
            }
        }
        adder.reached_range()
    }

    #[inline(always)]
    fn prefetch(&self, rows: &CellRows, slot: usize) {
        rows.cache_lines(self.touched.rows[slot] as usize).fetch(Intent::Read);
        match &self.totals {
            Totals::Gradients { sums, .. } => {
                sums.iter().filter_map(|sums| sums.get(slot)).for_each(|sum| CacheLines::of(sum).fetch(Intent::Read));
            }
            Totals::Changes { sums } => sums.iter().for_each(|sums| sums.prefetch(slot)),
        }
    }
}
