//! The arguments that say how a set of events or edges is read.

use std::path::Path;

use clap::Args;
use firth::encoders::Encoder;
use firth::{Config, Model, Result};

use super::reading::{self, Kind, Reading};

const HOLD_OUT: &str = "Ask about only what training with this share keeps back; 0 asks about all";

#[derive(Args)]
#[command(mut_arg("hold_out", |flag| flag.help(HOLD_OUT).hide_default_value(true)))]
#[command(mut_arg("group_by", |flag| flag.help("Ask for the last item of each sequence that shares this column")))]
#[command(mut_arg("graph", |flag| flag.help("Read edges, and tell them from random pairs")))]
pub struct Sequences {
    #[command(flatten)]
    pub reading: Reading<reading::Sequences>,

    /// Read sets of words, whatever the model was trained on
    #[arg(long, conflicts_with_all = ["column", "group_by", "graph", "hold_out"], help_heading = reading::Sequences::HEADING)]
    pub words: bool,
}

impl Sequences {
    pub fn config(&self, model: &Path) -> Result<Config> {
        self.reading.over(if self.words { Config::default() } else { as_trained(model)? })
    }

    pub fn are_given(&self) -> bool {
        !self.reading.keys().is_empty()
    }
}

/// The config of a firth model that was trained on events or edges, and else the defaults.
pub fn as_trained(model: &Path) -> Result<Config> {
    let is_own = !Encoder::recognises(model) && model.is_file() && Model::recognises(model)?;
    let stored = is_own.then(|| Model::open(model)).transpose()?.map(|model| model.config());
    Ok(stored.filter(Config::reads_sequences).unwrap_or_default())
}
