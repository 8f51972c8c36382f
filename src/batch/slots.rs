//! Numbering the rows that a batch touches, so that a synchronous step needs memory in
//! proportion to the batch and not to the vocabulary.

use fearless_simd::{Level, dispatch};

use super::{Batch, NEGATIVE, Side, TILE};

/// The rows of one matrix that a batch touches. A row's place in this list is its slot.
#[derive(Default)]
pub struct Touched {
    /// Ascending, so that the rows of a shard are a range of slots.
    pub rows: Vec<u32>,
    /// Each row's total weight in the batch. A noise row counts in full even for its own word.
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

/// 64 rows: which are touched, and how many touched rows come before them.
#[derive(Clone, Copy, Default)]
struct Marks {
    bits: u64,
    before: u32,
}

/// One thread's scratch space for numbering rows.
pub struct Slotter {
    rows: [usize; 2],
    marks: Vec<Marks>,
    weights: Vec<f32>,
    edges: Vec<i32>,
}

impl Slotter {
    /// For matrices with these numbers of rows.
    pub fn new(rows: [usize; 2]) -> Self {
        Self { rows, marks: Vec::new(), weights: Vec::new(), edges: Vec::new() }
    }

    pub fn assign(&mut self, batch: &Batch, slots: &mut Slots) {
        let [inputs, outputs] = &mut slots.0;
        dispatch!(Level::new(), _ => {
            let per_pair = batch.weight_per_pair();
            self.weights.resize(batch.inputs.len(), 0.0);
            for (weight, window) in self.weights.iter_mut().zip(&batch.windows) {
                *weight = window.len() as f32 * per_pair;
            }
            self.number(Side::Input, &batch.inputs, inputs);
            self.weigh_outputs(batch);
            self.number(Side::Output, &batch.outputs, outputs);
        });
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
        for (tile, windows) in batch.tiles.iter().zip(batch.windows.as_chunks::<TILE>().0) {
            let pairs: u32 = windows.iter().map(|window| window.len()).sum();
            self.weights[tile.noise as usize..][..batch.noise_len].fill(pairs as f32 * batch.noise_weight);
        }
    }

    #[inline(always)]
    fn number(&mut self, side: Side, uses: &[u32], touched: &mut Touched) {
        self.marks.clear();
        self.marks.resize(self.rows[side as usize].div_ceil(64), Marks::default());
        let marks = &mut self.marks[..];
        for row in uses {
            marks[(row & !NEGATIVE) as usize / 64].bits |= 1 << (row % 64);
        }
        touched.rows.clear();
        for (group, marks) in marks.iter_mut().enumerate() {
            marks.before = touched.rows.len() as u32;
            let mut bits = marks.bits;
            while bits != 0 {
                touched.rows.push(group as u32 * 64 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
        touched.weights.clear();
        touched.weights.resize(touched.rows.len(), 0.0);
        touched.uses.resize(uses.len(), 0);
        let totals = &mut touched.weights[..];
        for ((row, slotted), weight) in uses.iter().zip(&mut touched.uses).zip(&self.weights) {
            let marks = marks[(row & !NEGATIVE) as usize / 64];
            let slot = marks.before + (marks.bits & ((1 << (row % 64)) - 1)).count_ones();
            *slotted = slot | row & NEGATIVE;
            totals[slot as usize] += weight;
        }
    }
}
