//! A tile's inputs where they are the means of windows that are wide, as in Sent2Vec, or whose tokens have subwords.
//!
//! Each token's row is read once and changed once. In between, it waits here until the last window that holds it is done.
//!
//! A window's sum is a difference of running sums over the tokens. Its change is added where the window starts and
//! taken away where it ends, and another running sum gives each token's total. So a wide window costs no more than a narrow one.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::matrix::ReadRows;
use super::prefetch::Prefetch;
use super::row_sums::{Lists, RowSums, Run};
use super::sink::{Sink, Use, add_uses};
use crate::basics::simd::{Aligned, LINE, add_scaled};
use crate::config::Side;
use crate::engine::batch::{Bag, Batch, TILE, inputs_of};

#[derive(Default)]
pub struct WideWindows {
    /// The batch's tokens that the tile's windows cover. All other numbers of tokens count from the first of them.
    tokens: Range<usize>,
    /// The tokens at the start that the tile before left, and those at the end that wait for the next.
    inherited: usize,
    waiting: usize,
    /// For each window, its first token, its hole, the token after that, and its end.
    edges: [[usize; 4]; TILE],
    /// For each token, and for their end, the sum of the rows before it.
    values: Aligned,
    /// For each token, and for their end, how its change differs from the one before.
    changes: Aligned,
    /// The same differences, of the weights that the tokens have gathered.
    weight_steps: Vec<f32>,
    /// The rows that take a change from this tile, which are its tokens' and then its documents', and their weights.
    uses: Vec<Use>,
    weights: Vec<f32>,
    /// For one document's row or change.
    document: Aligned,
    sums: RowSums,
}

impl WideWindows {
    /// Starts on a tile. If it `has_next`, that must be the one to come.
    #[inline(always)]
    pub fn lay_out(&mut self, batch: &Batch, tile: usize, has_next: bool) {
        let places = Bag::span(&batch.bags[inputs_of(tile)]);
        self.tokens = token_at(batch, places.start)..token_at(batch, places.end);
        self.inherited = self.waiting;
        self.waiting = self.tokens.end - token_at(batch, batch.first_waiting(tile, has_next));
        for (edges, bag) in self.edges.iter_mut().zip(&batch.bags[inputs_of(tile)]) {
            *edges = [bag.start, bag.hole, bag.resume, bag.end].map(|place| place as usize);
        }
        let edges = self.edges.as_flattened_mut();
        if batch.token_starts.is_empty() {
            edges.iter_mut().for_each(|edge| *edge -= self.tokens.start);
        } else {
            let starts = &batch.token_starts[self.tokens.clone()];
            edges.iter_mut().for_each(|edge| *edge = starts.partition_point(|&start| (start as usize) < *edge));
        }
    }

    /// The tokens that no later window holds.
    #[inline(always)]
    fn done(&self) -> usize {
        self.tokens.len() - self.waiting
    }

    /// The places of some tokens' rows.
    #[inline(always)]
    fn places(&self, batch: &Batch, tokens: Range<usize>) -> Range<usize> {
        place_of(batch, self.tokens.start + tokens.start)..place_of(batch, self.tokens.start + tokens.end)
    }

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
        let stride = w.stride();
        let fresh = self.inherited..self.tokens.len();
        let places = self.places(batch, fresh.clone());
        let first_fresh = fresh.start + 1;
        let values = self.values.take::<f32>((first_fresh + fresh.len()) * stride);
        let fresh_values = &mut values[first_fresh * stride..];
        if batch.token_starts.is_empty() {
            for (&row, value) in batch.inputs[places].iter().zip(fresh_values.chunks_exact_mut(stride)) {
                prefetch.fetch_burst();
                w.read(simd, row as usize, value);
            }
        } else {
            let starts = &batch.token_starts[self.tokens.start + fresh.start..=self.tokens.end];
            let run_of = |pair: &[u32]| Run {
                rows: pair[0] as usize - places.start..pair[1] as usize - places.start,
                factor: 1.0,
            };
            let runs = starts.windows(2).map(run_of);
            self.sums.sum(simd, w, &batch.inputs[places.clone()], runs, fresh_values, prefetch, lists);
        }

        if self.inherited == 0 {
            values[..stride].fill(0.0);
        }
        accumulate(simd, &mut values[fresh.start * stride..], stride);
        let bags = batch.bags[inputs_of(tile)].iter().zip(&self.edges);
        let mut document_read = None;
        for ((bag, edges), mean) in bags.zip(means.chunks_exact_mut(stride)) {
            prefetch.fetch_burst();
            let (mean_lines, share) = (mean.as_chunks_mut::<LINE>().0, bag.share());
            let row_at = |edge: usize| &values[edge * stride..].as_chunks::<LINE>().0[..mean_lines.len()];
            let (start, hole, resume, end) = (row_at(edges[0]), row_at(edges[1]), row_at(edges[2]), row_at(edges[3]));
            for line in 0..mean_lines.len() {
                let before = f32x16::load_array(simd, hole[line]) - f32x16::load_array(simd, start[line]);
                let after = f32x16::load_array(simd, end[line]) - f32x16::load_array(simd, resume[line]);
                mean_lines[line] = ((before + after) * share).to_array();
            }
            if let Some(place) = bag.document() {
                let document = self.document.take(stride);
                if document_read.replace(place) != Some(place) {
                    w.read(simd, batch.inputs[place as usize] as usize, document);
                }
                add_scaled(mean, share, document);
            }
        }
    }

    /// The rows of W that take a change from this tile, and the weight of each of those uses.
    #[inline(always)]
    pub fn weigh(&mut self, batch: &Batch, tile: usize) -> (&[Use], &[f32]) {
        let bags = &batch.bags[inputs_of(tile)];
        let (done, places) = (self.done(), self.places(batch, 0..self.done()));
        self.uses.clear();
        add_uses(&mut self.uses, &batch.inputs, places);
        let by_bag = batch.bag_weights(tile);

        if self.inherited == 0 {
            self.weight_steps.clear();
        }
        self.weight_steps.resize(self.tokens.len() + 1, 0.0);
        let steps = &mut self.weight_steps[..];
        for (&[start, hole, resume, end], weight) in self.edges.iter().zip(by_bag) {
            steps[start] += weight;
            steps[hole] -= weight;
            steps[resume] += weight;
            steps[end] -= weight;
        }
        for token in 0..done {
            steps[token + 1] += steps[token];
        }
        self.weights.clear();
        if batch.token_starts.is_empty() {
            self.weights.extend_from_slice(&self.weight_steps[..done]);
        } else {
            for token in 0..done {
                self.weights.resize(self.places(batch, 0..token + 1).len(), self.weight_steps[token]);
            }
        }
        self.weight_steps.drain(..done);

        for (bag, weight) in bags.iter().zip(by_bag) {
            if let Some(place) = bag.document() {
                self.uses.push(Use { place, row: batch.inputs[place as usize] });
                self.weights.push(weight);
            }
        }
        (&self.uses, &self.weights)
    }

    /// Takes in ΔX, which is `gradients`, and gives the sink the changes that are then whole.
    #[simd]
    #[inline(never)]
    pub fn spread<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        tile: usize,
        gradients: &[f32],
        prefetch: &mut Prefetch,
        sink: &mut impl Sink<S>,
    ) {
        let (stride, len, done) = (gradients.len() / TILE, self.tokens.len(), self.done());
        let bags = &batch.bags[inputs_of(tile)];
        let first_fresh = if self.inherited == 0 { 0 } else { self.inherited + 1 };
        self.changes.take::<f32>((len + 1) * stride)[first_fresh * stride..].fill(0.0);
        self.add_changes(simd, batch, bags, gradients, stride);

        for token in 0..done {
            let (places, change) =
                (self.places(batch, token..token + 1), &self.changes.values()[token * stride..][..stride]);
            if batch.token_starts.is_empty() {
                prefetch.fetch_burst();
                let used = Use { place: places.start as u32, row: batch.inputs[places.start] };
                sink.add(Side::Input, used, change, sink.row_rate(Side::Input, used.row));
            } else {
                self.uses.clear();
                add_uses(&mut self.uses, &batch.inputs, places);
                sink.add_to_inputs(&self.uses, change, prefetch);
            }
        }
        self.spread_to_documents(batch, bags, gradients, sink);

        if self.waiting > 0 {
            self.values.take::<f32>((len + 1) * stride).copy_within(done * stride.., 0);
            self.changes.take::<f32>((len + 1) * stride).copy_within(done * stride.., 0);
        }
    }

    #[inline(always)]
    fn add_changes<S: Simd>(&mut self, simd: S, batch: &Batch, bags: &[Bag], gradients: &[f32], stride: usize) {
        let done = self.done();
        let changes = self.changes.take::<f32>((self.tokens.len() + 1) * stride);
        let lines = stride / LINE;
        let cells = std::cell::Cell::from_mut(changes.as_chunks_mut::<LINE>().0).as_slice_of_cells();
        for ((&bag, edges), gradient) in bags.iter().zip(&self.edges).zip(gradients.chunks_exact(stride)) {
            let (gradient, share) = (&gradient.as_chunks::<LINE>().0[..lines], batch.gradient_share(bag));
            let row_at = |edge: usize| &cells[edge * lines..][..lines];
            let signed = [
                (row_at(edges[0]), share),
                (row_at(edges[1]), -share),
                (row_at(edges[2]), share),
                (row_at(edges[3]), -share),
            ];
            for line in 0..lines {
                let gradient = f32x16::load_array(simd, gradient[line]);
                for (row, factor) in signed {
                    row[line].set(gradient.mul_add(factor, f32x16::load_array(simd, row[line].get())).to_array());
                }
            }
        }
        accumulate(simd, &mut changes[..(done + 1) * stride], stride);
    }

    #[inline(always)]
    fn spread_to_documents<S: Simd>(
        &mut self,
        batch: &Batch,
        bags: &[Bag],
        gradients: &[f32],
        sink: &mut impl Sink<S>,
    ) {
        let stride = gradients.len() / TILE;
        let mut first = 0;
        for same in bags.chunk_by(|a, b| a.document == b.document) {
            let of_same = gradients[first * stride..].chunks_exact(stride);
            first += same.len();
            let Some(place) = same[0].document() else { continue };
            let change = self.document.take::<f32>(stride);
            change.fill(0.0);
            for (&bag, gradient) in same.iter().zip(of_same) {
                add_scaled(change, batch.gradient_share(bag), gradient);
            }
            let used = Use { place, row: batch.inputs[place as usize] };
            sink.add(Side::Input, used, change, sink.row_rate(Side::Input, used.row));
        }
    }
}

/// The token whose rows start at a place.
#[inline(always)]
fn token_at(batch: &Batch, place: usize) -> usize {
    if batch.token_starts.is_empty() {
        place
    } else {
        batch.token_starts.partition_point(|&start| (start as usize) < place)
    }
}

#[inline(always)]
fn place_of(batch: &Batch, token: usize) -> usize {
    if batch.token_starts.is_empty() { token } else { batch.token_starts[token] as usize }
}

/// Makes each row the sum of itself and all before it.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, rows: &mut [f32], stride: usize) {
    let (all, lines) = (rows.as_chunks_mut::<LINE>().0, stride / LINE);
    for line in lines..all.len() {
        all[line] = (f32x16::load_array(simd, all[line]) + f32x16::load_array(simd, all[line - lines])).to_array();
    }
}
