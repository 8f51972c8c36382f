//! The many rows of a text, or of a word with subwords: adding them up, and adding one change to them all in floats.

use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::fixed;
use super::lists::{RowPointers, Sources};
use super::matrix::{ReadRows, as_lines};
use super::prefetch::{CacheLines, Intent, Prefetch};
use super::strips::in_strips;
use crate::basics::simd::{Aligned, LINE};

/// Rows between the one in use and the one that is fetched: enough to cover a wait for memory.
const AHEAD: usize = 16;

/// A value in a row: a float, or an integer in fixed point.
pub trait Entry: Pod {
    /// The rows of 16 texts, which are in floats, can be more than a cache holds. So those are fetched as they are used.
    const IS_FETCHED_LATE: bool;

    fn sum_of_two<S: Simd>(simd: S, a: [Self; LINE], b: [Self; LINE]) -> f32x16<S>;
}

impl Entry for f32 {
    const IS_FETCHED_LATE: bool = true;

    #[inline(always)]
    fn sum_of_two<S: Simd>(simd: S, a: [f32; LINE], b: [f32; LINE]) -> f32x16<S> {
        f32x16::load_array(simd, a) + f32x16::load_array(simd, b)
    }
}

impl Entry for i16 {
    const IS_FETCHED_LATE: bool = false;

    #[inline(always)]
    fn sum_of_two<S: Simd>(simd: S, a: fixed::Line, b: fixed::Line) -> f32x16<S> {
        fixed::sum_of_two(simd, a, b).to_float()
    }
}

/// Scratch space for adding up rows.
#[derive(Default)]
pub struct RowSums {
    /// From a matrix in half precision.
    widened: Aligned,
}

/// Memory for lists of rows.
#[derive(Default)]
pub struct Lists {
    pub floats: RowPointers,
    pub fixed: RowPointers<i16>,
}

/// Some of a list of rows, and what their sum is multiplied by.
pub struct Run {
    pub rows: Range<usize>,
    pub factor: f32,
}

impl RowSums {
    /// Writes a row of `sums` for each run of these `rows` of W.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "what to add up, where to, and scratch space")]
    pub fn sum<S: Simd>(
        &mut self,
        simd: S,
        w: &impl ReadRows,
        rows: &[u32],
        runs: impl Iterator<Item = Run>,
        sums: &mut [f32],
        prefetch: &mut Prefetch,
        lists: &mut Lists,
    ) {
        let rows = rows.iter().map(|&row| row as usize);
        let runs = runs.zip(sums.chunks_exact_mut(w.stride()));
        if let Some(grid) = w.format().grid() {
            let all = w.lend(rows, &mut lists.fixed);
            for (run, sum) in runs {
                sum_run(simd, &all, &Run { factor: run.factor * grid.unit(), ..run }, sum, prefetch);
            }
        } else {
            let all = w.lend_floats(simd, rows, &mut self.widened, &mut lists.floats);
            for (run, sum) in runs {
                sum_run(simd, &all, &run, sum, prefetch);
            }
        }
    }
}

#[simd]
#[inline(never)]
fn sum_run<S: Simd, T: Entry>(simd: S, all: &Sources<T>, run: &Run, sum: &mut [f32], prefetch: &mut Prefetch) {
    let sum = sum.as_chunks_mut().0;
    in_strips!(S, sum.len(), sum_strip(simd, all, run, sum, prefetch));
}

#[inline(always)]
fn sum_strip<S: Simd, const N: usize>(
    simd: S,
    all: &Sources<impl Entry>,
    Run { rows, factor }: &Run,
    sum: &mut [[f32; LINE]],
    prefetch: &mut Prefetch,
    first: usize,
) {
    let mut pending = prefetch.pending();
    let mut totals = [f32x16::splat(simd, 0.0); N];
    for pair in 0..rows.len() / 2 {
        let row = rows.start + 2 * pair;
        for row in [row, row + 1] {
            pending.fetch_one();
            fetch_ahead::<N, _>(all, row, first, Intent::Read);
        }
        for ((total, a), b) in totals.iter_mut().zip(all.lines::<N>(row, first)).zip(all.lines::<N>(row + 1, first)) {
            *total += Entry::sum_of_two(simd, a, b);
        }
    }
    if rows.len() % 2 == 1 {
        fetch_ahead::<N, _>(all, rows.end - 1, first, Intent::Read);
        for (total, last) in totals.iter_mut().zip(all.lines::<N>(rows.end - 1, first)) {
            *total += Entry::sum_of_two(simd, last, bytemuck::Zeroable::zeroed());
        }
    }
    let unfetched = pending.len();
    prefetch.keep(unfetched);
    for (&total, line) in totals.iter().zip(&mut sum[first..first + N]) {
        (total * *factor).store_slice(line);
    }
}

/// The rows must be cells, and each may have a factor. Meanwhile `prefetch` goes on.
#[simd]
#[inline(never)]
pub fn add_to_rows<S: Simd>(simd: S, rows: &Sources, factors: &[f32], change: &[f32], prefetch: &mut Prefetch) {
    let change = change.as_chunks().0;
    in_strips!(S, change.len(), add_strip(simd, rows, factors, change, prefetch));
}

#[inline(always)]
fn add_strip<S: Simd, const N: usize>(
    simd: S,
    rows: &Sources,
    factors: &[f32],
    change: &[[f32; LINE]],
    prefetch: &mut Prefetch,
    first: usize,
) {
    let mut parts = [f32x16::splat(simd, 0.0); N];
    for (part, &line) in parts.iter_mut().zip(&change[first..first + N]) {
        *part = f32x16::load_array(simd, line);
    }
    for row in 0..rows.len() {
        prefetch.fetch_burst();
        fetch_ahead::<N, _>(rows, row, first, Intent::Write);
        let factor = f32x16::splat(simd, factors.get(row).copied().unwrap_or(1.0));
        for (line, part) in as_lines(rows.row_cells(row))[first..first + N].iter().zip(parts) {
            line.set(part.mul_add(factor, f32x16::load_array(simd, line.get())).to_array());
        }
    }
}

/// Fetches `N` lines of a later row, from the line `first` on.
#[inline(always)]
fn fetch_ahead<const N: usize, T: Entry>(rows: &Sources<T>, row: usize, first: usize, intent: Intent) {
    if T::IS_FETCHED_LATE
        && let Some(later) = rows.pointers().get(row + AHEAD)
    {
        let line = size_of::<[T; LINE]>();
        CacheLines::at(later.addr() + first * line, N * line).fetch(intent);
    }
}
