//! Rows as 16-bit integers, and a tile's arithmetic on them. docs/training-step.md has the method.

mod factors;
mod lanes;
mod many_rows;
mod product;
mod scores;
#[cfg(test)]
mod tests;

use std::cell::Cell;

use fearless_simd::{f32x16, i16x16, i16x32, i32x16, prelude::*, u16x16, u32x16};

pub use lanes::{place_of, round, times_fraction, widen};
pub use many_rows::{RatedRow, add_at_rates, add_to_rows};
pub use product::{Changes, Products};
pub use scores::Scorer;

use super::lists::Sources;
use crate::basics::random::Key;
use crate::basics::simd::LINE;
use crate::config::Objective;
use crate::config::models::InputKind;
use crate::engine::batch::Plan;

/// The most that an input may weigh. G has one scale for a whole tile, and a single pair must still count at it.
const HEAVIEST_INPUT: usize = 1024;

const DITHERS_IN_A_TILE: usize = 8;

pub type Line = [i16; LINE];

/// The values that 16-bit integers stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// The integer that stands for 1.
    pub one: f32,
}

impl Grid {
    /// From −8 to 8, which suits the rows that are scored.
    pub const FINE: Self = Self { one: 4096.0 };

    /// From −16 to 16, for the gradients of short windows before any rate. A sum of them saturates there.
    pub const GRADIENTS: Self = Self { one: 2048.0 };

    /// Those of W and of C. The rows of a bag cancel in their mean, and the more it has, the larger they grow.
    pub fn of_matrices(plan: &Plan) -> [Self; 2] {
        let one = match (plan.prediction.input == InputKind::Mean, plan.settings.hashing.is_some()) {
            (false, false) => Self::FINE.one,
            (true, false) | (false, true) => 1024.0,
            (true, true) => 256.0,
        };
        // With position weights, one context can be all of a mean twice over, and move a rare word's row of C far.
        let has_positions = plan.settings.one_sided_dims().is_some();
        [Self { one }, if has_positions { Self { one: 2048.0 } } else { Self::FINE }]
    }

    /// For a tile's means, given their largest entry. That gets 11 bits, and the others are room for the scores.
    #[inline(always)]
    pub fn for_means(size: f32) -> Self {
        Self { one: 2048.0 / size.max(Self::FINE.unit()) }
    }

    /// The largest entry. A run that reaches it goes on in floats.
    pub fn range(self) -> f32 {
        f32::from(i16::MAX) / self.one
    }

    /// What the integer 1 stands for.
    #[inline(always)]
    pub fn unit(self) -> f32 {
        self.one.recip()
    }
}

/// A tile's X or Y.
#[derive(Clone, Copy)]
pub struct FixedRows<'a> {
    pub list: &'a Sources<'a, i16>,
    pub grid: Grid,
}

/// Why a plan's steps cannot be taken in fixed point, if so.
pub fn obstacle(plan: &Plan) -> Option<&'static str> {
    let settings = plan.settings;
    let pairs = if plan.prediction.input == InputKind::Word { 2 * plan.widest_reach() } else { 1 };
    let weight_per_pair =
        if settings.objective == Objective::HierarchicalSoftmax { plan.depth() } else { 1 + settings.negatives };
    if plan.texts.is_some() {
        Some("a classifier's rows outgrow 16 bits")
    } else if settings.objective.scores_all() {
        Some("the full softmax has gradients too small for 16 bits")
    } else if pairs * weight_per_pair > HEAVIEST_INPUT {
        Some("so wide a window with so many negatives has sums too large for 16 bits")
    } else if (settings.start_width as f32) * Grid::of_matrices(plan)[0].one < 0.75 * settings.dim as f32 {
        Some("start-width is too small for 16 bits at this dim")
    } else {
        None
    }
}

#[inline(always)]
pub fn to_floats<S: Simd>(simd: S, line: Line, unit: f32) -> f32x16<S> {
    lanes::widen(simd, i16x16::load_array(simd, line)).to_float::<f32x16<S>>() * unit
}

#[inline(always)]
pub fn sum_of_two<S: Simd>(simd: S, a: Line, b: Line) -> i32x16<S> {
    let pairs = lanes::pair_up(simd, i16x16::load_array(simd, a), i16x16::load_array(simd, b));
    lanes::multiply_add(simd, i32x16::splat(simd, 0), pairs, i16x32::splat(simd, 1))
}

/// Rounds `values × scale + dither` to integers, with saturation.
#[inline(always)]
pub fn to_line<S: Simd>(simd: S, values: f32x16<S>, scale: f32, dither: f32x16<S>) -> i16x16<S> {
    lanes::narrow(simd, round(simd, values.mul_add(scale, dither)))
}

/// The same for a whole row.
#[inline(always)]
pub fn round_row<S: Simd>(values: &[f32], scale: f32, dither: f32x16<S>, rounded: &mut [i16x16<S>]) {
    for (rounded, line) in rounded.iter_mut().zip(values.as_chunks::<LINE>().0) {
        *rounded = to_line(dither.simd, f32x16::from_slice(dither.simd, line), scale, dither);
    }
}

/// What is added before rounding, so that a value rounds up with the probability of its fraction.
/// Rounding to the nearest would lose every change below half a unit, which at a low rate is most.
#[derive(Clone, Copy)]
pub struct Dither([u32; LINE]);

impl Dither {
    #[inline(always)]
    pub fn new(key: Key) -> Self {
        Self(key.draws(0))
    }

    /// Each lane is uniform from −½ to ½.
    #[inline(always)]
    pub fn at<S: Simd>(&self, simd: S, number: u32) -> f32x16<S> {
        // Steps of the golden ratio spread any run of numbers evenly.
        let bits = u32x16::load_array(simd, self.0) + number.wrapping_mul(0x9e37_79b9);
        bits.bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * 0.5f32.powi(32)
    }
}

/// Those of one tile's rows. A row that a tile holds several times must not be rounded the same way each time.
#[derive(Clone, Copy)]
pub struct TileDithers<S: Simd>([f32x16<S>; DITHERS_IN_A_TILE]);

impl<S: Simd> TileDithers<S> {
    #[inline(always)]
    pub fn new(simd: S, dither: &Dither, tile: usize) -> Self {
        let mut all = [f32x16::splat(simd, 0.0); DITHERS_IN_A_TILE];
        for (nth, drawn) in all.iter_mut().enumerate() {
            *drawn = dither.at(simd, (tile * DITHERS_IN_A_TILE + nth) as u32);
        }
        Self(all)
    }

    /// For the use at a place of the batch.
    #[inline(always)]
    pub fn at(&self, place: u32) -> f32x16<S> {
        self.0[place as usize % DITHERS_IN_A_TILE]
    }
}

/// The size of the largest entry that additions have left.
#[derive(Clone, Copy)]
pub struct Peak<S: Simd>(u16x16<S>);

impl<S: Simd> Peak<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(u16x16::splat(simd, 0))
    }

    /// Adds `change` to `line`, with saturation.
    #[inline(always)]
    pub fn add(&mut self, line: &Cell<Line>, change: i16x16<S>) {
        let sum = i16x16::load_array(change.simd, line.get()).saturating_add(change);
        line.set(sum.to_array());
        self.0 = self.0.max(sum.unsigned_abs());
    }

    #[inline(always)]
    pub fn is_at_range(self) -> bool {
        self.0.reduce_max() >= i16::MAX.unsigned_abs()
    }
}
