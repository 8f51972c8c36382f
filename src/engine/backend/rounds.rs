//! The loop over a run's steps. A back end takes them a round at a time, and between two rounds its
//! matrices are at rest, so that they can be saved, scored or changed.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use super::{Backend, Outcome};
use crate::basics::error::Result;
use crate::engine::batch::Work;

/// How many steps a back end wants in a round.
#[derive(Clone, Copy)]
pub enum Pace {
    Steps(u64),
    /// As many as take about this long.
    Time(Duration),
}

/// What a round did.
pub struct Round {
    /// One for each step, in order.
    pub outcomes: Vec<Outcome>,
    pub seconds: f64,
}

/// Takes `steps` in rounds, until they run out or `after_round` asks to stop.
/// The matrices then hold exactly the steps that `after_round` was told of.
pub fn run(
    backend: &mut dyn Backend,
    work: Work,
    mut steps: Range<u64>,
    mut after_round: impl FnMut(Round) -> ControlFlow<()>,
) -> Result<()> {
    let mut timed_length = 1;
    while !steps.is_empty() {
        let pace = backend.pace(work, steps.start);
        let length = match pace {
            Pace::Steps(length) => length,
            Pace::Time(_) => timed_length,
        };
        let round = steps.start..steps.end.min(steps.start + length);
        steps.start = round.end;
        let clock = Instant::now();
        let outcomes = backend.take_steps(work, round)?;
        let seconds = clock.elapsed().as_secs_f64();
        if let Pace::Time(wanted) = pace {
            // Growth is bounded, since one quick round may have been luck.
            let growth = (wanted.as_secs_f64() / seconds).min(4.0);
            timed_length = ((length as f64 * growth) as u64).max(1);
        }
        if after_round(Round { outcomes, seconds }).is_break() {
            break;
        }
    }
    Ok(())
}

/// Takes all of `steps`, and returns their outcomes.
pub fn run_all(backend: &mut dyn Backend, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    run(backend, work, steps, |round| {
        outcomes.extend(round.outcomes);
        ControlFlow::Continue(())
    })?;
    Ok(outcomes)
}
