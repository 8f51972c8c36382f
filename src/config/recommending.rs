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

/// An item's score is its product with the weighted mean of a history's items, plus a bonus for being popular.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// The vectors. Where a model lacks either matrix, it is always [`Pairing::Given`].
    pub pairing: Pairing,
    /// The weight of an item in a history, as a share of the next later one's.
    pub decay: f64,
    /// The bonus is this times ln(count). Vectors without counts give none.
    pub popularity: f64,
    /// Whether the items of the history are offered again.
    pub repeats: bool,
}

impl Default for Rule {
    fn default() -> Self {
        Self { pairing: Pairing::Sum, decay: 0.6, popularity: 0.045, repeats: false }
    }
}

impl Rule {
    /// Fails if a number is out of its range.
    pub fn check(&self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.decay) {
            return Err(Error::Setting(format!("decay is {}, but must be from 0 to 1", self.decay)));
        }
        if !(-10.0..=10.0).contains(&self.popularity) {
            return Err(Error::Setting(format!("popularity is {}, but must be from -10 to 10", self.popularity)));
        }
        Ok(())
    }
}

/// As the flags that give it.
impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { pairing, decay, popularity, repeats } = self;
        let pairing = format!("{pairing:?}").to_lowercase();
        write!(f, "--pairing {pairing} --decay {decay} --popularity={popularity} --repeats={repeats}")
    }
}
