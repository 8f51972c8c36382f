//! `firth similar`, `analogy` and `eval`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firth::{Benchmark, Evaluation, Kind, Neighbour, Protocol, Result, Vectors};

use crate::console::{Console, table};

#[derive(Args)]
pub struct Similar {
    /// A firth model, or a word2vec or GloVe file
    model: PathBuf,
    word: OsString,

    /// How many words to list
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,
}

impl Similar {
    pub fn run(self, console: &Console) -> Result<()> {
        let found = Vectors::open(self.model)?.similar(self.word.as_encoded_bytes(), self.top.get())?;
        console.print(&found, || neighbours(&found))
    }
}

#[derive(Args)]
pub struct Analogy {
    /// A firth model, or a word2vec or GloVe file
    model: PathBuf,
    a: OsString,
    b: OsString,
    c: OsString,

    /// How many words to list
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,
}

impl Analogy {
    pub fn run(self, console: &Console) -> Result<()> {
        let [a, b, c] = [&self.a, &self.b, &self.c].map(|word| word.as_encoded_bytes());
        let found = Vectors::open(self.model)?.analogy(a, b, c, self.top.get())?;
        console.print(&found, || neighbours(&found))
    }
}

pub fn neighbours(found: &[Neighbour]) -> String {
    table(found.iter().map(|neighbour| [neighbour.word.clone(), format!("{:.4}", neighbour.score)]))
}

#[derive(Args)]
pub struct Eval {
    /// A firth model, or a word2vec or GloVe file
    model: PathBuf,

    /// Rated word pairs or Google-style analogies; the content decides which
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Ask and answer analogies within this many of the most frequent words
    #[arg(long, value_name = "N", default_value_t = Protocol::default().cut_off)]
    cut_off: usize,
}

impl Eval {
    pub fn run(self, console: &Console) -> Result<()> {
        let sets = self.files.iter().map(Benchmark::open).collect::<Result<Vec<_>>>()?;
        let vectors = Vectors::open(self.model)?;
        let mut protocol = Protocol::default();
        protocol.cut_off = self.cut_off;
        let scored: Vec<Evaluation> = sets.iter().map(|set| set.evaluate(&vectors, &protocol)).collect();
        console.print(&scored, || scores(&scored))
    }
}

/// A table of scores, or nothing.
pub fn scores(scored: &[Evaluation]) -> String {
    let row = |scored: &Evaluation| {
        [
            scored.file.clone(),
            if scored.kind == Kind::Similarity { "Spearman" } else { "accuracy" }.into(),
            scored.score.map_or("none".into(), |score| format!("{score:.3}")),
            format!("{} of {} ({:.0}%)", scored.used, scored.total, 100.0 * scored.used as f64 / scored.total as f64),
            scored.cut_off.to_string(),
        ]
    };
    let head = scored.first().map(|_| ["file", "measure", "score", "coverage", "cut-off"].map(String::from));
    table(head.into_iter().chain(scored.iter().map(row)))
}
