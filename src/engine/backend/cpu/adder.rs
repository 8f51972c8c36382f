//! Adding changes to rows of any format. A 16-bit row is rounded at random: rounding to the nearest would
//! lose every change smaller than half a unit, which late in a run is most.

use fearless_simd::{f32x16, i16x16, prelude::*};

use super::fixed::{self, Dither, Grid, Peak, RatedRow};
use super::matrix::{CellRows, ReadRows, as_lines};
use super::prefetch::Prefetch;
use crate::basics::random::{Key, mix};
use crate::basics::simd::LINE;

pub struct Adder<S: Simd> {
    simd: S,
    dither: Dither,
    peak: Peak<S>,
    /// Room for one row.
    spare: Vec<f32>,
    rounded: Vec<i16x16<S>>,
}

impl<S: Simd> Adder<S> {
    #[inline(always)]
    pub fn new(simd: S, rounding: Key, stride: usize) -> Self {
        let (spare, rounded) = (vec![0.0; stride], vec![i16x16::splat(simd, 0); stride / LINE]);
        Self { simd, dither: Dither::new(rounding), peak: Peak::new(simd), spare, rounded }
    }

    /// Whether any row in fixed point has been left with an entry at the end of its range.
    #[inline(always)]
    pub fn reached_range(&self) -> bool {
        self.peak.is_at_range()
    }

    /// Adds a padded change, times `factor`. With the row's number, `rounding` decides how it is rounded.
    #[inline(always)]
    pub fn add(&mut self, rows: &CellRows, row: usize, change: &[f32], factor: f32, rounding: Key) {
        let (simd, lines) = (self.simd, change.as_chunks::<LINE>().0);
        let number = rounding.bits() as u32 ^ row as u32;
        if let Some(cells) = rows.floats(row) {
            for (cell, line) in as_lines(cells).iter().zip(lines) {
                let sum = f32x16::from_slice(simd, line).mul_add(factor, f32x16::load_array(simd, cell.get()));
                cell.set(sum.to_array());
            }
        } else if let Some(grid) = rows.format().grid() {
            let dither = self.dither.at(simd, number);
            let mut peak = self.peak;
            for (cell, line) in rows.fixed_lines(row).iter().zip(lines) {
                peak.add(cell, fixed::to_line(simd, f32x16::from_slice(simd, line), factor * grid.one, dither));
            }
            self.peak = peak;
        } else {
            rows.read(simd, row, &mut self.spare);
            let key = mix(number);
            for (column, (value, change)) in self.spare.iter_mut().zip(change).enumerate() {
                *value = round_to_half(*value + factor * change, mix(key.wrapping_add(column as u32)));
            }
            rows.write(simd, row, &self.spare);
        }
    }

    /// Adds one change to many rows in fixed point, whose rates must be 1, rounding it only once.
    #[inline(always)]
    pub fn add_to_each(
        &mut self,
        rows: &[RatedRow],
        grid: Grid,
        change: &[f32],
        rounding: Key,
        prefetch: &mut Prefetch,
    ) {
        fixed::round_row(change, grid.one, self.dither.at(self.simd, rounding.bits() as u32), &mut self.rounded);
        fixed::add_to_rows(self.simd, rows, &self.rounded, &mut self.peak, prefetch);
    }

    /// The same, where each takes the change times its rate.
    #[inline(always)]
    pub fn add_at_rates(
        &mut self,
        rows: &[RatedRow],
        grid: Grid,
        change: &[f32],
        rounding: Key,
        prefetch: &mut Prefetch,
    ) {
        let dither = self.dither.at(self.simd, rounding.bits() as u32);
        fixed::add_at_rates(dither, rows, grid, change.as_chunks().0, &mut self.peak, prefetch);
    }
}

/// Drops the 13 bits that a 16-bit float lacks, rounding up with their probability.
#[inline(always)]
fn round_to_half(value: f32, dither: u32) -> f32 {
    const DROPPED: u32 = (1 << 13) - 1;
    f32::from_bits(value.to_bits().wrapping_add(dither & DROPPED) & !DROPPED)
}
