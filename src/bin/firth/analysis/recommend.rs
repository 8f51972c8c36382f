//! `firth recommend`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firth::recommend::Recommender;
use firth::{Config, Result};
use serde_json::json;

use crate::arguments::computing::Computing;
use crate::arguments::reading::{self, Reading};
use crate::arguments::rule::RuleFlags;
use crate::arguments::sequences::as_trained;
use crate::arguments::source::{Source, check_outputs};
use crate::embeddings::session::neighbours;
use crate::terminal::console::{Console, Stream, push_cell};

#[derive(Args)]
#[command(mut_arg("group_by", |flag| flag.help("The column of the users")))]
#[command(mut_arg("column", |flag| flag.help("The column of the items")))]
pub struct Recommend {
    #[command(flatten)]
    source: Source,

    /// The users' events: CSV, TSV or Parquet files, or folders
    #[arg(required_unless_present = "history")]
    events: Vec<PathBuf>,

    /// Recommend after these items alone, the latest last
    #[arg(long, value_name = "ITEM", num_args = 1.., conflicts_with_all = ["events", "output"])]
    history: Vec<OsString>,

    /// Save a CSV, TSV or Parquet table of user, rank, item and score, and do not print it
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// How many items to list for each user
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,

    /// The most memory for sorting the events; the rest goes to the system's temporary folder
    #[arg(long, value_name = "SIZE", default_value = "2GB")]
    memory: firth::Size,

    #[command(flatten)]
    computing: Computing,

    #[command(flatten)]
    rule: RuleFlags,

    #[command(flatten)]
    reading: Reading<reading::Histories>,
}

impl Recommend {
    pub fn run(self, console: &Console) -> Result<()> {
        check_outputs(console, &self.output, self.events.iter().chain([&self.source.model]))?;
        self.computing.start_threads()?;
        let vectors = self.source.open()?;
        let rule = self.rule.rule(&vectors, self.source.selection.matrix);
        let recommender = Recommender::new(&vectors, &rule, self.top.get(), &self.computing.device)?;
        if !self.history.is_empty() {
            let found =
                recommender.after(&self.history.iter().map(|item| item.as_encoded_bytes()).collect::<Vec<_>>())?;
            let records: Vec<_> = found.iter().map(|own| json!({ "item": own.word, "score": own.score })).collect();
            return console.print(&records, || neighbours(&found));
        }
        let mut config = self.reading.over(as_trained(&self.source.model)?)?;
        config.corpus = self.events;
        config.run.memory = self.memory;
        let Some(output) = &self.output else { return print(&recommender, &config, console) };
        let users = recommender.write(&config, output)?;
        tracing::info!("wrote the recommendations for {users} users to {}", output.display());
        console.print(&json!({ "output": output.display().to_string(), "users": users, "rule": rule }), String::new)
    }
}

fn print(recommender: &Recommender, config: &Config, console: &Console) -> Result<()> {
    let mut stream = Stream::new();
    recommender.each_user(config, |user, hits| {
        let mut out = Vec::new();
        for (rank, hit) in (1..).zip(hits) {
            let item = recommender.item(hit.position);
            if console.json {
                let [user, item] = [user, item].map(String::from_utf8_lossy);
                stream.push_record(&json!({ "user": user, "rank": rank, "item": item, "score": hit.score }), &mut out);
            } else {
                push_cell(&mut out, user);
                out.extend(format!("\t{rank}\t").bytes());
                push_cell(&mut out, item);
                out.extend(format!("\t{:.4}\n", hit.score).bytes());
            }
        }
        stream.write(&out)
    })?;
    if console.json { stream.end_records() } else { Ok(()) }
}
