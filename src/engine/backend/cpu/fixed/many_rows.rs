//! The many rows of a word with subwords: adding them up, and adding one change to them all.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{f32x16, i16x16, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{Grid, Line, Peak, Rows, lanes, to_line};
use crate::basics::ranges::split;
use crate::basics::simd::LINE;
use crate::engine::backend::cpu::prefetch::Prefetch;
use crate::engine::backend::cpu::strips::in_strips;

/// The entries that 32 bits can add up.
const ROWS_IN_A_SUM: usize = 1 << 16;

/// A row, and its factor for the rate.
pub type RatedRow<'a> = (&'a [Cell<Line>], f32);

/// Writes the sum of some rows of a list, as floats.
#[simd]
#[inline(never)]
pub fn sum_rows<S: Simd>(simd: S, all: Rows, rows: Range<usize>, sum: &mut [f32], prefetch: &mut Prefetch) {
    sum.fill(0.0);
    let sum = sum.as_chunks_mut().0;
    for rows in split(rows, ROWS_IN_A_SUM) {
        in_strips!(S, sum.len(), sum_strip(simd, all, rows.clone(), sum, prefetch));
    }
}

#[inline(always)]
fn sum_strip<S: Simd, const N: usize>(
    simd: S,
    Rows { list, grid }: Rows,
    rows: Range<usize>,
    sum: &mut [[f32; LINE]],
    prefetch: &mut Prefetch,
    first: usize,
) {
    let (zero, one) = (i16x16::splat(simd, 0), i16x16::splat(simd, 1));
    let ones = lanes::pair_up(simd, one, one);
    let mut pending = prefetch.pending();
    let mut totals = [i32x16::splat(simd, 0); N];
    for pair in 0..rows.len() / 2 {
        pending.fetch_one();
        pending.fetch_one();
        let row = rows.start + 2 * pair;
        for ((total, a), b) in totals.iter_mut().zip(list.lines::<N>(row, first)).zip(list.lines::<N>(row + 1, first)) {
            let pairs = lanes::pair_up(simd, i16x16::load_array(simd, a), i16x16::load_array(simd, b));
            *total = lanes::multiply_add(simd, *total, pairs, ones);
        }
    }
    if rows.len() % 2 == 1 {
        for (total, last) in totals.iter_mut().zip(list.lines::<N>(rows.end - 1, first)) {
            *total =
                lanes::multiply_add(simd, *total, lanes::pair_up(simd, i16x16::load_array(simd, last), zero), ones);
        }
    }
    let unfetched = pending.len();
    prefetch.keep(unfetched);
    for (total, line) in totals.iter().zip(&mut sum[first..]) {
        total.to_float::<f32x16<S>>().mul_add(grid.unit(), f32x16::from_slice(simd, line)).store_slice(line);
    }
}

#[simd]
#[inline(never)]
pub fn add_to_rows<S: Simd>(
    _: S,
    rows: &[RatedRow],
    change: &[i16x16<S>],
    peak: &mut Peak<S>,
    prefetch: &mut Prefetch,
) {
    in_strips!(S, change.len(), add_strip(rows, change, peak, prefetch));
}

#[inline(always)]
fn add_strip<S: Simd, const N: usize>(
    rows: &[RatedRow],
    change: &[i16x16<S>],
    peak: &mut Peak<S>,
    prefetch: &mut Prefetch,
    first: usize,
) {
    let change: [i16x16<S>; N] = change[first..first + N].try_into().expect("the strip has this length");
    let mut pending = prefetch.pending();
    let mut own_peak = *peak;
    for (row, _) in rows {
        pending.fetch_one();
        pending.fetch_one();
        for (line, change) in row[first..first + N].iter().zip(change) {
            own_peak.add(line, change);
        }
    }
    *peak = own_peak;
    let unfetched = pending.len();
    prefetch.keep(unfetched);
}

#[simd]
#[inline(never)]
pub fn add_at_rates<S: Simd>(
    dither: f32x16<S>,
    rows: &[RatedRow],
    grid: Grid,
    change: &[[f32; LINE]],
    peak: &mut Peak<S>,
    prefetch: &mut Prefetch,
) {
    let mut pending = prefetch.pending();
    let mut own_peak = *peak;
    for &(row, rate) in rows {
        pending.fetch_one();
        pending.fetch_one();
        for (line, &change) in row.iter().zip(change) {
            own_peak.add(line, to_line(dither.simd, f32x16::load_array(dither.simd, change), rate * grid.one, dither));
        }
    }
    *peak = own_peak;
    let unfetched = pending.len();
    prefetch.keep(unfetched);
}
