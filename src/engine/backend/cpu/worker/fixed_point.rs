//! A tile on rows in fixed point.

use fearless_simd::{f32x16, prelude::*};

use super::inputs::InputKind;
use super::{TileRun, Worker};
use crate::basics::simd::{LINE, largest_entry};
use crate::config::Side;
use crate::engine::backend::cpu::delivery::{Delivery, InputChanges, Route, TileChanges};
use crate::engine::backend::cpu::fixed::{self, FixedRows, Grid, Peak, TileDithers};
use crate::engine::backend::cpu::lists::Sources;
use crate::engine::backend::cpu::matrix::ReadRows;
use crate::engine::backend::cpu::sink::{Sink, rows_of};
use crate::engine::batch::{TILE, inputs_of};

impl Worker {
    /// All changes go to the sink, but for those of bags other than short windows.
    #[inline(always)]
    pub(super) fn run_fixed<S: Simd>(&mut self, run: &mut TileRun<S, impl ReadRows, impl Sink<S>>, tile: usize) -> f32 {
        let (simd, batch, [w, c], stride) = (run.simd, run.batch, run.matrices, run.matrices[0].stride());
        let kind = InputKind::of(batch);
        let [input_list, output_list] = &mut run.lists.fixed_rows;
        let [inputs, outputs] = &self.uses;
        let (x, grid) = if kind == InputKind::Rows {
            (w.lend(rows_of(inputs), input_list), w.grid())
        } else {
            let means = self.fixed_means.take(TILE * stride);
            let grid = if kind == InputKind::ShortWindows {
                self.short_windows.compose_fixed(simd, w, means, &mut run.lists.bags)
            } else {
                round_means(self.means.take(TILE * stride), run.dithers.means.at(simd, tile as u32), means)
            };
            (Sources::new(stride, means.chunks_exact(stride), input_list), grid)
        };
        let y = c.lend(rows_of(outputs), output_list);
        let route = |side: Side, uses, rows| {
            let grid = run.matrices[side as usize].grid();
            Route { uses, rows, grid, is_all_direct: run.sink.is_all_direct(side) }
        };
        let input_changes = if kind == InputKind::Rows {
            InputChanges::Rows(route(Side::Input, inputs, &x))
        } else if kind == InputKind::ShortWindows {
            InputChanges::Gradients(self.input_changes.take(TILE * stride / LINE))
        } else {
            let changes = self.input_changes.take::<f32>(TILE * stride);
            // The kernel passes over the inputs that only pad the tile.
            let windows = &batch.windows[inputs_of(tile)];
            for (change, _) in changes.chunks_exact_mut(stride).zip(windows).filter(|(_, window)| window.len() == 0) {
                change.fill(0.0);
            }
            InputChanges::Floats(changes.as_chunks_mut().0)
        };
        let outputs = route(Side::Output, outputs, &y);
        let dithers = TileDithers::new(simd, &run.dithers.changes, tile);
        let mut delivery = Delivery { factor: run.factor, dithers, peak: Peak::new(simd), sink: run.sink };
        let mut changes = TileChanges { inputs: input_changes, outputs, lines: stride / LINE, delivery: &mut delivery };
        let rows = [FixedRows { list: &x, grid }, FixedRows { list: &y, grid: c.grid() }];
        let dither = run.dithers.factors.at(simd, tile as u32);
        let loss = self.kernel.run_fixed(simd, batch, tile, rows, dither, &mut changes);
        if kind == InputKind::ShortWindows {
            // The gradients are rounded again, and must not go the same way twice.
            delivery.dithers = TileDithers::new(simd, &run.dithers.means, tile);
            self.short_windows.spread_fixed(simd, w, &mut self.input_changes, &mut run.lists.bags, &mut delivery);
        }
        self.reached_range |= delivery.peak.is_at_range();
        loss
    }
}

/// Returns the grid that they are rounded to.
#[inline(always)]
fn round_means<S: Simd>(means: &[f32], dither: f32x16<S>, rounded: &mut [i16]) -> Grid {
    let grid = Grid::for_means(largest_entry(means));
    for (line, &mean) in rounded.as_chunks_mut().0.iter_mut().zip(means.as_chunks().0) {
        *line = fixed::to_line(dither.simd, f32x16::load_array(dither.simd, mean), grid.one, dither).to_array();
    }
    grid
}
