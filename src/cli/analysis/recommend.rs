//! `firth recommend`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::arguments::computing::Computing;
use crate::cli::arguments::output::check_table;
use crate::cli::arguments::reading::only_events;
use crate::cli::arguments::rule::RuleFlags;
use crate::cli::arguments::source::Source;
use crate::cli::arguments::titles::Show;
use crate::cli::terminal::console::Console;
use crate::files::{Cell, Column, ColumnKind, TableWriter, save_table};
use crate::{Config, Input, Recommender, Result};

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
    memory: crate::Size,

    #[command(flatten)]
    show: Show,

    #[command(flatten)]
    computing: Computing,

    #[command(flatten)]
    rule: RuleFlags,

    #[command(flatten)]
    input: Input,
}

impl Recommend {
    pub fn run(self, console: &Console) -> Result<()> {
        check_table(
            console,
            self.output.as_ref(),
            self.events.iter().chain([&self.source.model]).chain(&self.show.titles),
        )?;
        self.computing.start_threads()?;
        let vectors = self.source.open()?;
        let rule = self.rule.rule(&vectors, self.source.selection.matrix);
        let recommender = Recommender::new(&vectors, &rule, self.top.get(), &self.computing.device)?;
        let mut config = Config { input: self.input, corpus: self.events, ..Default::default() };
        config.run.memory = self.memory;
        if self.history.is_empty() || self.show.show.is_some() {
            vectors.lend_layout(&mut config);
        }
        let titles = self.show.read(&config)?;
        if !self.history.is_empty() {
            let history: Vec<&[u8]> = self.history.iter().map(|item| item.as_encoded_bytes()).collect();
            return self.show.print(&recommender.after(&history)?, "item", titles.as_ref(), console);
        }
        let mut columns = COLUMNS.to_vec();
        columns.extend(titles.as_ref().map(|_| (self.show.name(), ColumnKind::Text)));
        let mut users = 0;
        let fill = |table: &mut TableWriter| {
            recommender
                .each_user(&config, |user, items| {
                    users += 1;
                    (1..).zip(items).try_for_each(|(rank, &(item, score))| {
                        let title = titles.as_ref().map_or(&[][..], |titles| titles.of(item.text()));
                        table.add(
                            &[user, Cell::Integer(rank), item, Cell::Score(score), Cell::Text(title)][..columns.len()],
                        )
                    })
                })
                .map(drop)
        };
        let Some(output) = &self.output else { return console.print_rows(&columns, fill) };
        save_table(output, &columns, fill)?;
        tracing::info!("wrote the recommendations for {users} users to {}", output.display());
        console.print(&json!({ "output": output.display().to_string(), "users": users, "rule": rule }), String::new)
    }
}
