//! The documents that `search` and `duplicates` work on, and what is shown of them.

use std::path::{Path, PathBuf};

use clap::{ArgMatches, Args};
use tempfile::TempDir;
use tracing::subscriber::{NoSubscriber, with_default};

use super::documents::{Embedding, Reading};
use crate::cli::arguments::computing::start_threads;
use crate::cli::arguments::encoder::refuse_flags;
use crate::cli::arguments::job::typed_keys;
use crate::cli::arguments::output::{check_outputs, check_table};
use crate::cli::terminal::console::Console;
use crate::files::{is_pipe, name_of};
use crate::{
    Collection, Config, Device, Embedder, Encoder, Error, Matrix, Model, Result, Texts, Vectors, Weighting, quote,
};

#[derive(Args)]
#[command(mut_arg("mean", |flag| flag.requires("model").requires("corpus").conflicts_with("centroid")))]
pub struct Documents {
    /// The collection; with a Doc2Vec or LSA model, leave it out to take the model's own documents
    #[arg(required_unless_present = "model")]
    corpus: Vec<PathBuf>,

    /// Compare this model's or encoder's vectors of the texts, and not their words
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,

    /// Keep the documents' vectors in this file, and reuse them while it is up to date
    #[arg(long, value_name = "FILE", requires_all = ["model", "corpus"])]
    index: Option<PathBuf>,

    /// Show these columns or fields of each document, as in title,url [default: its text]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "corpus")]
    show: Vec<String>,

    /// Save the results as a table, such as FILE.csv, and do not print them
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Take centroids of word vectors even from a Doc2Vec or LSA model
    #[arg(long, requires_all = ["model", "corpus"])]
    centroid: bool,

    /// Without a model, what a word's count becomes, but for pmi and ppmi [default: bm25 for search, tfidf-sklearn for duplicates]
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "model")]
    weighting: Option<Weighting>,

    /// Where vectors are compared: auto, cpu, gpu, or an index or part of a name from `firth devices`
    #[arg(long, default_value = "auto")]
    pub device: Device,

    #[command(flatten)]
    embedding: Embedding,

    #[command(flatten)]
    reading: Reading,
}

pub struct Opened {
    pub collection: Collection,
    /// If the documents' vectors are an encoder's: that, and the prompt that it has for queries.
    pub encoder: Option<(Encoder, String)>,
    /// Each column to show, under its name.
    pub shown: Vec<(String, Texts)>,
}

impl Documents {
    /// Checks the paths too. `inputs` are the command's other files. The folders hold what came from pipes.
    pub fn config(
        &self,
        inputs: Option<&PathBuf>,
        matches: &ArgMatches,
        console: &Console,
    ) -> Result<(Config, Vec<TempDir>)> {
        check_table(console, self.output.as_ref(), &self.corpus)?;
        let outputs = self.output.iter().chain(&self.index);
        check_outputs(console, outputs, self.corpus.iter().chain(&self.model).chain(inputs))?;
        let mut config = self.reading.config(self.corpus.clone())?;
        config.settings.weighting = self.weighting;
        config.note_named(typed_keys(matches));
        start_threads(config.run.threads)?;
        let pipes = config.corpus.iter_mut().filter(|path| is_pipe(path));
        let folders = pipes.map(replace_by_copy).collect::<Result<_>>()?;
        Ok((config, folders))
    }

    pub fn has_encoder(&self) -> bool {
        self.model.as_ref().is_some_and(Encoder::recognises)
    }

    pub fn open(&self, config: &Config, console: &Console) -> Result<Opened> {
        let shown = self.shown(config)?;
        if let Some(name) = self.model.as_ref().filter(|_| self.has_encoder()) {
            return self.open_encoded(name, config, shown, console);
        }
        self.embedding.encoder_flags.check_unused()?;
        let collection = match &self.model {
            None => Collection::by_terms(config)?,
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
                embedder.spell_as(&config.settings.tokens);
                let documents = self.vectors(path, config, || embedder.documents(config))?;
                Collection::by_vectors(embedder, documents)
            }
        };
        Ok(Opened { collection, encoder: None, shown })
    }

    fn open_encoded(
        &self,
        name: &Path,
        config: &Config,
        shown: Vec<(String, Texts)>,
        console: &Console,
    ) -> Result<Opened> {
        refuse_flags(&[("centroid", self.centroid)])?;
        if config.corpus.is_empty() {
            return Err(Error::Setting("an encoder has no documents of its own; give the collection".into()));
        }
        let encoder = self.embedding.encoder(name, config, console)?;
        let own_prompts = encoder.search_prompts().filter(|_| !self.embedding.encoder_flags.has_prompt());
        let [for_queries, for_documents] = own_prompts.unwrap_or([encoder.prompt(); 2]).map(String::from);
        if !for_documents.is_empty() {
            tracing::info!("the prompt is {} for documents", quote(&for_documents));
        }
        let documents = self.vectors(name, config, || encoder.documents_after(&for_documents, config))?;
        Ok(Opened { collection: Collection::of_vectors(documents), encoder: Some((encoder, for_queries)), shown })
    }

    fn vectors(&self, model: &Path, config: &Config, encode: impl FnOnce() -> Result<Vectors>) -> Result<Vectors> {
        let Some(index) = &self.index else { return encode() };
        // A folder changes with the files in it, and a name such as hf:OWNER/NAME is no file.
        let in_folder = model.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut stamps: Vec<String> = in_folder
            .chain([model.to_owned()])
            .filter(|path| path.is_file())
            .map(|path| crate::files::stamp(&path))
            .collect::<Result<_>>()?;
        stamps.sort();
        let name = model.file_name().filter(|_| model.exists()).unwrap_or(model.as_os_str());
        let Embedding { mean, encoder_flags } = &self.embedding;
        let encoding = format!("{name:?} {stamps:?} {mean:?} {encoder_flags:?} {}", self.centroid);
        Vectors::kept_in(index, config, &encoding, encode)
    }

    /// Reads the corpus once more for each column.
    fn shown(&self, config: &Config) -> Result<Vec<(String, Texts)>> {
        if !self.show.is_empty() && config.input.field().is_none() {
            return Err(Error::Setting("--show needs files that are read with --column or --json-field".into()));
        }
        if config.corpus.is_empty() {
            return Ok(Vec::new());
        }
        // Whatever there is to say about the files is said when they are read for the search.
        let read = |config: &Config| with_default(NoSubscriber::default(), || Texts::read(config));
        if self.show.is_empty() {
            return Ok(vec![("text".into(), read(config)?)]);
        }
        let column = |name: &String| {
            let mut own = config.clone();
            own.input.column.iter_mut().chain(&mut own.input.json_field).for_each(|chosen| chosen.clone_from(name));
            Ok((name.clone(), read(&own)?))
        };
        self.show.iter().map(column).collect()
    }
}

/// A pipe cannot be read again for the columns that are shown.
fn replace_by_copy(pipe: &mut PathBuf) -> Result<TempDir> {
    let folder = tempfile::tempdir().map_err(Error::io("make a folder in", &std::env::temp_dir()))?;
    let copy = folder.path().join(name_of(pipe).file_name().unwrap_or_default());
    let mut file = std::fs::File::create(&copy).map_err(Error::io("write", &copy))?;
    let mut stream = crate::files::Opened::open(pipe)?.stream;
    std::io::copy(&mut stream, &mut file).map_err(Error::io("keep a copy of", name_of(pipe)))?;
    *pipe = copy;
    Ok(folder)
}
