//! What a step costs a device, by counting.

use serde::Serialize;

use super::layout::Layout;
use super::upload::{Contents, Upload};
use crate::config::Side;
use crate::engine::batch::{Batch, Slots, Window, inputs_of};

/// The inputs that share their columns in the shaders.
const QUAD: usize = 4;

/// For each corpus word.
#[derive(Debug, Default, Serialize)]
pub struct Census {
    /// The operations of the tiles' three products, those on padding and on pairs without weight included.
    pub arithmetic: f64,
    /// Integer atomics. Those of bags are not counted.
    pub atomics: f64,
    pub upload_bytes: f64,
}

impl Census {
    pub(super) fn of(upload: &Upload, layout: &Layout) -> Self {
        let Contents::Tiles(batch, slots) = upload.contents else { return Self::default() };
        let (words, stride) = (batch.words as f64, layout.variant.stride() as f64);
        let products: usize = (0..batch.tiles.len()).map(|tile| products(batch, tile, layout.variant.block())).sum();
        Self {
            arithmetic: 2.0 * stride * products as f64 / words,
            atomics: atomics(batch, slots, layout) as f64 / words,
            upload_bytes: upload.needs.upload_bytes as f64 / words,
        }
    }
}

/// The pairs of an input and a column that are multiplied, over all three products. This follows `parts/block.wgsl`.
fn products(batch: &Batch, tile: usize, block: usize) -> usize {
    let [negatives, band] = batch.columns(tile);
    let mut total = 0;
    for first in (0..negatives.len() + band.len()).step_by(block) {
        let in_block = |column: usize| column.clamp(first, first + block) - first;
        let column_of = |place: u32| in_block(negatives.len() + place as usize - band.start);
        let needed = |quad: &[Window]| {
            let span = Window::span(quad);
            let has_pairs = quad.iter().any(|window| window.len() > 0);
            if has_pairs { in_block(negatives.len()) + column_of(span.end) - column_of(span.start) } else { 0 }
        };
        let needs: Vec<usize> = batch.windows[inputs_of(tile)].chunks(QUAD).map(needed).collect();
        let scored = if needs.iter().all(|need| need + 16 <= block) { block - 16 } else { block };
        total += QUAD * needs.iter().map(|need| scored + 2 * need).sum::<usize>();
    }
    total
}

/// One to count each use, and one for each dim of a use that has no row of changes.
fn atomics(batch: &Batch, slots: &Slots, layout: &Layout) -> usize {
    let mut uses = Side::BOTH.map(|side| vec![0usize; slots[side].rows.len()]);
    for tile in 0..batch.tiles.len() {
        let [negatives, band] = batch.columns(tile);
        let blocks = (negatives.len() + band.len()).div_ceil(layout.variant.block());
        for input in inputs_of(tile).filter(|&input| batch.bags.is_empty() && batch.windows[input].len() > 0) {
            uses[Side::Input as usize][slots[Side::Input].slot_at(input)] += blocks;
        }
        negatives.chain(band).for_each(|place| uses[Side::Output as usize][slots[Side::Output].slot_at(place)] += 1);
    }
    let of_side = |side: Side| {
        let own = layout.own_changes(side);
        let of_slot = |&uses: &usize| uses * usize::from(own > 0) + uses.saturating_sub(own) * layout.variant.stride();
        uses[side as usize].iter().map(of_slot).sum::<usize>()
    };
    of_side(Side::Input) + of_side(Side::Output)
}
