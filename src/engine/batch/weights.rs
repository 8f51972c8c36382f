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
    /// An output weighs as many as the windows over it, however far. Noise rows are left at zero: see [`Batch::noise_row_weight`].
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
}
