//! Running tiles in place on one thread, with their hot rows damped.

use fearless_simd::{Level, f32x16, i32x16, prelude::*};

use super::adder::Adder;
use super::damping::damp_tile_sum;
use super::fixed::RatedRow;
use super::format::Format;
use super::hot_rows::HotRows;
use super::lists::RowPointers;
use super::matrix::{CellRows, ReadRows};
use super::prefetch::Prefetch;
use super::row_sums;
use super::sink::{Sink, Use, rows_of};
use super::worker::Worker;
use crate::basics::random::Key;
use crate::basics::simd::{LINE, add_scaled, dispatch};
use crate::config::Side;
use crate::engine::backend::{REPEATING_HEAT, TILE_LIMIT};
use crate::engine::batch::{Batch, TILE, Weigher};

/// One thread's scratch space for running tiles in place.
#[derive(Default)]
pub struct TileRunner {
    worker: Worker,
    weigher: Weigher,
    hot: [HotRows; 2],
    /// Whether rows in fixed point have reached their range.
    pub reached_range: bool,
}

impl TileRunner {
    /// Runs a batch's tiles one after another, and returns the summed loss.
    pub fn run(&mut self, level: Level, matrices: &[CellRows; 2], batch: &Batch) -> f64 {
        let Self { worker, weigher, hot, reached_range } = self;
        let stride = matrices[0].stride();
        dispatch!(level, simd => {
            let rows = RowAdder { adder: Adder::new(simd, batch.rounding, stride), matrices, batch, additions: 0 };
            let (direct_rows, float_rows, rates) = Default::default();
            let mut sink = InPlaceSink { simd, stride, rows, weigher, hot, direct_rows, float_rows, rates };
            let loss = worker.run(simd, matrices, batch, 0..batch.tiles.len(), batch.rate, &mut sink);
            *reached_range |= sink.rows.adder.reached_range() | worker.reached_range();
            loss
        })
    }
}

/// Adds most changes at once. Those of a hot row are summed over the tile, and damped.
struct InPlaceSink<'a, S: Simd> {
    simd: S,
    stride: usize,
    rows: RowAdder<'a, S>,
    weigher: &'a mut Weigher,
    hot: &'a mut [HotRows; 2],
    /// Scratch for the rows that take one change, in fixed point and in floats.
    direct_rows: Vec<RatedRow<'a>>,
    float_rows: RowPointers,
    rates: Vec<f32>,
}

impl<S: Simd> Sink<S> for InPlaceSink<'_, S> {
    const IS_IN_PLACE: bool = true;

    #[inline(always)]
    fn row_rates(&self, side: Side) -> Option<&[f32]> {
        self.rows.batch.row_rates.of(side)
    }

    #[inline(always)]
    fn weigh_tile(&mut self, tile: usize, inputs: &[Use], weights: &[f32], outputs: &[Use], output_share: f32) {
        let batch = self.rows.batch;
        let stride = self.stride;
        let limit = if batch.damped { TILE_LIMIT / batch.rate } else { f32::INFINITY };
        let [hot_inputs, hot_outputs] = self.hot;
        let (input_rates, output_rates) = (batch.row_rates.of(Side::Input), batch.row_rates.of(Side::Output));

        let input_rate = |used: &Use| input_rates.map_or(1.0, |rates| rates[used.row as usize]);
        let weighed_inputs = inputs.iter().zip(weights).map(|(used, weight)| (used.row, weight * input_rate(used)));
        hot_inputs.find(weighed_inputs, limit, stride);
        // One input many times over pushes every output along that same vector, however little each weighs.
        let inputs_repeat = hot_inputs.heaviest() > REPEATING_HEAT / batch.rate;
        let limit = if inputs_repeat { 0.0 } else { limit };

        let [negatives, band] = batch.columns(tile);
        let negative_weight = batch.negative_row_weight(tile) * output_share;
        let (negative_uses, band_uses) = outputs.split_at(negatives.len());
        let negative_rows = weighed(negative_uses, |_| negative_weight, output_rates);
        // Weighing the band takes time, so first each of its rows counts as if every window held it.
        let most = TILE as f32 * batch.weight_per_window() * output_share;
        if !hot_outputs.rules_out(negative_rows.clone().chain(weighed(band_uses, |_| most, output_rates)), limit) {
            let by_place = &*self.weigher.outputs(batch, tile..tile + 1, band.clone());
            let weight = |used: &Use| by_place[used.place as usize - band.start] * output_share;
            hot_outputs.find(negative_rows.chain(weighed(band_uses, weight, output_rates)), limit, stride);
        }
    }

    #[inline(always)]
    fn is_all_direct(&self, side: Side) -> bool {
        self.hot[side as usize].is_empty() && self.rows.batch.frozen.of(side).is_none()
    }

    #[inline(always)]
    fn is_direct(&self, side: Side, row: u32) -> bool {
        self.hot[side as usize].position(row).is_none() && !self.rows.batch.frozen.has(side, row)
    }

    #[inline(always)]
    fn add(&mut self, side: Side, used: Use, change: &[f32], factor: f32) {
        let hot = &mut self.hot[side as usize];
        match hot.position(used.row) {
            Some(position) => add_scaled(hot.sum(position, self.stride), factor, change),
            None => self.rows.add(side, used.row, change, factor),
        }
    }

    #[inline(always)]
    fn add_to_inputs(&mut self, uses: &[Use], change: &[f32], prefetch: &mut Prefetch) {
        let w = self.rows.matrices[Side::Input as usize];
        let rates = self.rows.batch.row_rates.of(Side::Input);
        if w.format() == Format::F32 && self.is_all_direct(Side::Input) {
            self.rates.clear();
            if let Some(rates) = rates {
                self.rates.extend(rows_of(uses).map(|row| rates[row]));
            }
            let rows = w.lend(rows_of(uses), &mut self.float_rows);
            return row_sums::add_to_rows(self.simd, &rows, &self.rates, change, prefetch);
        }
        let Some(grid) = w.format().grid() else {
            for &used in uses {
                prefetch.fetch_burst();
                self.add(Side::Input, used, change, self.row_rate(Side::Input, used.row));
            }
            return;
        };
        let rate_of = |used: &Use| rates.map_or(1.0, |rates| rates[used.row as usize]);
        let lines_and_rate = |used: &Use| (w.fixed_lines(used.row as usize), rate_of(used));
        self.direct_rows.clear();
        if self.is_all_direct(Side::Input) {
            self.direct_rows.extend(uses.iter().map(lines_and_rate));
        } else {
            for used in uses {
                match self.is_direct(Side::Input, used.row) {
                    true => self.direct_rows.push(lines_and_rate(used)),
                    false => self.add(Side::Input, *used, change, rate_of(used)),
                }
            }
        }
        let rounding = self.rows.next_rounding();
        match rates {
            Some(_) => self.rows.adder.add_at_rates(&self.direct_rows, grid, change, rounding, prefetch),
            None => self.rows.adder.add_to_each(&self.direct_rows, grid, change, rounding, prefetch),
        }
    }

    #[inline(always)]
    fn add_lines<const N: usize>(&mut self, side: Side, used: Use, first: usize, lines: [i32x16<S>; N], factor: f32) {
        let hot = &mut self.hot[side as usize];
        // Any other row that is not direct is frozen.
        let Some(position) = hot.position(used.row) else { return };
        let sum = &mut hot.sum(position, self.stride).as_chunks_mut::<LINE>().0[first..first + N];
        for line in 0..N {
            let change: f32x16<S> = lines[line].to_float();
            change.mul_add(factor, f32x16::from_slice(self.simd, &sum[line])).store_slice(&mut sum[line]);
        }
    }

    #[inline(always)]
    fn end_tile(&mut self) {
        for (side, hot) in Side::BOTH.into_iter().zip(self.hot.iter_mut()) {
            for (row, weight, sum) in hot.sums(self.stride) {
                damp_tile_sum(self.simd, sum, self.rows.batch.rate * weight);
                self.rows.add(side, row, sum, 1.0);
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

/// Adds to the rows that are not frozen.
struct RowAdder<'a, S: Simd> {
    adder: Adder<S>,
    matrices: &'a [CellRows<'a>; 2],
    batch: &'a Batch,
    /// Counted so that each addition to a 16-bit row is rounded independently.
    additions: u64,
}

impl<S: Simd> RowAdder<'_, S> {
    #[inline(always)]
    fn next_rounding(&mut self) -> Key {
        self.additions += 1;
        self.batch.rounding.with(self.additions)
    }

    #[inline(always)]
    fn add(&mut self, side: Side, row: u32, change: &[f32], factor: f32) {
        if self.batch.frozen.has(side, row) {
            return;
        }
        let rounding = self.next_rounding();
        self.adder.add(&self.matrices[side as usize], row as usize, change, factor, rounding);
    }
}
