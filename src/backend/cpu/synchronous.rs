//! The synchronous step on the CPU. Each thread sums its tiles' changes in fixed point, and
//! integer addition gives the same totals however the tiles were shared out.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, i32x16, prelude::*};
use rayon::prelude::*;

use super::matrix::Matrix;
use super::prefetch::Prefetch;
use super::worker::{Sink, Worker};
use super::{Cpu, PerThread};
use crate::backend::{ACROSS_LIMIT, ALONG_LIMIT, FIXED_RANGE, MEAN_ROWS, Observer, Outcome, SMALLEST_BOUND, split};
use crate::batch::{Batch, Filler, NEGATIVE, Plan, Side, Slots, Slotter};
use crate::simd::{Aligned, LINE, add_scaled, dot, dot_lines, prefetch};

/// Tiles, and rows, that a thread takes at once.
const TILES_PER_TASK: usize = 32;
const ROWS_PER_TASK: usize = 256;

pub fn run(cpu: &Cpu, plan: &Plan, steps: Range<u64>, observe: &mut Observer) {
    let builder = || (Filler::default(), Slotter::new(cpu.shape.rows), Batch::default(), Slots::default());
    let mut builders: Vec<_> = (0..rayon::current_num_threads()).map(|_| builder()).collect();
    let mut stepper = Stepper::new(cpu);
    for round in split(steps.start as usize..steps.end as usize, builders.len()) {
        builders.par_iter_mut().zip(round.clone()).for_each(|((filler, slotter, batch, slots), step)| {
            filler.step(plan, step as u64, batch);
            slotter.assign(batch, slots);
        });
        for (_, _, batch, slots) in &builders[..round.len()] {
            if observe(Outcome::of(batch, stepper.step(batch, slots))).is_break() {
                return;
            }
        }
    }
}

/// One thread's sums for one matrix. Only the slots that it meets get a row, so that memory
/// does not grow with the number of threads.
#[derive(Default)]
struct Sums {
    /// For each slot, its row plus one, or zero.
    places: Vec<u32>,
    used: usize,
    values: Aligned,
}

impl Sums {
    #[inline(always)]
    fn row(&self, slot: usize, stride: usize) -> Option<&[i32]> {
        let place = self.places[slot].checked_sub(1)? as usize;
        Some(&self.values.values()[place * stride..][..stride])
    }
}

struct Stepper<'a> {
    cpu: &'a Cpu,
    states: PerThread<(Worker, [Sums; 2])>,
    /// The size of each row's largest entry, which bounds the sums without reading the rows.
    peaks: [Vec<f32>; 2],
}

impl<'a> Stepper<'a> {
    fn new(cpu: &'a Cpu) -> Self {
        let peaks = cpu.matrices.each_ref().map(|matrix| {
            let row_peak = |values: &mut Vec<f32>, row| {
                matrix.read(row, values);
                peak(values)
            };
            (0..matrix.rows()).into_par_iter().map_init(|| vec![0.0; matrix.stride()], row_peak).collect()
        });
        Self { cpu, states: PerThread::new(), peaks }
    }

    fn step(&mut self, batch: &Batch, slots: &Slots) -> f64 {
        let cpu = self.cpu;
        let largest = |side: Side| {
            slots[side].rows.iter().fold(0.0, |most, &row| self.peaks[side as usize][row as usize].max(most))
        };
        let summary = |side: Side| {
            (largest(side), mean_direction(&cpu.matrices[side as usize], batch.mean_starts[side as usize]))
        };
        // Each side is bounded and damped by the other.
        let ((c_peak, c_mean), (w_peak, w_mean)) = rayon::join(|| summary(Side::Output), || summary(Side::Input));
        let bounds = [(Side::Input, c_peak), (Side::Output, w_peak)]
            .map(|(side, peak)| Bound { peak, stray: batch.stray_weight(side) });
        let means = [c_mean, w_mean];
        for (_, sums) in self.states.all() {
            for (sums, side) in sums.iter_mut().zip(Side::BOTH) {
                sums.places.clear();
                sums.places.resize(slots[side].rows.len(), 0);
                sums.used = 0;
            }
        }

        let tasks: Vec<_> = split(0..batch.tiles.len(), TILES_PER_TASK).collect();
        let sum_tiles = |tiles| {
            let (worker, sums) = &mut *self.states.mine();
            let stride = cpu.matrices[0].stride();
            dispatch!(cpu.level, simd => worker.run(simd, &cpu.matrices, batch, tiles, 1.0, &mut Summing { simd, slots, bounds, sums, stride }))
        };
        let losses: Vec<f64> = tasks.into_par_iter().with_max_len(1).map(sum_tiles).collect();

        let all_sums: Vec<&[Sums; 2]> = self.states.all().map(|(_, sums)| &*sums).collect();
        let apply_side = |side: Side, peaks: &mut Vec<f32>| {
            let (index, touched) = (side as usize, &slots[side]);
            let update = Update {
                matrix: &cpu.matrices[index],
                sums: all_sums.iter().map(|sums| &sums[index]).collect(),
                rows: &touched.rows,
                weights: &touched.weights,
                bound: bounds[index],
                mean: &means[index],
                batch,
            };
            let mut fresh = vec![0.0; touched.rows.len()];
            fresh.par_chunks_mut(ROWS_PER_TASK).enumerate().for_each(|(task, fresh)| {
                dispatch!(cpu.level, simd => update.apply(simd, task * ROWS_PER_TASK, fresh));
            });
            touched.rows.iter().zip(fresh).for_each(|(&row, peak)| peaks[row as usize] = peak);
        };
        let [w_peaks, c_peaks] = &mut self.peaks;
        rayon::join(|| apply_side(Side::Input, w_peaks), || apply_side(Side::Output, c_peaks));
        losses.iter().sum()
    }
}

/// A row's sum is at most its weight, with any that strays to it, times the other matrix's peak.
#[derive(Clone, Copy)]
struct Bound {
    peak: f32,
    stray: f32,
}

/// Units of fixed point per unit of a row's sum.
#[inline(always)]
fn scale(weight: f32, bound: Bound) -> f32 {
    FIXED_RANGE / ((weight.abs() + bound.stray) * bound.peak).max(SMALLEST_BOUND)
}

#[inline(always)]
fn peak(values: &[f32]) -> f32 {
    // Sizes order as their bits do, and an integer maximum vectorises.
    f32::from_bits(values.iter().fold(0, |most, value| most.max(value.abs().to_bits())))
}

/// The unit mean of the most frequent rows, or zero.
fn mean_direction(matrix: &Matrix, start: usize) -> Vec<f32> {
    let (mut sum, mut values) = (vec![0.0; matrix.stride()], vec![0.0; matrix.stride()]);
    for row in start..matrix.rows().min(start + MEAN_ROWS) {
        matrix.read(row, &mut values);
        add_scaled(&mut sum, 1.0, &values);
    }
    let length = dot(&sum, &sum).sqrt().max(SMALLEST_BOUND);
    sum.iter().map(|value| value / length).collect()
}

struct Summing<'a, S> {
    simd: S,
    slots: &'a Slots,
    bounds: [Bound; 2],
    sums: &'a mut [Sums; 2],
    stride: usize,
}

impl<S: Simd> Sink for Summing<'_, S> {
    const IN_PLACE: bool = false;

    #[inline(always)]
    fn add(&mut self, side: Side, place: usize, change: &[f32]) {
        let slot = (self.slots[side].uses[place] & !NEGATIVE) as usize;
        let scale = scale(self.slots[side].weights[slot], self.bounds[side as usize]);
        let sums = &mut self.sums[side as usize];
        let fresh = sums.places[slot] == 0;
        sums.used += usize::from(fresh);
        let place = if fresh { sums.used } else { sums.places[slot] as usize };
        sums.places[slot] = place as u32;
        let row = &mut sums.values.take::<i32>(place * self.stride)[(place - 1) * self.stride..];
        let keep = i32x16::splat(self.simd, i32::from(fresh) - 1);
        for (sum, change) in row.as_chunks_mut::<LINE>().0.iter_mut().zip(change.as_chunks::<LINE>().0) {
            let fixed: i32x16<S> = (f32x16::from_slice(self.simd, change) * scale).round_ties_even().to_int();
            ((i32x16::from_slice(self.simd, sum) & keep) + fixed).store_slice(sum);
        }
    }

    #[inline(always)]
    fn expect(&mut self, side: Side, place: usize, prefetch: &mut Prefetch) {
        let slot = (self.slots[side].uses[place] & !NEGATIVE) as usize;
        if let Some(row) = self.sums[side as usize].row(slot, self.stride) {
            prefetch.push((row.as_ptr().cast(), self.stride / LINE));
        }
    }
}

/// What the touched rows of one matrix need in order to take their sums.
struct Update<'a> {
    matrix: &'a Matrix,
    sums: Vec<&'a Sums>,
    rows: &'a [u32],
    weights: &'a [f32],
    bound: Bound,
    mean: &'a [f32],
    batch: &'a Batch,
}

impl Update<'_> {
    /// Rows ahead to prefetch.
    const AHEAD: usize = 6;

    /// Moves the rows of the slots from `first` on, and gives their new peaks.
    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, first: usize, peaks: &mut [f32]) {
        let stride = self.matrix.stride();
        let (mut total, mut change, mut spare) = (vec![0i32; stride], vec![0.0; stride], vec![0.0; stride]);
        for (slot, new_peak) in (first..).zip(peaks) {
            self.prefetch((slot + Self::AHEAD).min(self.rows.len() - 1));
            total.fill(0);
            for sums in &self.sums {
                for (total, part) in total.iter_mut().zip(sums.row(slot, stride).unwrap_or_default()) {
                    *total = total.wrapping_add(*part);
                }
            }
            let (row, weight) = (self.rows[slot] as usize, self.weights[slot]);
            let unit = self.batch.rate / scale(weight, self.bound);
            change.iter_mut().zip(&total).for_each(|(change, &total)| *change = total as f32 * unit);
            if !self.batch.undamped {
                damp(simd, &mut change, self.mean, self.batch.rate * weight);
            }
            if weight.is_sign_positive() {
                self.matrix.add(simd, row, &change, self.batch.rounding, &mut spare);
            }
            self.matrix.read(row, &mut spare);
            *new_peak = peak(&spare);
        }
    }

    #[inline(always)]
    fn prefetch(&self, slot: usize) {
        let (row, lines) = self.matrix.lines(self.rows[slot] as usize);
        (0..lines).for_each(|line| prefetch(row.wrapping_add(64 * line)));
        for sums in &self.sums {
            for line in sums.row(slot, self.matrix.stride()).unwrap_or_default().chunks_exact(LINE) {
                prefetch(line.as_ptr().cast());
            }
        }
    }
}

#[inline(always)]
fn damp<S: Simd>(simd: S, change: &mut [f32], mean: &[f32], heat: f32) {
    if heat > ALONG_LIMIT {
        let (along, across) = (ALONG_LIMIT / heat, (ACROSS_LIMIT / heat).min(1.0));
        let extra = dot_lines(simd, change, mean) * (along - across);
        change.iter_mut().zip(mean).for_each(|(change, mean)| *change = *change * across + extra * mean);
    }
    let squared = dot_lines(simd, change, change);
    if squared > 1.0 {
        let shrink = squared.sqrt().recip();
        change.iter_mut().for_each(|change| *change *= shrink);
    }
}
