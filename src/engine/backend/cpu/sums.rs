//! Summing a batch's gradients as 32-bit integers, for matrices of floats. Integer addition gives the same totals however the
//! tiles were shared out among threads.

use std::ops::Range;

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::fixed::round;
use super::prefetch::Prefetch;
use super::sink::{Sink, Use};
use super::slot_rows::SlotRows;
use crate::basics::simd::LINE;
use crate::config::Side;
use crate::engine::backend::{FIXED_RANGE, SMALLEST_BOUND};
use crate::engine::batch::Slots;

/// What bounds the sums of one matrix. A row's sum is at most its weight times the other matrix's largest entry.
#[derive(Clone, Copy)]
pub struct Bound {
    pub largest_entry: f32,
    /// See [`crate::engine::batch::Batch::extra_weight`].
    pub extra_weight: f32,
    /// See [`crate::engine::batch::Batch::bound_factor`].
    pub factor: f32,
}

impl Bound {
    /// Units of fixed point for each unit of the sum of a row with this weight.
    #[inline(always)]
    pub fn scale(self, weight: f32) -> f32 {
        FIXED_RANGE / ((weight * self.factor + self.extra_weight) * self.largest_entry).max(SMALLEST_BOUND)
    }
}

/// Adds every change to a thread's sums.
pub struct SummingSink<'a, S> {
    pub simd: S,
    pub slots: &'a Slots,
    pub bounds: [Bound; 2],
    pub sums: &'a mut [SlotRows<i32>; 2],
}

impl<S: Simd> Sink<S> for SummingSink<'_, S> {
    const IS_IN_PLACE: bool = false;
    const TAKES_FIXED_ROWS: bool = false;

    #[inline(always)]
    fn expect(&mut self, side: Side, places: Range<usize>, prefetch: &mut Prefetch) {
        self.sums[side as usize].expect(&self.slots[side], places, prefetch);
    }

    #[inline(always)]
    fn add(&mut self, side: Side, used: Use, change: &[f32], factor: f32) {
        let (simd, slot) = (self.simd, self.slots[side].slot_at(used.place as usize));
        let scale = factor * self.bounds[side as usize].scale(self.slots[side].weights[slot]);
        let change = change.as_chunks::<LINE>().0;
        let (sum, is_new) = self.sums[side as usize].open(slot, 0..change.len());
        let kept_bits = i32x16::splat(simd, if is_new { 0 } else { !0 });
        for (sum, change) in sum.iter_mut().zip(change) {
            let fixed = round(simd, f32x16::from_slice(simd, change) * scale);
            ((i32x16::from_slice(simd, sum) & kept_bits) + fixed).store_slice(sum);
        }
    }
}
