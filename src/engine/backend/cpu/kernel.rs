//! One tile: its scores, its loss, and the changes to its rows.
//!
//! Inputs go in groups of four. A group meets all the negative columns, but only the stretch of the
//! band that its own windows cover, which skips most of the band's zeros. A vector of 16 lanes
//! holds one block: four inputs by four columns.

use fearless_simd::{f32x4, f32x16, i32x16, prelude::*, u32x4, u32x16};
use fearless_simd_macros::simd;

use super::activation::loss_and_slope;
use super::fixed::{self, Changes, FixedRows};
use super::lists::{Destinations, Sources};
use super::prefetch::Prefetch;
use super::product::{Block, Factors, GROUP, GROUPS, Stretch, panels, score};
use crate::basics::simd::LINE;
use crate::engine::batch::{Batch, NEGATIVE, Window, inputs_of};

/// The rows that a tile reads and changes. Its columns are its negative rows, then its band.
pub struct Operands<'a> {
    /// X, a row for each input.
    pub inputs: &'a Sources<'a>,
    /// X as ΔY takes it, which may be damped.
    pub damped_inputs: &'a Sources<'a>,
    /// Y, a row for each column.
    pub outputs: &'a Sources<'a>,
    /// Replaced with ΔX.
    pub input_changes: &'a Destinations<'a>,
    /// ΔY is added to these, which may be the rows of `outputs` themselves.
    pub output_changes: &'a Destinations<'a>,
    /// A factor for the change of each row of C.
    pub output_rates: Option<&'a [f32]>,
}

#[derive(Default)]
pub struct Kernel {
    /// S, and then G in its place.
    factors: Factors,
    /// The outputs of the tile's columns, padded for whole blocks.
    outputs: Vec<u32>,
    /// Their offsets, likewise, if the batch has any.
    offsets: Vec<f32>,
    /// Their rates, and G with each column times its rate.
    rates: Vec<f32>,
    rated: Factors,
    /// What takes the place of [`super::product`] in fixed point.
    pub scorer: fixed::Scorer,
    products: fixed::Products,
    pub prefetch: Prefetch,
}

impl Kernel {
    /// Computes a tile's changes, times `factor`, from the rows as they were. Returns its loss.
    #[simd]
    #[inline(never)]
    pub fn run<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize, factor: f32, rows: Operands) -> f32 {
        let loss = self.find_gradients(
            simd,
            batch,
            tile,
            factor,
            1,
            #[inline(always)]
            |group, column, block| score(simd, rows.inputs, group, rows.outputs, column, block),
        );
        let mut output_factors = &self.factors;
        if let Some(rates) = rows.output_rates {
            look_up(rates, &self.outputs, &mut self.rates);
            self.rated.blocks.clear();
            self.rated.blocks.extend_from_slice(self.factors.blocks_in_use());
            self.rated.stretches = self.factors.stretches.clone();
            scale_columns(simd, &mut self.rated, &self.rates);
            output_factors = &self.rated;
        }

        // Both products finish with one panel of the rows while it is in the first-level cache.
        for panel in panels(rows.inputs.width()) {
            // ΔX comes first, since ΔY may go to the outputs themselves.
            self.factors.multiply(simd, rows.outputs, rows.input_changes, panel.clone(), &mut self.prefetch);
            output_factors.add_transposed(simd, rows.damped_inputs, rows.output_changes, panel, &mut self.prefetch);
        }
        loss
    }

    /// The same for X and Y in fixed point. The changes go to `changes`, without any rate.
    #[inline(always)]
    pub fn run_fixed<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        tile: usize,
        rows: [FixedRows; 2],
        dither: f32x16<S>,
        changes: &mut impl Changes<S>,
    ) -> f32 {
        let loss = self.find_fixed_gradients(simd, batch, tile, rows, dither);
        self.products.run(simd, rows, &mut self.prefetch, changes);
        loss
    }

    #[simd]
    #[inline(never)]
    fn find_fixed_gradients<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        tile: usize,
        rows: [FixedRows; 2],
        dither: f32x16<S>,
    ) -> f32 {
        let [inputs, outputs] = rows;
        let mut scorer = std::mem::take(&mut self.scorer);
        scorer.set_inputs(simd, inputs);
        let loss = self.find_gradients(
            simd,
            batch,
            tile,
            1.0,
            2,
            #[inline(always)]
            |group, column, block| scorer.score(simd, group, outputs, column, block),
        );
        self.scorer = scorer;
        self.products.set(simd, batch, tile, &self.factors, dither);
        loss
    }

    /// Leaves G, times `factor`, in `self.factors`, and returns the tile's loss.
    /// `score` fills the block of a group and of the four columns from a given one on.
    /// A group's stretch starts a multiple of `alignment` columns into the band.
    #[inline(always)]
    fn find_gradients<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        tile: usize,
        factor: f32,
        alignment: u32,
        mut score: impl FnMut(usize, usize, &mut Block),
    ) -> f32 {
        let [negatives, band] = batch.columns(tile);
        self.outputs.clear();
        self.outputs.extend_from_slice(&batch.outputs[negatives.clone()]);
        self.outputs.extend_from_slice(&batch.outputs[band.clone()]);
        self.outputs.extend_from_slice(&[0; GROUP]);
        if let Some(offsets) = &batch.offsets {
            look_up(offsets, &self.outputs, &mut self.offsets);
        }
        let most_blocks = GROUPS * (self.outputs.len() / GROUP + 1);
        if self.factors.blocks.len() < most_blocks {
            self.factors.blocks.resize(most_blocks, Block::default());
        }

        let mut stretches: [[Stretch; 2]; GROUPS] = Default::default();
        let mut blocks_used = 0;
        let groups = batch.windows[inputs_of(tile)].as_chunks::<GROUP>().0;
        for (group, windows) in groups.iter().enumerate() {
            if windows.iter().all(|window| window.len() == 0) {
                continue;
            }
            let mut covered = Window::span(windows);
            covered.start -= (covered.start - band.start as u32) % alignment;
            let first_covered = negatives.len() + covered.start as usize - band.start;
            let own_columns = [0..negatives.len(), first_covered..first_covered + covered.len()];
            for (stretch, columns) in stretches[group].iter_mut().zip(own_columns) {
                *stretch = Stretch { columns: columns.clone(), first_block: blocks_used };
                for column in columns.step_by(GROUP) {
                    self.prefetch.fetch_burst();
                    score(group, column, &mut self.factors.blocks[blocks_used]);
                    if batch.offsets.is_some() {
                        let block = &mut self.factors.blocks[blocks_used];
                        (f32x16::from_slice(simd, block) + by_column(simd, &self.offsets[column..])).store_slice(block);
                    }
                    blocks_used += 1;
                }
            }
        }

        let mut loss = f32x16::splat(simd, 0.0);
        for (windows, [negative_stretch, band_stretch]) in groups.iter().zip(&stretches) {
            if band_stretch.columns.is_empty() {
                continue;
            }
            let first_place = (band.start + band_stretch.columns.start - negatives.len()) as u32;
            if batch.scores_all {
                let own_blocks = &mut self.factors.blocks[negative_stretch.first_block..band_stretch.blocks().end];
                let (all_words, band) = own_blocks.split_at_mut(negatives.len().div_ceil(GROUP));
                let tile_loss = super::softmax::activate(simd, batch, windows, all_words, band, first_place, factor);
                loss += tile_loss / LINE as f32;
            } else {
                let negative_loss = self.activate_negatives(simd, batch, windows, negative_stretch, factor);
                loss += self.activate_band(simd, batch, windows, band_stretch, first_place, factor, negative_loss);
            }
        }

        self.factors.stretches = stretches;
        loss.reduce_sum()
    }

    /// Turns a group's scores on the negative rows into gradients where they lie, and returns their loss.
    #[inline(always)]
    fn activate_negatives<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        windows: &[Window; GROUP],
        stretch: &Stretch,
        factor: f32,
    ) -> f32x16<S> {
        let spared = for_each_input(simd, windows, |window| batch.spared(window));
        let weight_of = |window: Window| (batch.pairs_in(window) * batch.negative_weight).to_bits();
        let weights: f32x16<S> = for_each_input(simd, windows, weight_of).bitcast();
        let lanes = for_each_column(simd, &[0, 1, 2, 3]);
        let zero = f32x16::splat(simd, 0.0);

        let mut total = zero;
        let blocks = &mut self.factors.blocks[stretch.first_block..];
        for (block, column) in blocks.iter_mut().zip(stretch.columns.clone().step_by(GROUP)) {
            let rows = for_each_column(simd, &self.outputs[column..column + GROUP]);
            let is_real = (lanes + column as u32).simd_lt(stretch.columns.end as u32);
            let weight = (is_real & rows.simd_ne(spared)).select(weights, zero);
            let (loss, slope) = loss_and_slope(simd, -f32x16::from_slice(simd, block));
            total = loss.mul_add(weight, total);
            (slope * weight * -factor).store_slice(block);
        }
        total
    }

    /// The same for its scores on the band, which start at `first_place` of the outputs. Adds to `total`.
    #[inline(always)]
    #[expect(clippy::too_many_arguments, reason = "those of `activate_negatives`, and two more")]
    fn activate_band<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        windows: &[Window; GROUP],
        stretch: &Stretch,
        first_place: u32,
        factor: f32,
        mut total: f32x16<S>,
    ) -> f32x16<S> {
        let before_start = for_each_input(simd, windows, |window| window.before().start);
        let centres = for_each_input(simd, windows, Window::centre);
        let after_start = for_each_input(simd, windows, |window| window.after().start);
        let after_end = for_each_input(simd, windows, |window| window.after().end);
        let mut places = for_each_column(simd, &[0, 1, 2, 3]) + first_place;
        let zero = f32x16::splat(simd, 0.0);

        let blocks = &mut self.factors.blocks[stretch.first_block..];
        for (block, column) in blocks.iter_mut().zip(stretch.columns.clone().step_by(GROUP)) {
            let is_before = places.simd_ge(before_start) & places.simd_lt(centres);
            let is_after = places.simd_ge(after_start) & places.simd_lt(after_end);
            let in_window = is_before | is_after;
            let labels = for_each_column(simd, &self.outputs[column..column + GROUP]) & NEGATIVE;
            let margins = negate_where(f32x16::from_slice(simd, block), labels);
            let (mut loss, mut slope) = loss_and_slope(simd, margins);
            if batch.taper > 0.0 {
                let distances: f32x16<S> = (places - centres).bitcast::<i32x16<S>>().abs().to_float();
                let weights = (distances - 1.0).mul_add(-batch.taper, 1.0);
                loss *= weights;
                slope *= weights;
            }
            total += in_window.select(loss, zero);
            in_window.select(negate_where(slope * factor, labels), zero).store_slice(block);
            places += GROUP as u32;
        }
        total
    }
}

/// A block whose lanes hold a value of their input.
#[inline(always)]
fn for_each_input<S: Simd, T: Copy>(simd: S, inputs: &[T; GROUP], value: impl Fn(T) -> u32) -> u32x16<S> {
    let mut lanes = [0; GROUP * GROUP];
    for (lanes, &input) in lanes.as_chunks_mut::<GROUP>().0.iter_mut().zip(inputs) {
        *lanes = [value(input); GROUP];
    }
    u32x16::from_slice(simd, &lanes)
}

/// A block whose lanes hold the value of their column.
#[inline(always)]
fn for_each_column<S: Simd>(simd: S, columns: &[u32]) -> u32x16<S> {
    u32x16::block_splat(u32x4::from_slice(simd, columns))
}

/// The same for the first four of some floats.
#[inline(always)]
fn by_column<S: Simd>(simd: S, values: &[f32]) -> f32x16<S> {
    f32x16::block_splat(f32x4::from_slice(simd, &values[..GROUP]))
}

/// Replaces `found` with a table's value for each of `outputs`.
#[inline(always)]
fn look_up(table: &[f32], outputs: &[u32], found: &mut Vec<f32>) {
    found.clear();
    found.extend(outputs.iter().map(|output| table[(output & !NEGATIVE) as usize]));
}

/// Multiplies each column by its value in `scales`, which is padded for whole blocks.
#[inline(always)]
fn scale_columns<S: Simd>(simd: S, factors: &mut Factors, scales: &[f32]) {
    for stretch in factors.stretches.as_flattened() {
        let blocks = &mut factors.blocks[stretch.first_block..];
        for (block, column) in blocks.iter_mut().zip(stretch.columns.clone().step_by(GROUP)) {
            (f32x16::from_slice(simd, block) * by_column(simd, &scales[column..])).store_slice(block);
        }
    }
}

/// Negates the lanes whose label is [`NEGATIVE`], which is also the sign bit of a float.
#[inline(always)]
fn negate_where<S: Simd>(values: f32x16<S>, labels: u32x16<S>) -> f32x16<S> {
    (values.bitcast::<u32x16<S>>() ^ labels).bitcast()
}
