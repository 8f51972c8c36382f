//! A tile's bags as a matrix over their members, so that averaging them and spreading their
//! changes are the same products as the rest of the tile.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*, u32x4, u32x16};

use super::product::{Factors, GROUP, Stretch};
use crate::batch::{Bag, Batch, inputs_of};

#[derive(Default)]
pub struct Bags {
    /// The members' places in the batch's inputs: the leads, then all that the bags span.
    pub places: Vec<u32>,
    /// Each member's share of each mean, and its part of each change.
    pub shares: Factors,
    pub parts: Factors,
}

/// The places of some bags' members, but for their leads.
#[inline(always)]
pub fn span(bags: &[Bag]) -> Range<usize> {
    let (start, end) = bags.iter().fold((u32::MAX, 0), |(start, end), bag| (start.min(bag.start), end.max(bag.end)));
    start as usize..end as usize
}

impl Bags {
    #[inline(always)]
    pub fn lay_out<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize) {
        let bags = &batch.bags[inputs_of(tile)];
        self.places.clear();
        self.places.extend(bags.iter().map(|bag| bag.lead).filter(|&lead| lead != Bag::NO_LEAD));
        self.places.dedup();
        let (leads, all) = (self.places.len(), span(bags));
        self.places.extend(all.start as u32..(all.end + GROUP) as u32);
        self.shares.blocks.clear();
        self.parts.blocks.clear();

        let zero = f32x16::splat(simd, 0.0);
        for (bags, stretches) in bags.as_chunks::<GROUP>().0.iter().zip(&mut self.shares.stretches) {
            let mut fields = [[0u32; GROUP * GROUP]; 7];
            for (input, &bag) in bags.iter().enumerate() {
                let values = [
                    bag.start,
                    bag.hole,
                    bag.resume,
                    bag.end,
                    bag.lead,
                    bag.share().to_bits(),
                    batch.part(bag).to_bits(),
                ];
                fields.iter_mut().zip(values).for_each(|(field, value)| field[input * GROUP..][..GROUP].fill(value));
            }
            let mut vectors = [u32x16::splat(simd, 0); 7];
            for (vector, field) in vectors.iter_mut().zip(&fields) {
                *vector = u32x16::from_slice(simd, field);
            }
            let [start, hole, resume, end, lead, share, part] = vectors;
            let own = span(bags);
            let first = leads + own.start - all.start;
            for (side, columns) in [0..leads, first..first + own.len()].into_iter().enumerate() {
                stretches[side] = Stretch { columns: columns.clone(), first_block: self.shares.blocks.len() };
                for column in columns.step_by(GROUP) {
                    let places = u32x16::block_splat(u32x4::from_slice(simd, &self.places[column..column + GROUP]));
                    let ranged =
                        (places.simd_ge(start) & places.simd_lt(hole)) | (places.simd_ge(resume) & places.simd_lt(end));
                    let inside = if side == 0 { places.simd_eq(lead) } else { ranged };
                    self.shares.blocks.push(inside.select(share.bitcast(), zero).to_array());
                    self.parts.blocks.push(inside.select(part.bitcast(), zero).to_array());
                }
            }
        }
        self.parts.stretches = self.shares.stretches.clone();
        self.places.truncate(leads + all.len());
    }
}
