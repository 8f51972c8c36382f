//! The arguments of the commands that use a classifier.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::Args;
use firth::classify::{Choice, Classifier};
use firth::{Config, Error, Layout, Result};

use super::reading::{Kind, Reading};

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

/// How a file is read: by the flags, over what the classifier and the file's name suggest.
pub fn config(classifier: &Classifier, file: &Path, flags: &Reading<impl Kind>) -> Result<Config> {
    let is_typed = |key: &str| flags.keys().iter().any(|own| own == key);
    let mut suggested = classifier.config_for(file);
    if is_typed("column") || is_typed("json-field") {
        suggested.run.column = None;
        suggested.run.json_field = None;
    } else if let Some(name) = suggested.run.column.as_ref().or(suggested.run.json_field.as_ref()) {
        let advice = "as in training; --column or --json-field names another";
        match name.parse::<usize>() {
            Ok(number) => tracing::warn!("taking the texts from column {number}, {advice}"),
            Err(_) => tracing::info!("taking the texts from {}, {advice}", firth::quote(name)),
        }
    } else if Layout::named_by(file) != Layout::Lines {
        tracing::warn!(
            "{} is read as plain lines, whatever its name; --column or --json-field names its texts",
            file.display()
        );
    }
    flags.over(suggested)
}
