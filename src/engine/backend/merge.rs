//! The rule that makes one row of several that were trained apart.

use fearless_simd::Simd;

use crate::basics::simd::{LINE, add_scaled, dot_lines};

/// Scratch space for merging rows.
pub struct Merger {
    change: Vec<f32>,
    sum: Vec<f32>,
    gain: f32,
}

impl Merger {
    pub fn new(dim: usize) -> Self {
        let zeros = vec![0.0; dim.next_multiple_of(LINE)];
        Self { change: zeros.clone(), sum: zeros, gain: 1.0 }
    }

    /// Changes that agree then give this many times their mean, but no more than their sum.
    pub fn with_gain(self, gain: f32) -> Self {
        Self { gain, ..self }
    }

    /// Adds to `row` what its versions have learned. Changes that point different ways are summed, and changes that
    /// agree are averaged.
    #[inline(always)]
    pub fn merge<'a, S: Simd>(&mut self, simd: S, row: &mut [f32], versions: impl Iterator<Item = &'a [f32]>) {
        let Self { change, sum, gain } = self;
        sum.fill(0.0);
        let mut squares = 0.0;
        for version in versions {
            for ((change, new), old) in change.iter_mut().zip(version).zip(&*row) {
                *change = new - old;
            }
            squares += dot_lines(simd, change, change);
            add_scaled(sum, 1.0, change);
        }
        // Even adding zero would turn a frozen -0 into 0.
        if squares == 0.0 {
            return;
        }
        let square_of_sum = dot_lines(simd, sum, sum);
        add_scaled(row, share_of_sum(*gain * squares, square_of_sum), sum);
    }
}

/// What is taken of the sum of some changes: all if they point different ways, and their mean if they agree.
#[inline(always)]
pub fn share_of_sum(sum_of_squares: f32, square_of_sum: f32) -> f32 {
    if sum_of_squares < square_of_sum { sum_of_squares / square_of_sum } else { 1.0 }
}
