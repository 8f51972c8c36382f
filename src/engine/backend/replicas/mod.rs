//! Several copies of the model, in one process or on many ranks. In a round each takes its share of the steps,
//! and then all take the same merged rows.

mod merging;
mod replica;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::rounds::Pace;
use super::{Backend, Outcome};
use crate::basics::error::Result;
use crate::basics::ranks::Ranks;
use crate::config::Side;
use crate::engine::batch::{Plan, Work};
use merging::OwnedRows;
pub use replica::Replica;
use replica::each_at_once;

/// More replicas drift further apart in a round, so a run has this many merges for each.
const MERGES_PER_REPLICA: f64 = 32.0;
/// A stop waits for the end of a round, and this many tokens take a core some seconds.
const LONGEST_DEFAULT_ROUND: u64 = 1 << 24;

/// The kept tokens for each replica in a round, in a run that keeps this many in all.
pub fn default_round(kept: f64, replicas: usize) -> u64 {
    let merges = MERGES_PER_REPLICA * replicas as f64;
    ((kept / merges / replicas as f64) as u64).clamp(16, LONGEST_DEFAULT_ROUND)
}

pub struct Replicas<'a> {
    plan: &'a Plan<'a>,
    ranks: Ranks,
    /// Those of this rank. Every rank has as many.
    own: Vec<Replica>,
    owned_rows: OwnedRows,
    /// Of all replicas together.
    steps_per_round: u64,
}

impl<'a> Replicas<'a> {
    /// Each replica is to train about `round_tokens` kept tokens between merges.
    pub fn new(plan: &'a Plan<'a>, ranks: Ranks, own: Vec<Replica>, round_tokens: u64) -> Result<Self> {
        let replicas = (ranks.count * own.len()) as u64;
        let epoch_tokens = plan.steps_per_epoch as f64 * plan.batch_size as f64;
        let rounds_per_epoch = (epoch_tokens / (replicas * round_tokens) as f64).round().max(1.0) as u64;
        let steps_per_round = replicas * plan.steps_per_epoch.div_ceil(replicas * rounds_per_epoch);
        let owned_rows = OwnedRows::new(Work::Tiles(plan).shape(), plan.level, ranks)?;
        Ok(Self { plan, ranks, own, owned_rows, steps_per_round })
    }

    /// In the whole run.
    pub fn merges(&self) -> u64 {
        self.plan.steps_per_epoch.div_ceil(self.steps_per_round) * u64::from(self.plan.settings.epochs)
    }
}

impl Backend for Replicas<'_> {
    /// Every rank must write the same values.
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        self.owned_rows.write(side, first, values);
        each_at_once(&mut self.own, |_, replica| replica.backend.write(side, first, values)).map(drop)
    }

    /// Between rounds all replicas are the same, so this needs no other rank.
    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        self.own[0].backend.read(side, rows)
    }

    fn pace(&self, _: Work) -> Pace {
        Pace::InEpoch(self.steps_per_round)
    }

    fn take_steps(&mut self, _: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        let (plan, ranks) = (self.plan, self.ranks);
        let first_own = ranks.own * self.own.len();
        let replicas = (ranks.count * self.own.len()) as u64;
        let first_step = |replica: usize| steps.start + (steps.end - steps.start) * replica as u64 / replicas;
        let outcomes = each_at_once(&mut self.own, |index, replica| {
            replica.take_share(plan, first_step(first_own + index)..first_step(first_own + index + 1))
        })?;
        for side in Side::BOTH {
            self.owned_rows.merge(side, &mut self.own)?;
        }
        Ok(ranks.gather(outcomes.concat()).values)
    }
}
