//! `firth search` and `duplicates`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, ArgMatches, Args};
use serde_json::json;

use super::collection::{Documents, Opened};
use crate::cli::terminal::console::{Console, table};
use crate::files::{Cell, Column, ColumnKind, TableFormat, TableWriter, save_table, write_table};
use crate::{Config, Error, Query, Result, Texts, Weighting, quote};

/// The characters of a text that are printed. A table or JSON has them all.
const LONGEST_SHOWN: usize = 100;

#[derive(Args)]
#[command(group = ArgGroup::new("asked").required(true))]
pub struct Search {
    /// Rank against this text; may be repeated
    #[arg(long, value_name = "TEXT", group = "asked")]
    query: Vec<OsString>,

    /// Rank against each line of this file, or each row of a table
    #[arg(long, value_name = "FILE", group = "asked")]
    queries: Option<PathBuf>,

    /// The column or field of --queries that holds them, or '' for plain lines [default: that of the documents, if the file is named like a table]
    #[arg(long, value_name = "NAME", requires = "queries")]
    query_column: Option<String>,

    /// For an encoder, put this before the query, and --prompt only before the documents [default: --prompt, or its own for queries]
    #[arg(long, value_name = "TEXT", conflicts_with = "like")]
    query_prompt: Option<String>,

    /// Rank against the document with this id; may be repeated
    #[arg(long, value_name = "ID", group = "asked")]
    like: Vec<OsString>,

    /// How many documents to list for each query
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,

    #[command(flatten)]
    documents: Documents,
}

impl Search {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        if self.query_prompt.is_some() && !self.documents.has_encoder() {
            return Err(Error::Setting("--query-prompt is for an encoder, and none is given".into()));
        }
        let (config, _copies) = self.documents.config(self.queries.as_ref(), matches, console)?;
        let asked: Vec<Vec<u8>> = match &self.queries {
            Some(file) => self.read_queries(file, &config)?,
            None => self.query.iter().chain(&self.like).map(|text| text.as_encoded_bytes().to_vec()).collect(),
        };
        let Opened { collection, encoder, shown } = self.documents.open(&config, console)?;
        let encoded;
        let queries: Vec<Query> = match &encoder {
            _ if !self.like.is_empty() => asked.iter().map(|id| Query::Like(id)).collect(),
            None => asked.iter().map(|text| Query::Text(text)).collect(),
            Some((encoder, own_prompt)) => {
                let prompt = self.query_prompt.as_ref().unwrap_or(own_prompt);
                if !prompt.is_empty() {
                    tracing::info!("the prompt is {} for queries", quote(prompt));
                }
                encoded = encoder.matrix_after(
                    prompt,
                    &asked.iter().map(|text| String::from_utf8_lossy(text)).collect::<Vec<_>>(),
                )?;
                encoded.chunks(encoder.dim()).map(Query::Vector).collect()
            }
        };
        let found = collection.find(&queries, self.top.get(), &self.documents.device)?;
        if let Some(first) = found.iter().position(Option::is_none) {
            let (failed, first) = (found.iter().filter(|hits| hits.is_none()).count(), quote(&asked[first]));
            if failed == found.len() {
                return Err(Error::Data(format!("the query {first} has no word that is known and has any weight")));
            }
            tracing::warn!("{failed} of the queries, such as {first}, have no word that is known and has any weight");
        }

        let mut results = Results::new([
            ("query", ColumnKind::Text),
            ("rank", ColumnKind::Rank),
            ("id", ColumnKind::Text),
            ("score", ColumnKind::Score),
        ]);
        shown.iter().for_each(|(name, _)| results.add_column(name));
        for (query, hits) in asked.iter().zip(&found) {
            for (rank, hit) in (1..).zip(hits.iter().flatten()) {
                let id = collection.id(hit.position);
                let first = [
                    Cell::Text(query),
                    Cell::Integer(rank),
                    collection.id_as_cell(hit.position),
                    Cell::Score(hit.score),
                ];
                results.rows.push(first.into_iter().chain(cells(&shown, id)).collect());
            }
        }
        // One query needs no name or rank on each line.
        results.hand_over(self.documents.output.as_deref(), if asked.len() == 1 { 2 } else { 0 }, console)
    }

    fn read_queries(&self, file: &Path, of_documents: &Config) -> Result<Vec<Vec<u8>>> {
        let mut config = Config { corpus: vec![file.to_owned()], ..Default::default() };
        config.input.encoding.clone_from(&of_documents.input.encoding);
        let is_named_like_table = TableFormat::named_by(file).is_some();
        match self.query_column.as_deref() {
            Some("") => config.input.lines = Some(true),
            Some(name) => config.input.column = Some(name.into()),
            None if is_named_like_table => config.input.column = of_documents.input.field().map(String::from),
            None => {}
        }
        let advice = "for the queries, --query-column NAME names their column, and --query-column '' reads plain lines";
        let texts = Texts::read(&config).map_err(|error| error.with_advice(advice))?;
        Ok(texts.all().iter().map(|text| text.as_bytes().to_vec()).collect())
    }
}

#[derive(Args)]
pub struct Duplicates {
    /// The lowest cosine of a pair, above 0 and up to 1
    #[arg(long, value_name = "COSINE", default_value = "0.9")]
    threshold: f32,

    /// The most pairs that one document brings
    #[arg(long, value_name = "N", default_value = "20")]
    top: NonZeroUsize,

    #[command(flatten)]
    documents: Documents,
}

impl Duplicates {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        crate::Duplicate::check_threshold(self.threshold)?;
        let (mut config, _copies) = self.documents.config(None, matches, console)?;
        // It gives some weight to a word that is in every document.
        config.settings.weighting.get_or_insert(Weighting::TfidfSklearn);
        let Opened { collection, shown, .. } = self.documents.open(&config, console)?;
        let pairs = collection.duplicates(self.threshold, self.top.get(), &self.documents.device)?;
        tracing::info!("{} pairs have a cosine of at least {}", pairs.len(), self.threshold);
        let mut results =
            Results::new([("first", ColumnKind::Text), ("second", ColumnKind::Text), ("score", ColumnKind::Score)]);
        for side in ["first", "second"] {
            shown.iter().for_each(|(name, _)| results.add_column(&format!("{side}_{name}")));
        }
        for pair in pairs {
            let [first, second] = [pair.first, pair.second].map(|position| collection.id(position));
            let ids = [collection.id_as_cell(pair.first), collection.id_as_cell(pair.second), Cell::Score(pair.score)];
            results.rows.push(ids.into_iter().chain(cells(&shown, first)).chain(cells(&shown, second)).collect());
        }
        results.hand_over(self.documents.output.as_deref(), 0, console)
    }
}

fn cells<'a>(shown: &'a [(String, Texts)], id: &[u8]) -> impl Iterator<Item = Cell<'a>> {
    shown.iter().map(move |(_, texts)| Cell::Text(texts.get(id).unwrap_or_default().as_bytes()))
}

struct Results<'a> {
    columns: Vec<(String, ColumnKind)>,
    rows: Vec<Vec<Cell<'a>>>,
}

impl Results<'_> {
    fn new<const N: usize>(columns: [(&str, ColumnKind); N]) -> Self {
        Self { columns: columns.map(|(name, kind)| (name.to_owned(), kind)).into(), rows: Vec::new() }
    }

    /// One of text. A name that is taken, such as `score`, becomes `document_score`.
    fn add_column(&mut self, name: &str) {
        let is_taken = self.columns.iter().any(|(own, _)| own == name);
        self.columns.push((if is_taken { format!("document_{name}") } else { name.to_owned() }, ColumnKind::Text));
    }

    /// Saves them, or prints them. Printed text leaves out the first `hidden` columns.
    fn hand_over(self, output: Option<&Path>, hidden: usize, console: &Console) -> Result<()> {
        let columns: Vec<Column> = self.columns.iter().map(|(name, kind)| (name.as_str(), *kind)).collect();
        let fill = |table: &mut TableWriter| self.rows.iter().try_for_each(|row| table.add(row));
        if let Some(output) = output {
            let rows = save_table(output, &columns, fill)?;
            tracing::info!("wrote {rows} rows to {}", output.display());
            return console.print(&json!({ "output": output.display().to_string(), "rows": rows }), String::new);
        }
        if console.json {
            return console.print_rows(&columns, fill);
        }
        let mut text = Vec::new();
        write_table(&mut text, Path::new("the results"), TableFormat::Printed, &columns, fill)?;
        let text = String::from_utf8_lossy(&text);
        console.print(&(), || table(text.lines().map(|line| line.split('\t').skip(hidden).map(shortened))))
    }
}

fn shortened(cell: &str) -> String {
    match cell.char_indices().nth(LONGEST_SHOWN) {
        Some((end, _)) => format!("{}...", &cell[..end]),
        None => cell.into(),
    }
}
