//! Feeding the kernel with each tile's rows, and handing its changes to a step.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::bags::{self, BagMatrix};
use super::kernel::{Kernel, Operands};
use super::matrix::ReadRows;
use super::prefetch::{Intent, Prefetch};
use super::product::{Destinations, RowPointers, Sources, panels};
use crate::basics::simd::{Aligned, LINE};
use crate::config::{Precision, Side};
use crate::engine::batch::{Batch, NEGATIVE, TILE, inputs_of};

/// One occurrence of a row in a tile.
#[derive(Clone, Copy)]
pub struct Use {
    /// In the batch's inputs or outputs.
    pub place: u32,
    pub row: u32,
}

/// Takes the changes that tiles compute. Each kind of step has its own.
pub trait Sink {
    /// What the step does to the rows of W and C while tiles run.
    const INTENT: Intent;

    /// A factor for each row's change, if the step wants the changes with it.
    fn row_rates(&self, _side: Side) -> Option<&[f32]> {
        None
    }

    /// Hears of a place that the next tile will use.
    fn expect(&mut self, _side: Side, _place: usize, _prefetch: &mut Prefetch) {}

    /// Hears of a tile, with its uses of W and of C, before it runs.
    fn begin_tile(&mut self, _tile: usize, _inputs: &[Use], _outputs: &[Use]) {}

    /// Whether [`Self::direct`] gives every row of the current tile. That is the usual case, and needs no look at each.
    fn is_all_direct(&self, _side: Side) -> bool {
        false
    }

    /// The row itself, if the kernel may add a change straight to it. Otherwise the change comes to `add`.
    fn direct(&self, _side: Side, _row: u32) -> Option<&[Cell<f32>]> {
        None
    }

    fn add(&mut self, side: Side, used: Use, change: &[f32]);

    fn end_tile(&mut self) {}
}

/// One thread's scratch space for running tiles.
#[derive(Default)]
pub struct Worker {
    kernel: Kernel,
    bags: BagMatrix,
    inputs: Uses,
    outputs: Uses,
    /// X, where the inputs are the means of bags.
    means: Aligned,
    /// ΔX.
    input_changes: Aligned,
}

/// A tile's uses of one matrix.
#[derive(Default)]
struct Uses {
    all: Vec<Use>,
    /// Their rows, widened from a 16-bit matrix.
    widened: Aligned,
    buffers: Buffers,
}

/// Room for the changes that the kernel may not add straight to their rows.
#[derive(Default)]
struct Buffers {
    uses: Vec<Use>,
    changes: Aligned,
}

/// Memory for the lists of rows that the kernel takes.
#[derive(Default)]
struct Lists {
    w_rows: RowPointers,
    c_rows: RowPointers,
    means: RowPointers,
    input_changes: RowPointers,
    destinations: RowPointers,
}

impl Worker {
    /// Runs tiles in order with their changes multiplied by `factor`, and returns the summed loss.
    #[inline(always)]
    pub fn run<S: Simd, K: Sink>(
        &mut self,
        simd: S,
        matrices: &[impl ReadRows; 2],
        batch: &Batch,
        tiles: Range<usize>,
        factor: f32,
        sink: &mut K,
    ) -> f64 {
        self.kernel.prefetch.intent = K::INTENT;
        let mut lists = Lists::default();
        let mut loss = 0.0;
        for tile in tiles.clone() {
            if tile + 1 < tiles.end {
                self.queue_prefetches(matrices, batch, tile + 1, sink);
            }
            self.list_uses(simd, batch, tile);
            sink.begin_tile(tile, &self.inputs.all, &self.outputs.all);
            loss += f64::from(self.compute(simd, matrices, batch, tile, factor, sink, &mut lists));
            self.kernel.prefetch.fetch_all();
            self.hand_over(batch, matrices[0].stride(), sink);
            sink.end_tile();
        }
        loss
    }

    /// Queues the rows of `tile` that the tile before it does not have.
    #[inline(always)]
    fn queue_prefetches(&mut self, [w, c]: &[impl ReadRows; 2], batch: &Batch, tile: usize, sink: &mut impl Sink) {
        let prefetch = &mut self.kernel.prefetch;
        let beyond = |before: Range<usize>, now: Range<usize>| before.end.clamp(now.start, now.end)..now.end;

        let [noise, band] = batch.columns(tile);
        let [_, band_before] = batch.columns(tile - 1);
        // Every tile of a softmax has the same noise rows.
        let new_noise = if batch.softmax { 0..0 } else { noise };
        for place in new_noise.chain(beyond(band_before, band)) {
            prefetch.push(c.cache_lines((batch.outputs[place] & !NEGATIVE) as usize));
            sink.expect(Side::Output, place, prefetch);
        }

        let input_places = |tile: usize| match batch.bags.is_empty() {
            true => inputs_of(tile),
            false => bags::span(&batch.bags[inputs_of(tile)]),
        };
        for place in beyond(input_places(tile - 1), input_places(tile)) {
            prefetch.push(w.cache_lines(batch.inputs[place] as usize));
            sink.expect(Side::Input, place, prefetch);
        }
    }

    #[inline(always)]
    fn list_uses<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize) {
        self.inputs.all.clear();
        if batch.bags.is_empty() {
            self.inputs.add(&batch.inputs, inputs_of(tile));
        } else {
            self.bags.lay_out(simd, batch, tile);
            let member = |&place: &u32| Use { place, row: batch.inputs[place as usize] };
            self.inputs.all.extend(self.bags.places.iter().map(member));
        }
        self.outputs.all.clear();
        for places in batch.columns(tile) {
            self.outputs.add(&batch.outputs, places);
        }
    }

    /// Runs the kernel on a tile, and returns its loss. With bags, X is their means, and ΔX is spread over their members.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "those of `run`, passed on")]
    fn compute<S: Simd>(
        &mut self,
        simd: S,
        [w, c]: &[impl ReadRows; 2],
        batch: &Batch,
        tile: usize,
        factor: f32,
        sink: &impl Sink,
        lists: &mut Lists,
    ) -> f32 {
        let Self { kernel, bags, inputs, outputs, .. } = self;
        let stride = w.stride();
        let has_bags = !batch.bags.is_empty();
        let w_rows = rows_of(w, &inputs.all, &mut inputs.widened, &mut lists.w_rows);
        let c_rows = rows_of(c, &outputs.all, &mut outputs.widened, &mut lists.c_rows);

        let means = self.means.take(if has_bags { TILE * stride } else { 0 });
        let means = Destinations::consecutive(stride, means, &mut lists.means);
        if has_bags {
            for panel in panels(stride) {
                bags.mean_shares.multiply(simd, &w_rows, &means, panel, &mut kernel.prefetch);
            }
        }

        let input_changes = self.input_changes.take(TILE * stride);
        let input_changes = Destinations::consecutive(stride, input_changes, &mut lists.input_changes);
        let c_changes = outputs.buffers.route(Side::Output, &outputs.all, &c_rows, sink, &mut lists.destinations);
        let operands = Operands {
            inputs: if has_bags { means.as_sources() } else { &w_rows },
            outputs: &c_rows,
            input_changes: &input_changes,
            output_changes: &c_changes,
            output_rates: sink.row_rates(Side::Output),
        };
        let loss = kernel.run(simd, batch, tile, factor, operands);

        if has_bags {
            let w_changes = inputs.buffers.route(Side::Input, &inputs.all, &w_rows, sink, &mut lists.destinations);
            let bag_changes = input_changes.as_sources();
            if let Some(rates) = sink.row_rates(Side::Input) {
                bags.scale_gradients(simd, inputs.all.iter().map(|used| rates[used.row as usize]));
            }
            for panel in panels(stride) {
                bags.gradient_shares.add_transposed(simd, bag_changes, &w_changes, panel, &mut kernel.prefetch);
            }
        } else if let Some(rates) = sink.row_rates(Side::Input) {
            let changes = self.input_changes.take::<f32>(TILE * stride).chunks_exact_mut(stride);
            for (used, change) in inputs.all.iter().zip(changes) {
                for line in change.as_chunks_mut::<LINE>().0 {
                    (f32x16::from_slice(simd, line) * rates[used.row as usize]).store_slice(line);
                }
            }
        }
        loss
    }

    /// Gives the sink every change that did not go straight to its row.
    #[inline(always)]
    fn hand_over(&self, batch: &Batch, stride: usize, sink: &mut impl Sink) {
        if batch.bags.is_empty() {
            for (&used, change) in self.inputs.all.iter().zip(self.input_changes.values().chunks_exact(stride)) {
                let is_padding = batch.windows[used.place as usize].len() == 0;
                if !is_padding {
                    sink.add(Side::Input, used, change);
                }
            }
        } else {
            self.inputs.buffers.hand_over(Side::Input, stride, sink);
        }
        self.outputs.buffers.hand_over(Side::Output, stride, sink);
    }
}

impl Uses {
    /// Adds `places` of the batch's inputs or outputs, which are `rows`.
    #[inline(always)]
    fn add(&mut self, rows: &[u32], places: Range<usize>) {
        let rows = &rows[places.clone()];
        let places = places.start as u32..places.end as u32;
        self.all.extend(places.zip(rows).map(|(place, row)| Use { place, row: row & !NEGATIVE }));
    }
}

/// The rows of some uses as 32-bit floats: where they lie, or copied into `widened`.
#[inline(always)]
fn rows_of<'a>(
    matrix: &'a impl ReadRows,
    uses: &[Use],
    widened: &'a mut Aligned,
    memory: &'a mut RowPointers,
) -> Sources<'a> {
    let stride = matrix.stride();
    let mut rows = Sources::new(stride, memory);
    match matrix.precision() {
        Precision::F32 => matrix.lend(uses.iter().map(|used| used.row as usize), &mut rows),
        Precision::F16 => {
            let widened = widened.take::<f32>(uses.len() * stride);
            for (used, values) in uses.iter().zip(widened.chunks_exact_mut(stride)) {
                matrix.read(used.row as usize, values);
            }
            rows.extend(widened.chunks_exact(stride));
        }
    }
    rows
}

impl Buffers {
    /// Where each use's change is added: its own row if the sink allows that, and else a buffer of zeros.
    #[inline(always)]
    fn route<'a>(
        &'a mut self,
        side: Side,
        uses: &[Use],
        rows: &Sources<'a>,
        sink: &'a impl Sink,
        memory: &'a mut RowPointers,
    ) -> Destinations<'a> {
        self.uses.clear();
        if sink.is_all_direct(side) {
            return Destinations::same_as(rows, memory);
        }
        let stride = rows.width();
        let mut free = self.changes.take::<f32>(uses.len() * stride);
        let mut destinations = Destinations::new(stride, memory);
        destinations.extend(uses.iter().map(
            #[inline(always)]
            |&used| {
                if let Some(row) = sink.direct(side, used.row) {
                    return row;
                }
                self.uses.push(used);
                let buffer = free.split_off_mut(..stride).expect("there is room for every use");
                buffer.fill(0.0);
                Cell::from_mut(buffer).as_slice_of_cells()
            },
        ));
        destinations
    }

    #[inline(always)]
    fn hand_over(&self, side: Side, stride: usize, sink: &mut impl Sink) {
        for (&used, change) in self.uses.iter().zip(self.changes.values().chunks_exact(stride)) {
            sink.add(side, used, change);
        }
    }
}
