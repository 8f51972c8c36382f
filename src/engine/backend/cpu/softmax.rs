//! The full softmax: an input with n contexts has the loss n·ln Σ eˢ − Σ s(context).

use fearless_simd::{f32x16, prelude::*};

use super::product::{Block, GROUP};
use crate::basics::simd::exp_of_minus;
use crate::engine::batch::Window;

/// Turns a group's scores into gradients times `factor`, and returns its loss. `all` has the scores
/// of `words` columns, and `band` those of the outputs from `place` on.
#[inline(always)]
pub fn activate<S: Simd>(
    simd: S,
    windows: &[Window; GROUP],
    all: &mut [Block],
    words: usize,
    band: &mut [Block],
    place: u32,
    factor: f32,
) -> f32 {
    for column in words..all.len() * GROUP {
        (0..GROUP).for_each(|input| all[column / GROUP][input * GROUP + column % GROUP] = f32::MIN);
    }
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

    let mut loss = 0.0;
    for (block, first) in band.iter_mut().zip((place..).step_by(GROUP)) {
        for (lane, score) in block.iter_mut().enumerate() {
            let (window, at) = (windows[lane / GROUP], first + (lane % GROUP) as u32);
            let inside = window.before().contains(&at) || window.after().contains(&at);
            loss += if inside { tops[lane] + sums[lane].ln() - *score } else { 0.0 };
            *score = if inside { factor } else { 0.0 };
        }
    }
    loss
}

/// Gives each of an input's four lanes the combination of them all.
#[inline(always)]
fn across(mut lanes: Block, combine: fn(f32, f32) -> f32) -> Block {
    for four in lanes.as_chunks_mut::<GROUP>().0 {
        *four = [combine(combine(four[0], four[1]), combine(four[2], four[3])); GROUP];
    }
    lanes
}
