//! The in-place step: each thread adds its tiles' changes straight into W and C.
//!
//! **This step races**, as Hogwild (Niu et al., 2011) means to: two threads may change one row at
//! the same moment. Rust calls that undefined. It is accepted here, and nowhere else, because
//! relaxed atomics do not vectorise, and because the values only feed arithmetic, never an address
//! or a length, so that the worst a processor does is to lose an update.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::Level;

use super::copies::{self, OwnRows};
use super::matrix::{Matrix, leave_fixed_point};
use super::per_thread::PerThread;
use super::tile_runner::TileRunner;
use crate::basics::error::Result;
use crate::engine::backend::Outcome;
use crate::engine::batch::{Batch, Filler, Plan};

/// Chunks for each thread in a round: enough that waiting for the last thread costs little.
const CHUNKS_PER_ROUND: u64 = 128;

/// Copies that are merged less often than this, in chunks of all threads or in a whole run, cost quality.
const CHUNKS_PER_MERGE: usize = 400;
const FEWEST_MERGES: u64 = 500;
/// With fewer chunks for each thread, threads would mostly wait for a merge.
const FEWEST_CHUNKS_EACH: usize = 16;
/// Rows that a thread copies for each of its chunks between merges, so that merging stays a small share of its work.
const ROWS_PER_CHUNK: usize = 8;
/// Rarer rows are seldom wanted by two threads at once.
const MOST_COPIED_ROWS: usize = 512;
/// A classifier's copies of C are merged more often, since all of its learning passes through them.
const CHUNKS_OF_TEXTS_PER_MERGE: usize = 16;
const FEWEST_CHUNKS_OF_TEXTS_EACH: usize = 4;
/// Their changes mostly agree, so a plain mean would slow C down. At 2, a row that has settled would swing for ever.
const GAIN_OF_LABELS: f32 = 1.5;

/// The threads' scratch space, which lasts from round to round.
pub struct InPlace {
    threads: PerThread<Thread>,
}

#[derive(Default)]
struct Thread {
    filler: Filler,
    batch: Batch,
    tiles: TileRunner,
    own_rows: [OwnRows; 2],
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
        let chunks: Vec<Chunk> =
            steps.clone().flat_map(|step| plan.visits(step).map(move |visit| Chunk { step, visit })).collect();
        let merging = Merging::of(plan, rayon::current_num_threads());
        let mut totals = vec![Outcome::default(); (steps.end - steps.start) as usize];
        // In equal shares, so that no merge follows only a few chunks.
        let merges = chunks.len().div_ceil(merging.chunks).max(1);
        for chunks in chunks.chunks(chunks.len().div_ceil(merges).max(1)) {
            for (step, outcome) in self.take_chunks(level, matrices, plan, chunks, merging.rows)? {
                totals[(step - steps.start) as usize] += outcome;
            }
            let threads: Vec<&Thread> = self.threads.all().map(|thread| &*thread).collect();
            for (side, matrix) in matrices.iter_mut().enumerate() {
                let own_rows: Vec<&OwnRows> = threads.iter().map(|thread| &thread.own_rows[side]).collect();
                copies::merge(level, matrix, &own_rows, merging.gain);
            }
            if threads.iter().any(|thread| thread.tiles.reached_range) {
                leave_fixed_point(matrices);
            }
        }
        Ok(totals)
    }

    /// Returns each chunk's step and outcome. What the copied rows of each matrix learn stays in the threads' copies.
    fn take_chunks(
        &self,
        level: Level,
        matrices: &mut [Matrix; 2],
        plan: &Plan,
        chunks: &[Chunk],
        [copied_inputs, copied_outputs]: [usize; 2],
    ) -> Result<Vec<(u64, Outcome)>> {
        let shared = matrices.each_mut().map(Matrix::shared);
        // Threads take chunks in order, so that all of them work at nearly the same rate.
        let next_chunk = AtomicUsize::new(0);
        let by_thread = rayon::broadcast(|_| {
            let Thread { filler, batch, tiles, own_rows: [own_w, own_c] } = &mut *self.threads.mine();
            // SAFETY: this is the race that the top of this file accepts.
            let [w, c] = shared.each_ref().map(|matrix| unsafe { matrix.cells() });
            let [w, c] = [own_w.renew(w, copied_inputs), own_c.renew(c, copied_outputs)];
            let mut outcomes = Vec::new();
            while let Some(&Chunk { step, visit }) = chunks.get(next_chunk.fetch_add(1, Ordering::Relaxed)) {
                filler.visits(plan, step, visit..visit + 1, batch)?;
                let loss = tiles.run(level, &[w, c], batch);
                outcomes.push((step, Outcome::of(batch, loss)));
            }
            Ok(outcomes)
        });
        Ok(by_thread.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }
}

#[derive(Clone, Copy)]
struct Chunk {
    step: u64,
    visit: u64,
}

/// The rows of each matrix that threads copy, and the chunks, of all threads together, between two merges.
struct Merging {
    rows: [usize; 2],
    chunks: usize,
    /// See [`Merger::with_gain`](crate::engine::backend::merge::Merger::with_gain).
    gain: f32,
}

impl Merging {
    fn of(plan: &Plan, threads: usize) -> Self {
        if plan.texts.is_some() && threads > 1 {
            // Every tile writes every label's row, or those near the root.
            let labels = if plan.settings.objective.scores_all() { plan.rows()[1] } else { MOST_COPIED_ROWS };
            let chunks = CHUNKS_OF_TEXTS_PER_MERGE.max(FEWEST_CHUNKS_OF_TEXTS_EACH * threads);
            return Self { rows: [0, labels], chunks, gain: GAIN_OF_LABELS };
        }
        let all_chunks = (plan.visits(plan.steps() - 1).end / FEWEST_MERGES) as usize;
        let chunks = all_chunks.min(CHUNKS_PER_MERGE.max(FEWEST_CHUNKS_EACH * threads));
        let chunks_each = chunks / threads;
        if threads == 1 || chunks_each < FEWEST_CHUNKS_EACH {
            return Self { rows: [0; 2], chunks: usize::MAX, gain: 1.0 };
        }
        Self { rows: [(ROWS_PER_CHUNK * chunks_each).min(MOST_COPIED_ROWS); 2], chunks, gain: 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;
    use crate::engine::backend::cases::Case;
    use crate::engine::backend::cpu::{Cpu, StepKind};
    use crate::testing::{assert_near, with_threads};

    fn long_case() -> Case {
        let change =
            |settings: &mut Settings| (settings.dim, settings.epochs, settings.batch_size) = (8, 500, Some(4096));
        Case::new(600, 20_000, change)
    }

    #[test]
    fn rows_are_copied_only_where_merges_are_many_and_cheap() {
        let case = long_case();
        let rows = |threads| Merging::of(&case.plan(), threads).rows[0];
        // 79 chunks in each of 500 epochs.
        assert_eq!([1, 2, 4, 5].map(rows), [0, 8 * 39, 8 * 19, 0]);
        assert_eq!(Merging::of(&Case::new(600, 20_000, |_| ()).plan(), 2).rows, [0; 2]);
    }

    #[test]
    fn threads_with_copies_learn_what_one_thread_does() {
        let case = long_case();
        let floats = || Cpu::new(case.shape(), Level::new(), StepKind::InPlace).unwrap();
        let fixed_point = || Cpu::in_fixed_point(&case.plan(), Level::new(), StepKind::InPlace).unwrap();
        let (_, alone) = with_threads(1, || case.run(&mut floats(), 100));
        let late = |losses: &[f64]| losses[50..].iter().sum::<f64>();
        for ([w, _], together) in with_threads(3, || [floats(), fixed_point()].map(|mut cpu| case.run(&mut cpu, 100))) {
            assert_near(late(&together) / late(&alone), 1.0, 0.02);
            let has_moved =
                |(end, start): (&Vec<f64>, &Vec<f64>)| end.iter().zip(start).any(|(a, b)| (a - b).abs() > 0.01);
            assert!(w.iter().zip(&case.start()[0]).take(100).all(has_moved));
        }
    }
}
