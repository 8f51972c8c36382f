//! `firth export`.

use std::path::{Path, PathBuf};

use clap::Args;
use firth::{Format, Result, Vectors};
use serde_json::json;

use crate::arguments::source::{Source, check_outputs};
use crate::terminal::console::Console;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    source: Source,

    /// Where to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    #[arg(long, value_enum, ignore_case = true)]
    format: Format,
}

impl Export {
    pub fn run(self, console: &Console) -> Result<()> {
        check_outputs(console, self.format.files(&self.output), [&self.source.model])?;
        export(&self.source.open()?, &self.output, self.format, console)
    }
}

pub fn export(vectors: &Vectors, output: &Path, format: Format, console: &Console) -> Result<()> {
    vectors.export(output, format)?;
    tracing::info!("wrote {} vectors × {} dims to {}", vectors.len(), vectors.dim(), output.display());
    console.print(
        &json!({ "output": output.display().to_string(), "vocabulary": vectors.len(), "dim": vectors.dim() }),
        String::new,
    )
}
