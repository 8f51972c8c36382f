//! Position weights as rows, so that a window's sum and a token's change are each one pass over neighbouring rows.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::strips::in_strips;
use crate::basics::simd::{Aligned, LINE};
use crate::engine::batch::Positions;

#[derive(Default)]
pub struct PositionTable {
    made_for: Option<(Positions, usize)>,
    reach: usize,
    stride: usize,
    /// A row for each offset from −reach to reach, and the same rows from reach to −reach.
    rising: Aligned,
    falling: Aligned,
    /// For each number of contexts on one side, their part of what a window's sum is divided by.
    divisors: Vec<f32>,
}

impl PositionTable {
    pub fn prepare(&mut self, positions: Positions, stride: usize) {
        if self.made_for == Some((positions, stride)) {
            return;
        }
        (self.made_for, self.reach, self.stride) = (Some((positions, stride)), positions.reach, stride);
        let len = (2 * self.reach + 1) * stride;
        for (table, sign) in [(&mut self.rising, 1), (&mut self.falling, -1)] {
            for (at, weight) in table.take::<f32>(len).iter_mut().enumerate() {
                let offset = (at / stride) as isize - self.reach as isize;
                *weight = positions.weight(sign * offset, at % stride);
            }
        }
        self.divisors = vec![0.0];
        for distance in 1..=self.reach {
            self.divisors.push(self.divisors[distance - 1] + positions.weight(distance as isize, usize::MAX));
        }
    }

    /// Adds to `mean` that of a window's `tokens`, of which `before` come before the one that is predicted.
    #[inline(always)]
    pub fn add_mean<S: Simd>(&self, simd: S, tokens: &[f32], before: usize, after: usize, mean: &mut [f32]) {
        let weights = &self.rising.values()[(self.reach - before) * self.stride..];
        add_products(simd, tokens, weights, (self.divisors[before] + self.divisors[after]).recip(), mean);
    }

    /// Adds to a token's `change` the gradients of neighbouring windows, in the first of which it is at `offset`.
    #[inline(always)]
    pub fn add_change<S: Simd>(&self, simd: S, gradients: &[f32], offset: isize, change: &mut [f32]) {
        let weights = &self.falling.values()[(self.reach as isize - offset) as usize * self.stride..];
        add_products(simd, gradients, weights, 1.0, change);
    }
}

/// Adds to `sum` each of `rows` times its row of `weights`, dim by dim, times `factor`.
#[simd]
#[inline(never)]
fn add_products<S: Simd>(simd: S, rows: &[f32], weights: &[f32], factor: f32, sum: &mut [f32]) {
    let (rows, weights, sum) = (rows.as_chunks().0, weights[..rows.len()].as_chunks().0, sum.as_chunks_mut().0);
    in_strips!(S, sum.len(), add_strip(simd, rows, weights, factor, sum));
}

#[inline(always)]
fn add_strip<S: Simd, const N: usize>(
    simd: S,
    rows: &[[f32; LINE]],
    weights: &[[f32; LINE]],
    factor: f32,
    sum: &mut [[f32; LINE]],
    first: usize,
) {
    let mut totals = [f32x16::splat(simd, 0.0); N];
    let mut start = first;
    while let (Some(row), Some(weights)) = (rows.get(start..start + N), weights.get(start..start + N)) {
        for line in 0..N {
            let weight = f32x16::load_array(simd, weights[line]);
            totals[line] = f32x16::load_array(simd, row[line]).mul_add(weight, totals[line]);
        }
        start += sum.len();
    }
    for (total, line) in totals.iter().zip(&mut sum[first..first + N]) {
        *line = total.mul_add(factor, f32x16::load_array(simd, *line)).to_array();
    }
}
