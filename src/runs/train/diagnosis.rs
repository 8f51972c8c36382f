//! Telling from its losses that a run learned nothing of use, and guessing why.

use crate::config::{BatchSize, Objective, Settings};
use crate::engine::batch::Work;

/// An epoch whose loss is this many times the first epoch's, or an untrained model's, has gone the wrong way.
const RISE: f64 = 1.03;
/// A classifier that keeps this share of the loss of guessing gives most texts the same label.
const LEAST_GAIN_OF_A_CLASSIFIER: f64 = 0.9;
/// The synchronous step learns little in fewer steps than this.
const FEWEST_STEPS: u64 = 200;

/// A warning about a finished run, given each epoch's mean loss and that of its last steps.
pub fn warning(work: Work, losses: &[f64], final_loss: f64) -> Option<String> {
    let (unit, verdict) = match work.settings().model.has_labels() {
        true => ("label", "the classifier is probably poor"),
        false => ("word", "the vectors are probably poor"),
    };
    let first = losses.first()?.min(work.untrained_loss());
    // At a classifier's high rate, the loss may rise for a while and do no harm.
    let judged = if work.settings().model.has_labels() { &losses[losses.len() - 1..] } else { losses };
    let highest = judged.iter().copied().fold(first, f64::max);
    if highest > RISE * first {
        let cause = cause_of_rise(work);
        return Some(format!("the loss rose from {first:.3} to {highest:.3}, so {verdict}; {cause}"));
    }
    let Work::Tiles(plan) = work else { return None };
    let baseline = plan.loss_by_frequency;
    let (poor, how) = match work.settings().model.has_labels() {
        true => (LEAST_GAIN_OF_A_CLASSIFIER * baseline, "hardly"),
        false => (baseline, "no"),
    };
    (final_loss > poor).then(|| {
        format!(
            "the loss ends at {final_loss:.3}, {how} better than the {baseline:.3} of a model that knows only how frequent \
             each {unit} is, so {verdict}; {}",
            cause_of_stall(work)
        )
    })
}

/// What to change when the loss has risen or run away.
pub fn cause_of_rise(work: Work) -> String {
    too_few_shared_negatives(work).unwrap_or_else(|| format!("lower learning-rate from {}", work.settings().rate))
}

fn cause_of_stall(work: Work) -> String {
    let settings = work.settings();
    let rate = settings.rate;
    let usual_rate = Settings { model: settings.model, ..Settings::default() }.resolve().rate;
    if let Some(cause) = too_few_shared_negatives(work) {
        cause
    } else if let BatchSize::Tokens(batch_size) = settings.batch_size
        && work.steps() < FEWEST_STEPS
    {
        format!("batch-size {batch_size} leaves only {} steps, so lower it", work.steps())
    } else if rate > 4.0 * usual_rate {
        format!("lower learning-rate from {rate}")
    } else if rate < usual_rate / 4.0 {
        format!("raise learning-rate from {rate}")
    } else {
        format!("give more text, or raise epochs from {}", settings.epochs)
    }
}

fn too_few_shared_negatives(work: Work) -> Option<String> {
    let settings = work.settings();
    let (shared, negatives) = (settings.shared_negatives, settings.negatives);
    let shares_negatives = matches!(work, Work::Tiles(_)) && settings.objective == Objective::NegativeSampling;
    (shares_negatives && shared < 2 * negatives).then(|| {
        format!("shared-negatives {shared} is too few for {negatives} negatives, so raise it to {}", 3 * negatives)
    })
}
