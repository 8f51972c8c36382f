//! `firth neighbours`, `contexts` and `terms`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;

use crate::cli::arguments::computing::Computing;
use crate::cli::arguments::output::check_table;
use crate::cli::arguments::source::{self, Source};
use crate::cli::embeddings::session::neighbours;
use crate::cli::terminal::console::Console;
use crate::files::{Cell, Column, ColumnKind, save_table};
use crate::{Finder, Metric, Neighbour, Result, Search, Vectors};

const COLUMNS: [Column; 4] = [
    ("word", ColumnKind::Text),
    ("rank", ColumnKind::Rank),
    ("neighbour", ColumnKind::Text),
    ("score", ColumnKind::Score),
];
const BETWEEN_LOGS: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Neighbours {
    #[command(flatten)]
    source: Source,

    /// The table to write, such as FILE.csv or FILE.parquet
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// How many to list for each word
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,

    /// How vectors compare
    #[arg(long, value_enum, ignore_case = true, default_value = "cosine")]
    metric: Metric,

    /// Look only among these words: a file, or a,b,c
    #[arg(long, value_name = "LIST")]
    among: Option<String>,

    #[command(flatten)]
    computing: Computing,
}

impl Neighbours {
    pub fn run(self, console: &Console) -> Result<()> {
        let list = self.among.as_ref().map(PathBuf::from).filter(|list| list.exists());
        check_table(console, Some(&self.output), list.iter().chain([&self.source.model]))?;
        self.computing.start_threads()?;
        let vectors = self.source.open()?;
        let mut search = Search::top(self.top.get());
        search.metric = self.metric;
        search.among = self.among.map(|list| vectors.positions(&source::words(&list)?)).transpose()?;

        let (start, mut logged) = (Instant::now(), Instant::now());
        let finder = Finder::new(&vectors, &search, &self.computing.device)?;
        save_table(&self.output, &COLUMNS, |table| {
            for positions in finder.stretches(vectors.len())? {
                for (word, hits) in positions.clone().zip(finder.of_words(positions.clone())?) {
                    for (rank, hit) in (1..).zip(hits) {
                        let [word, neighbour] = [word, hit.position].map(|position| vectors.word_as_cell(position));
                        table.add(&[word, Cell::Integer(rank), neighbour, Cell::Score(hit.score)])?;
                    }
                }
                if logged.elapsed() > BETWEEN_LOGS {
                    tracing::info!("{} of {} words", positions.end, vectors.len());
                    logged = Instant::now();
                }
            }
            Ok(())
        })?;
        let (output, seconds) = (self.output.display().to_string(), start.elapsed().as_secs_f64());
        tracing::info!("wrote the neighbours of {} words to {output} in {seconds:.1} s", vectors.len());
        console.print(
            &json!({ "output": output, "vocabulary": vectors.len(), "top": self.top, "seconds": seconds }),
            String::new,
        )
    }
}

#[derive(Args)]
pub struct Entries {
    /// A ppmi, cooccurrence or term-document model
    model: PathBuf,

    /// A word, or for terms a document's id
    name: OsString,

    /// How many to list
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,
}

impl Entries {
    pub fn contexts(self, console: &Console) -> Result<()> {
        print(&Vectors::open(&self.model)?.top_contexts(self.name.as_encoded_bytes(), self.top.get())?, console)
    }

    pub fn terms(self, console: &Console) -> Result<()> {
        print(&Vectors::open(&self.model)?.top_terms(self.name.as_encoded_bytes(), self.top.get())?, console)
    }
}

fn print(found: &[Neighbour], console: &Console) -> Result<()> {
    console.print(&found, || neighbours(found))
}
