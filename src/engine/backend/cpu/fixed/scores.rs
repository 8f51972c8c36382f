//! S = X·Yᵀ in fixed point, a block at a time.

use fearless_simd::{f32x16, i16x8, i16x32, i32x16, prelude::*, u32x16};

use super::{FixedRows, lanes};
use crate::basics::simd::{Aligned, LINE};
use crate::engine::backend::cpu::product::{Block, GROUP, GROUPS};

/// The values of a row that are multiplied at once.
const STEP: usize = LINE / 2;
/// Half of where a sum wraps, and a score of 64 or more. Rows grow a little at a time, so it is passed long before.
const LARGEST_SUM: u32 = 1 << 30;

/// A step of each of a group's inputs.
type GroupStep = [[i16; STEP]; GROUP];

#[derive(Default)]
pub struct Scorer {
    /// For each group, its [`GroupStep`]s.
    inputs: Aligned,
    width: usize,
    /// Without a last one that is only padding.
    steps: usize,
    input_unit: f32,
    /// The size of the largest sum yet, in each lane.
    largest: [u32; LINE],
}

impl Scorer {
    /// Takes in a tile's inputs.
    #[inline(always)]
    pub fn set_inputs<S: Simd>(&mut self, simd: S, FixedRows { list: inputs, grid }: FixedRows) {
        self.input_unit = grid.unit();
        self.width = inputs.width();
        self.steps = self.width / STEP;
        let groups = self.inputs.take::<GroupStep>(GROUPS * self.steps).chunks_exact_mut(self.steps);
        let mut last_is_zero = true;
        for (group, steps) in groups.enumerate() {
            for (step, [a, b, c, d]) in steps.iter_mut().zip(inputs.four(GROUP * group).parts()) {
                let part = |values| i16x8::load_array(simd, values);
                part(a).combine(part(b)).combine(part(c).combine(part(d))).store_slice(step.as_flattened_mut());
            }
            last_is_zero &= steps.last() == Some(&GroupStep::default());
        }
        self.steps -= usize::from(last_is_zero);
    }

    /// The scores of a group on four columns from `first` on. Past the end, the last column repeats.
    #[inline(always)]
    pub fn score<S: Simd>(&mut self, simd: S, group: usize, columns: FixedRows, first: usize, block: &mut Block) {
        let inputs = &self.inputs.values::<GroupStep>()[group * self.width / STEP..][..self.steps];
        // For each column, four partial sums of each input.
        let mut sums = [i32x16::splat(simd, 0); GROUP];
        for (inputs, parts) in inputs.iter().zip(columns.list.four(first).parts::<STEP>()) {
            let inputs = i16x32::from_slice(simd, inputs.as_flattened());
            for column in 0..GROUP {
                let repeated = i16x32::block_splat(i16x8::load_array(simd, parts[column]));
                sums[column] = lanes::multiply_add(simd, sums[column], inputs, repeated);
            }
        }
        let scores = lanes::sum_fours(simd, sums);
        self.largest = u32x16::load_array(simd, self.largest).max(scores.unsigned_abs()).to_array();
        (scores.to_float::<f32x16<S>>() * (self.input_unit * columns.grid.unit())).store_slice(block);
    }

    /// Whether any score has come near to wrapping.
    pub fn neared_range(&self) -> bool {
        self.largest.iter().any(|&size| size > LARGEST_SUM)
    }
}
