//! A tile's inputs where they are the means of short windows of single rows, as in CBOW and PV-DM.
//!
//! A mean is summed straight from the rows, in their own type. So is a token's change, from the gradients of the windows
//! that hold it. A token that the next tile holds too waits for that, and so each is written once.

use std::ops::Range;

use fearless_simd::{i16x16, i32x16, prelude::*, u16x16};
use fearless_simd_macros::simd;

use super::delivery::{Delivery, Route};
use super::fixed::{self, Grid};
use super::lists::{RowPointers, Sources};
use super::matrix::ReadRows;
use super::position_table::PositionTable;
use super::row_sums::Lists;
use super::sink::{Sink, Use, rows_of};
use super::strips::in_strips;
use super::weighted_sums::{Sum, Term, add_up};
use crate::basics::simd::{Aligned, LINE};
use crate::config::Side;
use crate::engine::batch::{Bag, Batch, TILE, inputs_of};

/// Rows in fixed point are shifted up until their largest entry has this many bits, since each product is rounded.
const FEWEST_BITS: u32 = 12;

#[derive(Default)]
pub struct ShortWindows {
    /// The places of the tile's tokens, and the first of them that waits for the next tile.
    places: Range<usize>,
    first_waiting: usize,
    /// For each of those tokens, and for those that waited for this tile.
    holders: Vec<Holders>,
    earlier_holders: Vec<Holders>,
    /// The place of the word that each window predicts, for the tile before and for this one.
    holes: [[u32; TILE]; 2],
    /// ΔX of the tile before.
    earlier_gradients: Aligned,
    /// The rows that the means are made of: the tokens', and then the documents'.
    members: Vec<u32>,
    means: Vec<Sum>,
    /// The rows that take a change from this tile, with the gradients that make each, and its weight.
    uses: Vec<Use>,
    changes: Vec<Sum>,
    weights: Vec<f32>,
    /// For copies of the members, and later for the changes.
    rows: Aligned,
    table: PositionTable,
}

/// The windows that hold a token.
#[derive(Clone, Copy, Default)]
struct Holders {
    /// A bit for each window of the tile before, and then for each of this one.
    windows: u32,
    weight: f32,
}

impl ShortWindows {
    /// Starts on a tile. If it `has_next`, that must be the one to come.
    #[simd]
    #[inline(never)]
    pub fn lay_out<S: Simd>(&mut self, simd: S, w: &impl ReadRows, batch: &Batch, tile: usize, has_next: bool) {
        let bags = &batch.bags[inputs_of(tile)];
        self.earlier_holders.clear();
        self.earlier_holders.extend_from_slice(&self.holders[self.first_waiting - self.places.start..]);
        self.holes[0] = self.holes[1];
        self.places = Bag::span(bags);
        self.first_waiting = batch.first_waiting(tile, has_next);
        self.table.prepare(simd, batch.positions, w.format(), w.stride());

        self.members.clear();
        self.members.extend_from_slice(&batch.inputs[self.places.clone()]);
        self.means.clear();
        for (&bag, hole) in bags.iter().zip(&mut self.holes[1]) {
            *hole = bag.hole;
            let (before, after) = ((bag.hole - bag.start) as usize, (bag.end - bag.resume) as usize);
            let extra = bag.document().map(|_| self.members.len());
            self.members.extend(bag.document().map(|place| batch.inputs[place as usize]));
            self.means.push(Sum {
                members: ((1 << (bag.end - bag.start)) - 1) & !(1 << before),
                first: bag.start as usize - self.places.start,
                first_weights: self.table.reach.wrapping_sub(before),
                extra,
                factor: if batch.positions.is_some() { self.table.factor(before, after) } else { bag.share() },
            });
        }
        let weights = batch.bag_weights(tile);
        self.uses.clear();
        self.changes.clear();
        self.weights.clear();
        self.find_holders(bags, &weights);
        self.list_tokens(batch);
        self.list_documents(batch, bags, &weights);
    }

    /// Marks where each window's two runs start and end, and adds the marks up, so that no loop depends on a window's width.
    #[inline(always)]
    fn find_holders(&mut self, bags: &[Bag], weights: &[f32; TILE]) {
        self.holders.clear();
        self.holders.resize(self.places.len() + 1, Holders::default());
        let (marks, first) = (&mut self.holders[..], self.places.start);
        for (at, (bag, &weight)) in bags.iter().zip(weights).enumerate() {
            for (place, step) in [(bag.start, weight), (bag.hole, -weight), (bag.resume, weight), (bag.end, -weight)] {
                let mark = &mut marks[place as usize - first];
                mark.windows ^= 1 << (TILE + at);
                mark.weight += step;
            }
        }
        let mut running = Holders::default();
        for mark in &mut *marks {
            running.windows ^= mark.windows;
            running.weight += mark.weight;
            *mark = running;
        }
        for (mark, earlier) in marks.iter_mut().zip(&self.earlier_holders) {
            mark.windows |= earlier.windows >> TILE;
            mark.weight += earlier.weight;
        }
        self.holders.pop();
    }

    #[inline(always)]
    fn list_tokens(&mut self, batch: &Batch) {
        for (place, &Holders { windows, weight }) in (self.places.start..self.first_waiting).zip(&self.holders) {
            if windows == 0 {
                continue;
            }
            // Windows with position weights are whole, so a token is one place further back in each next one.
            let first = windows.trailing_zeros() as usize;
            let hole = self.holes.as_flattened()[first] as usize;
            let first_weights = (self.table.reach + hole).wrapping_sub(place);
            let members = u64::from(windows >> first);
            self.changes.push(Sum { members, first, first_weights, extra: None, factor: 1.0 });
            self.uses.push(Use { place: place as u32, row: batch.inputs[place] });
            self.weights.push(weight);
        }
    }

    #[inline(always)]
    fn list_documents(&mut self, batch: &Batch, bags: &[Bag], weights: &[f32; TILE]) {
        let mut end = 0;
        for same in bags.chunk_by(|a, b| a.document == b.document) {
            let start = end;
            end += same.len();
            let Some(place) = same[0].document() else { continue };
            let members = (1 << same.len()) - 1;
            self.changes.push(Sum { members, first: TILE + start, first_weights: 0, extra: None, factor: 1.0 });
            self.uses.push(Use { place, row: batch.inputs[place as usize] });
            self.weights.push(weights[start..end].iter().sum());
        }
    }

    /// The rows of W that take a change from this tile, and the weight of each of those uses.
    #[inline(always)]
    pub fn weighed(&self) -> (&[Use], &[f32]) {
        (&self.uses, &self.weights)
    }

    /// Writes X to `means`.
    #[inline(always)]
    pub fn compose<S: Simd>(&mut self, simd: S, w: &impl ReadRows, means: &mut [f32], lists: &mut Lists) {
        let members = self.members.iter().map(|&row| row as usize);
        let rows = w.lend_floats(simd, members, &mut self.rows, &mut lists.floats);
        add_up(simd, &rows, self.table.for_means(), &self.means, means);
    }

    /// The same in fixed point. Returns the grid of the means.
    #[inline(always)]
    pub fn compose_fixed<S: Simd>(&mut self, simd: S, w: &impl ReadRows, means: &mut [i16], lists: &mut Lists) -> Grid {
        let grid = w.grid();
        let rows = w.lend(self.members.iter().map(|&row| row as usize), &mut lists.fixed);
        let shift = FEWEST_BITS.saturating_sub(bits_in_use(simd, &rows));
        if shift == 0 {
            add_up(simd, &rows, self.table.for_means(), &self.means, means);
            return grid;
        }
        let shifted = self.rows.take::<i16>(rows.len() * rows.width());
        for (row, copy) in shifted.chunks_exact_mut(rows.width()).enumerate() {
            for (copy, line) in copy.as_chunks_mut().0.iter_mut().zip(rows.all_lines(row)) {
                *copy = (i16x16::load_array(simd, line) << shift).to_array();
            }
        }
        let rows = Sources::new(w.stride(), shifted.chunks_exact(w.stride()), &mut lists.fixed);
        add_up(simd, &rows, self.table.for_means(), &self.means, means);
        Grid { one: grid.one * (1 << shift) as f32 }
    }

    /// Takes ΔX out of `gradients`, and gives the sink the changes that are then whole.
    #[inline(always)]
    pub fn spread<S: Simd>(&mut self, simd: S, gradients: &mut Aligned, lists: &mut Lists, sink: &mut impl Sink<S>) {
        self.add_up_changes(simd, gradients, &mut lists.floats);
        for (&used, change) in self.uses.iter().zip(self.rows.values().chunks_exact(self.table.stride)) {
            sink.add(Side::Input, used, change, self.table.gain * sink.row_rate(Side::Input, used.row));
        }
    }

    /// The same for gradients in fixed point, which are on [`Grid::GRADIENTS`].
    #[simd]
    #[inline(never)]
    pub fn spread_fixed<S: Simd, K: Sink<S>>(
        &mut self,
        simd: S,
        w: &impl ReadRows,
        gradients: &mut Aligned,
        lists: &mut Lists,
        delivery: &mut Delivery<S, K>,
    ) {
        self.add_up_changes(simd, gradients, &mut lists.fixed);
        let rows = w.lend(rows_of(&self.uses), &mut lists.fixed);
        let grid = w.grid();
        let route =
            Route { uses: &self.uses, rows: &rows, grid, is_all_direct: delivery.sink.is_all_direct(Side::Input) };
        in_strips!(S, w.stride() / LINE, Self::deliver_strip(self, simd, route, delivery));
    }

    #[inline(always)]
    fn deliver_strip<S: Simd, const N: usize>(
        &self,
        simd: S,
        route: Route,
        delivery: &mut Delivery<S, impl Sink<S>>,
        first: usize,
    ) {
        let changes = self.rows.values::<fixed::Line>().chunks_exact(self.table.stride / LINE);
        for (index, change) in changes.take(self.uses.len()).enumerate() {
            let mut lines = [i32x16::splat(simd, 0); N];
            for (line, &part) in lines.iter_mut().zip(&change[first..first + N]) {
                *line = fixed::widen(simd, i16x16::load_array(simd, part));
            }
            delivery.add(Side::Input, route, index, first, lines, self.table.gain * Grid::GRADIENTS.unit());
        }
    }

    #[inline(always)]
    fn add_up_changes<S: Simd, T: Term>(&mut self, simd: S, gradients: &mut Aligned, list: &mut RowPointers<T>) {
        let stride = self.table.stride;
        let earlier = self.earlier_gradients.take::<T>(TILE * stride).chunks_exact(stride);
        let both = Sources::new(stride, earlier.chain(gradients.take::<T>(TILE * stride).chunks_exact(stride)), list);
        add_up(simd, &both, self.table.for_changes(), &self.changes, self.rows.take(self.uses.len() * stride));
        std::mem::swap(gradients, &mut self.earlier_gradients);
    }
}

/// The bits that the size of the largest entry has.
#[inline(always)]
fn bits_in_use<S: Simd>(simd: S, rows: &Sources<i16>) -> u32 {
    let mut largest = u16x16::splat(simd, 0);
    for row in 0..rows.len() {
        for line in rows.all_lines(row) {
            largest = largest.max(i16x16::load_array(simd, line).unsigned_abs());
        }
        // One such row settles it.
        if largest.simd_ge(1 << (FEWEST_BITS - 1)).any_true() {
            break;
        }
    }
    u16::BITS - largest.reduce_max().leading_zeros()
}
