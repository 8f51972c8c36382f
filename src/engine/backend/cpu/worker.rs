//! Feeding the kernel with each tile's rows, and handing its changes to a step.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::damping::{damp_text, shorten};
use super::delivery::{Delivery, InputChanges, Route, TileChanges};
use super::fixed::{self, Dither, Grid, Peak, Rows, TileDithers};
use super::format::Format;
use super::kernel::{Kernel, Operands};
use super::lists::{Destinations, RowPointers, Sources};
use super::matrix::ReadRows;
use super::means::Means;
use super::prefetch::{Intent, read_ahead};
use super::row_sums;
use super::short_windows::ShortWindows;
use super::sink::{Buffers, Sink, Use, add_uses, rows_of};
use super::wide_windows::WideWindows;
use crate::basics::simd::{Aligned, LINE, dot_lines, largest_entry, prefetch};
use crate::config::Side;
use crate::engine::batch::{Bag, Batch, NEGATIVE, TILE, inputs_of};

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
struct Job<'a, S, R, K> {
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
        self.kernel.prefetch.intent = K::INTENT;
        let [means, factors, changes] = [0, 1, 2].map(|branch| Dither::new(batch.rounding.with(branch)));
        let dithers = Dithers { means, factors, changes };
        let mut job = Job { simd, matrices, batch, factor, dithers, sink, lists: Lists::default() };
        let mut loss = 0.0;
        for tile in tiles.clone() {
            let has_next = tile + 1 < tiles.end;
            if has_next {
                self.queue_prefetches(&mut job, tile + 1);
            }
            loss += f64::from(self.run_tile(&mut job, tile, has_next));
            self.kernel.prefetch.fetch_all();
        }
        loss
    }

    /// Whether, in fixed point, a score has come near to wrapping, or a direct row has reached its range.
    pub fn reached_range(&self) -> bool {
        self.kernel.scorer.neared_range() || self.reached_range
    }

    /// Queues the rows of `tile` that the tile before it does not have.
    #[inline(always)]
    fn queue_prefetches<S: Simd>(&mut self, job: &mut Job<S, impl ReadRows, impl Sink<S>>, tile: usize) {
        let (batch, [w, c], prefetch) = (job.batch, job.matrices, &mut self.kernel.prefetch);
        let beyond = |before: Range<usize>, now: Range<usize>| before.end.clamp(now.start, now.end)..now.end;

        let [noise, band] = batch.columns(tile);
        let [_, band_before] = batch.columns(tile - 1);
        // Every tile of a softmax has the same noise rows.
        let new_noise = if batch.scores_all { 0..0 } else { noise };
        for places in [new_noise, beyond(band_before, band)] {
            read_ahead(&batch.outputs, places.start);
            let rows = batch.outputs[places.clone()].iter();
            prefetch.push(rows.map(|row| c.address((row & !NEGATIVE) as usize)), c.bytes_per_row());
            fetch_entries(batch.offsets.as_deref(), &batch.outputs[places.clone()]);
            fetch_entries(job.sink.row_rates(Side::Output), &batch.outputs[places.clone()]);
            job.sink.expect(Side::Output, places, prefetch);
        }

        let input_places = |tile: usize| match batch.bags.is_empty() {
            true => inputs_of(tile),
            false => Bag::span(&batch.bags[inputs_of(tile)]),
        };
        let places = beyond(input_places(tile - 1), input_places(tile));
        read_ahead(&batch.inputs, places.start);
        read_ahead(&batch.windows, tile * TILE);
        read_ahead(&batch.windows, tile * TILE + TILE / 2);
        // The rows of texts would be gone from the cache again by then, so they are fetched as they are added up.
        if !(batch.bags_are_texts && w.format() == Format::F32) {
            prefetch.push(batch.inputs[places.clone()].iter().map(|&row| w.address(row as usize)), w.bytes_per_row());
            fetch_entries(job.sink.row_rates(Side::Input), &batch.inputs[places.clone()]);
        }
        job.sink.expect(Side::Input, places, prefetch);
    }

    /// Returns the tile's loss. With bags, X is their means, and ΔX is spread over their members.
    #[inline(always)]
    fn run_tile<S: Simd, K: Sink<S>>(
        &mut self,
        job: &mut Job<S, impl ReadRows, K>,
        tile: usize,
        has_next: bool,
    ) -> f32 {
        let (simd, batch, [w, _]) = (job.simd, job.batch, job.matrices);
        let has_bags = !batch.bags.is_empty();
        job.sink.begin_tile(tile);
        let [inputs, outputs] = &mut self.uses;
        outputs.clear();
        for places in batch.columns(tile) {
            add_uses(outputs, &batch.outputs, places);
        }
        inputs.clear();
        if batch.windows_are_short {
            self.short_windows.lay_out(simd, w, batch, tile, has_next);
            let (inputs, weights) = self.short_windows.weighed();
            job.sink.weigh_tile(tile, inputs, weights, outputs, 1.0);
        } else if has_bags {
            let (means, prefetch) = (self.means.take(TILE * w.stride()), &mut self.kernel.prefetch);
            if batch.bags_are_windows {
                self.wide_windows.lay_out(batch, tile, has_next);
                self.wide_windows.compose(simd, w, batch, tile, means, prefetch, &mut job.lists.bags);
            } else {
                self.bags.compose(simd, w, batch, tile, means, prefetch, &mut job.lists.bags);
            }
            if K::INTENT == Intent::Write {
                // The means of long texts start out tiny, and so hardly move C, however many there are.
                let share =
                    if batch.bags_are_texts { (dot_lines(simd, means, means) / TILE as f32).min(1.0) } else { 1.0 };
                let (inputs, weights) = if batch.bags_are_windows {
                    self.wide_windows.weigh(batch, tile)
                } else {
                    self.bags.weigh(batch, tile)
                };
                job.sink.weigh_tile(tile, inputs, weights, outputs, share);
            }
        } else {
            add_uses(inputs, &batch.inputs, inputs_of(tile));
            let mut weights = [0.0; TILE];
            for (weight, &window) in weights.iter_mut().zip(&batch.windows[inputs_of(tile)]) {
                *weight = batch.pairs_in(window) * batch.weight_per_pair();
            }
            job.sink.weigh_tile(tile, inputs, &weights, outputs, 1.0);
        }

        let is_fixed = w.format().grid().is_some();
        let loss = if K::TAKES_FIXED_ROWS && is_fixed {
            self.run_fixed(job, tile)
        } else if K::TAKES_FLOAT_ROWS {
            self.run_floats(job, tile)
        } else {
            unreachable!("a sink takes the rows that it was made for")
        };

        if has_bags && !batch.windows_are_short {
            let changes = self.input_changes.take(TILE * w.stride());
            if batch.bags_are_windows {
                self.wide_windows.spread(simd, batch, tile, changes, &mut self.kernel.prefetch, job.sink);
            } else {
                self.bags.spread(simd, batch, tile, changes, &mut self.kernel.prefetch, job.sink);
            }
        }
        if !is_fixed {
            self.output_buffers.hand_over(Side::Output, w.stride(), job.sink);
        }
        job.sink.end_tile();
        loss
    }

    /// ΔY goes to its rows, or waits in the buffers. ΔX goes to the sink, but for bags other than short windows.
    #[inline(always)]
    fn run_floats<S: Simd, K: Sink<S>>(&mut self, job: &mut Job<S, impl ReadRows, K>, tile: usize) -> f32 {
        let (simd, batch, [w, c], stride) = (job.simd, job.batch, job.matrices, job.matrices[0].stride());
        if batch.windows_are_short {
            self.short_windows.compose(simd, w, self.means.take(TILE * stride), &mut job.lists.bags);
        }
        let [inputs, outputs] = &self.uses;
        let [widened_inputs, widened_outputs] = &mut self.widened;
        let Lists { rows: [input_list, output_list], damped_inputs, input_changes, output_changes, .. } =
            &mut job.lists;
        let damps_texts = K::INTENT == Intent::Write && batch.damped && batch.bags_are_texts;
        let damped_x = damps_texts.then(|| {
            let means = self.damped_means.take(TILE * stride);
            means.copy_from_slice(self.means.take(TILE * stride));
            means.chunks_exact_mut(stride).for_each(|mean| damp_text(simd, mean, batch.rate));
            Sources::new(stride, means.chunks_exact(stride), damped_inputs)
        });
        let x = match batch.bags.is_empty() {
            true => w.lend_floats(simd, rows_of(inputs), widened_inputs, input_list),
            false => Sources::new(stride, self.means.take(TILE * stride).chunks_exact(stride), input_list),
        };
        let y = c.lend_floats(simd, rows_of(outputs), widened_outputs, output_list);
        let operands = Operands {
            inputs: &x,
            damped_inputs: damped_x.as_ref().unwrap_or(&x),
            outputs: &y,
            input_changes: &Destinations::consecutive(stride, self.input_changes.take(TILE * stride), input_changes),
            output_changes: &self.output_buffers.route(Side::Output, outputs, &y, job.sink, output_changes),
            output_rates: job.sink.row_rates(Side::Output),
        };
        let loss = self.kernel.run(simd, batch, tile, job.factor, operands);
        if damps_texts {
            let changes = self.input_changes.take(TILE * stride).chunks_exact_mut(stride);
            for (change, bag) in changes.zip(&batch.bags[inputs_of(tile)]) {
                // Each row's share of it then has length 1 at most.
                shorten(simd, change, batch.share(*bag).recip());
            }
        }

        for (&used, change) in inputs.iter().zip(self.input_changes.take::<f32>(TILE * stride).chunks_exact_mut(stride))
        {
            if let Some(rates) = job.sink.row_rates(Side::Input) {
                for line in change.as_chunks_mut::<LINE>().0 {
                    (f32x16::from_slice(simd, line) * rates[used.row as usize]).store_slice(line);
                }
            }
            let is_padding = batch.windows[used.place as usize].len() == 0;
            if !is_padding {
                job.sink.add(Side::Input, used, change, 1.0);
            }
        }
        if batch.windows_are_short {
            self.short_windows.spread(simd, &mut self.input_changes, &mut job.lists.bags, job.sink);
        }
        loss
    }

    /// All changes go to the sink, but for those of bags other than short windows.
    #[inline(always)]
    fn run_fixed<S: Simd>(&mut self, job: &mut Job<S, impl ReadRows, impl Sink<S>>, tile: usize) -> f32 {
        let (simd, batch, [w, c], stride) = (job.simd, job.batch, job.matrices, job.matrices[0].stride());
        let [input_list, output_list] = &mut job.lists.fixed_rows;
        let [inputs, outputs] = &self.uses;
        let (x, grid) = if batch.bags.is_empty() {
            (w.lend(rows_of(inputs), input_list), w.grid())
        } else {
            let means = self.fixed_means.take(TILE * stride);
            let grid = if batch.windows_are_short {
                self.short_windows.compose_fixed(simd, w, means, &mut job.lists.bags)
            } else {
                round_means(self.means.take(TILE * stride), job.dithers.means.at(simd, tile as u32), means)
            };
            (Sources::new(stride, means.chunks_exact(stride), input_list), grid)
        };
        let y = c.lend(rows_of(outputs), output_list);
        let route = |side: Side, uses, rows| {
            let grid = job.matrices[side as usize].grid();
            Route { uses, rows, grid, is_all_direct: job.sink.is_all_direct(side) }
        };
        let input_changes = if batch.bags.is_empty() {
            InputChanges::Rows(route(Side::Input, inputs, &x))
        } else if batch.windows_are_short {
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
        let dithers = TileDithers::new(simd, &job.dithers.changes, tile);
        let mut delivery = Delivery { factor: job.factor, dithers, peak: Peak::new(simd), sink: job.sink };
        let mut changes = TileChanges { inputs: input_changes, outputs, lines: stride / LINE, delivery: &mut delivery };
        let rows = [Rows { list: &x, grid }, Rows { list: &y, grid: c.grid() }];
        let dither = job.dithers.factors.at(simd, tile as u32);
        let loss = self.kernel.run_fixed(simd, batch, tile, rows, dither, &mut changes);
        if batch.windows_are_short {
            // The gradients are rounded again, and must not go the same way twice.
            delivery.dithers = TileDithers::new(simd, &job.dithers.means, tile);
            self.short_windows.spread_fixed(simd, w, &mut self.input_changes, &mut job.lists.bags, &mut delivery);
        }
        self.reached_range |= delivery.peak.is_at_range();
        loss
    }
}

/// Asks for some rows' entries of a table.
#[inline(always)]
fn fetch_entries(table: Option<&[f32]>, rows: &[u32]) {
    let Some(table) = table else { return };
    rows.iter().for_each(|row| prefetch(table.as_ptr().wrapping_add((row & !NEGATIVE) as usize).cast()));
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
