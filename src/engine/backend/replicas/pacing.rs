//! How long the replicas' rounds are. That depends on a round's first step alone, so no pause changes a result.

use crate::engine::batch::Plan;

/// A replica misses what all the others learn in a round, so a run has this many rounds for each of those.
const ROUNDS_PER_OTHER_REPLICA: f64 = 40.0;
/// A stop waits for the end of a round, and this many tokens take a core some seconds.
const LONGEST_DEFAULT_ROUND: u64 = 1 << 24;
/// At first W and C grow from near zero by feeding each other, which replicas cannot do side by side.
/// So a round is at most the steps before it, divided by this for each other replica. The first leave some idle.
const WARM_UP: u64 = 7;

/// The kept tokens for each of several replicas in a round, in a run that keeps this many in all.
pub fn default_round(kept: f64, replicas: usize) -> u64 {
    let rounds = ROUNDS_PER_OTHER_REPLICA * (replicas - 1) as f64;
    ((kept / rounds / replicas as f64) as u64).clamp(16, LONGEST_DEFAULT_ROUND)
}

pub struct Pacing {
    replicas: u64,
    steps_per_epoch: u64,
    steps: u64,
    /// Each replica's steps in a round, once the warm-up is over.
    full_share: u64,
}

impl Pacing {
    pub fn new(plan: &Plan, replicas: usize, round_tokens: u64) -> Self {
        let (replicas, steps_per_epoch) = (replicas as u64, plan.steps_per_epoch);
        // Whole rounds fill an epoch.
        let epoch_tokens = steps_per_epoch as f64 * plan.batch_size as f64;
        let rounds_per_epoch = (epoch_tokens / (replicas * round_tokens) as f64).round().max(1.0) as u64;
        let full_share = steps_per_epoch.div_ceil(replicas * rounds_per_epoch);
        Self { replicas, steps_per_epoch, steps: plan.steps(), full_share }
    }

    /// The steps, of all replicas together, in the round that starts at `step`. None crosses the end of an epoch.
    pub fn round_from(&self, step: u64) -> u64 {
        let allowed = (step / WARM_UP / (self.replicas - 1)).max(1);
        let share = (allowed / self.replicas).min(self.full_share);
        let length = if share == 0 { allowed } else { share * self.replicas };
        length.min(self.steps_per_epoch - step % self.steps_per_epoch)
    }

    /// In the whole run.
    pub fn rounds(&self) -> usize {
        let starts = std::iter::successors(Some(0), |&step| Some(step + self.round_from(step)));
        starts.take_while(|&step| step < self.steps).count()
    }
}
