//! `firth recommend`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firth::files::{Cell, Column, ColumnKind, TableWriter, save_table};
use firth::{Config, Input, Recommender, Result};
use serde_json::json;

use crate::arguments::computing::Computing;
use crate::arguments::output::check_table;
use crate::arguments::reading::only_events;
use crate::arguments::rule::RuleFlags;
use crate::arguments::source::Source;
use crate::embeddings::session::neighbours;
use crate::terminal::console::Console;

const COLUMNS: [Column; 4] =
    [("user", ColumnKind::Text), ("rank", ColumnKind::Rank), ("item", ColumnKind::Text), ("score", ColumnKind::Score)];

#[derive(Args)]
#[command(mut_arg("group_by", |flag| flag.help("The column of the users")))]
#[command(mut_arg("column", |flag| flag.help("The column of the items")))]
#[command(mut_args = only_events)]
pub struct Recommend {
    #[command(flatten)]
    source: Source,

    /// The users' events: tables, or folders of them
    #[arg(required_unless_present = "history")]
    events: Vec<PathBuf>,

    /// Recommend after these items alone, the latest last
    #[arg(long, value_name = "ITEM", num_args = 1.., conflicts_with_all = ["events", "output"])]
    history: Vec<OsString>,

    /// Save a table, such as FILE.csv, of user, rank, item and score, and do not print it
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
    input: Input,
}

impl Recommend {
    pub fn run(self, console: &Console) -> Result<()> {
        check_table(console, self.output.as_ref(), self.events.iter().chain([&self.source.model]))?;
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
        let mut config = Config::default();
        config.input = self.input;
        config.corpus = self.events;
        config.run.memory = self.memory;
        vectors.lend_layout(&mut config);
        let mut users = 0;
        let fill = |table: &mut TableWriter| {
            recommender
                .each_user(&config, |user, items| {
                    users += 1;
                    (1..).zip(items).try_for_each(|(rank, &(item, score))| {
                        table.add(&[user, Cell::Integer(rank), item, Cell::Score(score)])
                    })
                })
                .map(drop)
        };
        let Some(output) = &self.output else { return console.print_rows(&COLUMNS, fill) };
        save_table(output, &COLUMNS, fill)?;
        tracing::info!("wrote the recommendations for {users} users to {}", output.display());
        console.print(&json!({ "output": output.display().to_string(), "users": users, "rule": rule }), String::new)
    }
}
