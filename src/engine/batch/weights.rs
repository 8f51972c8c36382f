//! The weight that each use of a row has in some tiles. Both steps damp a row by the sum over its uses.

use std::ops::Range;

use super::{Batch, TILE};

/// Scratch space for weighing. A window or a bag covers a range of places, so each adds its weight
/// where the range starts and takes it away where it ends, and a running sum gives every place's total.
#[derive(Default)]
pub struct Weigher {
    weights: Vec<f32>,
    window_edges: Vec<i32>,
    bag_edges: Vec<f64>,
    /// For each place, the outputs before and after it in the window that it is the centre of.
    reaches: [Vec<u8>; 2],
}

impl Weigher {
    /// The weights of `places` in the batch's inputs, which must hold all that `tiles` use.
    /// An input weighs as much as its window, or as the windows of all the bags that hold it.
    #[inline(always)]
    pub fn inputs(&mut self, batch: &Batch, tiles: Range<usize>, places: Range<usize>) -> &[f32] {
        let inputs = tiles.start * TILE..tiles.end * TILE;
        let windows = &batch.windows[inputs.clone()];
        let per_pair = batch.weight_per_pair();
        self.weights.clear();
        if batch.bags.is_empty() {
            self.weights.resize(windows.len(), 0.0);
            for (weight, &window) in self.weights.iter_mut().zip(windows) {
                *weight = batch.pairs_in(window) * per_pair;
            }
            return &self.weights;
        }

        self.bag_edges.clear();
        self.bag_edges.resize(places.len() + 1, 0.0);
        for (bag, window) in batch.bags[inputs].iter().zip(windows) {
            let weight = f64::from(batch.bag_weight(*bag, *window));
            let mut cover = |start: u32, end: u32| {
                self.bag_edges[start as usize - places.start] += weight;
                self.bag_edges[end as usize - places.start] -= weight;
            };
            cover(bag.start, bag.hole);
            cover(bag.resume, bag.end);
            if let Some(document) = bag.document() {
                cover(document, document + 1);
            }
        }
        let mut total = 0.0f64;
        self.weights.extend(self.bag_edges[..places.len()].iter().map(|edge| {
            total += edge;
            // Rounding can leave a weight of zero slightly negative.
            total.abs() as f32
        }));
        &self.weights
    }

    /// The weights of `places` in the batch's outputs, which must hold all that the windows of `tiles` cover.
    /// An output weighs as many as the windows over it, however far. Negative rows are left at zero: see [`Batch::negative_row_weight`].
    #[inline(always)]
    pub fn outputs(&mut self, batch: &Batch, tiles: Range<usize>, places: Range<usize>) -> &mut [f32] {
        self.window_edges.clear();
        self.window_edges.resize(places.len() + 1, 0);
        let edges = &mut self.window_edges[..];
        for window in &batch.windows[tiles.start * TILE..tiles.end * TILE] {
            for covered in [window.before(), window.after()] {
                edges[covered.start as usize - places.start] += 1;
                edges[covered.end as usize - places.start] -= 1;
            }
        }
        let per_window = batch.weight_per_window();
        let mut windows = 0;
        self.weights.clear();
        self.weights.extend(edges[..places.len()].iter().map(|edge| {
            windows += edge;
            windows as f32 * per_window
        }));
        &mut self.weights
    }

    /// As [`outputs`](Self::outputs), for the whole batch.
    #[inline(always)]
    pub fn all_outputs(&mut self, batch: &Batch) -> &mut [f32] {
        const GROUP: usize = 64;
        let places = batch.outputs.len();
        let Some(reach) = batch.plain_reach else { return self.outputs(batch, 0..batch.tiles.len(), 0..places) };
        // Each place asks its neighbours whether they reach it, which runs in vectors where a running sum does not.
        let padded = places.next_multiple_of(GROUP);
        for reaches in &mut self.reaches {
            reaches.clear();
            reaches.resize(padded + 2 * reach + TILE, 0);
        }
        let [before, after] = self.reaches.each_mut().map(Vec::as_mut_slice);
        for windows in batch.windows.as_chunks::<TILE>().0 {
            // A tile's centres follow each other, and the windows that pad it are empty. The next tile starts later.
            let (mut befores, mut afters) = ([0; TILE], [0; TILE]);
            for (at, window) in windows.iter().enumerate() {
                let (own_before, own_after) = window.reach();
                (befores[at], afters[at]) = (own_before as u8, own_after as u8);
            }
            let first = reach + windows[0].centre() as usize;
            before[first..][..TILE].copy_from_slice(&befores);
            after[first..][..TILE].copy_from_slice(&afters);
        }
        self.weights.resize(padded, 0.0);
        for (group, weights) in self.weights.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
            let first = reach + group * GROUP;
            let mut windows = [0u8; GROUP];
            for distance in 1..=reach {
                let (earlier, later) = (&after[first - distance..][..GROUP], &before[first + distance..][..GROUP]);
                for at in 0..GROUP {
                    windows[at] += u8::from(earlier[at] >= distance as u8) + u8::from(later[at] >= distance as u8);
                }
            }
            for (weight, windows) in weights.iter_mut().zip(windows) {
                *weight = f32::from(windows);
            }
        }
        &mut self.weights[..places]
    }
}
