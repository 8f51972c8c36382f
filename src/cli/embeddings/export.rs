//! `firth export`.

use std::path::Path;

use clap::Args;
use serde_json::json;

use crate::cli::arguments::output::VectorOutput;
use crate::cli::arguments::source::Source;
use crate::cli::terminal::console::{Console, compact};
use crate::{Error, Format, Quantisation, Result, Vectors};

#[derive(Args)]
#[command(mut_arg("output", |flag| flag.required(true)))]
pub struct Export {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    output: VectorOutput,

    /// The bytes for each vector of firth-pq [default: a quarter of dim]
    #[arg(long, value_name = "N")]
    bytes: Option<usize>,

    /// Scale each vector to length 1, as linear models and dot-product indexes want; this leaves out any n-grams
    #[arg(long, alias = "normalise")]
    normalize: bool,
}

impl Export {
    pub fn run(mut self, console: &Console) -> Result<()> {
        let given = self.output.format;
        if self.bytes.is_some() && given != Some(Format::FirthPq) {
            return Err(Error::Setting("--bytes is for the format firth-pq".into()));
        }
        self.output.check(None, [&self.source.model], console)?;
        let mut vectors = self.source.open()?;
        if self.normalize {
            vectors = vectors.normalized()?;
        }
        if given.is_none() {
            self.output.format = self.output.format.map(|named| named.suited_to(&vectors));
        }
        match (given, &self.output.output) {
            (Some(Format::FirthInt8), Some(output)) => self.quantise(&vectors, output, Quantisation::Int8, console),
            (Some(Format::FirthPq), Some(output)) => {
                self.quantise(&vectors, output, Quantisation::Product(self.bytes), console)
            }
            _ => self.output.write(&vectors, console),
        }
    }

    /// Says what was lost, unless the output is a pipe, which cannot be read back.
    fn quantise(&self, vectors: &Vectors, output: &Path, quantisation: Quantisation, console: &Console) -> Result<()> {
        vectors.export_quantised(output, quantisation)?;
        if vectors.classifier().is_some() {
            tracing::info!("the recall is that of similar words; `firth eval` shows how well the copy classifies");
        }
        let recall = output.is_file().then(|| Vectors::open(output)?.recall_against(vectors, 10)).transpose()?;
        let [before, after] = [&self.source.model, output].map(|path| path.metadata().map_or(0, |found| found.len()));
        let output = output.display().to_string();
        let facts = json!({ "output": output, "vocabulary": vectors.len(), "dim": vectors.dim(), "bytes": after, "recall_at_10": recall });
        console.print(&facts, || {
            let [before, after] = [before, after].map(|bytes| compact(bytes as f64));
            let line = |recall| format!("saved {output}: {after}B from {before}B, with a recall@10 of {recall:.3} against the full vectors\n");
            recall.map(line).unwrap_or_default()
        })
    }
}
