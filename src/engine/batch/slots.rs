//! Numbering the rows that a batch touches, so that a synchronous step needs memory in
//! proportion to the batch and not to the vocabulary.

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::{Batch, Filler, NEGATIVE, Plan, Weigher};
use crate::basics::error::Result;
use crate::basics::simd::{LINE, dispatch};
use crate::config::Side;

/// Up to this many rows, and this many for each use, it is quickest to keep a weight for every row and scan them all.
const MOST_SCANNED: usize = 1 << 21;
const MOST_SCANNED_PER_USE: usize = 16;
/// The weight of a row without uses. Adding any weight changes its bits, even adding zero.
const UNUSED: f32 = -0.0;

/// The rows of one matrix that a batch touches. A row's place in this list is its slot.
#[derive(Default)]
pub struct Touched {
    /// Ascending, so that the rows of a shard are a range of slots.
    pub rows: Vec<u32>,
    /// Each row's total weight in the batch. A negative row counts in full even where it is spared.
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
        most.div_ceil(64) * (size_of::<u64>() + size_of::<u32>()) + most.min(MOST_SCANNED) * size_of::<f32>()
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
                    // The softmax's negative rows have no weight, and there are very many.
        if !batch.scores_all {
                    for tile in all_tiles {
                        let [negatives, _] = batch.columns(tile);
                        weights[negatives].fill(batch.negative_row_weight(tile));
                    }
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
    /// For each row of a small matrix.
    row_weights: Vec<f32>,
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
        if rows <= MOST_SCANNED.min(MOST_SCANNED_PER_USE * uses.len()) {
            self.weigh_rows(rows, uses, weights);
            self.scan_rows(simd, rows, uses.len(), touched);
            self.find_slots(uses, &mut touched.uses);
        } else {
            self.insert(uses);
            self.list_rows(&mut touched.rows);
            self.find_slots(uses, &mut touched.uses);
            touched.weights.clear();
            touched.weights.resize(touched.rows.len(), 0.0);
            let totals = &mut touched.weights[..];
            for (slot_use, weight) in touched.uses.iter().zip(weights) {
                totals[(slot_use & !NEGATIVE) as usize] += weight;
            }
        }
        for &group in &self.used_groups {
            self.groups[group as usize] = 0;
        }
    }

    #[inline(always)]
    fn find_slots(&self, uses: &[u32], slot_uses: &mut Vec<u32>) {
        slot_uses.resize(uses.len(), 0);
        let groups = &self.groups[..];
        let first_slots = &self.first_slots[..groups.len()];
        for (slot_use, row_use) in slot_uses.iter_mut().zip(uses) {
            let row = (row_use & !NEGATIVE) as usize;
            let earlier_in_group = groups[row / 64] & ((1 << (row % 64)) - 1);
            *slot_use = (first_slots[row / 64] + earlier_in_group.count_ones()) | row_use & NEGATIVE;
        }
    }

    #[inline(always)]
    fn weigh_rows(&mut self, rows: usize, uses: &[u32], weights: &[f32]) {
        self.row_weights.resize(self.row_weights.len().max(rows.next_multiple_of(64)), UNUSED);
        let row_weights = &mut self.row_weights[..];
        for (row_use, weight) in uses.iter().zip(weights) {
            row_weights[(row_use & !NEGATIVE) as usize] += weight;
        }
    }

    /// Moves the rows that have a weight into the set, and with their weights into `touched`.
    #[inline(always)]
    fn scan_rows<S: Simd>(&mut self, simd: S, rows: usize, uses: usize, touched: &mut Touched) {
        let room = rows.min(uses) + LINE;
        touched.rows.resize(room, 0);
        touched.weights.resize(room, 0.0);
        let (listed, totals) = (&mut touched.rows[..], &mut touched.weights[..]);
        let lanes = u32x16::from_fn(simd, |lane| lane as u32);
        let mut slots = 0;
        self.used_groups.clear();
        let by_group = self.row_weights[..rows.next_multiple_of(64)].as_chunks_mut::<64>().0;
        for (group, weights) in by_group.iter_mut().enumerate() {
            self.first_slots[group] = slots as u32;
            let mut bits = 0;
            for at in (0..64).step_by(LINE) {
                let line: u32x16<S> = f32x16::from_slice(simd, &weights[at..at + LINE]).bitcast();
                let used = !line.simd_eq(UNUSED.to_bits());
                let packed: f32x16<S> = line.compress(used).bitcast();
                packed.store_slice(&mut totals[slots..slots + LINE]);
                (lanes + (64 * group + at) as u32).compress(used).store_slice(&mut listed[slots..slots + LINE]);
                bits |= used.to_bitmask() << at;
                slots += used.to_bitmask().count_ones() as usize;
            }
            if bits != 0 {
                *weights = [UNUSED; 64];
                self.groups[group] = bits;
                self.used_groups.push(group as u32);
            }
        }
        touched.rows.truncate(slots);
        touched.weights.truncate(slots);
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
