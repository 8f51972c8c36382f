//! A tile on rows of floats.

use fearless_simd::{f32x16, prelude::*};

use super::inputs::InputKind;
use super::{Lists, TileRun, Worker, texts};
use crate::basics::simd::LINE;
use crate::config::Side;
use crate::engine::backend::cpu::kernel::Operands;
use crate::engine::backend::cpu::lists::{Destinations, Sources};
use crate::engine::backend::cpu::matrix::ReadRows;
use crate::engine::backend::cpu::sink::{Sink, rows_of};
use crate::engine::batch::TILE;

impl Worker {
    /// ΔY goes to its rows, or waits in the buffers. ΔX goes to the sink, but for bags other than short windows.
    #[inline(always)]
    pub(super) fn run_floats<S: Simd, K: Sink<S>>(
        &mut self,
        run: &mut TileRun<S, impl ReadRows, K>,
        tile: usize,
    ) -> f32 {
        let (simd, batch, [w, c], stride) = (run.simd, run.batch, run.matrices, run.matrices[0].stride());
        let kind = InputKind::of(batch);
        if kind == InputKind::ShortWindows {
            self.short_windows.compose(simd, w, self.means.take(TILE * stride), &mut run.lists.bags);
        }
        let [inputs, outputs] = &self.uses;
        let [widened_inputs, widened_outputs] = &mut self.widened;
        let Lists { rows: [input_list, output_list], damped_inputs, input_changes, output_changes, .. } =
            &mut run.lists;
        let damps_texts = K::IS_IN_PLACE && batch.damped && batch.bags_are_texts;
        let mut damped_x = None;
        if damps_texts {
            let damped = self.damped_means.take(TILE * stride);
            texts::damp_means(simd, self.means.take(TILE * stride), batch.rate, damped);
            damped_x = Some(Sources::new(stride, damped.chunks_exact(stride), damped_inputs));
        }
        let x = match kind {
            InputKind::Rows => w.lend_floats(simd, rows_of(inputs), widened_inputs, input_list),
            _ => Sources::new(stride, self.means.take(TILE * stride).chunks_exact(stride), input_list),
        };
        let y = c.lend_floats(simd, rows_of(outputs), widened_outputs, output_list);
        let operands = Operands {
            inputs: &x,
            damped_inputs: damped_x.as_ref().unwrap_or(&x),
            outputs: &y,
            input_changes: &Destinations::consecutive(stride, self.input_changes.take(TILE * stride), input_changes),
            output_changes: &self.output_buffers.route(Side::Output, outputs, &y, run.sink, output_changes),
            output_rates: run.sink.row_rates(Side::Output),
        };
        let loss = self.kernel.run(simd, batch, tile, run.factor, operands);
        if damps_texts {
            texts::shorten_changes(simd, batch, tile, self.input_changes.take(TILE * stride));
        }

        for (&used, change) in inputs.iter().zip(self.input_changes.take::<f32>(TILE * stride).chunks_exact_mut(stride))
        {
            if let Some(rates) = run.sink.row_rates(Side::Input) {
                for line in change.as_chunks_mut::<LINE>().0 {
                    (f32x16::from_slice(simd, line) * rates[used.row as usize]).store_slice(line);
                }
            }
            let is_padding = batch.windows[used.place as usize].len() == 0;
            if !is_padding {
                run.sink.add(Side::Input, used, change, 1.0);
            }
        }
        if kind == InputKind::ShortWindows {
            self.short_windows.spread(simd, &mut self.input_changes, &mut run.lists.bags, run.sink);
        }
        loss
    }
}
