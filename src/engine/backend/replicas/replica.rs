//! One copy of the model, with threads of its own.

use std::ops::Range;
use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::basics::error::Result;
use crate::config::Side;
use crate::engine::backend::{ListedRows, Outcome};
use crate::engine::batch::{Batch, Filler, Plan, RowMarks, Work};

pub struct Replica {
    pub(super) backend: Box<dyn ListedRows>,
    /// `None` for the only replica of a process, which uses the run's threads.
    pool: Option<Arc<ThreadPool>>,
    /// The rows of each matrix that its latest share touched, ascending.
    pub(super) touched: [Vec<u32>; 2],
}

impl Replica {
    /// `backend` must have been opened in `pool`.
    pub fn new(backend: Box<dyn ListedRows>, pool: Option<ThreadPool>) -> Self {
        Self { backend, pool: pool.map(Arc::new), touched: Default::default() }
    }

    pub(super) fn take_share(&mut self, plan: &Plan, steps: Range<u64>) -> Result<Vec<Outcome>> {
        let (outcomes, touched) =
            rayon::join(|| self.backend.take_steps(Work::Tiles(plan), steps.clone()), || touched_rows(plan, &steps));
        self.touched = touched?;
        outcomes
    }
}

/// Filling the batches again costs a few percent, and spares every back end a record of its own.
fn touched_rows(plan: &Plan, steps: &Range<u64>) -> Result<[Vec<u32>; 2]> {
    let marks = plan.rows().map(RowMarks::new);
    steps.clone().into_par_iter().try_for_each_init(<(Filler, Batch)>::default, |(filler, batch), step| {
        filler.step(plan, step, batch)?;
        for side in Side::BOTH {
            batch.rows(side).for_each(|row| _ = marks[side as usize].add(row));
        }
        Ok(())
    })?;
    let mut touched = marks.map(|mut marks| marks.take());
    // A frozen row has not moved, and its way would round it.
    for (side, rows) in Side::BOTH.into_iter().zip(&mut touched) {
        rows.retain(|&row| plan.frozen.of(side).is_none_or(|frozen| !frozen[row as usize]));
    }
    Ok(touched)
}

/// Runs `job` on each replica with its index, each in its own pool.
pub fn each_at_once<T: Send>(
    replicas: &mut [Replica],
    job: impl Fn(usize, &mut Replica) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let run = |index: usize, replica: &mut Replica| match replica.pool.clone() {
        Some(pool) => pool.install(|| job(index, replica)),
        None => job(index, replica),
    };
    if let [only] = replicas {
        return Ok(vec![run(0, only)?]);
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            replicas.iter_mut().enumerate().map(|(index, replica)| scope.spawn(move || run(index, replica))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
