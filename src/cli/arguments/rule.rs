//! The arguments that say how items are recommended.

use clap::Args;

use crate::{Matrix, Pairing, Rule, Vectors};

const HEADING: &str = "Recommending, by default as the model's held-out events chose";

#[derive(Args, Default, PartialEq)]
pub struct RuleFlags {
    /// The vectors that a history and an item are compared by [default: sum]
    #[arg(long, value_enum, ignore_case = true, help_heading = HEADING)]
    pairing: Option<Pairing>,

    /// The weight of an item in a history, as a share of the next later one's, 0 to 1 [default: 0.6]
    #[arg(long, value_name = "SHARE", help_heading = HEADING)]
    decay: Option<f64>,

    /// Add this times the logarithm of an item's count to its score
    #[arg(long, value_name = "WEIGHT", allow_negative_numbers = true, help_heading = HEADING)]
    popularity: Option<f64>,

    /// Offer items that the user has had already; with --repeats=false, eval asks only about the others
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(hide_possible_values = true, help_heading = HEADING)]
    pub repeats: Option<bool>,
}

impl RuleFlags {
    /// Over the vectors' own. A matrix that is named is taken as it is.
    pub fn rule(&self, vectors: &Vectors, matrix: Option<Matrix>) -> Rule {
        let mut rule = self.repeats.map_or(vectors.rule(), |repeats| vectors.rule_with_repeats(repeats));
        rule.pairing = self.pairing.or(matrix.map(|_| Pairing::Given)).unwrap_or(rule.pairing);
        rule.decay = self.decay.unwrap_or(rule.decay);
        rule.popularity = self.popularity.unwrap_or(rule.popularity);
        rule
    }

    pub fn are_given(&self) -> bool {
        *self != Self::default()
    }
}
