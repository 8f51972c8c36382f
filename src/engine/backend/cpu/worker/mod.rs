//! Feeding the kernel with each tile's rows, and handing its changes to a sink.
//!
//! `inputs` knows the kinds of input, `floats` and `fixed_point` the number formats, and `texts` what a classifier needs.

mod fixed_point;
mod floats;
mod inputs;
mod look_ahead;
mod texts;

use std::ops::Range;

use fearless_simd::prelude::*;

use super::fixed::Dither;
use super::kernel::Kernel;
use super::lists::RowPointers;
use super::matrix::ReadRows;
use super::means::Means;
use super::prefetch::Intent;
use super::row_sums;
use super::short_windows::ShortWindows;
use super::sink::{Buffers, Sink, Use, add_uses};
use super::wide_windows::WideWindows;
use crate::basics::simd::Aligned;
use crate::config::Side;
use crate::engine::batch::Batch;

/// One thread's scratch space for running tiles.
#[derive(Default)]
pub struct Worker {
    kernel: Kernel,
    bags: Means,
    short_windows: ShortWindows,
    wide_windows: WideWindows,
    /// A tile's uses of W, unless it has bags, and of C.
    uses: [Vec<Use>; 2],
    /// Their rows, widened from half precision.
    widened: [Aligned; 2],
    output_buffers: Buffers,
    /// X, where the inputs are the means of bags, and the same in fixed point.
    means: Aligned,
    fixed_means: Aligned,
    /// X of labelled texts, as it moves C.
    damped_means: Aligned,
    /// ΔX.
    input_changes: Aligned,
    reached_range: bool,
}

/// Memory for the lists of rows that the kernel takes.
#[derive(Default)]
struct Lists {
    rows: [RowPointers; 2],
    fixed_rows: [RowPointers<i16>; 2],
    damped_inputs: RowPointers,
    input_changes: RowPointers,
    output_changes: RowPointers,
    bags: row_sums::Lists,
}

/// What the tiles of one call have in common.
struct TileRun<'a, S, R, K> {
    simd: S,
    matrices: &'a [R; 2],
    batch: &'a Batch,
    /// For every change.
    factor: f32,
    dithers: Dithers,
    sink: &'a mut K,
    lists: Lists,
}

/// For the three things that a tile in fixed point rounds.
struct Dithers {
    means: Dither,
    factors: Dither,
    changes: Dither,
}

impl Worker {
    /// Runs tiles in order with their changes multiplied by `factor`, and returns the summed loss.
    #[inline(always)]
    pub fn run<S: Simd, K: Sink<S>>(
        &mut self,
        simd: S,
        matrices: &[impl ReadRows; 2],
        batch: &Batch,
        tiles: Range<usize>,
        factor: f32,
        sink: &mut K,
    ) -> f64 {
        self.kernel.prefetch.intent = if K::IS_IN_PLACE { Intent::Write } else { Intent::Read };
        let [means, factors, changes] = [0, 1, 2].map(|branch| Dither::new(batch.rounding.with(branch)));
        let dithers = Dithers { means, factors, changes };
        let mut run = TileRun { simd, matrices, batch, factor, dithers, sink, lists: Lists::default() };
        let mut loss = 0.0;
        for tile in tiles.clone() {
            let has_next = tile + 1 < tiles.end;
            if has_next {
                look_ahead::queue(&mut self.kernel.prefetch, &mut run, tile + 1);
            }
            loss += f64::from(self.run_tile(&mut run, tile, has_next));
            self.kernel.prefetch.fetch_all();
        }
        loss
    }

    /// Whether, in fixed point, a score has come near to wrapping, or a direct row has reached its range.
    pub fn reached_range(&self) -> bool {
        self.kernel.scorer.neared_range() || self.reached_range
    }

    /// Returns the tile's loss.
    #[inline(always)]
    fn run_tile<S: Simd, K: Sink<S>>(
        &mut self,
        run: &mut TileRun<S, impl ReadRows, K>,
        tile: usize,
        has_next: bool,
    ) -> f32 {
        let (batch, [w, _]) = (run.batch, run.matrices);
        run.sink.begin_tile(tile);
        let outputs = &mut self.uses[Side::Output as usize];
        outputs.clear();
        for places in batch.columns(tile) {
            add_uses(outputs, &batch.outputs, places);
        }
        self.gather_inputs(run, tile, has_next);

        let is_fixed = w.format().grid().is_some();
        let loss = if K::TAKES_FIXED_ROWS && is_fixed {
            self.run_fixed(run, tile)
        } else if K::TAKES_FLOAT_ROWS {
            self.run_floats(run, tile)
        } else {
            unreachable!("a sink takes the rows that it was made for")
        };

        self.spread_over_bags(run, tile);
        if !is_fixed {
            self.output_buffers.hand_over(Side::Output, w.stride(), run.sink);
        }
        run.sink.end_tile();
        loss
    }
}
