//! Deciding whether a run on the CPU takes its steps in 16-bit fixed point.

use std::ops::RangeInclusive;

use super::Job;
use super::checkpoint::Checkpoint;
use crate::basics::simd;
use crate::config::{Objective, Precision};
use crate::engine::backend::cpu::obstacle_to_fixed_point;
use crate::engine::batch::Plan;

/// Those at which it has been measured to be as good as floats.
const KNOWN_DIMS: RangeInclusive<usize> = 8..=1000;
/// A synchronous run of fewer corpus words takes seconds. It keeps to floats, in which it agrees closely with a GPU.
const LONG_RUN: u64 = 10_000_000;

pub(super) fn is_chosen(job: Job, plan: &Plan, corpus_words: u64, resumed: Option<&Checkpoint>) -> bool {
    let obstacle = obstacle(job, plan);
    let is_wanted = match (plan.settings.precision, obstacle) {
        (Precision::F32 | Precision::F16, _) | (Precision::Auto, Some(_)) => return false,
        (Precision::I16, Some(obstacle)) => {
            tracing::warn!("training in 32 bits and not with precision i16, since {obstacle}");
            return false;
        }
        (Precision::I16, None) => true,
        (Precision::Auto, None) => is_known_to_pay(job, plan, corpus_words),
    };
    resumed.map_or(is_wanted, |checkpoint| checkpoint.state.fixed_point)
}

fn obstacle(job: Job, plan: &Plan) -> Option<&'static str> {
    if job.config.start_from.is_some() {
        Some("the vectors of start-from keep their exact values")
    } else if job.replicas() > 1 {
        Some("replicas merge in 32 bits")
    } else {
        obstacle_to_fixed_point(plan)
    }
}

fn is_known_to_pay(job: Job, plan: &Plan, corpus_words: u64) -> bool {
    let settings = plan.settings;
    let is_in_place = plan.suits_in_place() && !job.config.run.reproducible;
    let is_long = corpus_words.saturating_mul(settings.epochs.into()) >= LONG_RUN;
    simd::is_faster_in_16_bits(plan.level)
        && KNOWN_DIMS.contains(&settings.dim)
        && settings.objective != Objective::Textbook
        && (is_in_place || is_long)
}
