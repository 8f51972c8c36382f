//! Token ids turned into tiles of work. From here on there are only rows, not words.
//!
//! docs/training-step.md defines a tile: [`TILE`] inputs against some outputs, which are negative rows that the whole tile
//! shares, and the band that the inputs' [`Window`]s cover. An input may be the mean of a [`Bag`] of rows.

pub mod cells;
mod examples;
mod fill;
mod labelled;
mod marks;
mod plan;
mod positions;
mod rows;
mod slots;
mod text_rule;
mod uses;
mod weights;
mod windows;
mod work;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u32x16};

pub use fill::Filler;
pub use marks::RowMarks;
pub use plan::{GivenRows, Plan, RateLine};
pub use positions::Positions;
pub use rows::{ByRow, Frozen, RowRates, pack_rows, spellings};
pub use slots::{Builder, Slots, Touched};
pub use text_rule::TextRule;
pub use weights::Weigher;
pub use work::Work;

use crate::basics::random::Key;
use crate::basics::simd::dot;
use crate::basics::subwords::length_factor;
use crate::config::Side;
use crate::config::models::Gradient;
pub use crate::reading::sampling::NEGATIVE;

/// Inputs in a tile.
pub const TILE: usize = 16;

/// The outputs that one input predicts: some before a centre, and some after a gap that starts there.
/// The output at the centre is the input's own word.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    /// The centre in the low 26 bits, and the gap above.
    place: u32,
    /// The number before in the low half, and the number after in the high half.
    reach: u32,
}

impl Window {
    pub const CENTRE_BITS: u32 = 26;

    #[inline(always)]
    pub fn new(centre: u32, before: u32, gap: u32, after: u32) -> Self {
        Self { place: centre | gap << Self::CENTRE_BITS, reach: before | after << 16 }
    }

    #[inline(always)]
    pub fn centre(self) -> u32 {
        self.place & ((1 << Self::CENTRE_BITS) - 1)
    }

    #[inline(always)]
    pub fn before(self) -> Range<u32> {
        self.centre() - (self.reach & 0xffff)..self.centre()
    }

    #[inline(always)]
    pub fn after(self) -> Range<u32> {
        let start = self.centre() + (self.place >> Self::CENTRE_BITS);
        start..start + (self.reach >> 16)
    }

    /// The number before, and the number after.
    #[inline(always)]
    fn reach(self) -> (u16, u16) {
        (self.reach as u16, (self.reach >> 16) as u16)
    }

    #[inline(always)]
    pub fn len(self) -> u32 {
        (self.reach & 0xffff) + (self.reach >> 16)
    }

    /// The shortest range of outputs that holds all of `windows`.
    #[inline(always)]
    pub fn span(windows: &[Self]) -> Range<u32> {
        let (mut start, mut end) = (u32::MAX, 0);
        for window in windows {
            start = start.min(window.before().start);
            end = end.max(window.after().end);
        }
        start..end
    }

    /// The same for a whole tile, in vectors.
    #[inline(always)]
    fn tile_span<S: Simd>(simd: S, windows: &[Self; TILE]) -> Range<u32> {
        let (mut starts, mut ends) = ([0; TILE], [0; TILE]);
        for (at, window) in windows.iter().enumerate() {
            (starts[at], ends[at]) = (window.before().start, window.after().end);
        }
        u32x16::from_slice(simd, &starts).reduce_min()..u32x16::from_slice(simd, &ends).reduce_max()
    }
}

/// An input that is the mean of several rows, as places in [`Batch::inputs`]: `start..hole`,
/// `resume..end`, and `document`. The hole is the word that is being predicted.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Bag {
    pub start: u32,
    pub hole: u32,
    pub resume: u32,
    pub end: u32,
    /// The place of a document's row, or [`Bag::NO_DOCUMENT`].
    pub document: u32,
}

impl Bag {
    pub const NO_DOCUMENT: u32 = u32::MAX;

    #[inline(always)]
    pub fn document(self) -> Option<u32> {
        (self.document != Self::NO_DOCUMENT).then_some(self.document)
    }

    #[inline(always)]
    pub fn len(self) -> u32 {
        self.hole - self.start + self.end - self.resume + u32::from(self.document().is_some())
    }

    #[cfg(test)]
    pub fn places(self) -> impl Iterator<Item = usize> {
        (self.start..self.hole).chain(self.resume..self.end).chain(self.document()).map(|place| place as usize)
    }

    /// The places of some bags' rows, but for their documents.
    #[inline(always)]
    pub fn span(bags: &[Self]) -> Range<usize> {
        let (mut start, mut end) = (u32::MAX, 0);
        for bag in bags {
            start = start.min(bag.start);
            end = end.max(bag.end);
        }
        start as usize..end as usize
    }

    /// What each row counts for in the mean.
    #[inline(always)]
    pub fn share(self) -> f32 {
        1.0 / self.len().max(1) as f32
    }
}

/// Where a tile's output rows are in [`Batch::outputs`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tile {
    /// The start of its negative rows.
    pub negatives: u32,
    /// The start of the band that its windows cover.
    pub band: u32,
    pub band_len: u32,
}

/// Tiles, and what a step needs to know about them.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub tiles: Vec<Tile>,
    /// Rows of W: one for each input, or those that the bags draw on.
    pub inputs: Vec<u32>,
    /// One for each input, [`TILE`] for each tile. A tile is filled up with empty ones.
    pub windows: Vec<Window>,
    /// The most outputs on each side of a window, if every window has a centre of its own and leaves out only that.
    pub plain_reach: Option<usize>,
    /// One for each input, or none at all.
    pub bags: Vec<Bag>,
    /// Whether each bag is a labelled text.
    pub bags_are_texts: bool,
    pub text_rule: TextRule,
    /// Whether the bags are windows over the same tokens. Otherwise each is one run of rows of its own.
    pub bags_are_windows: bool,
    /// Whether each of those has single rows, at most [`SHORT_REACH`](crate::config::SHORT_REACH) on each side, which take its whole gradient.
    pub windows_are_short: bool,
    /// Whether they are so short that a back end may keep a token, and its change, from one tile to the next.
    pub tiles_share_tokens: bool,
    /// If their tokens have subwords, where each one's rows start in `inputs`, and where the last ends.
    pub token_starts: Vec<u32>,
    /// The weights of their tokens, if those are not all the same.
    pub positions: Option<Positions>,
    /// What each row of a bag takes of its gradient.
    pub gradient: Gradient,
    /// Whether the negative rows are all of C. The loss is then their softmax, or with `one_vs_all` that of a sigmoid for each.
    pub scores_all: bool,
    pub one_vs_all: bool,
    pub damped: bool,
    /// The first of the rows of each matrix that give its mean direction.
    pub mean_starts: [usize; 2],
    /// Rows of C, perhaps with [`NEGATIVE`].
    pub outputs: Vec<u32>,
    /// N, the negative rows of each tile.
    pub negative_count: usize,
    /// k/N, or 1/N for the softmax.
    pub negative_weight: f32,
    /// The weight that a pair loses for each token between its two words. Zero unless windows are weighted.
    pub taper: f32,
    pub rate: f32,
    pub row_rates: RowRates,
    /// What is added to the scores of each row of C.
    pub offsets: Option<Arc<[f32]>>,
    pub frozen: Frozen,
    /// The key for rounding to 16 bits.
    pub rounding: Key,
    /// Positive pairs, by their weights, which the loss is a mean over.
    pub pairs: u64,
    /// Corpus tokens covered, before subsampling.
    pub words: u64,
}

impl Batch {
    /// Every use of a row of one matrix.
    #[inline(always)]
    pub fn rows(&self, side: Side) -> impl Iterator<Item = u32> {
        let uses = if side == Side::Input { &self.inputs } else { &self.outputs };
        uses.iter().map(|row| row & !NEGATIVE)
    }

    /// The places in `outputs` of a tile's columns: its negatives, then its band.
    #[inline(always)]
    pub fn columns(&self, tile: usize) -> [Range<usize>; 2] {
        let Tile { negatives, band, band_len } = self.tiles[tile];
        [negatives as usize..negatives as usize + self.negative_count, band as usize..(band + band_len) as usize]
    }

    /// The negative row that has no weight for an input: its own word, where that is what it predicts.
    ///
    /// A skip-gram input spares none, as in word2vec. A word often has itself as a context, and
    /// without the matching negative term that score would grow without end and bend the vector.
    #[inline(always)]
    pub fn spared(&self, window: Window) -> u32 {
        if window.after().start == window.centre() { self.outputs[window.centre() as usize] } else { u32::MAX }
    }

    /// The summed weight of a window's pairs.
    #[inline(always)]
    pub fn pairs_in(&self, window: Window) -> f32 {
        let (before, after) = window.reach();
        let (before, after) = (f32::from(before), f32::from(after));
        let tokens_between = (before * (before - 1.0) + after * (after - 1.0)) / 2.0;
        before + after - self.taper * tokens_between
    }

    /// The first place of a tile's windows that waits for the next tile, or else their end.
    #[inline(always)]
    pub fn first_waiting(&self, tile: usize, has_next: bool) -> usize {
        let span = Bag::span(&self.bags[inputs_of(tile)]);
        if has_next && self.tiles_share_tokens {
            let next = Bag::span(&self.bags[inputs_of(tile + 1)]);
            if span.contains(&next.start) && next.end >= span.end {
                return next.start;
            }
        }
        span.end
    }

    /// The most columns that any tile has.
    pub fn widest(&self) -> usize {
        self.negative_count + self.tiles.iter().map(|tile| tile.band_len as usize).max().unwrap_or(0)
    }

    /// What each row of a bag counts for in its input.
    #[inline(always)]
    pub fn share(&self, bag: Bag) -> f32 {
        bag.share() * length_factor(bag.len() as usize, self.text_rule.usual_rows)
    }

    /// The most by which an input is longer than the mean of its rows.
    fn largest_length_factor(&self) -> f32 {
        let Some(usual_rows) = self.text_rule.usual_rows else { return 1.0 };
        let most_rows = self.bags.iter().map(|bag| bag.len()).max().unwrap_or(1);
        length_factor(most_rows as usize, Some(usual_rows))
    }

    /// What each row of a bag takes of its gradient.
    #[inline(always)]
    pub fn gradient_share(&self, bag: Bag) -> f32 {
        match self.gradient {
            Gradient::Whole => 1.0,
            Gradient::Shared => self.share(bag),
        }
    }

    /// What each row of a bag weighs through it.
    #[inline(always)]
    pub fn bag_weight(&self, bag: Bag, window: Window) -> f32 {
        let share = self.positions.map_or(self.gradient_share(bag), Positions::heat_share);
        self.pairs_in(window) * self.weight_per_pair() * share
    }

    /// The same for each bag of a tile.
    #[inline(always)]
    pub fn bag_weights(&self, tile: usize) -> [f32; TILE] {
        let (bags, windows) = (&self.bags[inputs_of(tile)], &self.windows[inputs_of(tile)]);
        let mut weights = [0.0; TILE];
        for (weight, (&bag, &window)) in weights.iter_mut().zip(bags.iter().zip(windows)) {
            *weight = self.bag_weight(bag, window);
        }
        weights
    }

    /// The summed weight of a tile's pairs.
    #[inline(always)]
    pub fn pairs_in_tile(&self, tile: usize) -> f32 {
        let mut pairs = [0.0; TILE];
        for (pairs, &window) in pairs.iter_mut().zip(&self.windows[inputs_of(tile)]) {
            *pairs = self.pairs_in(window);
        }
        // This adds them up in vectors.
        dot(&pairs, &[1.0; TILE])
    }

    /// The weight of each of a tile's negative rows. With the softmax, the windows carry all the weight.
    #[inline(always)]
    pub fn negative_row_weight(&self, tile: usize) -> f32 {
        if self.scores_all { 0.0 } else { self.pairs_in_tile(tile) * self.negative_weight }
    }

    /// An output's weight for each window over it. A softmax pushes a word down as often as its pairs push it up.
    #[inline(always)]
    pub fn weight_per_window(&self) -> f32 {
        if self.scores_all { 2.0 } else { 1.0 }
    }

    /// Weight that any row may get beyond its own. A softmax weighs a word as its own pairs do on average,
    /// which is right for damping. But a bound on its sum must allow for every pair of the batch.
    pub fn extra_weight(&self, side: Side) -> f32 {
        if self.scores_all && side == Side::Output { self.pairs as f32 * self.largest_length_factor() } else { 0.0 }
    }

    /// What a row's weight is multiplied by to bound its sum. One-vs-all weighs an input as the softmax does, since
    /// few labels score high at once. But all of them may. Position weights can scale both a change and a mean.
    pub fn bound_factor(&self, side: Side) -> f32 {
        match (self.positions, side) {
            (Some(positions), Side::Input) => Positions::LARGEST_WEIGHT / positions.heat_share(),
            (Some(_), Side::Output) => Positions::LARGEST_WEIGHT,
            (None, Side::Input) if self.one_vs_all => self.negative_count as f32 / 2.0,
            (None, Side::Input) => 1.0,
            (None, Side::Output) => self.largest_length_factor(),
        }
    }

    /// An input's total weight for each output in its window: the pair and its share of the negatives.
    pub fn weight_per_pair(&self) -> f32 {
        1.0 + self.negative_weight * self.negative_count as f32
    }
}

/// The places in [`Batch::windows`] of a tile's inputs.
#[inline(always)]
pub fn inputs_of(tile: usize) -> Range<usize> {
    tile * TILE..(tile + 1) * TILE
}

#[cfg(test)]
mod tests;
