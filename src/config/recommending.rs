//! The few numbers that turn a user's history into a ranking of items. docs/items.md has their scores.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::basics::error::{Error, Result};

/// The vectors that a history and an item are compared by.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pairing {
    /// W + C at length 1, for both
    Sum,
    /// W for the history and C for the item, as in training
    Cross,
    /// The vectors as they are given, at length 1; the others need a firth model with both matrices
    Given,
}

/// An item's score is a weighted sum of its likeness to a history, and of what has been counted of it.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rule {
    /// The vectors. Where a model lacks either matrix, it is always [`Pairing::Given`].
    pub pairing: Pairing,
    /// In the mean of a history's latest items, the weight of each as a share of the next later one's.
    pub decay: f64,
    /// The weight of ln(count). Vectors without counts give none.
    pub popularity: f64,
    /// Whether the items of the history are offered again.
    pub repeats: bool,
    /// The share of the likeness that is to the mean of the whole history, and not to that of its latest items.
    pub all: f64,
    /// The weight of the root of how often the item follows the latest ones.
    pub follows: f64,
    /// That of ln(1 + its count in the last tenth of the events).
    pub recent: f64,
    /// That of ln(1 + its count in the history).
    pub own: f64,
}

/// For vectors that come without counted events.
impl Default for Rule {
    fn default() -> Self {
        let (all, follows, recent, own) = Default::default();
        Self { pairing: Pairing::Sum, decay: 0.6, popularity: 0.045, repeats: false, all, follows, recent, own }
    }
}

impl Rule {
    /// For counted events, until held-out ones show better.
    pub(crate) fn with_counts() -> Self {
        Self { popularity: 0.04, all: 0.4, follows: 2.5, recent: 0.03, own: 0.1, ..Self::default() }
    }

    /// Fails if a number is out of its range.
    pub fn check(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.decay) {
            return Err(Error::Setting(format!("decay is {}, but must be from 0 to 1", self.decay)));
        }
        if !(-10.0..=10.0).contains(&self.popularity) {
            return Err(Error::Setting(format!("popularity is {}, but must be from -10 to 10", self.popularity)));
        }
        let are_finite = [self.follows, self.recent, self.own].iter().all(|weight| weight.abs() <= 1e6);
        if !are_finite || self.follows < 0.0 || !(0.0..=1.0).contains(&self.all) {
            return Err(Error::Setting(format!("the weights of the ranking make no sense: {self}")));
        }
        Ok(())
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { popularity, repeats, all, follows, recent, own, .. } = self;
        write!(f, "latest {:.2}, all {all:.2}, follows {follows:.2}, ", 1.0 - all)?;
        write!(f, "popularity {popularity:.3}, recent {recent:.3}, ")?;
        if *repeats { write!(f, "own {own:.3}, with repeats") } else { write!(f, "without repeats") }
    }
}
