//! The score that a word's frequency alone would earn it.

use super::keep_probability;
use crate::config::Resolved;

/// How often each word is kept in an epoch, on average.
pub fn kept_counts(counts: &[u64], sample: f64) -> Vec<f64> {
    let tokens = counts.iter().sum::<u64>() as f64;
    counts.iter().map(|&count| count as f64 * keep_probability(count, tokens, sample)).collect()
}

/// What is added to each word's scores, or `None` without `offsets`.
pub fn offsets(counts: &[u64], settings: &Resolved) -> Option<Vec<f32>> {
    if settings.offsets == 0.0 {
        return None;
    }
    let kept = kept_counts(counts, settings.sample);
    let all_kept: f64 = kept.iter().sum();
    let negative_mass = |count: u64| (count as f64).powf(settings.noise_exponent);
    let all_mass: f64 = counts.iter().filter(|&&count| count > 0).map(|&count| negative_mass(count)).sum();
    let offset = |(&count, kept): (&u64, &f64)| {
        let as_context = kept / all_kept;
        let as_negative = settings.negatives as f64 * negative_mass(count) / all_mass;
        // A word of an earlier model that the corpus lacks is never scored.
        if count == 0 { 0.0 } else { (settings.offsets * (as_context / as_negative).ln()) as f32 }
    };
    Some(counts.iter().zip(&kept).map(offset).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;
    use crate::testing::assert_near;

    #[test]
    fn an_offset_is_the_log_odds_of_a_context_against_a_negative() {
        let settings =
            Settings { offsets: 0.5, noise_exponent: 0.5, negatives: 2, sample: Some(0.0), ..Settings::default() };
        // Shares of 0.9 and 0.1 as contexts, and of 0.75 and 0.25 as negatives.
        let expected = [0.5 * (0.9f64 / 1.5).ln(), 0.5 * (0.1f64 / 0.5).ln(), 0.0];
        for (&actual, expected) in offsets(&[9, 1, 0], &settings.resolve()).unwrap().iter().zip(expected) {
            assert_near(actual.into(), expected, 1e-6);
        }
    }
}
