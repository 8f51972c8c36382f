//! One tile's three matrix products, blocked for registers.
//!
//! Inputs go in groups of four. A group meets all the noise columns, but only the stretch of the
//! band that its own windows cover, which skips most of the band's zeros.

use fearless_simd::{f32x16, prelude::*, u32x4, u32x16};

use super::activation::loss_and_slope;
use super::matrix::Row;
use super::prefetch::Prefetch;
use super::product::{Block, Factors, GROUP, GROUPS, Stretch, check_rows, load, many_registers, panels};
use crate::batch::{Batch, NEGATIVE, TILE, Window, inputs_of};
use crate::simd::LINE;

/// The rows that a tile reads and changes. Columns are its noise rows, then its band.
pub struct Operands<'a, 'r> {
    pub inputs: &'a [Row<'r>; TILE],
    pub outputs: &'a [Row<'r>],
    /// Where each column's change is added. These may be `outputs` themselves.
    pub output_changes: &'a [Row<'r>],
    /// Replaced with the inputs' changes.
    pub input_changes: &'a [Row<'r>; TILE],
}

#[derive(Default)]
pub struct Kernel {
    /// Scores, and then gradients.
    factors: Factors,
    /// The outputs of the tile's columns, padded for whole blocks.
    ids: Vec<u32>,
    pub prefetch: Prefetch,
}

impl Kernel {
    /// Computes a tile's changes, times `factor`, from the rows as they were. Returns its loss.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize, factor: f32, operands: Operands) -> f32 {
        let Operands { inputs, outputs, output_changes, input_changes } = operands;
        let stride = inputs[0].len();
        let [noise, band] = batch.columns(tile);
        check_rows(stride, [inputs, outputs, output_changes, input_changes]);
        self.ids.clear();
        self.ids.extend_from_slice(&batch.outputs[noise.clone()]);
        self.ids.extend_from_slice(&batch.outputs[band.clone()]);
        self.ids.extend_from_slice(&[0; GROUP]);
        self.factors
            .blocks
            .resize(self.factors.blocks.len().max(GROUPS * (self.ids.len() / GROUP + 1)), Block::default());

        let groups = inputs.as_chunks::<GROUP>().0;
        let mut stretches: [[Stretch; 2]; GROUPS] = Default::default();
        let mut loss = f32x16::splat(simd, 0.0);
        let mut used = 0;
        for (group, windows) in batch.windows[inputs_of(tile)].as_chunks::<GROUP>().0.iter().enumerate() {
            if windows.iter().all(|window| window.len() == 0) {
                continue;
            }
            let span = Window::span(windows);
            let first = noise.len() + span.start as usize - band.start;
            for (stretch, columns) in stretches[group].iter_mut().zip([0..noise.len(), first..first + span.len()]) {
                *stretch = Stretch { columns: columns.clone(), first_block: used };
                for column in columns.step_by(GROUP) {
                    let last = outputs.len() - 1;
                    let four = [
                        outputs[column],
                        outputs[last.min(column + 1)],
                        outputs[last.min(column + 2)],
                        outputs[last.min(column + 3)],
                    ];
                    score(simd, &groups[group], &four, stride, &mut self.factors.blocks[used]);
                    used += 1;
                }
            }
            if batch.softmax {
                let (all, band) = self.factors.blocks[stretches[group][0].first_block..used]
                    .split_at_mut(noise.len().div_ceil(GROUP));
                let own = super::softmax::activate(simd, windows, all, noise.len(), band, span.start, factor);
                loss += own / LINE as f32;
            } else {
                loss += self.activate(simd, batch, windows, span.start, &stretches[group], factor);
            }
        }

        // Both products finish with one panel of the rows while it is in the first-level cache.
        self.factors.stretches = stretches;
        for panel in panels(stride) {
            // The inputs' changes come first, since the outputs' changes may go to the outputs themselves.
            self.factors.multiply::<S, true>(simd, input_changes, outputs, panel.clone(), &mut self.prefetch);
            self.factors.multiply::<S, false>(simd, inputs, output_changes, panel, &mut self.prefetch);
        }
        loss.reduce_sum()
    }

    /// Turns a group's scores into gradients where they lie. `place` is where its band starts in the batch.
    #[inline(always)]
    fn activate<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        windows: &[Window; GROUP],
        place: u32,
        [noise, band]: &[Stretch; 2],
        factor: f32,
    ) -> f32x16<S> {
        let mut fields = [[0u32; GROUP * GROUP]; 6];
        for (input, window) in windows.iter().enumerate() {
            let (before, after) = (window.before(), window.after());
            let own = batch.spared(*window);
            let weight = (window.len() as f32 * batch.noise_weight).to_bits();
            for (field, value) in fields.iter_mut().zip([before.start, before.end, after.start, after.end, own, weight])
            {
                field[input * GROUP..][..GROUP].fill(value);
            }
        }
        let [start, centre, resume, end, own, noise_weight] = &fields;
        let (start, centre) = (u32x16::from_slice(simd, start), u32x16::from_slice(simd, centre));
        let (resume, end) = (u32x16::from_slice(simd, resume), u32x16::from_slice(simd, end));
        let (own, noise_weight) =
            (u32x16::from_slice(simd, own), u32x16::from_slice(simd, noise_weight).bitcast::<f32x16<S>>());
        let lanes = u32x16::block_splat(u32x4::from_slice(simd, &[0, 1, 2, 3]));
        let zero = f32x16::splat(simd, 0.0);
        let mut total = zero;

        for (block, column) in
            self.factors.blocks[noise.first_block..].iter_mut().zip(noise.columns.clone().step_by(GROUP))
        {
            let ids = u32x16::block_splat(u32x4::from_slice(simd, &self.ids[column..column + GROUP]));
            let counts = ids.simd_ne(own) & (lanes + column as u32).simd_lt(noise.columns.end as u32);
            let weight = counts.select(noise_weight, zero);
            let (loss, slope) = loss_and_slope(simd, -f32x16::from_slice(simd, block));
            total = loss.mul_add(weight, total);
            (slope * weight * -factor).store_slice(block);
        }
        let mut places = lanes + place;
        for (block, column) in
            self.factors.blocks[band.first_block..].iter_mut().zip(band.columns.clone().step_by(GROUP))
        {
            let signs = u32x16::block_splat(u32x4::from_slice(simd, &self.ids[column..column + GROUP])) & NEGATIVE;
            let inside =
                (places.simd_ge(start) & places.simd_lt(centre)) | (places.simd_ge(resume) & places.simd_lt(end));
            let (loss, slope) =
                loss_and_slope(simd, (f32x16::from_slice(simd, block).bitcast::<u32x16<S>>() ^ signs).bitcast());
            total += inside.select(loss, zero);
            inside.select(((slope * factor).bitcast::<u32x16<S>>() ^ signs).bitcast(), zero).store_slice(block);
            places += GROUP as u32;
        }
        total
    }
}

/// The dot products of four inputs with four columns.
#[inline(always)]
fn score<S: Simd>(simd: S, inputs: &[Row; GROUP], columns: &[Row; GROUP], stride: usize, block: &mut Block) {
    if many_registers::<S>() {
        dots::<S, 4>(simd, inputs, columns, stride, block);
    } else {
        dots::<S, 2>(simd, &[inputs[0], inputs[1]], columns, stride, &mut block[..2 * GROUP]);
        dots::<S, 2>(simd, &[inputs[2], inputs[3]], columns, stride, &mut block[2 * GROUP..]);
    }
}

#[inline(always)]
fn dots<S: Simd, const INPUTS: usize>(
    simd: S,
    inputs: &[Row; INPUTS],
    columns: &[Row; GROUP],
    stride: usize,
    out: &mut [f32],
) {
    let mut sums = [S::f32s::splat(simd, 0.0); GROUP * GROUP];
    for vector in 0..stride / S::f32s::LEN {
        let at = vector * S::f32s::LEN;
        let y = [
            load(simd, columns[0], at),
            load(simd, columns[1], at),
            load(simd, columns[2], at),
            load(simd, columns[3], at),
        ];
        for input in 0..INPUTS {
            let x = load(simd, inputs[input], at);
            for column in 0..GROUP {
                sums[input * GROUP + column] = x.mul_add(y[column], sums[input * GROUP + column]);
            }
        }
    }
    // Each round adds neighbouring lanes of two vectors into one, so no shuffle is wasted.
    for round in 1..=4 {
        for pair in 0..GROUP * GROUP / 2 {
            if 1 << round <= S::f32s::LEN && pair < (INPUTS * GROUP) >> round {
                let (even, odd) = sums[2 * pair].deinterleave(sums[2 * pair + 1]);
                sums[pair] = even + odd;
            }
        }
    }
    for (sum, out) in sums.iter().zip(out.chunks_exact_mut(S::f32s::LEN)) {
        sum.store_slice(out);
    }
}
