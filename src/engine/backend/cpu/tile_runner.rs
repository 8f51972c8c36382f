//! Running tiles in place on one thread, with their hot rows damped.

use std::cell::Cell;

use fearless_simd::{Level, Simd, dispatch};

use super::damping::damp_tile_sum;
use super::hot_rows::HotRows;
use super::matrix::{CellRows, ReadRows};
use super::prefetch::Intent;
use super::worker::{Sink, Use, Worker};
use crate::config::{Precision, Side};
use crate::engine::backend::{REPEATING_HEAT, TILE_LIMIT};
use crate::engine::batch::{Batch, TILE, Weigher};

/// One thread's scratch space for running tiles in place.
#[derive(Default)]
pub struct TileRunner {
    worker: Worker,
    weigher: Weigher,
    hot: [HotRows; 2],
}

impl TileRunner {
    /// Runs a batch's tiles one after another, and returns the summed loss.
    pub fn run(&mut self, level: Level, matrices: &[CellRows; 2], batch: &Batch) -> f64 {
        let Self { worker, weigher, hot } = self;
        let spare = vec![0.0; matrices[0].stride()];
        dispatch!(level, simd => {
            let rows = RowAdder { simd, matrices, batch, spare, additions: 0 };
            let mut sink = InPlaceSink { rows, weigher, hot };
            worker.run(simd, matrices, batch, 0..batch.tiles.len(), batch.rate, &mut sink)
        })
    }
}

/// Adds most changes at once. Those of a hot row are summed over the tile, and damped.
struct InPlaceSink<'a, S> {
    rows: RowAdder<'a, S>,
    weigher: &'a mut Weigher,
    hot: &'a mut [HotRows; 2],
}

impl<S: Simd> Sink for InPlaceSink<'_, S> {
    const INTENT: Intent = Intent::Write;

    #[inline(always)]
    fn row_rates(&self, side: Side) -> Option<&[f32]> {
        self.rows.batch.row_rates.of(side)
    }

    #[inline(always)]
    fn begin_tile(&mut self, tile: usize, inputs: &[Use], outputs: &[Use]) {
        let batch = self.rows.batch;
        let stride = self.rows.spare.len();
        let limit = if batch.damped { TILE_LIMIT / batch.rate } else { f32::INFINITY };
        let [hot_inputs, hot_outputs] = self.hot;
        let (input_rates, output_rates) = (batch.row_rates.of(Side::Input), batch.row_rates.of(Side::Output));

        let places = batch.input_places(tile);
        let by_place = self.weigher.inputs(batch, tile..tile + 1, places.clone());
        let weight = |used: &Use| by_place[used.place as usize - places.start];
        hot_inputs.find(weighed(inputs, weight, input_rates), limit, stride);
        // One input many times over pushes every output along that same vector, however little each weighs.
        let inputs_repeat = hot_inputs.heaviest() > REPEATING_HEAT / batch.rate;
        let limit = if inputs_repeat { 0.0 } else { limit };

        let [noise, band] = batch.columns(tile);
        let noise_weight = batch.noise_row_weight(tile);
        let (noise_uses, band_uses) = outputs.split_at(noise.len());
        let noise_rows = weighed(noise_uses, |_| noise_weight, output_rates);
        // Weighing the band takes time, so first each of its rows counts as if every window held it.
        let most = TILE as f32 * batch.weight_per_window();
        if !hot_outputs.rules_out(noise_rows.clone().chain(weighed(band_uses, |_| most, output_rates)), limit) {
            let by_place = &*self.weigher.outputs(batch, tile..tile + 1, band.clone());
            let weight = |used: &Use| by_place[used.place as usize - band.start];
            hot_outputs.find(noise_rows.chain(weighed(band_uses, weight, output_rates)), limit, stride);
        }
    }

    #[inline(always)]
    fn is_all_direct(&self, side: Side) -> bool {
        let has_32_bits = self.rows.matrices[side as usize].precision() == Precision::F32;
        has_32_bits && self.hot[side as usize].is_empty() && self.rows.batch.frozen.of(side).is_none()
    }

    #[inline(always)]
    fn direct(&self, side: Side, row: u32) -> Option<&[Cell<f32>]> {
        if self.hot[side as usize].position(row).is_some() || self.rows.batch.frozen.has(side, row) {
            return None;
        }
        self.rows.matrices[side as usize].floats(row as usize)
    }

    #[inline(always)]
    fn add(&mut self, side: Side, used: Use, change: &[f32]) {
        let hot = &mut self.hot[side as usize];
        match hot.position(used.row) {
            Some(position) => hot.add(position, change),
            None => self.rows.add(side, used.row, change),
        }
    }

    #[inline(always)]
    fn end_tile(&mut self) {
        for (side, hot) in Side::BOTH.into_iter().zip(self.hot.iter_mut()) {
            for (row, weight, sum) in hot.sums(self.rows.spare.len()) {
                damp_tile_sum(self.rows.simd, sum, self.rows.batch.rate * weight);
                self.rows.add(side, row, sum);
            }
        }
    }
}

/// Each use's row and weight. A row with a rate of its own is as much hotter or cooler.
#[inline(always)]
fn weighed(
    uses: &[Use],
    weight: impl Fn(&Use) -> f32 + Clone,
    rates: Option<&[f32]>,
) -> impl Iterator<Item = (u32, f32)> + Clone {
    uses.iter().map(move |used| (used.row, weight(used) * rates.map_or(1.0, |rates| rates[used.row as usize])))
}

struct RowAdder<'a, S> {
    simd: S,
    matrices: &'a [CellRows<'a>; 2],
    batch: &'a Batch,
    /// Room for one row.
    spare: Vec<f32>,
    /// Counted so that each addition to a 16-bit row is rounded independently.
    additions: u64,
}

impl<S: Simd> RowAdder<'_, S> {
    #[inline(always)]
    fn add(&mut self, side: Side, row: u32, change: &[f32]) {
        if self.batch.frozen.has(side, row) {
            return;
        }
        self.additions += 1;
        let rounding = self.batch.rounding.with(self.additions);
        self.matrices[side as usize].add(self.simd, row as usize, change, rounding, &mut self.spare);
    }
}
