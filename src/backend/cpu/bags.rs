//! Averaging a tile's bags, and spreading their changes back over their rows.
//!
//! Neighbouring bags overlap. So their rows are taken in runs that lie in the same bags, and each
//! row is read once and changed once, however many bags hold it.

use std::ops::Range;

use fearless_simd::Simd;

use super::matrix::Matrix;
use super::worker::Sink;
use crate::batch::{Bag, Batch, Side, inputs_of};
use crate::simd::{Aligned, add_lines};

#[derive(Default)]
pub struct Bags {
    edges: Vec<u16>,
    /// Places in the batch's inputs, and a bit for each bag that holds them.
    runs: Vec<(Range<usize>, u16)>,
    scratch: Aligned,
}

/// The places of a tile's members, but for its leads.
#[inline(always)]
pub fn span(bags: &[Bag]) -> Range<usize> {
    let (start, end) = bags.iter().fold((u32::MAX, 0), |(start, end), bag| (start.min(bag.start), end.max(bag.end)));
    start as usize..end as usize
}

#[inline(always)]
fn bits(mut mask: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

impl Bags {
    #[inline(always)]
    fn find_runs(&mut self, bags: &[Bag]) {
        let span = span(bags);
        self.edges.clear();
        self.edges.resize(span.len() + 1, 0);
        self.runs.clear();
        for (bit, bag) in bags.iter().enumerate() {
            for edge in [bag.start, bag.hole, bag.resume, bag.end] {
                self.edges[edge as usize - span.start] ^= 1 << bit;
            }
            match (bag.lead(), self.runs.last_mut()) {
                (Some(lead), Some((last, mask))) if last.start == lead => *mask |= 1 << bit,
                (Some(lead), _) => self.runs.push((lead..lead + 1, 1 << bit)),
                (None, _) => {}
            }
        }
        let (mut mask, mut start) = (0, span.start);
        for (place, &edge) in (span.start..).zip(&self.edges).filter(|&(_, &edge)| edge != 0) {
            if mask != 0 {
                self.runs.push((start..place, mask));
            }
            (mask, start) = (mask ^ edge, place);
        }
    }

    /// Replaces `means` with a tile's inputs, row after row.
    #[inline(always)]
    pub fn compose<S: Simd>(&mut self, simd: S, w: &Matrix, batch: &Batch, tile: usize, means: &mut [f32]) {
        let (bags, stride) = (&batch.bags[inputs_of(tile)], w.stride());
        self.find_runs(bags);
        let (sum, spare) = self.scratch.take(2 * stride).split_at_mut(stride);
        means.fill(0.0);
        for (places, mask) in &self.runs {
            sum.fill(0.0);
            for &row in &batch.inputs[places.clone()] {
                w.add_to(simd, row as usize, sum, spare);
            }
            for bag in bits(*mask) {
                add_lines(simd, &mut means[bag * stride..], bags[bag].share(), sum);
            }
        }
    }

    /// Hands on the changes of the tile that was composed last.
    #[inline(always)]
    pub fn spread<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize, changes: &[f32], sink: &mut impl Sink) {
        let bags = &batch.bags[inputs_of(tile)];
        let sum = self.scratch.take(changes.len() / bags.len());
        for (places, mask) in &self.runs {
            sum.fill(0.0);
            for bag in bits(*mask) {
                let change = &changes[bag * sum.len()..];
                add_lines(simd, sum, batch.part(bags[bag]), change);
            }
            for place in places.clone() {
                sink.add(Side::Input, place, sum);
            }
        }
    }
}
