//! The arguments that say how a set of events or edges is read.

use std::path::Path;

use clap::Args;
use firth::encoders::Encoder;
use firth::settings::Gap;
use firth::{Config, Model, Result};

#[derive(Args)]
#[command(next_help_heading = "Events and edges, by default as a firth model's corpus was read")]
pub struct Sequences {
    /// The column of the items, or for a graph SOURCE,TARGET
    #[arg(long, value_name = "NAME")]
    column: Option<String>,

    /// Ask for the last item of each sequence that shares this column
    #[arg(long, value_name = "NAME")]
    group_by: Option<String>,

    /// The column that orders a sequence
    #[arg(long, value_name = "NAME")]
    order_by: Option<String>,

    /// How that column spells its dates
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,

    /// The pause that ends a sequence
    #[arg(long, value_name = "GAP")]
    session_gap: Option<Gap>,

    /// Read edges, and tell them from random pairs
    #[arg(long)]
    graph: bool,

    /// Ask about only what training with this share keeps back; 0 asks about all
    #[arg(long, value_name = "SHARE")]
    hold_out: Option<f64>,

    /// Read sets of words, whatever the model was trained on
    #[arg(long, conflicts_with_all = ["column", "group_by", "graph", "hold_out"])]
    words: bool,
}

impl Sequences {
    pub fn config(&self, model: &Path) -> Result<Config> {
        let is_own = !self.words && !Encoder::recognises(model) && model.is_file() && Model::recognises(model)?;
        let stored = is_own.then(|| Model::open(model)).transpose()?.map(|model| model.config());
        let mut config = stored.filter(Config::reads_sequences).unwrap_or_default();
        let Config { settings, run, .. } = &mut config;
        let names = [
            (&mut run.column, &self.column),
            (&mut run.group_by, &self.group_by),
            (&mut run.order_by, &self.order_by),
            (&mut run.date_format, &self.date_format),
        ];
        for (stored, given) in names {
            *stored = given.clone().or(stored.take());
        }
        settings.session_gap = self.session_gap.or(settings.session_gap);
        settings.graph |= self.graph;
        settings.hold_out = self.hold_out.unwrap_or(settings.hold_out);
        Ok(config)
    }

    pub fn are_given(&self) -> bool {
        self.column.is_some() || self.order_by.is_some() || self.hold_out.is_some()
    }
}
