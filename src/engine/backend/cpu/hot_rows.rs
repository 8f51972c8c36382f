//! Finding the rows that weigh too much in one tile, and summing their changes.

use crate::basics::simd::{Aligned, add_scaled};

/// Rows share this many running totals, by their low bits.
const TOTALS: usize = 512;

/// The hot rows of one matrix in one tile.
pub struct HotRows {
    /// Ascending.
    rows: Vec<u32>,
    weights: Vec<f32>,
    sums: Aligned,
    totals: Box<[f32; TOTALS]>,
    /// The rows and weights of the uses whose shared total is too high.
    suspects: Vec<(u32, f32)>,
}

impl Default for HotRows {
    fn default() -> Self {
        Self {
            rows: Vec::new(),
            weights: Vec::new(),
            sums: Aligned::default(),
            totals: Box::new([0.0; TOTALS]),
            suspects: Vec::new(),
        }
    }
}

impl HotRows {
    /// Whether no row can weigh more than `limit` in all, given each use's row and weight. There are then no hot rows.
    ///
    /// Most tiles have none, so weights are added up in shared totals, which needs no branch.
    /// A row cannot be hot unless its total is.
    #[inline(always)]
    pub fn rules_out(&mut self, uses: impl Iterator<Item = (u32, f32)>, limit: f32) -> bool {
        self.rows.clear();
        self.weights.clear();
        let totals = &mut *self.totals;
        totals.fill(0.0);
        let mut any_too_high = false;
        for (row, weight) in uses {
            let total = &mut totals[row as usize % TOTALS];
            *total += weight;
            any_too_high |= *total > limit;
        }
        !any_too_high
    }

    /// Finds the rows whose uses weigh more than `limit` in all, and starts their sums at zero.
    #[inline(always)]
    pub fn find(&mut self, uses: impl Iterator<Item = (u32, f32)> + Clone, limit: f32, stride: usize) {
        if !self.rules_out(uses.clone(), limit) {
            self.count_exactly(uses, limit);
            self.sums.take::<f32>(self.rows.len() * stride).fill(0.0);
        }
    }

    #[inline(never)]
    fn count_exactly(&mut self, uses: impl Iterator<Item = (u32, f32)>, limit: f32) {
        self.suspects.clear();
        self.suspects.extend(uses.filter(|&(row, _)| self.totals[row as usize % TOTALS] > limit));
        self.suspects.sort_unstable_by_key(|&(row, _)| row);
        for same_row in self.suspects.chunk_by(|a, b| a.0 == b.0) {
            let weight: f32 = same_row.iter().map(|&(_, weight)| weight).sum();
            if weight > limit {
                self.rows.push(same_row[0].0);
                self.weights.push(weight);
            }
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The weight of the hottest, or zero.
    #[inline(always)]
    pub fn heaviest(&self) -> f32 {
        self.weights.iter().copied().fold(0.0, f32::max)
    }

    /// A row's place among the hot ones.
    #[inline(always)]
    pub fn position(&self, row: u32) -> Option<usize> {
        self.rows.binary_search(&row).ok()
    }

    #[inline(always)]
    pub fn add(&mut self, position: usize, change: &[f32]) {
        let sums = self.sums.take(self.rows.len() * change.len());
        add_scaled(&mut sums[position * change.len()..], 1.0, change);
    }

    /// Each hot row with its weight and its sum.
    #[inline(always)]
    pub fn sums(&mut self, stride: usize) -> impl Iterator<Item = (u32, f32, &mut [f32])> {
        let sums = self.sums.take(self.rows.len() * stride).chunks_exact_mut(stride);
        self.rows.iter().zip(&self.weights).zip(sums).map(|((&row, &weight), sum)| (row, weight, sum))
    }
}
