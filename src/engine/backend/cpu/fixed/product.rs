//! ΔX = G·Y and ΔY = Gᵀ·X in fixed point. The sums are exact, and each stays in registers until it is whole.

use std::ops::Range;

use fearless_simd::{f32x16, i16x16, i16x32, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::factors::{FixedFactors, Pair, inputs_of_pair};
use super::{FixedRows, lanes};
use crate::basics::ranges::bits;
use crate::basics::simd::{Aligned, LINE};
use crate::config::Side;
use crate::engine::backend::cpu::lists::Sources;
use crate::engine::backend::cpu::prefetch::Prefetch;
use crate::engine::backend::cpu::product::{Factors, GROUP};
use crate::engine::backend::cpu::strips::in_strips;
use crate::engine::batch::{Batch, TILE, inputs_of};

/// A line of each of two rows, as [`lanes::pair_up`] gives them.
type PairedLine = [i16; 2 * LINE];

/// Takes the changes of a tile's inputs and columns.
pub trait Changes<S: Simd> {
    /// The change is `lines × unit`, from the row's line `first` on.
    fn take<const N: usize>(&mut self, side: Side, index: usize, first: usize, lines: [i32x16<S>; N], unit: f32);
}

#[derive(Default)]
pub struct Products {
    factors: FixedFactors,
    negative_count: usize,
    /// For each input, its negatives and its window.
    runs: [[Run; 2]; TILE],
    /// One strip of X and of Y, in pairs of rows.
    inputs: Aligned,
    outputs: Aligned,
}

/// Consecutive pairs of columns. The negatives are paired by themselves, and then the band.
#[derive(Clone, Copy, Default)]
struct Run {
    /// The number of the first among the tile's pairs, and among those of G's blocks.
    first: u32,
    first_factor: u32,
    len: u32,
}

impl Products {
    /// Takes in a tile's G, whose stretches of the band must start at its even columns.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize, factors: &Factors, dither: f32x16<S>) {
        let [negatives, band] = batch.columns(tile);
        self.factors.set(simd, factors, negatives.len() + band.len(), dither);
        self.negative_count = negatives.len();
        let negative_pairs = negatives.len().div_ceil(2) as u32;
        let groups = batch.windows[inputs_of(tile)].as_chunks::<GROUP>().0.iter().zip(&factors.stretches);
        for (runs, (windows, [its_negatives, own_band])) in self.runs.as_chunks_mut::<GROUP>().0.iter_mut().zip(groups)
        {
            let own_first = own_band.columns.start.saturating_sub(negatives.len()) as u32 / 2;
            for (runs, window) in runs.iter_mut().zip(windows) {
                if window.len() == 0 {
                    *runs = Default::default();
                    continue;
                }
                let first = (window.before().start - band.start as u32) / 2;
                let end = (window.after().end - band.start as u32).div_ceil(2);
                let first_factor = 2 * own_band.first_block as u32 + first - own_first;
                runs[0] = Run { first: 0, first_factor: 2 * its_negatives.first_block as u32, len: negative_pairs };
                runs[1] = Run { first: negative_pairs + first, first_factor, len: end - first };
            }
        }
    }

    /// Computes every change from the rows as they are now, so `changes` may add to the rows themselves.
    #[inline(always)]
    pub fn run<S: Simd>(
        &mut self,
        simd: S,
        rows: [FixedRows; 2],
        prefetch: &mut Prefetch,
        changes: &mut impl Changes<S>,
    ) {
        in_strips!(S, rows[0].list.width() / LINE, Self::change_strip(self, simd, rows, prefetch, changes));
    }

    /// For `N` lines of every row, from the line `first` on.
    #[simd]
    #[inline(never)]
    fn change_strip<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        rows: [FixedRows; 2],
        prefetch: &mut Prefetch,
        changes: &mut impl Changes<S>,
        first: usize,
    ) {
        let [x, y] = rows;
        let Self { factors, negative_count, runs, inputs, outputs } = self;
        let (negative_count, columns) = (*negative_count, y.list.len());
        let inputs = &mut inputs.take::<[[PairedLine; N]; TILE / 2]>(1)[0];
        for (pair, lines) in inputs.iter_mut().enumerate() {
            pair_rows(simd, x.list, inputs_of_pair(pair), first, lines);
        }
        let outputs = outputs.take::<[PairedLine; N]>(columns / 2 + 2);
        let mut free = outputs.iter_mut();
        for Range { start, end } in [0..negative_count, negative_count..columns] {
            for (column, lines) in (start..end).step_by(2).zip(&mut free) {
                // An odd last column is paired with itself, and a factor of zero.
                pair_rows(simd, y.list, [column, (column + 1).min(end - 1)], first, lines);
            }
        }

        let unit = factors.unit * y.grid.unit();
        for (input, runs) in runs.iter().enumerate() {
            prefetch.fetch_burst();
            let is_padding = runs[1].len == 0;
            if is_padding {
                continue;
            }
            let mut sums = [i32x16::splat(simd, 0); N];
            for run in runs {
                let pairs = &outputs[run.first as usize..][..run.len as usize];
                for (factors, lines) in factors.of_inputs(run.first_factor as usize).iter().zip(pairs) {
                    add_products(simd, &mut sums, factors[input % GROUP], lines);
                }
            }
            changes.take(Side::Input, input, first, sums, unit);
        }

        let unit = factors.unit * x.grid.unit();
        for column in 0..columns {
            prefetch.fetch_burst();
            let pairs = factors.pairs_over(simd, column, column >= negative_count);
            if pairs == 0 {
                continue;
            }
            let mut sums = [i32x16::splat(simd, 0); N];
            // One at a time, since the compiler would take two multiply-adds in a row apart.
            let factors = factors.of_column(column);
            for pair in bits(pairs) {
                add_products(simd, &mut sums, factors[pair], &inputs[pair]);
            }
            changes.take(Side::Output, column, first, sums, unit);
        }
    }
}

#[inline(always)]
fn pair_rows<S: Simd, const N: usize>(
    simd: S,
    rows: &Sources<i16>,
    pair: [usize; 2],
    first: usize,
    paired: &mut [PairedLine; N],
) {
    let (a, b) = (rows.lines::<N>(pair[0], first), rows.lines::<N>(pair[1], first));
    for ((paired, a), b) in paired.iter_mut().zip(a).zip(b) {
        *paired = lanes::pair_up(simd, i16x16::load_array(simd, a), i16x16::load_array(simd, b)).to_array();
    }
}

#[inline(always)]
fn add_products<S: Simd, const N: usize>(simd: S, sums: &mut [i32x16<S>; N], factors: Pair, lines: &[PairedLine; N]) {
    let factors: i16x32<S> = i32x16::splat(simd, bytemuck::cast(factors)).bitcast();
    for line in 0..N {
        sums[line] = lanes::multiply_add_stored(simd, sums[line], factors, &lines[line]);
    }
}
