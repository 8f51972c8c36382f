//! G as 16-bit integers, in pairs, at a scale that lets no sum wrap.

use fearless_simd::{f32x16, i32x8, prelude::*, u32x8};

use super::lanes;
use crate::engine::backend::cpu::product::{Factors, GROUP, GROUPS, Stretch};
use crate::engine::batch::TILE;

/// Factors that add up to 2¹⁶, times entries of up to 2¹⁵, just fit 32 bits. Rounding may add 1 to each of a column's.
const FACTORS_IN_A_SUM: f32 = ((1 << 16) - 1 - TILE) as f32;
/// Keeps the scale finite where G is zero.
const SMALLEST_SUM: f32 = 1e-20;

/// Two factors, for two rows that are multiplied at once.
pub type Pair = [i16; 2];

/// The inputs of the nth pair. Those two places apart lie in the same lane of a block's halves.
pub fn inputs_of_pair(pair: usize) -> [usize; 2] {
    let first = pair / 2 * GROUP + pair % 2;
    [first, first + 2]
}

#[derive(Default)]
pub struct FixedFactors {
    /// For each pair of columns of each block, the factors of the group's inputs.
    by_input: Vec<[Pair; GROUP]>,
    /// For each column, the factors of each pair of inputs.
    by_column: Vec<[Pair; TILE / 2]>,
    /// For the negatives and for the band, where the stretch of each pair's group starts and ends.
    starts: [[u32; 2 * GROUPS]; 2],
    ends: [[u32; 2 * GROUPS]; 2],
    /// What a factor of 1 stands for.
    pub unit: f32,
}

impl FixedFactors {
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, simd: S, factors: &Factors, columns: usize, dither: f32x16<S>) {
        // An input's factors lie in four lanes of its group, and a column's in 16 lanes of all the groups.
        self.unit = (TILE as f32 * largest_lane_sum(simd, factors)).max(SMALLEST_SUM) / FACTORS_IN_A_SUM;
        let scale = self.unit.recip();
        self.by_input.resize(2 * factors.blocks.len(), Default::default());
        self.by_column.resize(self.by_column.len().max(columns + GROUP), Default::default());

        for (group, stretches) in factors.stretches.iter().enumerate() {
            // A last block reaches past its stretch, so the band must come after the negatives.
            for (kind, Stretch { columns, first_block }) in stretches.iter().enumerate() {
                self.starts[kind][2 * group..][..2].fill(columns.start as u32);
                self.ends[kind][2 * group..][..2].fill(columns.end as u32);
                let blocks = &factors.blocks[*first_block..][..columns.len().div_ceil(GROUP)];
                let by_input = self.by_input[2 * first_block..].as_chunks_mut::<2>().0;
                let by_column = self.by_column[columns.start..].as_chunks_mut::<GROUP>().0;
                for ((block, by_input), by_column) in blocks.iter().zip(by_input).zip(by_column) {
                    let (low, high) =
                        lanes::round(simd, f32x16::from_slice(simd, block).mul_add(scale, dither)).split();
                    let (first_inputs, last_inputs) = low.saturating_narrow(high).bitcast::<i32x8<S>>().split();
                    let (first_columns, last_columns) = first_inputs.deinterleave(last_inputs);
                    *by_input = bytemuck::cast(first_columns.combine(last_columns).to_array());
                    let (first_pair, second_pair) = ((low & 0xffff) | (high << 16)).split();
                    let (first_columns, last_columns) = first_pair.interleave(second_pair);
                    let pairs: [[Pair; 2]; GROUP] = bytemuck::cast(first_columns.combine(last_columns).to_array());
                    for (column, pairs) in by_column.iter_mut().zip(pairs) {
                        column.as_chunks_mut().0[group] = pairs;
                    }
                }
            }
        }
    }

    /// A group's factors, from the pair of columns with this number among all blocks' on.
    #[inline(always)]
    pub fn of_inputs(&self, first_pair: usize) -> &[[Pair; GROUP]] {
        &self.by_input[first_pair..]
    }

    /// A bit for each pair of inputs that has factors for a column.
    #[inline(always)]
    pub fn pairs_over<S: Simd>(&self, simd: S, column: usize, is_band: bool) -> u64 {
        let starts = u32x8::load_array(simd, self.starts[usize::from(is_band)]);
        let ends = u32x8::load_array(simd, self.ends[usize::from(is_band)]);
        (starts.simd_le(column as u32) & ends.simd_gt(column as u32)).to_bitmask()
    }

    #[inline(always)]
    pub fn of_column(&self, column: usize) -> &[Pair; TILE / 2] {
        &self.by_column[column]
    }
}

/// The most that one lane of one group's blocks adds up to, by size.
#[inline(always)]
fn largest_lane_sum<S: Simd>(simd: S, factors: &Factors) -> f32 {
    let mut largest = f32x16::splat(simd, 0.0);
    for group in 0..GROUPS {
        let mut sums = f32x16::splat(simd, 0.0);
        for stretch in &factors.stretches[group] {
            for block in &factors.blocks[stretch.blocks()] {
                sums += f32x16::from_slice(simd, block).abs();
            }
        }
        largest = largest.max(sums);
    }
    largest.reduce_max()
}
