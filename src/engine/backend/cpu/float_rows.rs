//! The many rows of a text, or of a word with subwords, in 32 bits: adding them up, and adding one change to them all.
//!
//! The rows of 16 texts can be more than a cache holds, so these loops fetch the rows that they are about to use.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::lists::Sources;
use super::matrix::as_lines;
use super::prefetch::{CacheLines, Intent, Prefetch};
use super::strips::in_strips;
use crate::basics::simd::LINE;

/// Rows between the one in use and the one that is fetched: enough to cover a wait for memory.
const AHEAD: usize = 16;

/// Writes the sum of some rows of a list.
#[simd]
#[inline(never)]
pub fn sum_rows<S: Simd>(simd: S, all: &Sources, rows: Range<usize>, sum: &mut [f32]) {
    let sum = sum.as_chunks_mut().0;
    in_strips!(S, sum.len(), sum_strip(simd, all, rows.clone(), sum));
}

#[inline(always)]
fn sum_strip<S: Simd, const N: usize>(
    simd: S,
    all: &Sources,
    rows: Range<usize>,
    sum: &mut [[f32; LINE]],
    first: usize,
) {
    let mut totals = [f32x16::splat(simd, 0.0); N];
    for row in rows {
        fetch_ahead::<N>(all, row, first, Intent::Read);
        for (total, line) in totals.iter_mut().zip(all.lines::<N>(row, first)) {
            *total += f32x16::load_array(simd, line);
        }
    }
    for (total, line) in totals.iter().zip(&mut sum[first..first + N]) {
        total.store_slice(line);
    }
}

/// The rows must be cells. Meanwhile `prefetch` goes on.
#[simd]
#[inline(never)]
pub fn add_to_rows<S: Simd>(simd: S, rows: &Sources, change: &[f32], prefetch: &mut Prefetch) {
    let change = change.as_chunks().0;
    in_strips!(S, change.len(), add_strip(simd, rows, change, prefetch));
}

#[inline(always)]
fn add_strip<S: Simd, const N: usize>(
    simd: S,
    rows: &Sources,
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
        fetch_ahead::<N>(rows, row, first, Intent::Write);
        for (line, part) in as_lines(rows.row_cells(row))[first..first + N].iter().zip(parts) {
            line.set((f32x16::load_array(simd, line.get()) + part).to_array());
        }
    }
}

/// Fetches `N` lines of a later row, from the line `first` on.
#[inline(always)]
fn fetch_ahead<const N: usize>(rows: &Sources, row: usize, first: usize, intent: Intent) {
    const LINE_BYTES: usize = size_of::<[f32; LINE]>();
    if let Some(later) = rows.pointers().get(row + AHEAD) {
        CacheLines::at(later.addr() + first * LINE_BYTES, N * LINE_BYTES).fetch(intent);
    }
}
