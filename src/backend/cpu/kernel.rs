//! One tile's three matrix products, blocked for registers.
//!
//! Inputs go in groups of four. A group meets all the noise columns, but only the stretch of the
//! band that its own windows cover, which skips most of the band's zeros.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*, u32x4, u32x16};

use super::activation::loss_and_slope;
use super::matrix::Row;
use super::prefetch::Prefetch;
use crate::batch::{Batch, NEGATIVE, TILE, Window, inputs_of};
use crate::simd::LINE;

/// Inputs in a group, and columns in a block of scores.
pub const GROUP: usize = 4;
const GROUPS: usize = TILE / GROUP;

/// Gradients of one group against four columns, as `[input][column]`.
pub type Block = [f32; GROUP * GROUP];

/// The rows that a tile reads and changes. Columns are its noise rows, then its band.
pub struct Operands<'a, 'r> {
    pub inputs: &'a [Row<'r>; TILE],
    pub outputs: &'a [Row<'r>],
    /// Where each column's change is added. These may be `outputs` themselves.
    pub output_changes: &'a [Row<'r>],
    /// Replaced with the inputs' changes, row after row.
    pub input_changes: &'a mut [f32],
}

/// Consecutive columns of one group, and where their gradients start.
#[derive(Clone, Default)]
struct Stretch {
    columns: Range<usize>,
    first_block: usize,
}

#[derive(Default)]
pub struct Kernel {
    blocks: Vec<Block>,
    /// The outputs of the tile's columns, padded for whole blocks.
    ids: Vec<u32>,
    pub prefetch: Prefetch,
}

impl Kernel {
    /// Computes a tile's changes, times `factor`, from the rows as they were. Returns its loss.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize, factor: f32, operands: Operands) -> f32 {
        let Operands { inputs, outputs, output_changes, input_changes } = operands;
        let stride = input_changes.len() / TILE;
        let [noise, band] = batch.columns(tile);
        // What `load` and `store` rely on.
        let mut whole = stride.is_multiple_of(LINE);
        for rows in [&inputs[..], outputs, output_changes] {
            whole &= rows.iter().fold(true, |whole, row| whole & (row.len() == stride));
        }
        assert!(whole);
        self.ids.clear();
        self.ids.extend_from_slice(&batch.outputs[noise.clone()]);
        self.ids.extend_from_slice(&batch.outputs[band.clone()]);
        self.ids.extend_from_slice(&[0; GROUP]);
        self.blocks.resize(self.blocks.len().max(GROUPS * (self.ids.len() / GROUP + 1)), Block::default());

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
                    score(simd, &groups[group], &four, stride, &mut self.blocks[used]);
                    used += 1;
                }
            }
            if batch.softmax {
                let (all, band) =
                    self.blocks[stretches[group][0].first_block..used].split_at_mut(noise.len().div_ceil(GROUP));
                let own = super::softmax::activate(simd, windows, all, noise.len(), band, span.start, factor);
                loss += own / LINE as f32;
            } else {
                loss += self.activate(simd, batch, windows, span.start, &stretches[group], factor);
            }
        }

        // Both products finish with one panel of the rows while it is in the first-level cache.
        let input_changes = Cell::from_mut(input_changes).as_slice_of_cells();
        for panel in panels(stride, 5) {
            // The inputs' changes come first, since the outputs' changes may go to the outputs themselves.
            for (stretches, changes) in stretches.iter().zip(input_changes.chunks_exact(GROUP * stride)) {
                let rows = [
                    &changes[..stride],
                    &changes[stride..][..stride],
                    &changes[2 * stride..][..stride],
                    &changes[3 * stride..][..stride],
                ];
                self.product::<S, true>(simd, stretches, &rows, outputs, panel.clone());
            }
            for (stretches, rows) in stretches.iter().zip(groups) {
                self.product::<S, false>(simd, stretches, rows, output_changes, panel.clone());
            }
        }
        self.prefetch.rest();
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

        for (block, column) in self.blocks[noise.first_block..].iter_mut().zip(noise.columns.clone().step_by(GROUP)) {
            let ids = u32x16::block_splat(u32x4::from_slice(simd, &self.ids[column..column + GROUP]));
            let counts = ids.simd_ne(own) & (lanes + column as u32).simd_lt(noise.columns.end as u32);
            let weight = counts.select(noise_weight, zero);
            let (loss, slope) = loss_and_slope(simd, -f32x16::from_slice(simd, block));
            total = loss.mul_add(weight, total);
            (slope * weight * -factor).store_slice(block);
        }
        let mut places = lanes + place;
        for (block, column) in self.blocks[band.first_block..].iter_mut().zip(band.columns.clone().step_by(GROUP)) {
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

    /// `TO_GROUP`: group = G·columns. Otherwise: columns += Gᵀ·group. Works across the panel in
    /// strips as wide as the registers allow.
    #[inline(always)]
    fn product<S: Simd, const TO_GROUP: bool>(
        &mut self,
        simd: S,
        stretches: &[Stretch; 2],
        group: &[Row; GROUP],
        columns: &[Row],
        panel: Range<usize>,
    ) {
        let widest = if many_registers::<S>() { 5 } else { 2 };
        let mut at = panel.start;
        while at < panel.end {
            let width = ((panel.end - at) / S::f32s::LEN).min(widest);
            let strip = Strip { blocks: &self.blocks, stretches, group, columns, at };
            let prefetch = &mut self.prefetch;
            match width {
                1 => strip.run::<S, 1, TO_GROUP>(simd, prefetch),
                2 => strip.run::<S, 2, TO_GROUP>(simd, prefetch),
                3 => strip.run::<S, 3, TO_GROUP>(simd, prefetch),
                4 => strip.run::<S, 4, TO_GROUP>(simd, prefetch),
                _ => strip.run::<S, 5, TO_GROUP>(simd, prefetch),
            }
            at += width * S::f32s::LEN;
        }
    }
}

/// Cuts a row into nearly equal panels of at most `lines` cache lines.
#[inline(always)]
fn panels(stride: usize, lines: usize) -> impl Iterator<Item = Range<usize>> {
    let (total, count) = (stride / LINE, (stride / LINE).div_ceil(lines));
    (0..count).map(move |panel| panel * total / count * LINE..(panel + 1) * total / count * LINE)
}

/// Whether there are 32 vector registers and not 16.
#[inline(always)]
fn many_registers<S: Simd>() -> bool {
    S::f32s::LEN == 16 || cfg!(target_arch = "aarch64")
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

/// Some vectors of each row, from `at` on.
struct Strip<'a, 'r> {
    blocks: &'a [Block],
    stretches: &'a [Stretch; 2],
    group: &'a [Row<'r>; GROUP],
    columns: &'a [Row<'r>],
    at: usize,
}

impl Strip<'_, '_> {
    /// The group's part of the strip stays in registers while the columns stream past.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain counted loops unroll into registers")]
    fn run<S: Simd, const WIDTH: usize, const TO_GROUP: bool>(&self, simd: S, prefetch: &mut Prefetch) {
        let mut pending = prefetch.pending();
        let mut held = [[S::f32s::splat(simd, 0.0); WIDTH]; GROUP];
        if !TO_GROUP {
            for input in 0..GROUP {
                for vector in 0..WIDTH {
                    held[input][vector] = load(simd, self.group[input], self.at + vector * S::f32s::LEN);
                }
            }
        }
        for stretch in self.stretches {
            let blocks = &self.blocks[stretch.first_block..];
            for (offset, &column) in self.columns[stretch.columns.clone()].iter().enumerate() {
                pending.one();
                let block = &blocks[offset / GROUP];
                let mut gradients = [S::f32s::splat(simd, 0.0); GROUP];
                for input in 0..GROUP {
                    gradients[input] = S::f32s::splat(simd, block[input * GROUP + offset % GROUP]);
                }
                for vector in 0..WIDTH {
                    let at = self.at + vector * S::f32s::LEN;
                    let mut value = load(simd, column, at);
                    for input in 0..GROUP {
                        if TO_GROUP {
                            held[input][vector] = gradients[input].mul_add(value, held[input][vector]);
                        } else {
                            value = gradients[input].mul_add(held[input][vector], value);
                        }
                    }
                    if !TO_GROUP {
                        store::<S>(value, column, at);
                    }
                }
            }
        }
        prefetch.leave(pending.len());
        if TO_GROUP {
            for input in 0..GROUP {
                for vector in 0..WIDTH {
                    store::<S>(held[input][vector], self.group[input], self.at + vector * S::f32s::LEN);
                }
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, row: Row, at: usize) -> S::f32s {
    // SAFETY: `Kernel::run` checked that every row is `stride` long, a whole number of vectors, and
    // `at` is the start of one of them. A bounds check here would cost as much as the arithmetic.
    S::f32s::load_array(simd, unsafe { row.as_ptr().add(at).cast::<<S::f32s as SimdBase<S>>::Array>().read() })
}

#[inline(always)]
fn store<S: Simd>(value: S::f32s, row: Row, at: usize) {
    // SAFETY: in bounds as for `load`, and cells may be written through a shared reference.
    unsafe { row.as_ptr().add(at).cast_mut().cast::<<S::f32s as SimdBase<S>>::Array>().write(value.to_array()) }
}
