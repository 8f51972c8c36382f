//! Finding the rows that weigh too much in one tile, and summing their changes.

use crate::basics::simd::Aligned;

/// Rows share running totals, by their low bits. There are this many for each use, within these bounds.
const TOTALS_PER_USE: usize = 4;
const FEWEST_TOTALS: usize = 512;
/// More would not fit the nearest cache. Tiles with so many uses have long texts, whose rows weigh little.
const MOST_TOTALS: usize = 4096;

/// The hot rows of one matrix in one tile.
#[derive(Default)]
pub struct HotRows {
    /// Ascending.
    rows: Vec<u32>,
    weights: Vec<f32>,
    sums: Aligned,
    /// As many as a power of two.
    totals: Vec<f32>,
    limit: f32,
    /// The rows and weights of the uses whose shared total is too high.
    suspects: Vec<(u32, f32)>,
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
        self.limit = limit;
        self.totals.clear();
        let count = (TOTALS_PER_USE * uses.size_hint().0).clamp(FEWEST_TOTALS, MOST_TOTALS);
        self.totals.resize(count.next_power_of_two(), 0.0);
        let (low_bits, totals) = (self.totals.len() - 1, &mut self.totals[..]);
        let mut any_too_high = false;
        for (row, weight) in uses {
            let total = &mut totals[row as usize & low_bits];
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
        let low_bits = self.totals.len() - 1;
        self.suspects.extend(uses.filter(|&(row, _)| self.totals[row as usize & low_bits] > limit));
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
        let is_suspect = !self.is_empty() && self.totals[row as usize & (self.totals.len() - 1)] > self.limit;
        if is_suspect { self.rows.binary_search(&row).ok() } else { None }
    }

    /// The sum of the hot row at a position.
    #[inline(always)]
    pub fn sum(&mut self, position: usize, stride: usize) -> &mut [f32] {
        &mut self.sums.take(self.rows.len() * stride)[position * stride..][..stride]
    }

    /// Each hot row with its weight and its sum.
    #[inline(always)]
    pub fn sums(&mut self, stride: usize) -> impl Iterator<Item = (u32, f32, &mut [f32])> {
        let sums = self.sums.take(self.rows.len() * stride).chunks_exact_mut(stride);
        self.rows.iter().zip(&self.weights).zip(sums).map(|((&row, &weight), sum)| (row, weight, sum))
    }
}
