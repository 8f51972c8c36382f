//! The files that commands write.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::cli::terminal::console::Console;
use crate::files::{JobFiles, TableFormat};
use crate::{Format, Result, Vectors};

/// Fails now if an output could not be written later, or is one of the inputs.
pub fn check_outputs(
    console: &Console,
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let mut files = JobFiles::default();
    files.read(inputs);
    for output in outputs {
        console.expect_output(output.as_ref());
        files.write("output", [output]);
    }
    files.check()
}

/// The same for a table, whose name must give its format.
pub fn check_table(
    console: &Console,
    output: Option<&PathBuf>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    check_outputs(console, output, inputs)?;
    output.map(|path| TableFormat::of_output(path)).transpose().map(drop)
}

#[derive(Args)]
pub struct VectorOutput {
    /// Save the vectors, in the format that the name's ending gives, such as .firth, .vec, .npy or .parquet
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Write this format, whatever the name
    #[arg(long, value_enum, ignore_case = true, requires = "output")]
    pub format: Option<Format>,
}

impl VectorOutput {
    /// Checks the output, and settles its format. `usual` is that of a name without an ending.
    pub fn check(
        &mut self,
        usual: Option<Format>,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        console: &Console,
    ) -> Result<()> {
        let Some(output) = &self.output else { return Ok(()) };
        let format = Format::of_output(output, self.format)?.or(usual).ok_or_else(|| Format::unnamed(output))?;
        self.format = Some(format);
        check_outputs(console, format.files(output), inputs)
    }

    /// Prints them if there is no output.
    pub fn write(&self, vectors: &Vectors, console: &Console) -> Result<()> {
        let Some((output, format)) = self.output.as_ref().zip(self.format) else {
            return console.print_rows(&Vectors::COLUMNS, |table| vectors.add_rows(table));
        };
        vectors.export(output, format)?;
        let (path, len, dim) = (output.display().to_string(), vectors.len(), vectors.dim());
        let name = clap::ValueEnum::to_possible_value(&format).unwrap_or_default();
        tracing::info!("wrote {len} vectors × {dim} dims to {path}, as {}", name.get_name());
        console.print(&json!({ "output": path, "vocabulary": len, "dim": dim }), String::new)
    }
}
