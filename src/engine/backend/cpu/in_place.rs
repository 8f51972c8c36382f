//! The in-place step: each thread adds its tiles' changes straight into W and C.
//!
//! **This step races**, as Hogwild (Niu et al., 2011) means to: two threads may change one row at
//! the same moment. Rust calls that undefined. It is accepted here, and nowhere else, because
//! relaxed atomics do not vectorise, and because the values only feed arithmetic, never an address
//! or a length, so that the worst a processor does is to lose an update.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::{Level, Simd, dispatch};

use super::damping::damp_tile_sum;
use super::hot_rows::HotRows;
use super::matrix::{CellRows, Matrix, ReadRows};
use super::per_thread::PerThread;
use super::prefetch::Intent;
use super::worker::{Sink, Use, Worker};
use crate::basics::error::Result;
use crate::config::Side;
use crate::engine::backend::{Outcome, REPEATING_HEAT, TILE_LIMIT};
use crate::engine::batch::{Batch, Filler, Plan, Weigher};

/// Chunks for each thread in a round: enough that waiting for the last thread costs little.
const CHUNKS_PER_ROUND: u64 = 128;

/// The threads' scratch space, which lasts from round to round.
pub struct InPlace {
    threads: PerThread<Thread>,
}

#[derive(Default)]
struct Thread {
    filler: Filler,
    batch: Batch,
    tiles: TileRunner,
}

impl InPlace {
    pub fn new() -> Self {
        Self { threads: PerThread::new() }
    }

    pub fn steps_per_round(plan: &Plan) -> u64 {
        let chunks_per_step = plan.visits(0).count().max(1) as u64;
        (CHUNKS_PER_ROUND * rayon::current_num_threads() as u64).div_ceil(chunks_per_step)
    }

    pub fn take_steps(
        &mut self,
        level: Level,
        matrices: &mut [Matrix; 2],
        plan: &Plan,
        steps: Range<u64>,
    ) -> Result<Vec<Outcome>> {
        let shared = matrices.each_mut().map(Matrix::shared);
        let chunks: Vec<(u64, u64)> =
            steps.clone().flat_map(|step| plan.visits(step).map(move |visit| (step, visit))).collect();
        let no_outcomes = || vec![Outcome::default(); (steps.end - steps.start) as usize];
        // Threads take chunks in order, so that all of them work at nearly the same rate.
        let next_chunk = AtomicUsize::new(0);
        let by_thread = rayon::broadcast(|_| -> Result<Vec<Outcome>> {
            let Thread { filler, batch, tiles } = &mut *self.threads.mine();
            // SAFETY: this is the race that the top of this file accepts.
            let matrices = shared.each_ref().map(|matrix| unsafe { matrix.cells() });
            let mut outcomes = no_outcomes();
            while let Some(&(step, visit)) = chunks.get(next_chunk.fetch_add(1, Ordering::Relaxed)) {
                filler.visits(plan, step, visit..visit + 1, batch)?;
                let loss = tiles.run(level, &matrices, batch);
                outcomes[(step - steps.start) as usize] += Outcome::of(batch, loss);
            }
            Ok(outcomes)
        });

        let mut totals = no_outcomes();
        for outcomes in by_thread {
            for (total, outcome) in totals.iter_mut().zip(outcomes?) {
                *total += outcome;
            }
        }
        Ok(totals)
    }
}

/// One thread's scratch space for running tiles in place.
#[derive(Default)]
pub struct TileRunner {
    worker: Worker,
    weigher: Weigher,
    /// The weight of each use in a tile.
    weights: Vec<f32>,
    hot: [HotRows; 2],
}

impl TileRunner {
    /// Runs a batch's tiles one after another, and returns the summed loss.
    pub fn run(&mut self, level: Level, matrices: &[CellRows; 2], batch: &Batch) -> f64 {
        let Self { worker, weigher, weights, hot } = self;
        let spare = vec![0.0; matrices[0].stride()];
        dispatch!(level, simd => {
            let rows = RowAdder { simd, matrices, batch, spare, additions: 0 };
            let mut sink = InPlaceSink { rows, weigher, weights, hot };
            worker.run(simd, matrices, batch, 0..batch.tiles.len(), batch.rate, &mut sink)
        })
    }
}

/// Adds most changes at once. Those of a hot row are summed over the tile, and damped.
struct InPlaceSink<'a, S> {
    rows: RowAdder<'a, S>,
    weigher: &'a mut Weigher,
    weights: &'a mut Vec<f32>,
    hot: &'a mut [HotRows; 2],
}

impl<S: Simd> Sink for InPlaceSink<'_, S> {
    const INTENT: Intent = Intent::Write;

    #[inline(always)]
    fn begin_tile(&mut self, tile: usize, inputs: &[Use], outputs: &[Use]) {
        let batch = self.rows.batch;
        let stride = self.rows.spare.len();
        let limit = if batch.damped { TILE_LIMIT / batch.rate } else { f32::INFINITY };
        let [hot_inputs, hot_outputs] = self.hot;

        let places = batch.input_places(tile);
        let by_place = self.weigher.inputs(batch, tile..tile + 1, places.clone());
        self.weights.clear();
        self.weights.extend(inputs.iter().map(|used| by_place[used.place as usize - places.start]));
        hot_inputs.find(inputs, self.weights, limit, stride);
        // One input many times over pushes every output along that same vector, however little each weighs.
        let inputs_repeat = hot_inputs.heaviest() > REPEATING_HEAT / batch.rate;

        let [noise, band] = batch.columns(tile);
        self.weights.clear();
        self.weights.resize(noise.len(), batch.noise_row_weight(tile));
        self.weights.extend_from_slice(self.weigher.outputs(batch, tile..tile + 1, band));
        hot_outputs.find(outputs, self.weights, if inputs_repeat { 0.0 } else { limit }, stride);
    }

    #[inline(always)]
    fn direct(&self, side: Side, row: u32) -> Option<&[Cell<f32>]> {
        if self.hot[side as usize].position(row).is_some() || self.rows.batch.frozen.has(side, row) {
            return None;
        }
        self.rows.matrices[side as usize].floats(row as usize)
    }

    #[inline(always)]
    fn add(&mut self, side: Side, used: Use, change: &[f32]) {
        let hot = &mut self.hot[side as usize];
        match hot.position(used.row) {
            Some(position) => hot.add(position, change),
            None => self.rows.add(side, used.row, change),
        }
    }

    #[inline(always)]
    fn end_tile(&mut self) {
        for (side, hot) in Side::BOTH.into_iter().zip(self.hot.iter_mut()) {
            for (row, weight, sum) in hot.sums(self.rows.spare.len()) {
                damp_tile_sum(self.rows.simd, sum, self.rows.batch.rate * weight);
                self.rows.add(side, row, sum);
            }
        }
    }
}

struct RowAdder<'a, S> {
    simd: S,
    matrices: &'a [CellRows<'a>; 2],
    batch: &'a Batch,
    /// Room for one row.
    spare: Vec<f32>,
    /// Counted so that each addition to a 16-bit row is rounded independently.
    additions: u64,
}

impl<S: Simd> RowAdder<'_, S> {
    #[inline(always)]
    fn add(&mut self, side: Side, row: u32, change: &[f32]) {
        if self.batch.frozen.has(side, row) {
            return;
        }
        self.additions += 1;
        let rounding = self.batch.rounding.with(self.additions);
        self.matrices[side as usize].add(self.simd, row as usize, change, rounding, &mut self.spare);
    }
}
