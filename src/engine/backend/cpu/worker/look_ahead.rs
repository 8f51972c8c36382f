//! Asking for the next tile's rows while this one runs.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::TileRun;
use crate::basics::simd::prefetch;
use crate::config::Side;
use crate::engine::backend::cpu::format::Format;
use crate::engine::backend::cpu::matrix::ReadRows;
use crate::engine::backend::cpu::prefetch::{Prefetch, read_ahead};
use crate::engine::backend::cpu::sink::Sink;
use crate::engine::batch::{Bag, NEGATIVE, TILE, inputs_of};

/// Queues the rows of `tile` that the tile before it does not have.
#[inline(always)]
pub fn queue<S: Simd>(prefetch: &mut Prefetch, run: &mut TileRun<S, impl ReadRows, impl Sink<S>>, tile: usize) {
    let (batch, [w, c]) = (run.batch, run.matrices);
    let beyond = |before: Range<usize>, now: Range<usize>| before.end.clamp(now.start, now.end)..now.end;

    let [negatives, band] = batch.columns(tile);
    let [_, band_before] = batch.columns(tile - 1);
    // Every tile of a softmax has the same negative rows.
    let new_negatives = if batch.scores_all { 0..0 } else { negatives };
    for places in [new_negatives, beyond(band_before, band)] {
        read_ahead(&batch.outputs, places.start);
        let rows = batch.outputs[places.clone()].iter();
        prefetch.push(rows.map(|row| c.address((row & !NEGATIVE) as usize)), c.bytes_per_row());
        fetch_entries(batch.offsets.as_deref(), &batch.outputs[places.clone()]);
        fetch_entries(run.sink.row_rates(Side::Output), &batch.outputs[places.clone()]);
        run.sink.expect(Side::Output, places, prefetch);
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
        fetch_entries(run.sink.row_rates(Side::Input), &batch.inputs[places.clone()]);
    }
    run.sink.expect(Side::Input, places, prefetch);
}

/// Asks for some rows' entries of a table.
#[inline(always)]
fn fetch_entries(table: Option<&[f32]>, rows: &[u32]) {
    let Some(table) = table else { return };
    rows.iter().for_each(|row| prefetch(table.as_ptr().wrapping_add((row & !NEGATIVE) as usize).cast()));
}
