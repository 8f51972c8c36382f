//! `firth classify`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use crate::cli::arguments::computing::start_threads;
use crate::cli::arguments::labels::Threshold;
use crate::cli::arguments::output::{check_outputs, check_table};
use crate::cli::arguments::reading::only_texts;
use crate::cli::terminal::console::Console;
use crate::files::{Cell, Column, ColumnKind, TableFormat, TableWriter, replace_packed, save_table};
use crate::{Classified, Classifier, Config, Error, Filter, Filtered, Input, Prediction, Result};

const SAVED: [Column; 4] = [
    ("id", ColumnKind::Text),
    ("rank", ColumnKind::Rank),
    ("label", ColumnKind::Text),
    ("probability", ColumnKind::Score),
];
const PRINTED: [Column; 2] = [("id", ColumnKind::Text), ("labels", ColumnKind::Text)];

#[derive(Args)]
#[command(mut_args = only_texts, after_help = "For one text: echo \"how long to boil an egg\" | firth classify MODEL - --lines")]
pub struct Classify {
    /// A firth classifier, or a supervised .bin or .ftz of fastText's
    model: PathBuf,

    /// Texts, one on each line or row: files, folders, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Save a table, such as FILE.csv, with a row for each label; or the records of --keep and --score
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The most labels for each text [default: 1, or all that reach --threshold]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    threshold: Threshold,

    /// Write the records whose probability for this label reaches --threshold, or else 0.5, whole and in order
    #[arg(long, value_name = "LABEL", conflicts_with = "top")]
    keep: Option<String>,

    /// Write the records with their probability for this label added
    #[arg(long, value_name = "LABEL", conflicts_with = "top")]
    score: Option<String>,

    /// The field or column that --score adds [default: LABEL_probability]
    #[arg(long, value_name = "NAME", requires = "score")]
    score_name: Option<String>,

    /// CPU threads [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    #[command(flatten)]
    input: Input,
}

impl Classify {
    pub fn run(self, console: &Console) -> Result<()> {
        let choice = self.threshold.choice(self.top)?;
        let filter = self.filter()?;
        let inputs = self.files.iter().chain([&self.model]);
        if filter.is_some() && self.output.as_deref().and_then(TableFormat::named_by).is_none() {
            check_outputs(console, &self.output, inputs)?;
        } else {
            check_table(console, self.output.as_ref(), inputs)?;
        }
        start_threads(self.threads)?;
        let classifier = Classifier::open(&self.model)?;
        let mut config = classifier.config_for(&self.input);
        config.corpus = self.files;
        if let Some(filter) = filter {
            return write_records(&classifier, &config, &filter, self.output.as_deref(), console);
        }
        let Some(output) = &self.output else {
            let print = if console.json { print_json } else { print_line };
            return console.print_rows(&PRINTED, |table| {
                classifier.classify(&config, &choice, true, |texts| {
                    texts.iter().try_for_each(|text| print(&classifier, text, table))?;
                    table.flush()
                })
            });
        };
        let mut texts = 0;
        save_table(output, &SAVED, |table| {
            classifier.classify(&config, &choice, false, |some| {
                texts += some.len();
                some.iter().try_for_each(|text| save(&classifier, text, table))
            })
        })?;
        tracing::info!("wrote the labels of {texts} texts to {}", output.display());
        console.print(&json!({ "output": output.display().to_string(), "texts": texts }), String::new)
    }

    fn filter(&self) -> Result<Option<Filter>> {
        if self.keep.is_none() && self.score.is_some() && self.threshold.threshold.is_some() {
            return Err(Error::Setting("--score writes every record; with --threshold, give --keep too".into()));
        }
        let name_for = |label: &str| self.score_name.clone().unwrap_or(format!("{label}_probability"));
        let filter = Filter {
            keep: self.keep.clone().map(|label| (label, self.threshold.threshold.unwrap_or(0.5))),
            score: self.score.as_deref().map(|label| (label.to_owned(), name_for(label))),
            ..Default::default()
        };
        Ok((filter.keep.is_some() || filter.score.is_some()).then_some(filter))
    }
}

fn write_records(
    classifier: &Classifier,
    config: &Config,
    filter: &Filter,
    output: Option<&Path>,
    console: &Console,
) -> Result<()> {
    let mut counts = Filtered::default();
    let mut write = |out: &mut dyn Write, name: &Path| {
        counts = classifier.filter(config, filter, out, name)?;
        Ok(())
    };
    match output {
        Some(path) => replace_packed(path, |out| write(out, path))?,
        None => write(&mut std::io::stdout().lock(), Path::new("standard output"))?,
    }
    let Filtered { texts, kept, unknown, .. } = counts;
    if unknown > 0 {
        let fate = if filter.keep.is_some() { "are left out" } else { "get no probability" };
        tracing::warn!("{unknown} of the texts are empty or have nothing that the model knows, and {fate}");
    }
    match &filter.keep {
        Some((label, least)) => tracing::info!(
            "kept {kept} of {texts} records ({:.1}%), whose probability of {} is at least {least}",
            100.0 * kept as f64 / texts.max(1) as f64,
            crate::quote(label)
        ),
        None => tracing::info!("scored {texts} records"),
    }
    if output.is_some() { console.print(&counts, String::new) } else { Ok(()) }
}

fn save(classifier: &Classifier, text: &Classified, table: &mut TableWriter) -> Result<()> {
    (1..).zip(&text.labels).try_for_each(|(rank, own)| {
        let label = Cell::Text(classifier.label(own.position));
        table.add(&[text.id, Cell::Integer(rank), label, Cell::Score(own.probability)])
    })
}

/// The id, and then each label and its probability.
fn print_line(classifier: &Classifier, text: &Classified, table: &mut TableWriter) -> Result<()> {
    let mut row = Vec::with_capacity(1 + 2 * text.labels.len());
    row.push(text.id);
    for own in &text.labels {
        row.extend([Cell::Text(classifier.label(own.position)), Cell::Probability(own.probability)]);
    }
    table.add(&row)
}

fn print_json(classifier: &Classifier, text: &Classified, table: &mut TableWriter) -> Result<()> {
    let label = |own: &Prediction| {
        let probability = (f64::from(own.probability) * 1e6).round() / 1e6;
        json!({ "label": String::from_utf8_lossy(classifier.label(own.position)), "probability": probability })
    };
    table.add(&[text.id, Cell::Json(&text.labels.iter().map(label).collect())])
}
