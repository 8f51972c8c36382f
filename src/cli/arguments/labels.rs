//! The arguments of the commands that use a classifier.

use std::num::NonZeroUsize;

use clap::Args;

use crate::{Choice, Error, Result};

#[derive(Args)]
pub struct Threshold {
    /// Predict only the labels with at least this probability
    #[arg(long, value_name = "PROBABILITY")]
    pub threshold: Option<f32>,
}

impl Threshold {
    pub fn choice(&self, top: Option<NonZeroUsize>) -> Result<Choice> {
        match self.threshold {
            None => Ok(Choice::new(top.map_or(1, usize::from), 0.0)),
            Some(threshold @ 0.0..=1.0) => Ok(Choice::new(top.map_or(usize::MAX, usize::from), threshold)),
            Some(other) => Err(Error::Setting(format!("threshold is {other}, but must be from 0 to 1"))),
        }
    }
}
