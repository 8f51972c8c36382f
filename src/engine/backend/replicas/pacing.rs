//! How long the replicas' rounds are. That depends on a round's first step alone, so no pause changes a result.

use crate::config::Resolved;
use crate::engine::batch::Plan;

/// Where merges are seldom, a run has this many. More replicas than these need more.
const SELDOM_ROUNDS: f64 = 25.0;
const USUAL_REPLICAS: f64 = 8.0;
/// So few merges suffice once a run keeps this many tokens for each word. A shorter run merges more often.
const AMPLE_TOKENS_PER_WORD: f64 = 650.0;
const MOST_TIMES_AS_OFTEN: f64 = 12.0;
/// Each replica after the second allows this much more than the default rate. Above that, noise costs more than it gains.
const EXTRA_RATE_PER_REPLICA: f64 = 0.05;
const MOST_EXTRA_RATE: f64 = 0.3;
/// A stop waits for the end of a round, and this many tokens take a host some seconds.
const LONGEST_SELDOM_ROUND: u64 = 1 << 26;
const LONGEST_STEADY_ROUND: u64 = 1 << 24;
/// A replica misses what all the others learn in a round, so a run has this many steady rounds for each of those.
const ROUNDS_PER_OTHER_REPLICA: f64 = 40.0;
/// At first W and C grow from near zero by feeding each other, which replicas cannot do side by side.
/// So a steady round is at most the steps before it, divided by this for each other replica. The first leave some idle.
const WARM_UP: u64 = 7;

#[derive(Clone, Copy, Debug)]
pub struct Merging {
    /// The kept tokens that each replica trains between merges, once any warm-up is over.
    pub round_tokens: u64,
    /// Where merges are seldom, what the rate is multiplied by, since a merge averages the changes that agree.
    pub rate_factor: Option<f64>,
}

impl Merging {
    /// `kept` is the tokens of an epoch, and `usual_rate` the model's default.
    pub fn by_default(settings: &Resolved, kept: f64, words: usize, replicas: usize, usual_rate: f64) -> Self {
        let (kept, replicas) = (kept * f64::from(settings.epochs), replicas as f64);
        // With CBOW, and with row rates, a higher rate was measured not to make up for fewer merges.
        if !settings.is_plain_skipgram() || settings.row_rates > 0.0 {
            let rounds = ROUNDS_PER_OTHER_REPLICA * (replicas - 1.0);
            return Self::every(((kept / rounds / replicas) as u64).clamp(16, LONGEST_STEADY_ROUND));
        }
        let shortfall = (AMPLE_TOKENS_PER_WORD * words as f64 / kept).clamp(1.0, MOST_TIMES_AS_OFTEN);
        let rounds = SELDOM_ROUNDS * shortfall * (replicas / USUAL_REPLICAS).max(1.0);
        let round_tokens = ((kept / rounds / replicas) as u64).clamp(16, LONGEST_SELDOM_ROUND);
        let highest_rate = usual_rate * (1.0 + (EXTRA_RATE_PER_REPLICA * (replicas - 2.0)).min(MOST_EXTRA_RATE));
        let factor = (highest_rate / settings.rate).clamp(1.0, replicas.sqrt());
        Self { round_tokens, rate_factor: Some((100.0 * factor).round() / 100.0) }
    }

    /// Steady rounds, at the usual rate.
    pub fn every(round_tokens: u64) -> Self {
        Self { round_tokens, rate_factor: None }
    }
}

pub struct Pacing {
    replicas: u64,
    steps_per_epoch: u64,
    steps: u64,
    /// Each replica's steps in a round, once the warm-up is over.
    full_share: u64,
    warms_up: bool,
}

impl Pacing {
    pub fn new(plan: &Plan, replicas: usize, Merging { round_tokens, rate_factor }: Merging) -> Self {
        let (replicas, steps_per_epoch) = (replicas as u64, plan.steps_per_epoch);
        // Whole rounds fill an epoch.
        let epoch_tokens = steps_per_epoch as f64 * plan.batch_size as f64;
        let rounds_per_epoch = (epoch_tokens / (replicas * round_tokens) as f64).round().max(1.0) as u64;
        let full_share = steps_per_epoch.div_ceil(replicas * rounds_per_epoch);
        Self { replicas, steps_per_epoch, steps: plan.steps(), full_share, warms_up: rate_factor.is_none() }
    }

    /// The steps, of all replicas together, in the round that starts at `step`. None crosses the end of an epoch.
    pub fn round_from(&self, step: u64) -> u64 {
        let allowed = if self.warms_up { (step / WARM_UP / (self.replicas - 1)).max(1) } else { u64::MAX };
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
