//! `firth classify`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firth::files::{Cell, Column, ColumnKind, TableWriter, save_table};
use firth::{Classified, Classifier, Input, Prediction, Result};
use serde_json::json;

use crate::arguments::computing::start_threads;
use crate::arguments::labels::Threshold;
use crate::arguments::output::check_table;
use crate::arguments::reading::only_texts;
use crate::terminal::console::Console;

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

    /// Save a table, such as FILE.csv, with a row for each label, and do not print them
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The most labels for each text [default: 1, or all that reach --threshold]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    threshold: Threshold,

    /// CPU threads [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    #[command(flatten)]
    input: Input,
}

impl Classify {
    pub fn run(self, console: &Console) -> Result<()> {
        let choice = self.threshold.choice(self.top)?;
        check_table(console, self.output.as_ref(), self.files.iter().chain([&self.model]))?;
        start_threads(self.threads)?;
        let classifier = Classifier::open(&self.model)?;
        let mut config = classifier.config_for(&self.input);
        config.corpus = self.files;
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
