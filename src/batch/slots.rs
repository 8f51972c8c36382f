//! Numbering the rows that a batch touches, so that a synchronous step needs memory in
//! proportion to the batch and not to the vocabulary.

use fearless_simd::{Level, dispatch, prelude::*, u8x64, u32x16};

use super::{Batch, NEGATIVE, Side, TILE};
use crate::simd::{Aligned, LINE};

/// The rows of one matrix that a batch touches. A row's place in this list is its slot.
#[derive(Default)]
pub struct Touched {
    /// Ascending, so that the rows of a shard are a range of slots.
    pub rows: Vec<u32>,
    /// Each row's total weight in the batch. A noise row counts in full even where it is spared.
    /// A frozen row's weight has its sign bit set.
    pub weights: Vec<f32>,
    /// The batch's inputs or outputs, with slots in place of rows.
    pub uses: Vec<u32>,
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

/// −0, which adding any weight changes, even a weight of 0.
const UNTOUCHED: u32 = (-0.0f32).to_bits();

/// One thread's scratch space for numbering rows.
pub struct Slotter {
    /// For each row: its total weight, then its slot, then [`UNTOUCHED`] again.
    table: Aligned,
    /// For each cache line of the table, whether it is in use, so that a huge vocabulary is not scanned.
    used: Vec<u8>,
    lines: Vec<usize>,
    weights: Vec<f32>,
    edges: Vec<i32>,
    bag_edges: Vec<f64>,
}

impl Slotter {
    /// For matrices with these numbers of rows.
    pub fn new([inputs, outputs]: [usize; 2]) -> Self {
        let lines = inputs.max(outputs).div_ceil(LINE).next_multiple_of(64);
        let mut table = Aligned::default();
        table.take(lines * LINE).fill(UNTOUCHED);
        Self {
            table,
            used: vec![0; lines],
            lines: Vec::new(),
            weights: Vec::new(),
            edges: Vec::new(),
            bag_edges: Vec::new(),
        }
    }

    pub fn assign(&mut self, batch: &Batch, slots: &mut Slots) {
        let [inputs, outputs] = &mut slots.0;
        dispatch!(Level::new(), simd => {
            self.weigh_inputs(batch);
            self.number(simd, &batch.inputs, inputs);
            self.weigh_outputs(batch);
            self.number(simd, &batch.outputs, outputs);
        });
        for (side, touched) in Side::BOTH.into_iter().zip(&mut slots.0) {
            if let Some(frozen) = batch.frozen.of(side) {
                touched
                    .weights
                    .iter_mut()
                    .zip(&touched.rows)
                    .filter(|&(_, &row)| frozen[row as usize])
                    .for_each(|(weight, _)| *weight = -*weight);
            }
        }
    }

    /// An input's weight is that of its window, or of the windows of all the bags that hold it.
    #[inline(always)]
    fn weigh_inputs(&mut self, batch: &Batch) {
        let per_pair = batch.weight_per_pair();
        self.weights.resize(batch.inputs.len(), 0.0);
        if batch.bags.is_empty() {
            for (weight, window) in self.weights.iter_mut().zip(&batch.windows) {
                *weight = window.len() as f32 * per_pair;
            }
            return;
        }
        self.bag_edges.clear();
        self.bag_edges.resize(batch.inputs.len() + 1, 0.0);
        for (bag, window) in batch.bags.iter().zip(&batch.windows) {
            let weight = f64::from(window.len() as f32 * per_pair * batch.part(*bag));
            let lead = bag.lead().map(|lead| [lead, lead + 1]);
            for [start, end] in [[bag.start, bag.hole], [bag.resume, bag.end]]
                .map(|run| run.map(|at| at as usize))
                .into_iter()
                .chain(lead)
            {
                self.bag_edges[start] += weight;
                self.bag_edges[end] -= weight;
            }
        }
        let mut covering = 0.0f64;
        for (weight, edge) in self.weights.iter_mut().zip(&self.bag_edges) {
            covering += edge;
            // Rounding must not set the sign, which marks a frozen row.
            *weight = covering.abs() as f32;
        }
    }

    /// An output's weight is the number of windows over it, or its tile's noise weight.
    #[inline(always)]
    fn weigh_outputs(&mut self, batch: &Batch) {
        self.edges.clear();
        self.edges.resize(batch.outputs.len() + 1, 0);
        let edges = &mut self.edges[..];
        for window in &batch.windows {
            for range in [window.before(), window.after()] {
                edges[range.start as usize] += 1;
                edges[range.end as usize] -= 1;
            }
        }
        self.weights.resize(batch.outputs.len(), 0.0);
        let mut covering = 0;
        for (weight, edge) in self.weights.iter_mut().zip(edges) {
            covering += *edge;
            *weight = covering as f32;
        }
        if batch.softmax {
            return self.weights.iter_mut().for_each(|weight| *weight *= 2.0);
        }
        for (tile, windows) in batch.tiles.iter().zip(batch.windows.as_chunks::<TILE>().0) {
            let pairs: u32 = windows.iter().map(|window| window.len()).sum();
            self.weights[tile.noise as usize..][..batch.noise_len].fill(pairs as f32 * batch.noise_weight);
        }
    }

    #[inline(always)]
    fn number<S: Simd>(&mut self, simd: S, uses: &[u32], touched: &mut Touched) {
        let (table, used) = (self.table.take::<u32>(self.used.len() * LINE), &mut self.used[..]);
        for (row, weight) in uses.iter().zip(&self.weights) {
            let row = (row & !NEGATIVE) as usize;
            table[row] = (f32::from_bits(table[row]) + weight).to_bits();
            used[row / LINE] = 1;
        }
        self.lines.clear();
        for (group, flags) in used.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            let mut bits = u8x64::from_slice(simd, flags).simd_ne(0).to_bitmask();
            *flags = [0; 64];
            while bits != 0 {
                self.lines.push(64 * group + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }

        let room = uses.len().min(LINE * self.lines.len()) + LINE;
        touched.rows.resize(room, 0);
        touched.weights.resize(room, 0.0);
        let (rows, weights): (&mut [u32], &mut [u32]) =
            (&mut touched.rows, bytemuck::cast_slice_mut(&mut touched.weights));
        let lanes = u32x16::from_fn(simd, |lane| lane as u32);
        let mut slots = 0;
        for &line in &self.lines {
            let entries = &mut table[line * LINE..][..LINE];
            let totals = u32x16::from_slice(simd, entries);
            let present = totals.simd_ne(UNTOUCHED);
            totals.compress(present).store_slice(&mut weights[slots..slots + LINE]);
            (lanes + (line * LINE) as u32).compress(present).store_slice(&mut rows[slots..slots + LINE]);
            (lanes + slots as u32).expand(present).store_slice(entries);
            slots += present.to_bitmask().count_ones() as usize;
        }
        touched.rows.truncate(slots);
        touched.weights.truncate(slots);
        touched.uses.resize(uses.len(), 0);
        for (slot, row) in touched.uses.iter_mut().zip(uses) {
            *slot = table[(row & !NEGATIVE) as usize] | row & NEGATIVE;
        }
        for &line in &self.lines {
            table[line * LINE..][..LINE].fill(UNTOUCHED);
        }
    }
}
