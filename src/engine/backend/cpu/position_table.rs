//! Any position weights, as rows in the type of W's. They are scaled to be at most 1.

use fearless_simd::Simd;

use super::format::Format;
use super::weighted_sums::{Term, table_width};
use crate::basics::simd::Aligned;
use crate::engine::batch::Positions;

#[derive(Default)]
pub struct PositionTable {
    made_for: Option<(Option<Positions>, Format, usize)>,
    /// Zero without position weights.
    pub reach: usize,
    pub stride: usize,
    /// A row for each offset from −reach to reach, over the divisor of a whole window.
    rising: Aligned,
    /// From reach to −reach, over `gain`.
    falling: Aligned,
    pub gain: f32,
    /// For each number of contexts on one side, their part of what a window's sum is divided by.
    divisors: Vec<f32>,
}

impl PositionTable {
    #[inline(always)]
    pub fn prepare<S: Simd>(&mut self, simd: S, positions: Option<Positions>, format: Format, stride: usize) {
        if self.made_for == Some((positions, format, stride)) {
            return;
        }
        *self = Self { made_for: Some((positions, format, stride)), stride, gain: 1.0, ..Self::default() };
        let Some(positions) = positions else { return };
        self.reach = positions.reach;
        self.gain = Positions::LARGEST_WEIGHT;
        self.divisors.push(0.0);
        for distance in 1..=self.reach {
            self.divisors.push(self.divisors[distance - 1] + positions.weight(distance as isize, usize::MAX));
        }
        let format = if format.grid().is_some() { i16::WEIGHTS } else { f32::WEIGHTS };
        let width = table_width(stride);
        let whole_divisor = 2.0 * self.divisors[self.reach];
        for (table, sign, divisor) in [(&mut self.rising, 1, whole_divisor), (&mut self.falling, -1, self.gain)] {
            let offset = |at: usize| sign * ((at / width) as isize - self.reach as isize);
            let all = 0..(2 * self.reach + 1) * width;
            let weights: Vec<f32> = all.map(|at| positions.weight(offset(at), at % width) / divisor).collect();
            format.encode(simd, &weights, table.take(weights.len() * format.bytes()));
        }
    }

    /// For a window with so many contexts on each side.
    #[inline(always)]
    pub fn factor(&self, before: usize, after: usize) -> f32 {
        2.0 * self.divisors[self.reach] / (self.divisors[before] + self.divisors[after]).max(1.0)
    }

    #[inline(always)]
    pub fn for_means<T: Term>(&self) -> Option<&[T]> {
        (self.reach > 0).then(|| self.rising.values())
    }

    #[inline(always)]
    pub fn for_changes<T: Term>(&self) -> Option<&[T]> {
        (self.reach > 0).then(|| self.falling.values())
    }
}
