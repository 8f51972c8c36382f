//! The in-place step: each thread adds its tiles' changes straight into W and C.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use fearless_simd::{Simd, dispatch};

use super::worker::{Sink, Worker};
use super::{Cpu, PerThread};
use crate::backend::{Observer, Outcome};
use crate::batch::{Batch, Filler, NEGATIVE, Plan, Side};

/// Chunks for each thread between two meetings of all threads, where progress is reported.
const CHUNKS_PER_ROUND: usize = 128;

pub fn run(cpu: &Cpu, plan: &Plan, mut steps: Range<u64>, observe: &mut Observer) {
    let states = PerThread::<(Filler, Batch, Worker)>::new();
    let mut stop = false;
    while !stop && !steps.is_empty() {
        let first = steps.start;
        let mut chunks = Vec::new();
        while chunks.len() < CHUNKS_PER_ROUND * rayon::current_num_threads()
            && let Some(step) = steps.next()
        {
            chunks.extend(plan.visits(step).map(|visit| (step, visit)));
        }
        // Threads take chunks in order, so that all of them work at nearly the same rate.
        let next = AtomicUsize::new(0);
        let parts = rayon::broadcast(|_| {
            let (filler, batch, worker) = &mut *states.mine();
            let mut outcomes = vec![Outcome::default(); (steps.start - first) as usize];
            while let Some(&(step, visit)) = chunks.get(next.fetch_add(1, Ordering::Relaxed)) {
                filler.visits(plan, step, visit..visit + 1, batch);
                outcomes[(step - first) as usize] += Outcome::of(batch, tiles(cpu, worker, batch));
            }
            outcomes
        });
        for step in 0..(steps.start - first) as usize {
            let mut outcome = Outcome::default();
            parts.iter().for_each(|part| outcome += part[step]);
            stop |= observe(outcome).is_break();
        }
    }
}

pub fn tiles(cpu: &Cpu, worker: &mut Worker, batch: &Batch) -> f64 {
    dispatch!(cpu.level, simd => {
        let mut sink = Direct { simd, cpu, batch, spare: vec![0.0; cpu.matrices[0].stride()], changes: 0 };
        worker.run(simd, &cpu.matrices, batch, 0..batch.tiles.len(), batch.rate, &mut sink)
    })
}

struct Direct<'a, S> {
    simd: S,
    cpu: &'a Cpu,
    batch: &'a Batch,
    spare: Vec<f32>,
    /// Counts changes, so that each one to a row is rounded independently.
    changes: u64,
}

impl<S: Simd> Sink for Direct<'_, S> {
    const IN_PLACE: bool = true;

    #[inline(always)]
    fn add(&mut self, side: Side, place: usize, change: &[f32]) {
        let row = match side {
            Side::Input => self.batch.inputs[place],
            Side::Output => self.batch.outputs[place] & !NEGATIVE,
        };
        if self.batch.frozen.of(side).is_some_and(|frozen| frozen[row as usize]) {
            return;
        }
        self.changes += 1;
        self.cpu.matrices[side as usize].add(
            self.simd,
            row as usize,
            change,
            self.batch.rounding.with(self.changes),
            &mut self.spare,
        );
    }
}
