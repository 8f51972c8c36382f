//! Several copies of the model, in one process or on many ranks. In a round each takes its share of the steps,
//! and then all take the same merged rows.

mod merging;
mod message;
mod pacing;
mod replica;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::rounds::Pace;
use super::{Backend, Outcome};
use crate::basics::error::Result;
use crate::basics::ranks::Ranks;
use crate::config::{Side, Size};
use crate::engine::batch::{Plan, Work};
use merging::OwnedRows;
pub use pacing::{Merging, Pacing};
pub use replica::Replica;
use replica::each_at_once;

pub struct Replicas<'a> {
    plan: &'a Plan<'a>,
    ranks: Ranks,
    /// Those of this rank. Every rank has as many.
    local: Vec<Replica>,
    owned_rows: OwnedRows,
    pub pacing: Pacing,
}

impl<'a> Replicas<'a> {
    pub fn new(plan: &'a Plan<'a>, ranks: Ranks, local: Vec<Replica>, merging: Merging) -> Result<Self> {
        let pacing = Pacing::new(plan, ranks.count * local.len(), merging);
        let owned_rows = OwnedRows::new(Work::Tiles(plan).shape(), plan.level, ranks)?;
        Ok(Self { plan, ranks, local, owned_rows, pacing })
    }
}

impl Backend for Replicas<'_> {
    /// Every rank must write the same values.
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        self.owned_rows.write(side, first, values);
        each_at_once(&mut self.local, |_, replica| replica.backend.write(side, first, values)).map(drop)
    }

    /// Between rounds all replicas are the same, so this needs no other rank.
    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        self.local[0].backend.read(side, rows)
    }

    fn pace(&self, _: Work, step: u64) -> Pace {
        Pace::Steps(self.pacing.round_from(step))
    }

    fn take_steps(&mut self, _: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        let (plan, ranks) = (self.plan, self.ranks);
        let first_own = ranks.own * self.local.len();
        let replicas = (ranks.count * self.local.len()) as u64;
        let first_step = |replica: usize| steps.start + (steps.end - steps.start) * replica as u64 / replicas;
        let outcomes = each_at_once(&mut self.local, |index, replica| {
            replica.take_share(plan, first_step(first_own + index)..first_step(first_own + index + 1))
        })?;
        for side in Side::BOTH {
            self.owned_rows.merge(side, &mut self.local)?;
        }
        if steps.end == plan.steps() {
            let sent = Size::rounded(ranks.sum(self.owned_rows.bytes_sent));
            tracing::info!("the replicas sent {sent} in all");
        }
        Ok(ranks.gather(outcomes.concat()).values)
    }
}
