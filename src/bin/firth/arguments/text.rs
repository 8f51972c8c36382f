//! The arguments that name files of text, and say how they hold it.

use std::path::PathBuf;

use clap::Args;
use firth::{Config, Result};

use super::reading::{Kind, Reading};

#[derive(Args)]
pub struct TextFiles<K: Kind> {
    /// The text: files, folders, or - for standard input
    #[arg(required = true, help_heading = None)]
    corpus: Vec<PathBuf>,

    /// [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    #[command(flatten)]
    reading: Reading<K>,
}

impl<K: Kind> TextFiles<K> {
    pub fn config(self) -> Result<Config> {
        let mut config = self.reading.over(Config::default())?;
        config.corpus = self.corpus;
        config.run.threads = self.threads;
        Ok(config)
    }
}
