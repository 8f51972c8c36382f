//! Vectors for texts, and search among documents.

mod duplicates;
mod kept;
mod paragraph;
mod projection;
mod search;

use std::path::Path;
use std::sync::LazyLock;

use rayon::prelude::*;

use crate::basics::error::{Error, Result};
use crate::config::models::{Learning, Reads};
use crate::config::{Config, Method, Settings, Tokenising, Tokenizer};
use crate::embeddings::encoders::Encoder;
use crate::embeddings::model::{Matrix, Model};
use crate::embeddings::vectors::weights::WordWeights;
use crate::embeddings::vectors::{Mean, Vectors, mean};
use crate::reading::corpus::{Connectors, Corpus, LINE_START, MOST_CONNECTORS};
use crate::reading::text::{Spelling, whole};
pub use duplicates::Duplicate;
pub use kept::Texts;
use paragraph::Paragraphs;
use projection::Projection;
pub use search::{Collection, Query};

/// Turns texts into vectors. A text's vector depends on nothing but its tokens and the model.
///
/// Doc2Vec models infer it, LSA models project its weighted counts, a classifier gives what it predicts labels from,
/// and all others take the mean of its words' vectors. A text with no known word is zero, but for a classifier.
pub struct Embedder {
    words: Vectors,
    inference: Inference,
    /// Only if the model's phrases may span some.
    connectors: Option<Connectors>,
}

enum Inference {
    Centroid(WordWeights),
    Projection(Projection),
    Paragraph(Box<Paragraphs>),
    Classifier,
}

impl Embedder {
    /// For a firth model or any vector file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        if Model::recognises(&path)? { Self::of(&Model::open(path)?) } else { Ok(Self::usual(Vectors::open(path)?)) }
    }

    /// In a model's own way.
    pub fn of(model: &Model) -> Result<Self> {
        let description = model.settings().model.description();
        let inference = match (description.reads, description.learning) {
            (Reads::Documents, Learning::Predict(prediction)) => {
                Inference::Paragraph(Paragraphs::of(model, prediction)?.into())
            }
            (Reads::Documents, Learning::Factorise) => Inference::Projection(Projection::of(model)?),
            (Reads::Documents, Learning::FitCounts | Learning::KeepSparse)
            | (Reads::Lines | Reads::LabelledTexts, _) => {
                return Ok(Self::usual(Vectors::of(model, model.default_matrix())?));
            }
        };
        Ok(Self::new(Vectors::raw(model, Matrix::Target)?, inference))
    }

    /// In the way of the model that these are the word vectors of, if that has one of its own.
    pub(crate) fn as_trained(words: &Vectors) -> Result<Self> {
        match words.model.as_ref().filter(|model| model.settings().model.has_documents()) {
            Some(model) => Self::of(model),
            None => Ok(Self::usual(words.clone())),
        }
    }

    /// As a classifier does if these are one's word vectors, and else by their centroids.
    pub fn usual(words: Vectors) -> Self {
        if words.classifier().is_some() { Self::new(words, Inference::Classifier) } else { Self::centroids(words) }
    }

    /// By the [usual mean](Vectors::usual_mean) of these vectors.
    pub fn centroids(words: Vectors) -> Self {
        let mean = words.usual_mean();
        Self::by_mean(words, mean)
    }

    /// By this mean of these vectors.
    pub fn by_mean(words: Vectors, mean: Mean) -> Self {
        let weights = words.weights(mean);
        Self::new(words, Inference::Centroid(weights))
    }

    fn new(words: Vectors, inference: Inference) -> Self {
        let settings = words.model.as_ref().map(Model::settings).filter(|settings| settings.connectors.is_some());
        Self { connectors: settings.map(Connectors::of), words, inference }
    }

    /// Sets Doc2Vec's passes over a text, and its rate at the start. Both default to those of training.
    pub fn set_inference(&mut self, epochs: Option<u32>, rate: Option<f64>) -> Result<()> {
        match &mut self.inference {
            Inference::Paragraph(paragraphs) => paragraphs.set(epochs, rate),
            _ if epochs.is_none() && rate.is_none() => Ok(()),
            _ => Err(Error::Setting("only the Doc2Vec models infer with epochs and a rate".into())),
        }
    }

    /// Also applies these rules to texts, since a vector file does not say its own.
    pub fn spell_as(&mut self, rules: &Tokenising) {
        self.words.spelling = Spelling::new(&self.words.spelling.rules.over(rules));
    }

    /// The vector of a text, tokenised as the model's corpus was.
    pub fn text(&self, text: impl AsRef<[u8]>) -> Vec<f32> {
        let lines = text.as_ref().split(|byte| b"\r\n".contains(byte));
        self.lines(lines.map(|line| self.words.spelling.tokens(line)).collect())
    }

    /// As [`text`](Self::text), but an unknown token stands for the known words in it, also in lower case. So vectors
    /// of tokenised text, and other tools' files, lose nothing by a raw text's capitals and signs.
    pub(crate) fn raw_text(&self, text: impl AsRef<[u8]>) -> Vec<f32> {
        static WORDS: LazyLock<Spelling> =
            LazyLock::new(|| Spelling::new(&Tokenising { tokenizer: Tokenizer::Segmented, ..Tokenising::default() }));
        if matches!(self.inference, Inference::Classifier) {
            return self.text(text);
        }
        let is_known = |word: &Vec<u8>| self.words.words.find(word).is_some();
        let known_words = |token: Vec<u8>| {
            if is_known(&token) {
                return vec![token];
            }
            let spellings = |word: Vec<u8>| [word.clone(), String::from_utf8_lossy(&word).to_lowercase().into_bytes()];
            let known: Vec<_> = WORDS
                .tokens(&token)
                .into_iter()
                .filter_map(|word| spellings(word).into_iter().find(is_known))
                .collect();
            // Subwords may still know it.
            if known.is_empty() { vec![token] } else { known }
        };
        let line = |line: &[u8]| self.words.spelling.tokens(line).into_iter().flat_map(known_words).collect();
        self.lines(text.as_ref().split(|byte| b"\r\n".contains(byte)).map(line).collect())
    }

    /// Whether the model's tokenizer finds more than one token in a text.
    pub fn splits(&self, text: impl AsRef<[u8]>) -> bool {
        self.words.spelling.tokens(text.as_ref()).len() > 1
    }

    /// The vector of a sentence that is already in tokens.
    pub fn tokens(&self, tokens: &[impl AsRef<[u8]>]) -> Vec<f32> {
        self.lines(vec![tokens.iter().map(|token| self.words.spelling.token(token.as_ref()).into_owned()).collect()])
    }

    /// What `embed` makes of each item, row after row. It runs in parallel, and will call
    /// [`text`](Self::text) or [`tokens`](Self::tokens).
    pub fn each<T: Sync>(&self, items: &[T], embed: impl Fn(&Self, &T) -> Vec<f32> + Sync) -> Vec<f32> {
        items.par_iter().flat_map_iter(|item| embed(self, item)).collect()
    }

    /// The length of the vectors that it makes.
    pub fn dim(&self) -> usize {
        self.words.dim()
    }

    /// Whether a token is in the vocabulary.
    pub fn knows(&self, token: impl AsRef<[u8]>) -> bool {
        self.words.words.find(&self.words.spelling.token(token.as_ref())).is_some()
    }

    /// A vector for each document of `config.corpus`, under its id. Of the settings, only those for reading count.
    pub fn documents(&self, config: &Config) -> Result<Vectors> {
        self.words.check_dense()?;
        let mut config = config.clone();
        config.settings.tokens = self.words.spelling.rules.over(&config.settings.tokens);
        let corpus = read_documents(&mut config)?;
        let tokens = corpus.tokens();
        let document = |stretches: &Vec<std::ops::Range<usize>>| {
            let lines =
                stretches.iter().flat_map(|stretch| tokens[stretch.clone()].chunk_by(|_, &next| next < LINE_START));
            let ids = lines.map(|line| {
                line.iter().map(|token| (token & !LINE_START) as usize).filter(|&id| id < corpus.words.len())
            });
            self.lines(ids.map(|ids| ids.map(|id| corpus.words.get(id).to_vec()).collect()).collect())
        };
        let stretches = corpus.documents.stretches(tokens.len());
        let values = config.run.thread_pool()?.install(|| stretches.par_iter().flat_map_iter(document).collect());
        Ok(Vectors::from_values(corpus.documents.ids.clone(), self.words.dim(), values))
    }

    fn lines(&self, mut lines: Vec<Vec<Vec<u8>>>) -> Vec<f32> {
        let words = &self.words;
        for _ in 0..words.model.as_ref().map_or(0, |model| model.settings().phrases) {
            lines = lines.into_iter().map(|line| self.join_phrases(line)).collect();
        }
        let ids = |line: &Vec<Vec<u8>>| {
            line.iter().filter_map(|token| words.words.find(token)).map(|id| id as u32).collect::<Vec<_>>()
        };
        match &self.inference {
            Inference::Centroid(weights) => {
                let weighted = |token: &Vec<u8>| {
                    let (mut vector, weight) = (words.lookup(token)?, weights.of(words.position(token)));
                    vector.iter_mut().for_each(|value| *value *= weight);
                    Some(vector)
                };
                mean(words.dim(), lines.iter().flatten().filter_map(weighted))
            }
            Inference::Classifier => {
                words.classifier().map(|own| own.text_vector(lines.concat().join(&b' '))).unwrap_or_default()
            }
            Inference::Paragraph(paragraphs) => paragraphs.infer(words, &lines.iter().map(ids).collect::<Vec<_>>()),
            Inference::Projection(projection) => projection.project(words, lines.iter().flat_map(ids).collect()),
        }
    }

    /// One pass from left to right that joins neighbours which the vocabulary has as a phrase.
    fn join_phrases(&self, line: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let is_connector = |token: &&Vec<u8>| self.connectors.as_ref().is_some_and(|connectors| connectors.has(token));
        let (mut rest, mut joined) = (&line[..], Vec::new());
        while !rest.is_empty() {
            let len = 2 + rest[1..].iter().take(MOST_CONNECTORS).take_while(is_connector).count();
            let phrase =
                rest.get(..len).map(|span| span.join(&b'_')).filter(|phrase| self.words.words.find(phrase).is_some());
            let taken = if phrase.is_some() { len } else { 1 };
            joined.push(phrase.unwrap_or_else(|| rest[0].clone()));
            rest = &rest[taken..];
        }
        joined
    }
}

impl Encoder {
    /// A vector for each document of `config.corpus`, under its id. The encoder splits the text in its own way.
    pub fn documents(&self, config: &Config) -> Result<Vectors> {
        self.documents_after(self.prompt(), config)
    }

    /// As [`documents`](Self::documents), with another prompt.
    pub fn documents_after(&self, prompt: &str, config: &Config) -> Result<Vectors> {
        config.check_ranges()?;
        let (ids, texts) = config.run.thread_pool()?.install(|| whole::documents(config))?;
        Ok(Vectors::from_values(ids, self.dim(), self.matrix_after(prompt, &texts)?))
    }
}

/// Reads a corpus with its documents and every word.
fn read_documents(config: &mut Config) -> Result<Corpus> {
    // Only the settings for reading count, and those for training might not suit this model.
    config.settings = Settings {
        model: Method::TermDocument,
        documents: config.settings.documents,
        tokens: config.settings.tokens.clone(),
        min_count: 1,
        ..Settings::default()
    };
    config.preset = None;
    config.check_combination()?;
    let corpus = Corpus::read(config)?;
    whole::warn_of_shared_ids(config, corpus.documents.stretch_count(), corpus.documents.ids.len());
    Ok(corpus)
}
