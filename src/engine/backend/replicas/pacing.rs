//! How long the replicas' rounds are. That depends on a round's first step alone, so no pause changes a result.

use crate::config::Resolved;
use crate::engine::batch::Plan;

/// Where merges are seldom, the first round is one in this many parts of the run. More replicas than these shorten it.
const PARTS: f64 = 21.0;
const USUAL_REPLICAS: f64 = 8.0;
/// So few merges suffice once a run keeps this many tokens for each word. A shorter run merges more often.
const AMPLE_TOKENS_PER_WORD: f64 = 650.0;
const MOST_TIMES_AS_OFTEN: f64 = 12.0;
/// Those rounds grow as the rate falls, up to this many times the first.
const MOST_GROWTH: f64 = 3.0;
/// Above this many times the default rate, noise costs more than progress gains.
const HIGHEST_RATE: f64 = 1.3;
/// A stop waits for the end of a round, and this many tokens take a host some seconds.
const LONGEST_FIRST_ROUND: u64 = 1 << 25;
const LONGEST_STEADY_ROUND: u64 = 1 << 24;
/// A replica misses what all the others learn in a round, so a run has this many steady rounds for each of those.
const ROUNDS_PER_OTHER_REPLICA: f64 = 40.0;
/// At first W and C grow from near zero by feeding each other, which replicas cannot do side by side.
/// So a steady round is at most the steps before it, divided by this for each other replica. The first leave some idle.
const WARM_UP: u64 = 7;

#[derive(Clone, Copy, Debug)]
pub struct Merging {
    /// The kept tokens that each replica trains between merges: in a steady round, or in the first of seldom ones.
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
        let parts = PARTS * shortfall * (replicas / USUAL_REPLICAS).max(1.0);
        let round_tokens = ((kept / parts / replicas) as u64).clamp(16, LONGEST_FIRST_ROUND);
        let factor = (HIGHEST_RATE * usual_rate / settings.rate).clamp(1.0, replicas.sqrt());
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
    /// The steps that `round_tokens` make, of all replicas together.
    round_steps: f64,
    /// Each replica's steps in a steady round, once the warm-up is over. `None` where merges are seldom.
    full_share: Option<u64>,
}

impl Pacing {
    pub fn new(plan: &Plan, replicas: usize, Merging { round_tokens, rate_factor }: Merging) -> Self {
        let (replicas, steps_per_epoch) = (replicas as u64, plan.steps_per_epoch);
        let tokens_of_all = (replicas * round_tokens) as f64;
        // Whole rounds fill an epoch.
        let epoch_tokens = steps_per_epoch as f64 * plan.batch_size as f64;
        let rounds_per_epoch = (epoch_tokens / tokens_of_all).round().max(1.0) as u64;
        let full_share = rate_factor.is_none().then(|| steps_per_epoch.div_ceil(replicas * rounds_per_epoch));
        let round_steps = (tokens_of_all / plan.batch_size as f64).max(1.0);
        Self { replicas, steps_per_epoch, steps: plan.steps(), round_steps, full_share }
    }

    /// The steps, of all replicas together, in the round that starts at `step`. None crosses the end of an epoch.
    pub fn round_from(&self, step: u64) -> u64 {
        let left_in_epoch = self.steps_per_epoch - step % self.steps_per_epoch;
        let Some(full_share) = self.full_share else {
            let share_left = 1.0 - step as f64 / self.steps as f64;
            let wanted = self.round_steps * share_left.sqrt().recip().min(MOST_GROWTH);
            let rounds_left_in_epoch = (left_in_epoch as f64 / wanted).round().max(1.0) as u64;
            return left_in_epoch.div_ceil(rounds_left_in_epoch);
        };
        let allowed = (step / WARM_UP / (self.replicas - 1)).max(1);
        let share = (allowed / self.replicas).min(full_share);
        let length = if share == 0 { allowed } else { share * self.replicas };
        length.min(left_in_epoch)
    }

    /// In the whole run.
    pub fn rounds(&self) -> usize {
        let starts = std::iter::successors(Some(0), |&step| Some(step + self.round_from(step)));
        starts.take_while(|&step| step < self.steps).count()
    }
}
