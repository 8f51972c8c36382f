//! One thread's rows of sums for one matrix. Only the slots that it meets get a row, so that memory does not grow
//! with the number of threads.

use std::hint::select_unpredictable;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::Pod;

use super::prefetch::{Prefetch, read_ahead};
use crate::basics::simd::{self, Aligned, LINE};
use crate::engine::batch::{TILE, Touched};

/// About the places, and the new rows, of one tile.
const AHEAD: usize = TILE;

#[derive(Default)]
pub struct SlotRows<T> {
    by_slot: Vec<Place>,
    rows_used: u32,
    /// The rows before this one have been asked for.
    rows_expected: u32,
    stride: usize,
    values: Aligned,
    kind: PhantomData<T>,
}

/// Where a slot's sum is.
#[derive(Clone, Copy, Default)]
struct Place {
    row: u32,
    /// The lines of it that have been begun. The others still hold a sum of the step before.
    lines: u32,
}

impl<T: Pod> SlotRows<T> {
    pub fn clear(&mut self, slots: usize, stride: usize) {
        self.by_slot.clear();
        self.by_slot.resize(slots, Place::default());
        self.rows_used = 0;
        self.rows_expected = 0;
        self.stride = stride;
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> Option<&[T]> {
        let Place { row, lines } = self.by_slot[slot];
        (lines > 0).then(|| &self.values.values()[row as usize * self.stride..][..self.stride])
    }

    /// Some lines of a slot's sum, and whether they are new, and so hold nothing of use yet.
    /// That is a coin toss, so nothing should branch on it.
    #[inline(always)]
    pub fn open(&mut self, slot: usize, lines: Range<usize>) -> (&mut [[T; LINE]], bool) {
        let place = &mut self.by_slot[slot];
        let has_no_row = place.lines == 0;
        place.row = select_unpredictable(has_no_row, self.rows_used, place.row);
        self.rows_used += u32::from(has_no_row);
        let are_new = place.lines as usize <= lines.start;
        place.lines = place.lines.max(lines.end as u32);

        let start = place.row as usize * self.stride;
        let sum = &mut self.values.take::<T>(start + self.stride)[start..];
        (&mut sum.as_chunks_mut().0[lines], are_new)
    }

    /// Queues the rows that some places will use. Slots that have none yet will get about the next that are free.
    #[inline(always)]
    pub fn expect(&mut self, touched: &Touched, places: Range<usize>, prefetch: &mut Prefetch) {
        read_ahead(&touched.uses, places.end);
        // Finding a row is a wait for memory too, so that begins earlier still.
        for later in (places.start + AHEAD..places.end + AHEAD).take_while(|&later| later < touched.uses.len()) {
            simd::prefetch(self.by_slot.as_ptr().wrapping_add(touched.slot_at(later)).cast());
        }
        let (first, bytes) = (self.values.values::<T>().as_ptr().addr(), self.stride * size_of::<T>());
        // A new slot may be expected twice, so this would run ever further ahead.
        let mut free_row = self.rows_expected.clamp(self.rows_used, self.rows_used + 2 * AHEAD as u32);
        let address = |place: usize| {
            let Place { row, lines } = self.by_slot[touched.slot_at(place)];
            free_row += u32::from(lines == 0);
            first + select_unpredictable(lines == 0, free_row, row) as usize * bytes
        };
        prefetch.push(places.map(address), bytes);
        self.rows_expected = free_row;
    }
}
