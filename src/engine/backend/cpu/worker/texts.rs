//! Damping for labelled texts in place, whose rate is far higher than that of words.

use fearless_simd::prelude::*;

use crate::basics::simd::dot_lines;
use crate::engine::backend::cpu::damping::{damp_text, shorten};
use crate::engine::batch::{Batch, TILE, inputs_of};

/// What a tile's outputs weigh. The means of long texts start out tiny, and so hardly move C, however many there are.
#[inline(always)]
pub fn share_of_weight<S: Simd>(simd: S, means: &[f32]) -> f32 {
    (dot_lines(simd, means, means) / TILE as f32).min(1.0)
}

/// X as it moves C.
#[inline(always)]
pub fn damp_means<S: Simd>(simd: S, means: &[f32], rate: f32, damped: &mut [f32]) {
    damped.copy_from_slice(means);
    for mean in damped.chunks_exact_mut(means.len() / TILE) {
        damp_text(simd, mean, rate);
    }
}

/// So that each row's share of its text's change has length 1 at most.
#[inline(always)]
pub fn shorten_changes<S: Simd>(simd: S, batch: &Batch, tile: usize, changes: &mut [f32]) {
    for (change, bag) in changes.chunks_exact_mut(changes.len() / TILE).zip(&batch.bags[inputs_of(tile)]) {
        shorten(simd, change, batch.share(*bag).recip());
    }
}
