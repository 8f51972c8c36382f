//! The arguments that say how files hold their text.

use std::path::PathBuf;

use clap::Args;
use firth::Config;

#[derive(Args)]
#[command(next_help_heading = "Reading the corpus")]
pub struct TextFiles {
    /// The text: files, folders, or - for standard input
    #[arg(required = true, help_heading = None)]
    corpus: Vec<PathBuf>,

    /// The text's encoding [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// Read JSON Lines, and take the text from this field
    #[arg(long, value_name = "NAME")]
    json_field: Option<String>,

    /// Read CSV, TSV or Parquet, and take the text from this column
    #[arg(long, value_name = "NAME")]
    column: Option<String>,

    /// [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl TextFiles {
    pub fn config(self) -> Config {
        let mut config = Config::default();
        config.corpus = self.corpus;
        config.run.encoding = self.encoding;
        config.run.json_field = self.json_field;
        config.run.column = self.column;
        config.run.threads = self.threads;
        config
    }
}
