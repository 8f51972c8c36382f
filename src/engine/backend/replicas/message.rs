//! Rows as they travel between replicas: in 16 bits, each at a scale of its own.
//!
//! That rounds a value by at most 1/65,534 of its row's largest, which is far below what a round changes. The rows travel
//! and not their changes, since only a row's owner keeps it as it was.

use fearless_simd::Level;
use rayon::prelude::*;

use crate::basics::ranks::{Parts, Ranks};
use crate::basics::simd::{dispatch, largest_entry};

const ROWS_PER_TASK: usize = 256;

/// In a part for each rank.
pub struct Message {
    pub rows: Parts<u32>,
    /// What one unit of each row's values stands for.
    units: Parts<f32>,
    values: Parts<i16>,
}

impl Message {
    pub fn new(rows: Parts<u32>, values: &[f32], dim: usize, level: Level) -> Self {
        let (mut units, mut short) = (vec![0.0; rows.values.len()], vec![0; values.len()]);
        let tasks = units.par_chunks_mut(ROWS_PER_TASK).zip(short.par_chunks_mut(ROWS_PER_TASK * dim));
        tasks.zip(values.par_chunks(ROWS_PER_TASK * dim)).for_each(|((units, short), values)| {
            dispatch!(level, _ => {
                for ((unit, short), values) in units.iter_mut().zip(short.chunks_mut(dim)).zip(values.chunks(dim)) {
                    *unit = (largest_entry(values) / f32::from(i16::MAX)).max(f32::MIN_POSITIVE);
                    let scale = unit.recip();
                    for (short, value) in short.iter_mut().zip(values) {
                        *short = (value * scale).round_ties_even() as i16;
                    }
                }
            });
        });
        let values = Parts { values: short, lens: rows.lens.iter().map(|len| len * dim).collect() };
        Self { units: Parts { values: units, lens: rows.lens.clone() }, rows, values }
    }

    /// Of all parts, row after row.
    pub fn values(&self, dim: usize) -> Vec<f32> {
        let mut values = vec![0.0; self.values.values.len()];
        let rows = values.par_chunks_mut(dim).zip(self.values.values.par_chunks(dim)).zip(&self.units.values);
        rows.with_min_len(ROWS_PER_TASK).for_each(|((values, short), unit)| {
            values.iter_mut().zip(short).for_each(|(value, &short)| *value = f32::from(short) * unit);
        });
        values
    }

    pub fn bytes(&self) -> u64 {
        let Self { rows, units, values } = self;
        (size_of_val(&rows.values[..]) + size_of_val(&units.values[..]) + size_of_val(&values.values[..])) as u64
    }

    /// Sends each part to its rank, and returns what each rank sent here.
    pub fn exchange(self, ranks: Ranks) -> Self {
        Self { rows: ranks.exchange(self.rows), units: ranks.exchange(self.units), values: ranks.exchange(self.values) }
    }

    /// Gives every rank the whole messages of all.
    pub fn gather(self, ranks: Ranks) -> Self {
        let (rows, units) = (ranks.gather(self.rows.values), ranks.gather(self.units.values));
        Self { rows, units, values: ranks.gather(self.values.values) }
    }
}
