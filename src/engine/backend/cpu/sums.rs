//! Summing a batch's gradients in fixed point. Integer addition gives the same totals however the
//! tiles were shared out among threads.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::prefetch::{CacheLines, Intent, Prefetch};
use super::worker::{Sink, Use};
use crate::basics::simd::{Aligned, LINE};
use crate::config::Side;
use crate::engine::backend::{FIXED_RANGE, SMALLEST_BOUND};
use crate::engine::batch::Slots;

/// What bounds the sums of one matrix. A row's sum is at most its weight times the other matrix's largest entry.
#[derive(Clone, Copy)]
pub struct Bound {
    pub largest_entry: f32,
    /// See [`crate::engine::batch::Batch::extra_weight`].
    pub extra_weight: f32,
}

impl Bound {
    /// Units of fixed point for each unit of the sum of a row with this weight.
    #[inline(always)]
    pub fn scale(self, weight: f32) -> f32 {
        FIXED_RANGE / ((weight + self.extra_weight) * self.largest_entry).max(SMALLEST_BOUND)
    }
}

/// One thread's sums for one matrix. Only the slots that it meets get a row, so that memory
/// does not grow with the number of threads.
#[derive(Default)]
pub struct Sums {
    /// For each slot, its row in `values`, or [`Self::NO_ROW`].
    rows: Vec<u32>,
    rows_used: u32,
    values: Aligned,
}

impl Sums {
    const NO_ROW: u32 = u32::MAX;

    pub fn clear(&mut self, slots: usize) {
        self.rows.clear();
        self.rows.resize(slots, Self::NO_ROW);
        self.rows_used = 0;
    }

    #[inline(always)]
    pub fn get(&self, slot: usize, stride: usize) -> Option<&[i32]> {
        let row = self.rows[slot];
        (row != Self::NO_ROW).then(|| &self.values.values()[row as usize * stride..][..stride])
    }

    /// Whether a slot is new is a coin toss, so nothing here branches on it.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, slot: usize, change: &[f32], scale: f32) {
        let stride = change.len();
        let is_new = self.rows[slot] == Self::NO_ROW;
        let row = if is_new { self.rows_used } else { self.rows[slot] };
        self.rows[slot] = row;
        self.rows_used += u32::from(is_new);

        // A new row still holds a sum of the step before, which this mask clears.
        let kept_bits = i32x16::splat(simd, if is_new { 0 } else { !0 });
        let start = row as usize * stride;
        let sum = &mut self.values.take::<i32>(start + stride)[start..];
        for (sum, change) in sum.as_chunks_mut::<LINE>().0.iter_mut().zip(change.as_chunks::<LINE>().0) {
            let fixed: i32x16<S> = (f32x16::from_slice(simd, change) * scale).round_ties_even().to_int();
            ((i32x16::from_slice(simd, sum) & kept_bits) + fixed).store_slice(sum);
        }
    }
}

/// Adds every change to a thread's sums.
pub struct SummingSink<'a, S> {
    pub simd: S,
    pub slots: &'a Slots,
    pub bounds: [Bound; 2],
    pub sums: &'a mut [Sums; 2],
    pub stride: usize,
}

impl<S: Simd> Sink for SummingSink<'_, S> {
    const INTENT: Intent = Intent::Read;

    #[inline(always)]
    fn expect(&mut self, side: Side, place: usize, prefetch: &mut Prefetch) {
        if let Some(sum) = self.sums[side as usize].get(self.slots[side].slot_at(place), self.stride) {
            prefetch.push(CacheLines::of(sum));
        }
    }

    #[inline(always)]
    fn add(&mut self, side: Side, used: Use, change: &[f32]) {
        let slot = self.slots[side].slot_at(used.place as usize);
        let scale = self.bounds[side as usize].scale(self.slots[side].weights[slot]);
        self.sums[side as usize].add(self.simd, slot, change, scale);
    }
}
