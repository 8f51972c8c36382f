//! The steps of a pass. Two objectives take turns at them, each with its own C, and hand W back and forth.

use std::ops::{ControlFlow, Range};

use crate::basics::error::{Error, Result};
use crate::basics::stop::Stop;
use crate::config::Side;
use crate::engine::backend::{Backend, Outcome, rounds};
use crate::engine::batch::{Plan, Work};
use crate::runs::train::has_diverged;

/// So many turns in a pass, unless that would leave a turn too few tokens for each row that is handed over.
const MOST_TURNS: u64 = 32;
const FEWEST_TOKENS_PER_ROW: u64 = 2;

/// One objective.
pub struct Learner<'a> {
    plan: &'a Plan<'a>,
    pub backend: &'a mut dyn Backend,
    total: Outcome,
}

/// The first learner holds W before and after. Returns its pairs, and the loss of all.
pub fn take_pass(learners: &mut [Learner], epoch: u32, stop: &Stop) -> Result<Outcome> {
    match learners {
        [first, second] => {
            let tokens = first.plan.steps_per_epoch * first.plan.batch_size as u64;
            let turns = (tokens / FEWEST_TOKENS_PER_ROW / first.plan.rows()[0] as u64).clamp(1, MOST_TURNS);
            for turn in 0..turns {
                first.take(first.steps_of(epoch, turn, turns), stop)?;
                first.hand_over(second)?;
                second.take(second.steps_of(epoch, turn, turns), stop)?;
                second.hand_over(first)?;
            }
        }
        _ => learners[0].take(learners[0].steps_of(epoch, 0, 1), stop)?,
    }
    learners.iter().try_for_each(Learner::check)?;
    Ok(Outcome { loss: learners.iter().map(|learner| learner.total.loss).sum(), ..learners[0].total })
}

impl<'a> Learner<'a> {
    pub fn new(plan: &'a Plan<'a>, backend: &'a mut dyn Backend) -> Self {
        Self { plan, backend, total: Outcome::default() }
    }

    fn steps_of(&self, epoch: u32, turn: u64, turns: u64) -> Range<u64> {
        let steps = self.plan.steps_per_epoch;
        let start = |turn: u64| u64::from(epoch) * steps + turn * steps / turns;
        start(turn)..start(turn + 1)
    }

    fn take(&mut self, steps: Range<u64>, stop: &Stop) -> Result<()> {
        rounds::run(self.backend, Work::Tiles(self.plan), steps, |round| {
            round.outcomes.into_iter().for_each(|outcome| self.total += outcome);
            if stop.is_requested() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        stop.check()
    }

    fn hand_over(&mut self, other: &mut Learner) -> Result<()> {
        for rows in Work::Tiles(self.plan).shape().pieces(Side::Input) {
            other.backend.write(Side::Input, rows.start, &self.backend.read(Side::Input, rows)?)?;
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let (loss, rate) = (self.total.loss / self.total.pairs.max(1) as f64, self.plan.rates.first);
        if has_diverged(Work::Tiles(self.plan), loss) {
            return Err(Error::Diverged(format!(
                "training diverged (the loss reached {loss:.3e}); lower the rate from {rate}"
            )));
        }
        Ok(())
    }
}
