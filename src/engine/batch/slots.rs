//! Numbering the rows that a batch touches, so that a synchronous step needs memory in
//! proportion to the batch and not to the vocabulary.

use fearless_simd::{dispatch, prelude::*, u8x64};

use super::{Batch, Filler, NEGATIVE, Plan, Weigher};
use crate::basics::error::Result;
use crate::config::Side;

/// Up to this many rows, and this many for each use, a byte for each row is quicker to set and scan than a bit.
const MOST_FLAGS: usize = 1 << 22;
const MOST_FLAGS_PER_USE: usize = 32;

/// The rows of one matrix that a batch touches. A row's place in this list is its slot.
#[derive(Default)]
pub struct Touched {
    /// Ascending, so that the rows of a shard are a range of slots.
    pub rows: Vec<u32>,
    /// Each row's total weight in the batch. A noise row counts in full even where it is spared.
    pub weights: Vec<f32>,
    /// The batch's inputs or outputs, with slots in place of rows. Outputs keep their [`NEGATIVE`].
    pub uses: Vec<u32>,
}

impl Touched {
    #[inline(always)]
    pub fn slot_at(&self, place: usize) -> usize {
        (self.uses[place] & !NEGATIVE) as usize
    }
}

/// The touched rows of W and of C.
#[derive(Default)]
pub struct Slots([Touched; 2]);

impl std::ops::Index<Side> for Slots {
    type Output = Touched;

    fn index(&self, side: Side) -> &Touched {
        &self.0[side as usize]
    }
}

/// Builds whole steps for a synchronous back end, on one thread.
#[derive(Default)]
pub struct Builder {
    pub batch: Batch,
    pub slots: Slots,
    filler: Filler,
    weigher: Weigher,
    touched: RowSet,
}

impl Builder {
    /// The part of a builder's memory that grows with the matrices.
    pub fn bytes_for_rows(rows: [usize; 2]) -> usize {
        let most = rows[0].max(rows[1]);
        most.div_ceil(64) * (size_of::<u64>() + size_of::<u32>()) + most.min(MOST_FLAGS)
    }

    /// Replaces `batch` and `slots` with those of a step.
    pub fn build(&mut self, plan: &Plan, step: u64) -> Result<()> {
        self.build_with(plan, step, |_| ())
    }

    /// The same, where `renumber` gives the batch's rows other numbers first.
    pub fn build_with(&mut self, plan: &Plan, step: u64, renumber: impl FnOnce(&mut Batch)) -> Result<()> {
        self.filler.step(plan, step, &mut self.batch)?;
        renumber(&mut self.batch);
        let Self { batch, slots: Slots([inputs, outputs]), weigher, touched, .. } = self;
        let all_tiles = 0..batch.tiles.len();
        let [w_rows, c_rows] = plan.rows();
        touched.make_room(w_rows.max(c_rows));
        dispatch!(plan.level, simd => {
            let weights = weigher.inputs(batch, all_tiles.clone(), 0..batch.inputs.len());
            touched.number(simd, w_rows, &batch.inputs, weights, inputs);

            let weights = weigher.all_outputs(batch);
            // The softmax's noise rows have no weight, and there are very many.
            for tile in all_tiles.filter(|_| !batch.softmax) {
                let [noise, _] = batch.columns(tile);
                weights[noise].fill(batch.noise_row_weight(tile));
            }
            touched.number(simd, c_rows, &batch.outputs, weights, outputs);
        });
        Ok(())
    }
}

/// A set of rows, at a bit and a half for each row of the matrix. It is empty between uses.
#[derive(Default)]
struct RowSet {
    /// Each group of 64 rows, as a bit for each row.
    groups: Vec<u64>,
    /// The slot of the first row in each group that has any.
    first_slots: Vec<u32>,
    /// The groups that have any, so that a huge vocabulary is never scanned.
    used_groups: Vec<u32>,
    /// A byte for each row of a small matrix.
    flags: Vec<u8>,
}

impl RowSet {
    fn make_room(&mut self, rows: usize) {
        let groups = rows.div_ceil(64);
        if self.groups.len() < groups {
            self.groups = vec![0; groups];
            self.first_slots = vec![0; groups];
        }
    }

    /// Fills `touched` from the rows that are used, and the weight of each use.
    #[inline(always)]
    fn number<S: Simd>(&mut self, simd: S, rows: usize, uses: &[u32], weights: &[f32], touched: &mut Touched) {
        if rows <= MOST_FLAGS.min(MOST_FLAGS_PER_USE * uses.len()) {
            self.insert_by_flags(simd, rows, uses);
        } else {
            self.insert(uses);
        }
        self.list_rows(&mut touched.rows);
        touched.weights.clear();
        touched.weights.resize(touched.rows.len(), 0.0);
        touched.uses.resize(uses.len(), 0);
        let (groups, first_slots, totals) = (&mut self.groups[..], &self.first_slots[..], &mut touched.weights[..]);
        for ((slot_use, row_use), weight) in touched.uses.iter_mut().zip(uses).zip(weights) {
            let row = (row_use & !NEGATIVE) as usize;
            let earlier_in_group = groups[row / 64] & ((1 << (row % 64)) - 1);
            let slot = first_slots[row / 64] + earlier_in_group.count_ones();
            totals[slot as usize] += weight;
            *slot_use = slot | row_use & NEGATIVE;
        }
        for &group in &self.used_groups {
            groups[group as usize] = 0;
        }
    }

    /// No store here waits for another, as those to a frequent word's bits do.
    #[inline(always)]
    fn insert_by_flags<S: Simd>(&mut self, simd: S, rows: usize, uses: &[u32]) {
        let padded = rows.next_multiple_of(64);
        self.flags.resize(self.flags.len().max(padded), 0);
        let flags = &mut self.flags[..padded];
        for row_use in uses {
            flags[(row_use & !NEGATIVE) as usize] = 1;
        }
        self.used_groups.clear();
        for (group, flags) in flags.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            let bits = u8x64::from_slice(simd, flags).simd_eq(1).to_bitmask();
            if bits != 0 {
                *flags = [0; 64];
                self.groups[group] = bits;
                self.used_groups.push(group as u32);
            }
        }
    }

    #[inline(always)]
    fn insert(&mut self, uses: &[u32]) {
        self.used_groups.resize(uses.len().min(self.groups.len()) + 1, 0);
        let (groups, used_groups) = (&mut self.groups[..], &mut self.used_groups[..]);
        let mut used = 0;
        for row_use in uses {
            let row = row_use & !NEGATIVE;
            let group = &mut groups[row as usize / 64];
            // Always written, and kept only if the group is new: a branch would often be mispredicted.
            used_groups[used] = row / 64;
            used += usize::from(*group == 0);
            *group |= 1 << (row % 64);
        }
        self.used_groups.truncate(used);
        self.used_groups.sort_unstable();
    }

    #[inline(always)]
    fn list_rows(&mut self, rows: &mut Vec<u32>) {
        rows.clear();
        for &group in &self.used_groups {
            self.first_slots[group as usize] = rows.len() as u32;
            let mut bits = self.groups[group as usize];
            rows.extend((0..bits.count_ones()).map(|_| {
                let lowest = bits.trailing_zeros();
                bits &= bits - 1;
                64 * group + lowest
            }));
        }
    }
}
