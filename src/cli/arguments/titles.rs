//! The arguments that put titles beside the ids of items.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::terminal::console::{Console, table};
use crate::{Config, Error, Neighbour, Result, Titles};

#[derive(Args)]
pub struct Show {
    /// Print this column of the events, or of --titles, beside each item
    #[arg(long, value_name = "COLUMN")]
    pub show: Option<String>,

    /// A table with the model's column of items, and the column for --show: a catalogue, or the events
    #[arg(long, value_name = "FILE", requires = "show")]
    pub titles: Option<PathBuf>,
}

impl Show {
    /// `events` reads the table of events, if there is one.
    pub fn read(&self, events: &Config) -> Result<Option<Titles>> {
        let Some(column) = &self.show else { return Ok(None) };
        let mut config = events.clone();
        match &self.titles {
            Some(path) => config.corpus = vec![path.clone()],
            None if !config.corpus.is_empty() && !config.corpus.iter().any(|path| crate::files::is_pipe(path)) => {}
            None => return Err(Error::Setting(format!("give the table that has {column} as --titles FILE"))),
        }
        Titles::read(&config, column).map(Some)
    }

    /// `key` is what JSON calls an id.
    pub fn print(&self, found: &[Neighbour], key: &str, titles: Option<&Titles>, console: &Console) -> Result<()> {
        let (mut records, mut rows) = (Vec::new(), Vec::new());
        for own in found {
            let mut record = json!({ key: own.word, "score": own.score });
            let mut row = vec![own.word.clone(), format!("{:.4}", own.score)];
            if let Some(titles) = titles {
                let title = String::from_utf8_lossy(titles.of(&own.word));
                record[self.name()] = json!(title);
                row.push(title.split_whitespace().collect::<Vec<_>>().join(" "));
            }
            records.push(record);
            rows.push(row);
        }
        console.print(&records, || table(rows))
    }

    /// Of the titles' column in a result, which must not be that of another.
    pub fn name(&self) -> &str {
        self.show.as_deref().filter(|name| !["user", "rank", "item", "word", "score"].contains(name)).unwrap_or("title")
    }
}
