//! Summing a batch's changes for matrices in fixed point.
//!
//! Each change is rounded to [`Grid::FINE`], so that a sum is as small as a row. The few sums that outgrow 16 bits
//! move to 64 without loss. So the totals are the same however the tiles were shared out among threads.

use std::ops::Range;

use fearless_simd::{f32x16, i16x16, i32x16, prelude::*};

use super::fixed::{self, Dither, Grid, TileDithers};
use super::prefetch::{CacheLines, Intent, Prefetch};
use super::sink::{Sink, Use};
use super::slot_rows::SlotRows;
use crate::basics::simd::LINE;
use crate::config::Side;
use crate::engine::batch::Slots;

/// One thread's sums for one matrix. A slot's sum is that of both its rows.
#[derive(Default)]
pub struct ShortSums {
    short: SlotRows<i16>,
    long: SlotRows<i64>,
    /// No slot from here on has a long row. Those that do are of frequent words, which come first.
    end_of_long: usize,
    stride: usize,
}

impl ShortSums {
    pub fn clear(&mut self, slots: usize, stride: usize) {
        self.short.clear(slots, stride);
        self.long.clear(slots, stride);
        self.end_of_long = 0;
        self.stride = stride;
    }

    /// Adds to a slot's sum, from its line `first` on.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, slot: usize, first: usize, change: &[i16x16<S>]) {
        let (sum, is_new) = self.short.open(slot, first..first + change.len());
        let kept_bits = i16x16::splat(simd, if is_new { 0 } else { !0 });
        let mut wrapped_bits = i16x16::splat(simd, 0);
        for (line, &change) in sum.iter_mut().zip(change) {
            let old = i16x16::load_array(simd, *line) & kept_bits;
            wrapped_bits |= (old + change) ^ old.saturating_add(change);
            *line = (old + change).to_array();
        }
        if wrapped_bits.simd_ne(0).any_true() {
            let change: Vec<fixed::Line> = change.iter().map(|line| line.to_array()).collect();
            self.carry(slot, first, &change);
        }
    }

    /// Moves lines that have just wrapped in taking `change` to the slot's long sum.
    #[cold]
    fn carry(&mut self, slot: usize, first: usize, change: &[fixed::Line]) {
        let (short, _) = self.short.open(slot, first..first + change.len());
        self.end_of_long = self.end_of_long.max(slot + 1);
        let (long, is_new) = self.long.open(slot, 0..self.stride / LINE);
        if is_new {
            long.fill([0; LINE]);
        }
        let entries = long[first..].as_flattened_mut().iter_mut().zip(short.as_flattened_mut());
        for ((long, short), &change) in entries.zip(change.as_flattened()) {
            *long += i64::from(short.wrapping_sub(change)) + i64::from(change);
            *short = 0;
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: usize) {
        if let Some(sum) = self.short.get(slot) {
            CacheLines::of(sum).fetch(Intent::Read);
        }
    }
}

/// Writes the total of all threads' sums for a slot, times `unit`. `parts` is scratch.
#[inline(always)]
pub fn total<'a, S: Simd>(
    simd: S,
    all: &[&'a ShortSums],
    slot: usize,
    unit: f32,
    parts: &mut Vec<&'a [fixed::Line]>,
    total: &mut [f32],
) {
    parts.clear();
    let mut has_long = false;
    for sums in all {
        parts.extend(sums.short.get(slot).map(|short| short.as_chunks().0));
        has_long |= slot < sums.end_of_long && sums.long.get(slot).is_some();
    }
    if has_long {
        return long_total(all, slot, unit, total);
    }
    for (line, total) in total.as_chunks_mut::<LINE>().0.iter_mut().enumerate() {
        let mut whole = i32x16::splat(simd, 0);
        for part in &*parts {
            whole += fixed::widen(simd, i16x16::load_array(simd, part[line]));
        }
        *total = (whole.to_float::<f32x16<S>>() * unit).to_array();
    }
}

#[cold]
fn long_total(all: &[&ShortSums], slot: usize, unit: f32, total: &mut [f32]) {
    let mut whole = vec![0i64; total.len()];
    for sums in all {
        let (short, long) = (sums.short.get(slot).unwrap_or_default(), sums.long.get(slot).unwrap_or_default());
        whole.iter_mut().zip(short).for_each(|(whole, &part)| *whole += i64::from(part));
        whole.iter_mut().zip(long).for_each(|(whole, part)| *whole += part);
    }
    total.iter_mut().enumerate().for_each(|(dim, total)| *total = whole[fixed::place_of(dim)] as f32 * unit);
}

/// Adds every change to a thread's sums.
pub struct ShortSummingSink<'a, S: Simd> {
    simd: S,
    slots: &'a Slots,
    sums: &'a mut [ShortSums; 2],
    dither: Dither,
    tile_dithers: TileDithers<S>,
    /// Room for a row.
    rounded: Vec<i16x16<S>>,
}

impl<'a, S: Simd> ShortSummingSink<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, slots: &'a Slots, sums: &'a mut [ShortSums; 2], dither: Dither) -> Self {
        let rounded = vec![i16x16::splat(simd, 0); sums[0].stride / LINE];
        Self { simd, slots, sums, dither, tile_dithers: TileDithers::new(simd, &dither, 0), rounded }
    }
}

impl<S: Simd> Sink<S> for ShortSummingSink<'_, S> {
    const IS_IN_PLACE: bool = false;
    const TAKES_FLOAT_ROWS: bool = false;

    #[inline(always)]
    fn expect(&mut self, side: Side, places: Range<usize>, prefetch: &mut Prefetch) {
        self.sums[side as usize].short.expect(&self.slots[side], places, prefetch);
    }

    #[inline(always)]
    fn begin_tile(&mut self, tile: usize) {
        self.tile_dithers = TileDithers::new(self.simd, &self.dither, tile);
    }

    #[inline(always)]
    fn add(&mut self, side: Side, used: Use, change: &[f32], factor: f32) {
        fixed::round_row(change, factor * Grid::FINE.one, self.tile_dithers.at(used.place), &mut self.rounded);
        self.sums[side as usize].add(self.simd, self.slots[side].slot_at(used.place as usize), 0, &self.rounded);
    }

    #[inline(always)]
    fn add_to_inputs(&mut self, uses: &[Use], change: &[f32], prefetch: &mut Prefetch) {
        let (side, slots) = (Side::Input as usize, &self.slots[Side::Input]);
        fixed::round_row(
            change,
            Grid::FINE.one,
            self.tile_dithers.at(uses.first().map_or(0, |used| used.place)),
            &mut self.rounded,
        );
        for used in uses {
            prefetch.fetch_burst();
            self.sums[side].add(self.simd, slots.slot_at(used.place as usize), 0, &self.rounded);
        }
    }

    #[inline(always)]
    fn add_lines<const N: usize>(&mut self, side: Side, used: Use, first: usize, lines: [i32x16<S>; N], factor: f32) {
        let (simd, scale) = (self.simd, factor * Grid::FINE.one);
        let mut rounded = [i16x16::splat(simd, 0); N];
        for line in 0..N {
            rounded[line] = fixed::to_line(simd, lines[line].to_float(), scale, self.tile_dithers.at(used.place));
        }
        self.sums[side as usize].add(simd, self.slots[side].slot_at(used.place as usize), first, &rounded);
    }
}
