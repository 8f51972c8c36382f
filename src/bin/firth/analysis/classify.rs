//! `firth classify`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firth::Result;
use firth::classify::{Classified, Classifier};
use serde_json::{Value, json};

use crate::arguments::labels::{self, Threshold};
use crate::arguments::reading::{self, Reading};
use crate::arguments::source::check_outputs;
use crate::terminal::console::{Console, Stream, push_cell};

#[derive(Args)]
#[command(after_help = "For one text: echo \"how long to boil an egg\" | firth classify MODEL -")]
pub struct Classify {
    /// A firth classifier, or a supervised .bin or .ftz of fastText's
    model: PathBuf,

    /// Texts, one on each line or row: files, folders, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Save a CSV, TSV or Parquet table with a row for each label, and do not print them
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// The most labels for each text [default: 1, or all that reach --threshold]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    threshold: Threshold,

    /// Name each text by this column or field, and not by its number
    #[arg(long, value_name = "NAME")]
    id_field: Option<String>,

    /// CPU threads [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    #[command(flatten)]
    reading: Reading<reading::Lines>,
}

impl Classify {
    pub fn run(self, console: &Console) -> Result<()> {
        let choice = self.threshold.choice(self.top)?;
        check_outputs(console, &self.output, self.files.iter().chain([&self.model]))?;
        let classifier = Classifier::open(&self.model)?;
        let mut config = labels::config(&classifier, &self.files[0], &self.reading)?;
        config.corpus = self.files;
        config.run.id_field = self.id_field;
        config.run.threads = self.threads;
        if let Some(output) = &self.output {
            let texts = classifier.classify_to(&config, &choice, output)?;
            tracing::info!("wrote the labels of {texts} texts to {}", output.display());
            return console.print(&json!({ "output": output.display().to_string(), "texts": texts }), String::new);
        }

        let mut stream = Stream::new();
        classifier.classify(&config, &choice, |block| {
            let mut out = Vec::new();
            for text in block {
                if console.json {
                    stream.push_record(&as_json(&classifier, text), &mut out);
                } else {
                    push_line(&classifier, text, &mut out);
                }
            }
            stream.write(&out)
        })?;
        if console.json { stream.end_records() } else { Ok(()) }
    }
}

/// The id, and then each label and its probability, between tabs.
fn push_line(classifier: &Classifier, text: &Classified, out: &mut Vec<u8>) {
    push_cell(out, &text.id);
    for label in &text.labels {
        out.push(b'\t');
        push_cell(out, classifier.label(label.position));
        // Writing to memory cannot fail.
        let _ = write!(out, "\t{:.6}", label.probability);
    }
    out.push(b'\n');
}

fn as_json(classifier: &Classifier, text: &Classified) -> Value {
    let labels = text.labels.iter().map(|own| {
        let probability = (f64::from(own.probability) * 1e6).round() / 1e6;
        json!({ "label": String::from_utf8_lossy(classifier.label(own.position)), "probability": probability })
    });
    json!({ "id": String::from_utf8_lossy(&text.id), "labels": labels.collect::<Vec<_>>() })
}
