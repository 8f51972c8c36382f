//! `firth change` and `align`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::output::VectorOutput;
use crate::cli::arguments::source::{Selection, Source, names};
use crate::cli::embeddings::session::neighbours;
use crate::cli::terminal::console::{Console, table};
use crate::{Format, Period, Periods, Result};

#[derive(Args)]
pub struct Models {
    /// A model for each period, the earliest first
    #[arg(required = true, num_args = 2.., value_name = "MODEL")]
    pub models: Vec<PathBuf>,

    /// Align on, and rank, only words that occur this often in both of two periods
    #[arg(long, value_name = "N", default_value = "50")]
    min_count: u64,

    #[command(flatten)]
    selection: Selection,
}

impl Models {
    pub fn open(&self) -> Result<Periods> {
        let vectors = self.models.iter().map(|path| self.selection.open(path)).collect::<Result<Vec<_>>>()?;
        Periods::new(names(&self.models).into_iter().zip(vectors).collect(), self.min_count)
    }
}

#[derive(Args)]
pub struct Change {
    #[command(flatten)]
    periods: Models,

    /// Show this word's neighbours period by period, and not the words that moved most
    #[arg(long)]
    word: Option<String>,

    /// How many words to list
    #[arg(long, value_name = "N", default_value = "10")]
    top: usize,
}

impl Change {
    pub fn run(self, console: &Console) -> Result<()> {
        let periods = self.periods.open()?;
        let Some(word) = self.word else {
            let moved = periods.moved(self.top);
            return console.print(&moved, || neighbours(&moved));
        };
        let history = periods.history(&word, self.top)?;
        let row = |one: &Period| {
            let near: Vec<&str> = one.neighbours.iter().map(|near| near.word.as_str()).collect();
            [one.period.clone(), one.cosine.map_or("absent".into(), |cosine| format!("{cosine:.3}")), near.join(" ")]
        };
        console.print(&history, || {
            table(
                [["period", "cosine with the latest", "neighbours"].map(String::from)]
                    .into_iter()
                    .chain(history.iter().map(row)),
            )
        })
    }
}

#[derive(Args)]
#[command(mut_arg("output", |flag| flag.required(true)))]
pub struct Align {
    #[command(flatten)]
    source: Source,

    /// The model whose space to turn it into
    #[arg(long, value_name = "MODEL")]
    onto: PathBuf,

    /// Fit only words that occur this often in both
    #[arg(long, value_name = "N", default_value = "1")]
    min_count: u64,

    #[command(flatten)]
    output: VectorOutput,
}

impl Align {
    pub fn run(mut self, console: &Console) -> Result<()> {
        self.output.check(Some(Format::Firth), [&self.source.model, &self.onto], console)?;
        let aligned = self.source.open()?.aligned(&self.source.selection.open(&self.onto)?, self.min_count)?;
        self.output.write(&aligned, console)
    }
}
