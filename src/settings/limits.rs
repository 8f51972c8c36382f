//! The range of each setting.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::Config;
use crate::{Error, Result};

fn within<T: Display + PartialOrd>(key: &str, value: impl Into<Option<T>>, range: RangeInclusive<T>) -> Result<()> {
    match value.into() {
        Some(value) if !range.contains(&value) => {
            Err(Error::Setting(format!("{key} is {value}, but must be from {} to {}", range.start(), range.end())))
        }
        _ => Ok(()),
    }
}

impl Config {
    /// Checks each setting by itself.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        let settings = &self.settings;
        within("dim", settings.dim, 1..=2048)?;
        within("window", settings.window, 1..=50)?;
        within("negatives", settings.negatives, 1..=100)?;
        within("epochs", settings.epochs, 1..=100_000)?;
        within("max-vocab", settings.max_vocab, 1..=1_000_000_000)?;
        within("sample", settings.sample, 0.0..=1.0)?;
        within("learning-rate", settings.learning_rate, 1e-9..=1000.0)?;
        within("batch-size", settings.batch_size, 16..=1 << 20)?;
        within("shared-negatives", settings.shared_negatives, 1..=512)?;
        // The largest integer that TOML holds.
        within("seed", settings.seed, 0..=i64::MAX as u64)?;
        within("threads", self.run.threads, 1..=1024)
    }
}
