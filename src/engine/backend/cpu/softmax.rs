//! The losses over all rows of C. By the softmax, an input with n contexts has the loss n·ln Σ eˢ − Σ s(context).
//! By one-vs-all it has Σ ln(1 + eˢ) − Σ s(context). Label smoothing changes the gradient, and not the loss that is reported.

use fearless_simd::{f32x4, f32x16, prelude::*};

use super::activation::loss_and_slope;
use super::product::{Block, GROUP};
use crate::basics::simd::exp_of_minus;
use crate::engine::batch::{Batch, Window};

/// The score of the columns that only fill up a block. It has no loss, and twice it is still finite.
const NO_SCORE: f32 = -1e30;

/// Turns a group's scores into gradients times `factor`, and returns its loss. `all` has the scores
/// of the batch's negative rows, and `band` those of the outputs from `place` on.
#[inline(always)]
pub fn activate<S: Simd>(
    simd: S,
    batch: &Batch,
    windows: &[Window; GROUP],
    all: &mut [Block],
    band: &mut [Block],
    place: u32,
    factor: f32,
) -> f32 {
    for column in batch.negative_count..all.len() * GROUP {
        (0..GROUP).for_each(|input| all[column / GROUP][input * GROUP + column % GROUP] = NO_SCORE);
    }
    let (mut loss, log_sums) = match batch.one_vs_all {
        true => (sigmoids(simd, windows, all, factor), Block::default()),
        false => (0.0, softmax(simd, windows, all, factor)),
    };
    let smoothing = batch.text_rule.smoothing;
    if smoothing > 0.0 {
        let scales = f32x16::from_fn(simd, |lane| factor * windows[lane / GROUP].len() as f32);
        let (whole, rest) = batch.text_rule.smoothed.as_chunks::<GROUP>();
        let last = std::array::from_fn(|column| rest.get(column).copied().unwrap_or(0.0));
        for (block, parts) in all.iter_mut().zip(whole.iter().chain([&last])) {
            let parts = f32x16::block_splat(f32x4::from_slice(simd, parts));
            parts.mul_add(scales, f32x16::from_slice(simd, block)).store_slice(block);
        }
    }
    for (block, first) in band.iter_mut().zip((place..).step_by(GROUP)) {
        for (lane, score) in block.iter_mut().enumerate() {
            let (window, at) = (windows[lane / GROUP], first + (lane % GROUP) as u32);
            let inside = window.before().contains(&at) || window.after().contains(&at);
            loss += if inside { log_sums[lane] - *score } else { 0.0 };
            *score = if inside { factor * (1.0 - smoothing) } else { 0.0 };
        }
    }
    loss
}

/// Returns Σ ln(1 + eˢ).
#[inline(always)]
fn sigmoids<S: Simd>(simd: S, windows: &[Window; GROUP], all: &mut [Block], factor: f32) -> f32 {
    let is_input = f32x16::from_fn(simd, |lane| f32::from(windows[lane / GROUP].len() > 0));
    let mut total = f32x16::splat(simd, 0.0);
    for block in all {
        let (loss, slope) = loss_and_slope(simd, -f32x16::from_slice(simd, block));
        total += loss;
        (slope * is_input * -factor).store_slice(block);
    }
    (total * is_input).reduce_sum()
}

/// Returns ln Σ eˢ in each input's lanes.
#[inline(always)]
fn softmax<S: Simd>(simd: S, windows: &[Window; GROUP], all: &mut [Block], factor: f32) -> Block {
    let (mut highest, mut sums) = (f32x16::splat(simd, f32::MIN), f32x16::splat(simd, 0.0));
    for block in all.iter() {
        highest = highest.max(f32x16::from_slice(simd, block));
    }
    let tops = across(highest.to_array(), f32::max);
    for block in all.iter_mut() {
        let powers = exp_of_minus(simd, f32x16::from_slice(simd, &tops) - f32x16::from_slice(simd, block));
        sums += powers;
        powers.store_slice(block);
    }
    let sums = across(sums.to_array(), |a, b| a + b);
    let scales: Block = std::array::from_fn(|lane| -factor * windows[lane / GROUP].len() as f32 / sums[lane]);
    for block in all.iter_mut() {
        (f32x16::from_slice(simd, block) * f32x16::from_slice(simd, &scales)).store_slice(block);
    }
    std::array::from_fn(|lane| tops[lane] + sums[lane].ln())
}

/// Gives each of an input's four lanes the combination of them all.
#[inline(always)]
fn across(mut lanes: Block, combine: fn(f32, f32) -> f32) -> Block {
    for four in lanes.as_chunks_mut::<GROUP>().0 {
        *four = [combine(combine(four[0], four[1]), combine(four[2], four[3])); GROUP];
    }
    lanes
}
