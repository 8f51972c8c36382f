//! Where each row of the model is on the device.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::config::Side;
use crate::engine::batch::{Batch, NEGATIVE};

const ABSENT: u32 = u32::MAX;

/// For one matrix. On the device its cache comes first, and then the hot rows in the model's order, so that the rows
/// of the mean direction stay consecutive, and are the last there if they are the last in the model.
///
/// While steps are built from this, only the entries of rows that they do not use change.
pub struct Residence {
    device_rows: Vec<AtomicU32>,
    model_rows: Vec<AtomicU32>,
    pub cache_rows: usize,
}

impl Residence {
    /// With an empty cache. `hot` must ascend.
    pub fn new(rows: usize, cache_rows: usize, hot: &[u32]) -> Self {
        let absent = |len: usize| (0..len).map(|_| AtomicU32::new(ABSENT)).collect();
        let residence = Self { device_rows: absent(rows), model_rows: absent(cache_rows + hot.len()), cache_rows };
        for (device_row, &row) in (cache_rows as u32..).zip(hot) {
            residence.place(row, device_row);
        }
        residence
    }

    pub fn rows_on_device(&self) -> usize {
        self.model_rows.len()
    }

    #[inline]
    pub fn device_row(&self, row: u32) -> Option<u32> {
        Some(self.device_rows[row as usize].load(Ordering::Relaxed)).filter(|&found| found != ABSENT)
    }

    /// For a row that the caller has brought.
    #[inline]
    pub fn resident_row(&self, row: u32) -> u32 {
        self.device_row(row).expect("a round's rows are brought before it starts")
    }

    #[inline]
    pub fn model_row(&self, device_row: u32) -> u32 {
        self.model_rows[device_row as usize].load(Ordering::Relaxed)
    }

    #[inline]
    pub fn is_hot(&self, row: u32) -> bool {
        self.device_row(row).is_some_and(|device_row| device_row as usize >= self.cache_rows)
    }

    pub fn place(&self, row: u32, device_row: u32) {
        self.device_rows[row as usize].store(device_row, Ordering::Relaxed);
        self.model_rows[device_row as usize].store(row, Ordering::Relaxed);
    }

    pub fn remove(&self, row: u32) {
        self.device_rows[row as usize].store(ABSENT, Ordering::Relaxed);
    }
}

/// Gives a batch's rows their numbers on the device.
pub fn renumber(residences: &[Residence; 2], batch: &mut Batch) {
    for (side, uses) in [(Side::Input, &mut batch.inputs), (Side::Output, &mut batch.outputs)] {
        let residence = &residences[side as usize];
        for row in uses {
            *row = residence.resident_row(*row & !NEGATIVE) | *row & NEGATIVE;
        }
        let mean_start = &mut batch.mean_starts[side as usize];
        *mean_start = residence.resident_row(*mean_start as u32) as usize;
    }
}
