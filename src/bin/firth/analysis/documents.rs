//! `firth infer` and `search`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use firth::encoders::Encoder;
use firth::vectors::Mean;
use firth::{
    Collection, Config, Embedder, Error, Format, Matrix, Model, Query, ReadingPart, Result, Settings, Vectors,
    Weighting, quote,
};
use serde_json::json;

use crate::arguments::encoder::{EncoderFlags, Shown, refuse_flags};
use crate::arguments::reading;
use crate::arguments::source::check_outputs;
use crate::embeddings::session::neighbours;
use crate::terminal::console::Console;

#[derive(Args)]
struct Reading {
    /// [default: the cores available]
    #[arg(long, value_name = "N", requires = "corpus")]
    threads: Option<usize>,

    #[command(flatten)]
    flags: reading::Reading<reading::Documents>,
}

impl Reading {
    fn config(&self, corpus: Vec<PathBuf>) -> Result<Config> {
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
struct Embedding {
    /// Average the words' vectors in this way, whatever the model [default: weighted if it is distilled, else plain]
    #[arg(long, value_enum, ignore_case = true)]
    mean: Option<Mean>,

    #[command(flatten)]
    encoder_flags: EncoderFlags,
}

impl Embedding {
    fn embedder(&self, model: &Path) -> Result<Embedder> {
        match self.mean {
            Some(mean) => Ok(Embedder::by_mean(Vectors::open(model)?, mean)),
            None => Embedder::open(model),
        }
    }

    fn encoder(&self, name: &Path, config: &Config, console: &Console) -> Result<Encoder> {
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

    #[arg(long, value_enum, ignore_case = true, default_value = "word2vec-text", requires = "output")]
    format: Format,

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
        if let Some(output) = &self.output {
            check_outputs(console, self.format.files(output), self.corpus.iter().chain([&self.model]))?;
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
            return crate::embeddings::export::export(&vectors, output, self.format, console);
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

#[derive(Args)]
#[command(group = ArgGroup::new("asked").required(true))]
#[command(mut_arg("mean", |flag| flag.requires("model").requires("corpus").conflicts_with("centroid")))]
pub struct Search {
    /// The collection; with a Doc2Vec or LSA model, leave it out to search the model's own documents
    #[arg(required_unless_present = "model")]
    corpus: Vec<PathBuf>,

    /// Rank against this text
    #[arg(long, value_name = "TEXT", group = "asked")]
    query: Option<OsString>,

    /// For an encoder, put this before the query, and --prompt only before the documents [default: --prompt, or its own for queries]
    #[arg(long, value_name = "TEXT", conflicts_with = "like")]
    query_prompt: Option<String>,

    /// Rank against the document with this id
    #[arg(long, value_name = "ID", group = "asked")]
    like: Option<OsString>,

    /// Compare this model's or encoder's vectors of the texts, and not their words
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,

    /// Take centroids of word vectors even from a Doc2Vec or LSA model
    #[arg(long, requires_all = ["model", "corpus"])]
    centroid: bool,

    /// Without a model, what a word's count becomes [default: tfidf]
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "model")]
    weighting: Option<Weighting>,

    /// How many documents to list
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,

    #[command(flatten)]
    embedding: Embedding,

    #[command(flatten)]
    reading: Reading,
}

impl Search {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut config = self.reading.config(self.corpus)?;
        config.settings.weighting = self.weighting;
        let text = self.query.unwrap_or_default();
        let mut query =
            self.like.as_ref().map_or(Query::Text(text.as_encoded_bytes()), |id| Query::Like(id.as_encoded_bytes()));
        if !self.model.as_ref().is_some_and(Encoder::recognises) {
            self.embedding.encoder_flags.check_unused()?;
            if self.query_prompt.is_some() {
                return Err(Error::Setting("--query-prompt is for an encoder, and none is given".into()));
            }
        }
        let encoded_query;
        let collection = match &self.model {
            Some(name) if Encoder::recognises(name) => {
                refuse_flags(&[("centroid", self.centroid)])?;
                if config.corpus.is_empty() {
                    return Err(Error::Setting("an encoder has no documents of its own; give the collection".into()));
                }
                let encoder = self.embedding.encoder(name, &config, console)?;
                let own_prompts = encoder.search_prompts().filter(|_| !self.embedding.encoder_flags.has_prompt());
                let [for_query, for_documents] = own_prompts.unwrap_or([encoder.prompt(); 2]);
                let for_query = self.query_prompt.as_deref().unwrap_or(for_query);
                if !for_query.is_empty() || !for_documents.is_empty() {
                    let prompts = [for_query, for_documents].map(quote);
                    tracing::info!("the prompts are {} for the query and {} for documents", prompts[0], prompts[1]);
                }
                if self.like.is_none() {
                    encoded_query = encoder.matrix_after(for_query, &[text.to_string_lossy()])?;
                    query = Query::Vector(&encoded_query);
                }
                Collection::of_vectors(encoder.documents_after(for_documents, &config)?)
            }
            None => Collection::by_terms(&config)?,
            Some(path) if config.corpus.is_empty() => {
                let model = Model::open(path)?;
                Collection::by_vectors(Embedder::of(&model)?, Vectors::of(&model, Matrix::Documents)?)
            }
            Some(path) => {
                let mut embedder = if self.centroid {
                    Embedder::centroids(Vectors::open(path)?)
                } else {
                    self.embedding.embedder(path)?
                };
                embedder.spell_as(&config.settings);
                let documents = embedder.documents(&config)?;
                Collection::by_vectors(embedder, documents)
            }
        };
        let found = collection.search(query, self.top.get())?;
        console
            .print(&found.iter().map(|one| json!({ "id": one.word, "score": one.score })).collect::<Vec<_>>(), || {
                neighbours(&found)
            })
    }
}
