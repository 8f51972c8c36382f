//! What a tile's inputs are made of. Where they are bags, X is their means, and ΔX is spread over their rows.

use fearless_simd::prelude::*;

use super::{TileRun, Worker, texts};
use crate::engine::backend::cpu::matrix::ReadRows;
use crate::engine::backend::cpu::sink::{Sink, add_uses};
use crate::engine::batch::{Batch, TILE, inputs_of};

#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    /// One row of W each.
    Rows,
    /// Windows whose means each number format makes in its own way.
    ShortWindows,
    WideWindows,
    /// A word with its subwords, or a text.
    Bags,
}

impl InputKind {
    #[inline(always)]
    pub fn of(batch: &Batch) -> Self {
        if batch.windows_are_short {
            Self::ShortWindows
        } else if batch.bags.is_empty() {
            Self::Rows
        } else if batch.bags_are_windows {
            Self::WideWindows
        } else {
            Self::Bags
        }
    }
}

impl Worker {
    /// Finds the tile's rows of W, and tells the sink what they weigh. Wide windows and bags get their means.
    #[inline(always)]
    pub(super) fn gather_inputs<S: Simd, K: Sink<S>>(
        &mut self,
        run: &mut TileRun<S, impl ReadRows, K>,
        tile: usize,
        has_next: bool,
    ) {
        let (simd, batch, [w, _]) = (run.simd, run.batch, run.matrices);
        let [inputs, outputs] = &mut self.uses;
        let prefetch = &mut self.kernel.prefetch;
        inputs.clear();
        let mut weights_of_rows = [0.0; TILE];
        let mut output_share = 1.0;
        let (uses, weights) = match InputKind::of(batch) {
            InputKind::Rows => {
                add_uses(inputs, &batch.inputs, inputs_of(tile));
                for (weight, &window) in weights_of_rows.iter_mut().zip(&batch.windows[inputs_of(tile)]) {
                    *weight = batch.pairs_in(window) * batch.weight_per_pair();
                }
                (&inputs[..], &weights_of_rows[..])
            }
            InputKind::ShortWindows => {
                self.short_windows.lay_out(simd, w, batch, tile, has_next);
                self.short_windows.weighed()
            }
            InputKind::WideWindows => {
                let means = self.means.take(TILE * w.stride());
                self.wide_windows.lay_out(batch, tile, has_next);
                self.wide_windows.compose(simd, w, batch, tile, means, prefetch, &mut run.lists.bags);
                if !K::IS_IN_PLACE {
                    return;
                }
                self.wide_windows.weigh(batch, tile)
            }
            InputKind::Bags => {
                let means = self.means.take(TILE * w.stride());
                self.bags.compose(simd, w, batch, tile, means, prefetch, &mut run.lists.bags);
                if !K::IS_IN_PLACE {
                    return;
                }
                if batch.bags_are_texts {
                    output_share = texts::share_of_weight(simd, means);
                }
                self.bags.weigh(batch, tile)
            }
        };
        run.sink.weigh_tile(tile, uses, weights, outputs, output_share);
    }

    /// The changes of the other kinds have reached the sink already.
    #[inline(always)]
    pub(super) fn spread_over_bags<S: Simd>(&mut self, run: &mut TileRun<S, impl ReadRows, impl Sink<S>>, tile: usize) {
        let (simd, batch, prefetch) = (run.simd, run.batch, &mut self.kernel.prefetch);
        let len = TILE * run.matrices[0].stride();
        match InputKind::of(batch) {
            InputKind::Rows | InputKind::ShortWindows => {}
            InputKind::WideWindows => {
                self.wide_windows.spread(simd, batch, tile, self.input_changes.take(len), prefetch, run.sink)
            }
            InputKind::Bags => self.bags.spread(simd, batch, tile, self.input_changes.take(len), prefetch, run.sink),
        }
    }
}
