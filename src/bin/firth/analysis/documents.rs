//! `firth infer`, and the arguments that it shares with the searches.

use std::path::{Path, PathBuf};

use clap::Args;
use firth::encoders::Encoder;
use firth::vectors::Mean;
use firth::{Config, Embedder, Error, Format, ReadingPart, Result, Settings, Vectors};
use serde_json::json;

use crate::arguments::encoder::{EncoderFlags, Shown, refuse_flags};
use crate::arguments::reading;
use crate::arguments::source::check_outputs;
use crate::terminal::console::Console;

#[derive(Args)]
pub struct Reading {
    /// [default: the cores available]
    #[arg(long, value_name = "N", requires = "corpus")]
    threads: Option<usize>,

    #[command(flatten)]
    flags: reading::Reading<reading::Documents>,
}

impl Reading {
    pub fn config(&self, corpus: Vec<PathBuf>) -> Result<Config> {
        if let Some(key) = self.flags.keys().first().filter(|_| corpus.is_empty()) {
            return Err(Error::Setting(format!("--{key} says how a corpus is read, but none is given")));
        }
        let mut config = self.flags.over(Config::default())?;
        config.corpus = corpus;
        config.run.threads = self.threads;
        Ok(config)
    }
}

/// How texts get their vectors.
#[derive(Args)]
pub struct Embedding {
    /// Average the words' vectors in this way, whatever the model [default: weighted if it is distilled, else plain]
    #[arg(long, value_enum, ignore_case = true)]
    pub mean: Option<Mean>,

    #[command(flatten)]
    pub encoder_flags: EncoderFlags,
}

impl Embedding {
    pub fn embedder(&self, model: &Path) -> Result<Embedder> {
        match self.mean {
            Some(mean) => Ok(Embedder::by_mean(Vectors::open(model)?, mean)),
            None => Embedder::open(model),
        }
    }

    pub fn encoder(&self, name: &Path, config: &Config, console: &Console) -> Result<Encoder> {
        refuse_flags(&[("mean", self.mean.is_some())])?;
        let (own, plain) = (json!(config.settings), json!(Settings::default()));
        for key in ReadingPart::keys(&[ReadingPart::Tokens]) {
            refuse_flags(&[(&key, own[&key] != plain[&key])])?;
        }
        self.encoder_flags.open(name, config.run.threads, Shown::DownloadsAndTexts, console)
    }
}

#[derive(Args)]
pub struct Infer {
    /// A firth model, a word2vec, GloVe or fastText file, or an encoder: hf:OWNER/NAME or a folder
    model: PathBuf,

    /// The new text: files, folders, or - for standard input
    #[arg(required = true)]
    corpus: Vec<PathBuf>,

    /// Save the vectors, and do not print them
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// [default: by the ending .parquet, .csv, .npy or .firth, and else word2vec-text]
    #[arg(long, value_enum, ignore_case = true, requires = "output")]
    format: Option<Format>,

    /// Doc2Vec's passes over each text [default: as in training]
    #[arg(long, value_name = "N")]
    epochs: Option<u32>,

    /// Doc2Vec's rate at the start [default: as in training]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,

    #[command(flatten)]
    embedding: Embedding,

    #[command(flatten)]
    reading: Reading,
}

impl Infer {
    pub fn run(self, console: &Console) -> Result<()> {
        let format = self.format.or(self.output.as_deref().and_then(Format::named_by)).unwrap_or(Format::Word2vecText);
        if let Some(output) = &self.output {
            check_outputs(console, format.files(output), self.corpus.iter().chain([&self.model]))?;
        }
        let config = self.reading.config(self.corpus)?;
        let vectors = if Encoder::recognises(&self.model) {
            refuse_flags(&[("epochs", self.epochs.is_some()), ("learning-rate", self.learning_rate.is_some())])?;
            self.embedding.encoder(&self.model, &config, console)?.documents(&config)?
        } else {
            self.embedding.encoder_flags.check_unused()?;
            let mut embedder = self.embedding.embedder(&self.model)?;
            embedder.set_inference(self.epochs, self.learning_rate)?;
            embedder.documents(&config)?
        };
        if let Some(output) = &self.output {
            return crate::embeddings::export::export(&vectors, output, format, console);
        }
        let values = vectors.to_vec()?;
        let rows = || vectors.words().map(String::from_utf8_lossy).zip(values.chunks(vectors.dim()));
        let all: Vec<_> =
            rows().filter(|_| console.json).map(|(id, vector)| json!({ "id": id, "vector": vector })).collect();
        let line = |(id, vector): (_, &[f32])| {
            format!("{id}\t{}\n", vector.iter().map(f32::to_string).collect::<Vec<_>>().join(" "))
        };
        console.print(&all, || rows().map(line).collect::<String>())
    }
}
