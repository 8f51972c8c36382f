//! A tile's inputs where each is the mean of its own run of rows: a word's with its subwords, or a text's.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::matrix::ReadRows;
use super::prefetch::Prefetch;
use super::row_sums::{Lists, RowSums, Run};
use super::sink::{Sink, Use, add_uses};
use crate::config::models::Gradient;
use crate::engine::batch::{Bag, Batch, TILE, inputs_of};

#[derive(Default)]
pub struct Means {
    sums: RowSums,
    /// The rows of all bags, in order.
    uses: Vec<Use>,
    weights: Vec<f32>,
}

impl Means {
    /// Writes X to `means`.
    #[simd]
    #[inline(never)]
    #[expect(clippy::too_many_arguments, reason = "a tile, and three kinds of scratch space")]
    pub fn compose<S: Simd>(
        &mut self,
        simd: S,
        w: &impl ReadRows,
        batch: &Batch,
        tile: usize,
        means: &mut [f32],
        prefetch: &mut Prefetch,
        lists: &mut Lists,
    ) {
        let bags = &batch.bags[inputs_of(tile)];
        let places = Bag::span(bags);
        self.uses.clear();
        for bag in bags {
            add_uses(&mut self.uses, &batch.inputs, bag.start as usize..bag.hole as usize);
        }
        let run_of = |bag: &Bag| Run {
            rows: bag.start as usize - places.start..bag.hole as usize - places.start,
            factor: batch.share(*bag),
        };
        self.sums.sum(simd, w, &batch.inputs[places.clone()], bags.iter().map(run_of), means, prefetch, lists);
    }

    /// The rows of W that take a change from this tile, and the weight of each of those uses.
    #[inline(always)]
    pub fn weigh(&mut self, batch: &Batch, tile: usize) -> (&[Use], &[f32]) {
        self.weights.clear();
        for (bag, weight) in batch.bags[inputs_of(tile)].iter().zip(batch.bag_weights(tile)) {
            self.weights.resize(self.weights.len() + bag.len() as usize, weight);
        }
        (&self.uses, &self.weights)
    }

    /// Gives the rows of each bag its row of ΔX, which is `changes`.
    #[simd]
    #[inline(never)]
    pub fn spread<S: Simd>(
        &mut self,
        _: S,
        batch: &Batch,
        tile: usize,
        changes: &mut [f32],
        prefetch: &mut Prefetch,
        sink: &mut impl Sink<S>,
    ) {
        let mut uses = &self.uses[..];
        for (change, bag) in changes.chunks_exact_mut(changes.len() / TILE).zip(&batch.bags[inputs_of(tile)]) {
            if batch.gradient == Gradient::Shared {
                change.iter_mut().for_each(|value| *value *= batch.share(*bag));
            }
            let of_bag = uses.split_off(..bag.len() as usize).expect("every row of a bag has a use");
            sink.add_to_inputs(of_bag, change, prefetch);
        }
    }
}
