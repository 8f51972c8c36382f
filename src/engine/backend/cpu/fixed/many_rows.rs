//! The many rows of a word with subwords: adding one change to them all.

use std::cell::Cell;

use fearless_simd::{f32x16, i16x16, prelude::*};
use fearless_simd_macros::simd;

use super::{Grid, Line, Peak, to_line};
use crate::basics::simd::LINE;
use crate::engine::backend::cpu::prefetch::Prefetch;
use crate::engine::backend::cpu::strips::in_strips;

/// A row, and its factor for the rate.
pub type RatedRow<'a> = (&'a [Cell<Line>], f32);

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
