//! Feeding the kernel with each tile's rows, and handing its changes on.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::Simd;

use super::bags::{self, Bags};
use super::kernel::{Kernel, Operands};
use super::matrix::{Matrix, Row};
use super::prefetch::Prefetch;
use super::product::{check_rows, panels, rows_of};
use crate::batch::{Batch, NEGATIVE, Side, TILE, inputs_of};
use crate::simd::Aligned;

/// Takes the changes that a tile computes.
pub trait Sink {
    /// Whether the kernel may add to a 32-bit C, and to a bag's rows of W, itself. `add` then does not see those.
    const IN_PLACE: bool;

    /// Takes the change for a place in the batch's inputs or outputs.
    fn add(&mut self, side: Side, place: usize, change: &[f32]);

    /// Hears of a place that `add` will soon be given.
    fn expect(&mut self, _side: Side, _place: usize, _prefetch: &mut Prefetch) {}
}

/// One thread's scratch space for running tiles.
#[derive(Default)]
pub struct Worker {
    kernel: Kernel,
    bags: Bags,
    /// The bags' rows of W, and their means.
    members: Vec<u32>,
    means: Aligned,
    /// Rows of a 16-bit matrix, widened.
    staged: Aligned,
    changes: Aligned,
}

impl Worker {
    /// Runs tiles in order with their changes multiplied by `factor`, and returns the summed loss.
    #[inline(always)]
    pub fn run<S: Simd, K: Sink>(
        &mut self,
        simd: S,
        matrices: &[Matrix; 2],
        batch: &Batch,
        tiles: Range<usize>,
        factor: f32,
        sink: &mut K,
    ) -> f64 {
        let [w, c] = matrices;
        let stride = w.stride();
        let has_bags = !batch.bags.is_empty();
        let [direct_inputs, direct_outputs] =
            Side::BOTH.map(|side| K::IN_PLACE && !w.is_half() && batch.frozen.of(side).is_none());
        self.kernel.prefetch.exclusive = K::IN_PLACE;
        let mut rows = Vec::new();
        let mut loss = 0.0;
        for tile in tiles.clone() {
            if tile + 1 < tiles.end {
                self.expect(matrices, batch, tile + 1, sink);
            }
            let [noise, band] = batch.columns(tile);
            let width = noise.len() + band.len();
            let members = if has_bags {
                self.bags.lay_out(simd, batch, tile);
                self.members.clear();
                self.members.extend(self.bags.places.iter().map(|&place| batch.inputs[place as usize]));
                &self.members[..]
            } else {
                &batch.inputs[inputs_of(tile)]
            };
            // The rows of W, the rows of C, and then for each that is not changed directly, a row for its change.
            let mut held: Vec<Row> = recycle(rows);
            let mut staged = self
                .staged
                .take::<f32>(if w.is_half() { (members.len() + width) * stride } else { 0 })
                .chunks_exact_mut(stride);
            for (matrix, ids) in [(w, members), (c, &batch.outputs[noise.clone()]), (c, &batch.outputs[band.clone()])] {
                if matrix.is_half() {
                    for (id, values) in ids.iter().zip(&mut staged) {
                        matrix.read((id & !NEGATIVE) as usize, values);
                        held.push(Cell::from_mut(values).as_slice_of_cells());
                    }
                } else {
                    held.extend(ids.iter().map(|id| matrix.row((id & !NEGATIVE) as usize)));
                }
            }
            let buffered =
                [if direct_outputs { 0 } else { width }, if has_bags && !direct_inputs { members.len() } else { 0 }];
            let (input_changes, changes) =
                self.changes.take::<f32>((TILE + buffered[0] + buffered[1]) * stride).split_at_mut(TILE * stride);
            changes.fill(0.0);
            held.extend(Cell::from_mut(changes).as_slice_of_cells().chunks_exact(stride));
            let (member_rows, rest) = held.split_at(members.len());
            let (outputs, rest) = rest.split_at(width);
            let (output_changes, member_changes) = rest.split_at(buffered[0]);

            let (means, tile_changes) = (rows_of(self.means.take(TILE * stride)), rows_of(input_changes));
            if has_bags {
                check_rows(stride, [member_rows, member_changes, &means]);
                for panel in panels(stride) {
                    self.bags.shares.multiply::<S, true>(simd, &means, member_rows, panel, &mut self.kernel.prefetch);
                }
            }
            let operands = Operands {
                inputs: member_rows.first_chunk().filter(|_| !has_bags).unwrap_or(&means),
                outputs,
                output_changes: if direct_outputs { outputs } else { output_changes },
                input_changes: &tile_changes,
            };
            loss += f64::from(self.kernel.run(simd, batch, tile, factor, operands));
            if has_bags {
                let destinations = if direct_inputs { member_rows } else { member_changes };
                for panel in panels(stride) {
                    self.bags.parts.multiply::<S, false>(
                        simd,
                        &tile_changes,
                        destinations,
                        panel,
                        &mut self.kernel.prefetch,
                    );
                }
            }
            self.kernel.prefetch.rest();
            rows = recycle(held);

            for (place, change) in inputs_of(tile).zip(input_changes.chunks_exact(stride)) {
                if !has_bags && batch.windows[place].len() > 0 {
                    sink.add(Side::Input, place, change);
                }
            }
            let (output_changes, member_changes) = changes.split_at(buffered[0] * stride);
            for (place, change) in noise.chain(band).zip(output_changes.chunks_exact(stride)) {
                sink.add(Side::Output, place, change);
            }
            for (&place, change) in self.bags.places.iter().zip(member_changes.chunks_exact(stride)) {
                sink.add(Side::Input, place as usize, change);
            }
        }
        loss
    }

    /// Queues the rows of `tile` that the tile before it does not have.
    #[inline(always)]
    fn expect(&mut self, [w, c]: &[Matrix; 2], batch: &Batch, tile: usize, sink: &mut impl Sink) {
        let prefetch = &mut self.kernel.prefetch;
        let [noise, band] = batch.columns(tile);
        let fresh = |before: Range<usize>, now: Range<usize>| before.end.clamp(now.start, now.end)..now.end;
        let noise = if batch.softmax { 0..0 } else { noise };
        for place in noise.chain(fresh(batch.columns(tile - 1)[1].clone(), band)) {
            prefetch.push(c.lines((batch.outputs[place] & !NEGATIVE) as usize));
            sink.expect(Side::Output, place, prefetch);
        }
        let members =
            |tile| if batch.bags.is_empty() { inputs_of(tile) } else { bags::span(&batch.bags[inputs_of(tile)]) };
        for place in fresh(members(tile - 1), members(tile)) {
            prefetch.push(w.lines(batch.inputs[place] as usize));
            sink.expect(Side::Input, place, prefetch);
        }
    }
}

/// An emptied list that keeps its memory but no longer borrows anything.
#[inline(always)]
fn recycle<'a>(mut rows: Vec<Row>) -> Vec<Row<'a>> {
    rows.clear();
    rows.into_iter().map(|_| -> Row<'a> { &[] }).collect()
}
