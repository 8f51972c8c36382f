//! Weighted sums of a few neighbouring rows, in floats or in 16-bit integers.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, i16x16, i16x32, prelude::*};
use fearless_simd_macros::simd;

use super::fixed::{self, Grid};
use super::format::Format;
use super::lists::Sources;
use super::strips::in_strips;
use crate::basics::ranges::bits;
use crate::basics::simd::LINE;

/// Some rows of a list, to be added up.
#[derive(Clone, Copy)]
pub struct Sum {
    /// A bit for each row from `first` on.
    pub members: u64,
    pub first: usize,
    /// With a table, the row of it that goes with `first`. Later rows go with later ones.
    pub first_weights: usize,
    /// One more row, if there is no table.
    pub extra: Option<usize>,
    /// For the whole sum. Without a table, it is at most 1.
    pub factor: f32,
}

/// The values of rows, and of weights from 0 to 1.
pub trait Term: Pod {
    /// Two lines, since that many integers fill the widest registers.
    type Pair<S: Simd>: Copy;
    const WEIGHTS: Format;

    fn weight(weight: f32) -> Self;
    fn load<S: Simd>(simd: S, lines: [[Self; LINE]; 2]) -> Self::Pair<S>;
    fn store<S: Simd>(pair: Self::Pair<S>) -> [[Self; LINE]; 2];
    fn add_product<S: Simd>(sum: Self::Pair<S>, values: Self::Pair<S>, weights: Self::Pair<S>) -> Self::Pair<S>;
    fn scale<S: Simd>(simd: S, line: [Self; LINE], factor: f32) -> [Self; LINE];
}

impl Term for f32 {
    type Pair<S: Simd> = [f32x16<S>; 2];
    const WEIGHTS: Format = Format::F32;

    #[inline(always)]
    fn weight(weight: f32) -> f32 {
        weight
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, [a, b]: [[f32; LINE]; 2]) -> Self::Pair<S> {
        [f32x16::load_array(simd, a), f32x16::load_array(simd, b)]
    }

    #[inline(always)]
    fn store<S: Simd>([a, b]: Self::Pair<S>) -> [[f32; LINE]; 2] {
        [a.to_array(), b.to_array()]
    }

    #[inline(always)]
    fn add_product<S: Simd>(sum: Self::Pair<S>, values: Self::Pair<S>, weights: Self::Pair<S>) -> Self::Pair<S> {
        [values[0].mul_add(weights[0], sum[0]), values[1].mul_add(weights[1], sum[1])]
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, line: [f32; LINE], factor: f32) -> [f32; LINE] {
        (f32x16::load_array(simd, line) * factor).to_array()
    }
}

/// Just below 2¹⁵, so that a product with ½ is never a tie, which would always round up.
const WHOLE_WEIGHT: f32 = 32766.0;

impl Term for i16 {
    type Pair<S: Simd> = i16x32<S>;
    const WEIGHTS: Format = Format::Fixed(Grid { one: WHOLE_WEIGHT });

    #[inline(always)]
    fn weight(weight: f32) -> i16 {
        (weight * WHOLE_WEIGHT) as i16
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, [a, b]: [fixed::Line; 2]) -> i16x32<S> {
        i16x16::load_array(simd, a).combine(i16x16::load_array(simd, b))
    }

    #[inline(always)]
    fn store<S: Simd>(pair: i16x32<S>) -> [fixed::Line; 2] {
        let (a, b) = pair.split();
        [a.to_array(), b.to_array()]
    }

    #[inline(always)]
    fn add_product<S: Simd>(sum: i16x32<S>, values: i16x32<S>, weights: i16x32<S>) -> i16x32<S> {
        sum.saturating_add(fixed::times_fraction(sum.simd, values, weights))
    }

    #[inline(always)]
    fn scale<S: Simd>(simd: S, line: fixed::Line, factor: f32) -> fixed::Line {
        fixed::to_line(simd, fixed::to_floats(simd, line, factor), 1.0, f32x16::splat(simd, 0.0)).to_array()
    }
}

/// The values in a row of a table. Its pairs of lines then never straddle two cache lines.
#[inline(always)]
pub fn table_width(stride: usize) -> usize {
    stride.next_multiple_of(2 * LINE)
}

/// Writes a row of `totals` for each of `sums`. A `table` has rows of weights, one for each dim.
#[simd]
#[inline(never)]
pub fn add_up<S: Simd, T: Term>(simd: S, rows: &Sources<T>, table: Option<&[T]>, sums: &[Sum], totals: &mut [T]) {
    let lines = rows.width() / LINE;
    let mut strips = Strips { rows, sums, totals: totals.as_chunks_mut().0 };
    let Some(table) = table else {
        return in_strips!(S, lines, Strips::plain(&mut strips, simd));
    };
    in_strips!(S, lines, Strips::weighted(&mut strips, simd, table.as_chunks().0));
    for (sum, total) in sums.iter().zip(strips.totals.chunks_exact_mut(lines)).filter(|(sum, _)| sum.factor != 1.0) {
        for line in total {
            *line = T::scale(simd, *line, sum.factor);
        }
    }
}

struct Strips<'a, T> {
    rows: &'a Sources<'a, T>,
    sums: &'a [Sum],
    totals: &'a mut [[T; LINE]],
}

impl<T: Term> Strips<'_, T> {
    #[inline(always)]
    fn plain<S: Simd, const N: usize>(&mut self, simd: S, first: usize) {
        for (sum, total) in self.sums.iter().zip(self.totals.chunks_exact_mut(self.rows.width() / LINE)) {
            let weight = T::load(simd, [[T::weight(sum.factor); LINE]; 2]);
            let mut parts = Parts::<S, T, N>::zero(simd);
            for member in bits(sum.members) {
                parts.add(Parts::load(simd, &self.rows.strip(sum.first + member, first)), Parts([weight; PAIRS]));
            }
            if let Some(extra) = sum.extra {
                parts.add(Parts::load(simd, &self.rows.strip(extra, first)), Parts([weight; PAIRS]));
            }
            parts.store(&mut total[first..first + N]);
        }
    }

    #[inline(always)]
    fn weighted<S: Simd, const N: usize>(&mut self, simd: S, table: &[[T; LINE]], first: usize) {
        let (lines, pitch) = (self.rows.width() / LINE, table_width(self.rows.width()) / LINE);
        for (sum, total) in self.sums.iter().zip(self.totals.chunks_exact_mut(lines)) {
            let mut parts = Parts::<S, T, N>::zero(simd);
            // The only gap among these members is at the offset 0, whose weights are zero.
            let len = (u64::BITS - sum.members.leading_zeros()) as usize;
            let mut start = sum.first_weights * pitch + first;
            for row in sum.first..sum.first + len {
                let weights = table[start..start + N].try_into().expect("the range has N lines");
                parts.add(Parts::load(simd, &self.rows.strip(row, first)), Parts::load(simd, weights));
                start += pitch;
            }
            parts.store(&mut total[first..first + N]);
        }
    }
}

/// Enough for the widest strip.
const PAIRS: usize = 4;

/// `N` lines in registers. What lies past them is never stored, and so costs nothing.
struct Parts<S: Simd, T: Term, const N: usize>([T::Pair<S>; PAIRS]);

impl<S: Simd, T: Term, const N: usize> Parts<S, T, N> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        Self([T::load(simd, Zeroable::zeroed()); PAIRS])
    }

    #[inline(always)]
    fn load(simd: S, lines: &[[T; LINE]; N]) -> Self {
        let mut parts = Self::zero(simd);
        for pair in 0..N.div_ceil(2) {
            let second = if 2 * pair + 1 < N { lines[2 * pair + 1] } else { Zeroable::zeroed() };
            parts.0[pair] = T::load(simd, [lines[2 * pair], second]);
        }
        parts
    }

    #[inline(always)]
    fn add(&mut self, values: Self, weights: Self) {
        for pair in 0..N.div_ceil(2) {
            self.0[pair] = T::add_product(self.0[pair], values.0[pair], weights.0[pair]);
        }
    }

    #[inline(always)]
    fn store(self, lines: &mut [[T; LINE]]) {
        for pair in 0..N.div_ceil(2) {
            let [first, second] = T::store(self.0[pair]);
            lines[2 * pair] = first;
            if 2 * pair + 1 < N {
                lines[2 * pair + 1] = second;
            }
        }
    }
}
