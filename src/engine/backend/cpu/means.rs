//! A tile's inputs where they are the means of bags: composing them from rows of W, and spreading their changes back.
//!
//! Each member's rows are added up once, the bags are taken over those sums, and each member's change is spread once.
//! A word that two tiles share is added up before the first, and takes its change from both after the second.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::bags::Members;
use super::fixed::{self, Rows};
use super::float_rows;
use super::lists::{RowPointers, Sources};
use super::matrix::ReadRows;
use super::prefetch::Prefetch;
use super::sink::{Sink, Use, rows_of};
use super::strips::in_strips;
use crate::basics::simd::{Aligned, LINE, add_scaled};
use crate::config::models::Gradient;
use crate::engine::batch::{Batch, TILE, inputs_of};

#[derive(Default)]
pub struct Means {
    members: Members,
    /// The members at the start that the tile before left, and those at the end that are left for the next.
    inherited: usize,
    left: usize,
    /// The changes and weights that such members have gathered.
    pending_changes: Aligned,
    pending_weights: Vec<f32>,
    /// For each row that is to take a change.
    weights: Vec<f32>,
    /// Each member's sum, if any has several rows.
    sums: Aligned,
    /// The members' rows, widened from a 16-bit matrix.
    widened: Aligned,
    /// The rows of one sum, by their numbers in a list.
    terms: Vec<u32>,
    /// One member's.
    change: Aligned,
}

/// Memory for lists of rows.
#[derive(Default)]
pub struct Lists {
    fixed_rows: RowPointers<i16>,
    rows: RowPointers,
}

impl Means {
    /// Starts on a tile. If it `has_next`, that must be the one to come.
    #[simd]
    #[inline(never)]
    pub fn lay_out<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize, has_next: bool) {
        self.members.lay_out(simd, batch, tile);
        self.inherited = self.left;
        self.left = if has_next { self.members.shared_with_next(batch, tile) } else { 0 };
    }

    /// The rows of W that take a change from this tile, and the weight of each of those uses.
    #[simd]
    #[inline(never)]
    pub fn weigh<S: Simd>(&mut self, simd: S, batch: &Batch, tile: usize) -> (&[Use], &[f32]) {
        let (bags, windows) = (&batch.bags[inputs_of(tile)], &batch.windows[inputs_of(tile)]);
        let by_bag = f32x16::from_fn(simd, |bag| batch.bag_weight(bags[bag], windows[bag]));
        let first_left = self.members.len() - self.left;
        self.weights.clear();
        self.pending_weights.resize(self.inherited.max(self.left), 0.0);
        for member in 0..self.members.len() {
            let mut weight = if member < self.inherited { self.pending_weights[member] } else { 0.0 };
            weight += self.members.holders_of(simd, member).select(by_bag, f32x16::splat(simd, 0.0)).reduce_sum();
            match member.checked_sub(first_left) {
                Some(pending) => self.pending_weights[pending] = weight,
                None if !batch.has_long_bags => self.weights.push(weight),
                None => self.weights.resize(self.members.rows_of(member..member + 1).end, weight),
            }
        }
        (&self.members.uses[..self.weights.len()], &self.weights)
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
        let members = if batch.has_long_bags {
            self.sum_members(simd, w, prefetch, lists);
            let sums = self.sums.take::<f32>(self.members.len() * stride);
            Sources::new(stride, sums.chunks_exact(stride), &mut lists.rows)
        } else {
            w.lend_floats(simd, rows_of(&self.members.uses), &mut self.widened, &mut lists.rows)
        };
        let bags = batch.bags[inputs_of(tile)].iter().zip(&self.members.of_bag);
        for ((bag, parts), mean) in bags.zip(means.chunks_exact_mut(stride)) {
            prefetch.fetch_burst();
            self.terms.clear();
            for part in parts {
                append(&mut self.terms, part.clone());
            }
            weighted_sum(simd, &members, &self.terms, bag.share(), mean);
        }
    }

    #[inline(always)]
    fn sum_members<S: Simd>(&mut self, simd: S, w: &impl ReadRows, prefetch: &mut Prefetch, lists: &mut Lists) {
        let (members, stride) = (&self.members, w.stride());
        let fresh = self.inherited..members.len();
        let fresh_rows = members.rows_of(fresh.clone());
        let uses = rows_of(&members.uses[fresh_rows.clone()]);
        let own_rows = fresh.clone().map(|member| {
            let rows = members.rows_of(member..member + 1);
            rows.start - fresh_rows.start..rows.end - fresh_rows.start
        });
        let sums = self.sums.take::<f32>(fresh.end * stride)[fresh.start * stride..].chunks_exact_mut(stride);
        if let Some(grid) = w.format().grid() {
            let rows = Rows { list: &w.lend(uses, &mut lists.fixed_rows), grid };
            for (own_rows, sum) in own_rows.zip(sums) {
                fixed::sum_rows(simd, rows, own_rows, sum, prefetch);
            }
            return;
        }
        let rows = w.lend_floats(simd, uses, &mut self.widened, &mut lists.rows);
        for (own_rows, sum) in own_rows.zip(sums) {
            float_rows::sum_rows(simd, &rows, own_rows, sum);
        }
    }

    /// Gives every member its part of ΔX, which is `changes`.
    #[simd]
    #[inline(never)]
    #[expect(clippy::too_many_arguments, reason = "a tile, its sink, and scratch space")]
    pub fn spread<S: Simd>(
        &mut self,
        simd: S,
        batch: &Batch,
        tile: usize,
        changes: &mut [f32],
        prefetch: &mut Prefetch,
        lists: &mut Lists,
        sink: &mut impl Sink<S>,
    ) {
        let stride = changes.len() / TILE;
        if batch.gradient == Gradient::Shared {
            for (change, bag) in changes.chunks_exact_mut(stride).zip(&batch.bags[inputs_of(tile)]) {
                change.iter_mut().for_each(|value| *value *= bag.share());
            }
        }
        let changes = Sources::new(stride, changes.chunks_exact(stride), &mut lists.rows);
        let all_bags = u32x16::from_fn(simd, |bag| bag as u32);
        let first_left = self.members.len() - self.left;
        let change = self.change.take::<f32>(stride);
        let pending = self.pending_changes.take::<f32>(self.inherited.max(self.left) * stride);
        for member in 0..self.members.len() {
            let holders = self.members.holders_of(simd, member);
            let count = holders.to_bitmask().count_ones() as usize;
            weighted_sum(simd, &changes, &all_bags.compress(holders).as_slice()[..count], 1.0, change);
            if member < self.inherited {
                add_scaled(change, 1.0, &pending[member * stride..]);
            }
            if member >= first_left {
                pending[(member - first_left) * stride..][..stride].copy_from_slice(change);
            } else if member < self.inherited || count > 0 {
                sink.add_to_inputs(&self.members.uses[self.members.rows_of(member..member + 1)], change, prefetch);
            }
        }
        if self.left > 0 {
            self.sums.take::<f32>(self.members.len() * stride).copy_within(first_left * stride.., 0);
        }
    }
}

/// Writes the sum of the rows with these numbers, each times `weight`.
#[simd]
#[inline(never)]
fn weighted_sum<S: Simd>(simd: S, rows: &Sources, numbers: &[u32], weight: f32, sum: &mut [f32]) {
    let sum = sum.as_chunks_mut().0;
    in_strips!(S, sum.len(), sum_strip(simd, rows, numbers, weight, sum));
}

#[inline(always)]
fn sum_strip<S: Simd, const N: usize>(
    simd: S,
    rows: &Sources,
    numbers: &[u32],
    weight: f32,
    sum: &mut [[f32; LINE]],
    first: usize,
) {
    let mut totals = [f32x16::splat(simd, 0.0); N];
    for &number in numbers {
        for (total, line) in totals.iter_mut().zip(rows.lines::<N>(number as usize, first)) {
            *total = f32x16::load_array(simd, line).mul_add(weight, *total);
        }
    }
    for (total, line) in totals.iter().zip(&mut sum[first..first + N]) {
        total.store_slice(line);
    }
}

/// Appends a range of numbers. Its length is a coin toss, so whole vectors are written and the excess is cut off.
#[inline(always)]
fn append(numbers: &mut Vec<u32>, range: Range<usize>) {
    let end = numbers.len() + range.len();
    let mut next = range.start as u32;
    loop {
        numbers.extend_from_slice(&std::array::from_fn::<u32, LINE, _>(|lane| next + lane as u32));
        next += LINE as u32;
        if numbers.len() >= end {
            return numbers.truncate(end);
        }
    }
}
