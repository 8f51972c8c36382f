//! Shortening the step of a row that takes many gradients at once. docs/training-step.md has the reasons.

use fearless_simd::Simd;

use crate::basics::simd::dot_lines;
use crate::engine::backend::{ACROSS_LIMIT, ALONG_LIMIT, TEXT_LIMIT, TILE_LIMIT};

/// For a row's sum over a batch, given the unit mean of the other matrix.
#[inline(always)]
pub fn damp_batch_sum<S: Simd>(simd: S, change: &mut [f32], heat: f32, mean: &[f32]) {
    if heat > ALONG_LIMIT {
        let along = ALONG_LIMIT / heat;
        let across = (ACROSS_LIMIT / heat).min(1.0);
        // Scaling all of the change by `across` leaves too much along the mean, and this takes that out.
        let correction = dot_lines(simd, change, mean) * (along - across);
        for (change, mean) in change.iter_mut().zip(mean) {
            *change = *change * across + correction * mean;
        }
    }
    shorten(simd, change, 1.0);
}

/// For a hot row's sum over a tile. Repeats can push it in any direction, so all are damped alike.
#[inline(always)]
pub fn damp_tile_sum<S: Simd>(simd: S, change: &mut [f32], heat: f32) {
    let factor = (TILE_LIMIT / heat).min(1.0);
    change.iter_mut().for_each(|change| *change *= factor);
    shorten(simd, change, 1.0);
}

/// For a labelled text's X, as it moves C. That raises its own score by up to the rate times its squared length.
#[inline(always)]
pub fn damp_text<S: Simd>(simd: S, mean: &mut [f32], rate: f32) {
    let heat = rate * dot_lines(simd, mean, mean);
    if heat > TEXT_LIMIT {
        mean.iter_mut().for_each(|value| *value *= TEXT_LIMIT / heat);
    }
}

/// To this length, if it is longer.
#[inline(always)]
pub fn shorten<S: Simd>(simd: S, change: &mut [f32], longest: f32) {
    let squared = dot_lines(simd, change, change);
    if squared > longest * longest {
        let factor = longest * squared.sqrt().recip();
        change.iter_mut().for_each(|change| *change *= factor);
    }
}
