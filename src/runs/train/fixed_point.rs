//! Deciding whether a run on the CPU takes its steps in 16-bit fixed point.

use std::ops::RangeInclusive;

use super::Job;
use super::checkpoint::Checkpoint;
use crate::basics::error::Result;
use crate::basics::simd;
use crate::config::{Objective, Precision};
use crate::engine::backend::cpu::obstacle_to_fixed_point;
use crate::engine::batch::Plan;

/// Those at which it has been measured to be as good as floats.
const KNOWN_DIMS: RangeInclusive<usize> = 8..=1000;
/// A synchronous run of fewer corpus words takes seconds. It keeps to floats, in which it agrees closely with a GPU.
const LONG_RUN: u64 = 10_000_000;

/// A resumed run goes on as its checkpoint left it.
pub(super) fn is_chosen(job: Job, plan: &Plan, corpus_words: u64, resumed: Option<&Checkpoint>) -> Result<bool> {
    let precision = plan.settings.precision;
    if let Some(obstacle) = obstacle(job, plan) {
        if precision == Precision::I16 {
            tracing::warn!("training in 32 bits and not with precision i16, since {obstacle}");
        }
        return Ok(false);
    }
    let Some(checkpoint) = resumed else {
        let is_in_place = plan.suits_in_place() && !job.config.run.reproducible;
        let is_long = corpus_words.saturating_mul(plan.settings.epochs.into()) >= LONG_RUN;
        return Ok(suits_a_long_run(plan) && (precision == Precision::I16 || is_in_place || is_long));
    };
    match (checkpoint.training().fixed_point, precision) {
        (true, Precision::F32) => Err(checkpoint.refusal(r#"precision was "i16" and is now "f32""#)),
        (false, Precision::I16) => Err(checkpoint.refusal(r#"precision was "f32" and is now "i16""#)),
        _ => Ok(checkpoint.state.fixed_point),
    }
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

/// Whether the settings ask for fixed point, or leave the choice open where it is known to be faster and as good.
pub fn suits_a_long_run(plan: &Plan) -> bool {
    let settings = plan.settings;
    let is_known_to_pay = simd::is_faster_in_16_bits(plan.level)
        && KNOWN_DIMS.contains(&settings.dim)
        && settings.objective != Objective::Textbook;
    let is_wanted = settings.precision == Precision::I16 || settings.precision == Precision::Auto && is_known_to_pay;
    is_wanted && obstacle_to_fixed_point(plan).is_none()
}
