//! A tile's bags as a matrix over their members, so that averaging them and spreading their
//! changes are the same products as the rest of the tile.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::kernel::{for_each_column, for_each_input, scale_columns};
use super::product::{Factors, GROUP, Stretch};
use crate::engine::batch::{Bag, Batch, inputs_of};

#[derive(Default)]
pub struct BagMatrix {
    /// Each column's place in the batch's inputs: the bags' documents, then all that their words span.
    pub places: Vec<u32>,
    /// Each member's share of each bag's mean.
    pub mean_shares: Factors,
    /// Each member's share of each bag's gradient.
    pub gradient_shares: Factors,
    rates: Vec<f32>,
}

/// The places of some bags' members, but for their documents.
#[inline(always)]
pub fn span(bags: &[Bag]) -> Range<usize> {
    let (mut start, mut end) = (u32::MAX, 0);
    for bag in bags {
        start = start.min(bag.start);
        end = end.max(bag.end);
    }
    start as usize..end as usize
}

impl BagMatrix {
    #[inline(always)]
    pub fn lay_out<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize) {
        let bags = &batch.bags[inputs_of(tile)];
        self.places.clear();
        self.places.extend(bags.iter().filter_map(|bag| bag.document()));
        self.places.dedup();
        let documents = self.places.len();
        let words = span(bags);
        // Padded until the end of this function, so that the last block is whole.
        self.places.extend(words.start as u32..(words.end + GROUP) as u32);
        self.mean_shares.blocks.clear();
        self.gradient_shares.blocks.clear();

        let zero = f32x16::splat(simd, 0.0);
        for (bags, stretches) in bags.as_chunks::<GROUP>().0.iter().zip(&mut self.mean_shares.stretches) {
            let start = for_each_input(simd, bags, |bag| bag.start);
            let hole = for_each_input(simd, bags, |bag| bag.hole);
            let resume = for_each_input(simd, bags, |bag| bag.resume);
            let end = for_each_input(simd, bags, |bag| bag.end);
            let document = for_each_input(simd, bags, |bag| bag.document);
            let mean_share: f32x16<S> = for_each_input(simd, bags, |bag| bag.share().to_bits()).bitcast();
            let gradient_share: f32x16<S> =
                for_each_input(simd, bags, |bag| batch.gradient_share(bag).to_bits()).bitcast();

            let own_words = span(bags);
            let first_word = documents + own_words.start - words.start;
            let own_columns = [0..documents, first_word..first_word + own_words.len()];
            for ((stretch, columns), are_documents) in stretches.iter_mut().zip(own_columns).zip([true, false]) {
                *stretch = Stretch { columns: columns.clone(), first_block: self.mean_shares.blocks.len() };
                for column in columns.step_by(GROUP) {
                    let places = for_each_column(simd, &self.places[column..column + GROUP]);
                    let is_before = places.simd_ge(start) & places.simd_lt(hole);
                    let is_after = places.simd_ge(resume) & places.simd_lt(end);
                    // A later document's place may lie among the words too, where it must not count again.
                    let is_member = if are_documents { places.simd_eq(document) } else { is_before | is_after };
                    self.mean_shares.blocks.push(is_member.select(mean_share, zero).to_array());
                    self.gradient_shares.blocks.push(is_member.select(gradient_share, zero).to_array());
                }
            }
        }
        self.gradient_shares.stretches = self.mean_shares.stretches.clone();
        self.places.truncate(documents + words.len());
    }

    /// Multiplies each column's share of the gradients by its rate.
    #[inline(always)]
    pub fn scale_gradients<S: Simd>(&mut self, simd: S, rates: impl Iterator<Item = f32>) {
        self.rates.clear();
        self.rates.extend(rates);
        self.rates.extend([0.0; GROUP]);
        scale_columns(simd, &mut self.gradient_shares, &self.rates);
    }
}
