//! `firth export`.

use std::path::{Path, PathBuf};

use clap::Args;
use firth::vectors::Quantisation;
use firth::{Error, Format, Result, Vectors};
use serde_json::{Value, json};

use crate::arguments::source::{Source, check_outputs};
use crate::terminal::console::{Console, compact};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    source: Source,

    /// Where to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    #[arg(long, value_enum, ignore_case = true)]
    format: Format,

    /// The bytes for each vector of firth-pq [default: a quarter of dim]
    #[arg(long, value_name = "N")]
    bytes: Option<usize>,
}

impl Export {
    pub fn run(self, console: &Console) -> Result<()> {
        if self.bytes.is_some() && self.format != Format::FirthPq {
            return Err(Error::Setting("--bytes is for the format firth-pq".into()));
        }
        check_outputs(console, self.format.files(&self.output), [&self.source.model])?;
        let vectors = self.source.open()?;
        match self.format {
            Format::FirthInt8 => self.quantise(&vectors, Quantisation::Int8, console),
            Format::FirthPq => self.quantise(&vectors, Quantisation::Product(self.bytes), console),
            format => export(&vectors, &self.output, format, console),
        }
    }

    /// Says what was lost, unless the output is a pipe, which cannot be read back.
    fn quantise(&self, vectors: &Vectors, quantisation: Quantisation, console: &Console) -> Result<()> {
        vectors.export_quantised(&self.output, quantisation)?;
        if vectors.classifier().is_some() {
            tracing::info!("the recall is that of similar words; `firth eval` shows how well the copy classifies");
        }
        let recall =
            self.output.is_file().then(|| Vectors::open(&self.output)?.recall_against(vectors, 10)).transpose()?;
        let [before, after] =
            [&self.source.model, &self.output].map(|path| path.metadata().map_or(0, |found| found.len()));
        let mut facts = facts(vectors, &self.output);
        facts["bytes"] = json!(after);
        facts["recall_at_10"] = json!(recall);
        console.print(&facts, || {
            let (output, [before, after]) = (self.output.display(), [before, after].map(|bytes| compact(bytes as f64)));
            let line = |recall| format!("saved {output}: {after}B from {before}B, with a recall@10 of {recall:.3} against the full vectors\n");
            recall.map(line).unwrap_or_default()
        })
    }
}

fn facts(vectors: &Vectors, output: &Path) -> Value {
    json!({ "output": output.display().to_string(), "vocabulary": vectors.len(), "dim": vectors.dim() })
}

pub fn export(vectors: &Vectors, output: &Path, format: Format, console: &Console) -> Result<()> {
    vectors.export(output, format)?;
    tracing::info!("wrote {} vectors × {} dims to {}", vectors.len(), vectors.dim(), output.display());
    console.print(&facts(vectors, output), String::new)
}
