//! A set of a matrix's rows, which many threads can add to.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::basics::ranges::bits;

/// A bit for each row.
pub struct RowMarks(Vec<AtomicU64>);

impl RowMarks {
    pub fn new(rows: usize) -> Self {
        Self((0..rows.div_ceil(64)).map(|_| AtomicU64::new(0)).collect())
    }

    #[inline(always)]
    fn place(&self, row: u32) -> (&AtomicU64, u64) {
        (&self.0[row as usize / 64], 1 << (row % 64))
    }

    #[inline(always)]
    pub fn has(&self, row: u32) -> bool {
        let (group, bit) = self.place(row);
        group.load(Ordering::Relaxed) & bit != 0
    }

    /// Returns whether the row is new.
    #[inline(always)]
    pub fn add(&self, row: u32) -> bool {
        let (group, bit) = self.place(row);
        // Most rows are known, and only looking leaves their cache line shared.
        !self.has(row) && group.fetch_or(bit, Ordering::Relaxed) & bit == 0
    }

    pub fn remove(&mut self, rows: &[u32]) {
        for row in rows {
            *self.0[*row as usize / 64].get_mut() &= !(1 << (row % 64));
        }
    }

    /// Empties the set, and returns its rows in ascending order.
    pub fn take(&mut self) -> Vec<u32> {
        let mut rows = Vec::new();
        for (index, group) in (0..).zip(&mut self.0) {
            let marked = std::mem::take(group.get_mut());
            rows.extend(bits(marked).map(|bit| 64 * index + bit as u32));
        }
        rows
    }
}
