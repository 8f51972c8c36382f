//! `firth classify`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use firth::Result;
use firth::classify::{Classified, Classifier};
use serde_json::json;

use crate::arguments::labels::{self, Threshold};
use crate::arguments::reading::{self, Reading};
use crate::arguments::source::check_outputs;
use crate::terminal::console::{Console, Stream};

#[derive(Args)]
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

    /// [default: the cores available]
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

        let (mut stream, mut is_first) = (Stream::new(), true);
        classifier.classify(&config, &choice, |block| {
            let mut out = Vec::new();
            for text in block {
                if console.json {
                    out.extend_from_slice(if is_first { b"[\n" } else { b",\n" });
                    out.extend(as_json(&classifier, text).bytes());
                } else {
                    push_line(&classifier, text, &mut out);
                }
                is_first = false;
            }
            stream.write(&out)
        })?;
        match (console.json, is_first) {
            (true, true) => stream.write(b"[]\n"),
            (true, false) => stream.write(b"\n]\n"),
            (false, _) => Ok(()),
        }
    }
}

/// The id, and then each label and its probability, between tabs.
fn push_line(classifier: &Classifier, text: &Classified, out: &mut Vec<u8>) {
    let in_one_cell = |&byte: &u8| if byte.is_ascii_whitespace() { b' ' } else { byte };
    out.extend(text.id.iter().map(in_one_cell));
    for label in &text.labels {
        out.push(b'\t');
        out.extend(classifier.label(label.position).iter().map(in_one_cell));
        // Writing to memory cannot fail.
        let _ = write!(out, "\t{:.6}", label.probability);
    }
    out.push(b'\n');
}

fn as_json(classifier: &Classifier, text: &Classified) -> String {
    let labels = text.labels.iter().map(|own| {
        let probability = (f64::from(own.probability) * 1e6).round() / 1e6;
        json!({ "label": String::from_utf8_lossy(classifier.label(own.position)), "probability": probability })
    });
    json!({ "id": String::from_utf8_lossy(&text.id), "labels": labels.collect::<Vec<_>>() }).to_string()
}
