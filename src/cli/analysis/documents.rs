//! `firth infer`, and the arguments that it shares with the searches.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::arguments::encoder::{EncoderFlags, Shown, refuse_flags};
use crate::cli::arguments::output::VectorOutput;
use crate::cli::arguments::reading::only_texts;
use crate::cli::terminal::console::Console;
use crate::{Config, DocumentKind, Embedder, Encoder, Error, Format, Input, Mean, Result, Tokenising, Vectors};

#[derive(Args)]
#[command(mut_args = only_texts)]
pub struct Reading {
    /// [default: the cores available]
    #[arg(long, value_name = "N", requires = "corpus")]
    threads: Option<usize>,

    /// What a document is [default: line, or trec for TREC's files]
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND", requires = "corpus")]
    documents: Option<DocumentKind>,

    #[command(flatten)]
    input: Input,

    #[command(flatten, next_help_heading = "Tokens; a firth model knows its own")]
    tokens: Tokenising,
}

impl Reading {
    pub fn config(&self, corpus: Vec<PathBuf>) -> Result<Config> {
        if corpus.is_empty() && (self.input != Input::default() || self.tokens != Tokenising::default()) {
            return Err(Error::Setting("a flag says how a corpus is read, but none is given".into()));
        }
        let mut config = Config { corpus, input: self.input.clone(), ..Default::default() };
        match self.documents {
            Some(kind) => config.settings.documents = kind,
            None => config.choose_documents(),
        }
        config.settings.tokens = self.tokens.clone();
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
        let tokens = &config.settings.tokens;
        refuse_flags(&[
            ("mean", self.mean.is_some()),
            ("tokenizer", tokens.tokenizer != Default::default()),
            ("token-pattern", tokens.token_pattern.is_some()),
            ("strip-markup", tokens.strip_markup),
            ("lowercase", tokens.lowercase),
        ])?;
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

    #[command(flatten)]
    output: VectorOutput,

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
    pub fn run(mut self, console: &Console) -> Result<()> {
        self.output.check(Some(Format::Word2vecText), self.corpus.iter().chain([&self.model]), console)?;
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
        self.output.write(&vectors, console)
    }
}
