//! The stages of a distillation.

use std::ops::{ControlFlow, Range};
use std::path::Path;

use super::checkpoint::Checkpoints;
use super::contexts::Windows;
use super::join::Joined;
use super::reduce::Rows;
use super::{DistilMode, DistilProgress, Distillation};
use crate::basics::error::{Error, Result};
use crate::basics::simd::add_scaled;
use crate::basics::words::Words;
use crate::config::{Config, Settings, Shape, Storage};
use crate::embeddings::encoders::Encoder;
use crate::embeddings::model::{Contents, Teacher, Training};
use crate::reading::corpus::{Corpus, Vocabulary};

/// The texts between two looks at the clock and at the caller. A result does not depend on where a run paused.
const TEXTS_IN_A_ROUND: usize = 1024;

/// Vectors, each with the row that it is added to.
pub type Additions = Vec<(usize, Vec<f32>)>;

/// What a run encodes, a round at a time.
pub struct Job<'a> {
    /// The rows that it fills.
    pub vocabulary: &'a Vocabulary,
    pub texts: usize,
    /// Given the numbers of some texts.
    pub encode: &'a dyn Fn(Range<usize>) -> Result<Additions>,
}

/// What all stages of a run share.
pub struct Run<'a> {
    pub encoder: &'a Encoder,
    pub config: &'a Config,
    pub options: &'a Distillation,
    pub output: &'a Path,
    /// Only those that say how the corpus is read, and `dim`.
    pub settings: Settings,
    pub teacher: Teacher,
    pub listener: &'a mut dyn FnMut(DistilProgress) -> ControlFlow<()>,
}

impl Run<'_> {
    /// Saves a firth model. Returns its number of words, and the variance kept.
    pub fn words(&mut self) -> Result<(usize, f64)> {
        let encoder = self.encoder;
        let joined = self.options.join.as_deref().map(Joined::open).transpose()?;
        let width = match self.options.mode {
            DistilMode::Contexts => encoder.in_context(&[Windows::example()])?.remove(0).len(),
            _ => encoder.dim(),
        };
        self.check_dim(width + joined.as_ref().map_or(0, Joined::dim))?;
        let corpus = self.read_every_word()?;
        let mut vocabulary = Vocabulary { words: Words::clone(&corpus.words), counts: corpus.counts.clone() };
        vocabulary.cut_off(&self.settings)?;
        let len = vocabulary.words.len();

        let has_phrases = self.settings.phrases > 0;
        let spelt =
            |id: usize| if has_phrases { corpus.words.text(id).replace('_', " ") } else { corpus.words.text(id) };
        let mut rows = if self.options.mode == DistilMode::Contexts {
            let windows = Windows::choose(&corpus, len, self.options.contexts, self.settings.seed);
            let encode = |some: Range<usize>| windows.encode(encoder, some, &spelt);
            self.encode(&corpus, width, Job { vocabulary: &vocabulary, texts: windows.len(), encode: &encode })?
                .into_units()
        } else {
            let encode =
                |ids: Range<usize>| Ok(ids.clone().zip(encoder.words(&ids.map(spelt).collect::<Vec<_>>())?).collect());
            self.encode(&corpus, width, Job { vocabulary: &vocabulary, texts: len, encode: &encode })?
        };

        let (dim, whiten) = (self.settings.dim, self.options.whitening());
        let (reduced, variance_kept) = self.config.run.thread_pool()?.install(|| {
            if let Some(joined) = &joined {
                rows = joined.beside(&rows, &vocabulary.words, self.options.join_share as f32)?;
            }
            rows.reduce(dim, whiten)
        })?;
        save(self.output, &vocabulary, &self.settings, self.training(&corpus), &reduced, None)?;
        Ok((len, variance_kept))
    }

    pub fn check_dim(&self, width: usize) -> Result<()> {
        let (dim, name) = (self.settings.dim, self.encoder.name());
        if dim > width {
            return Err(Error::Setting(format!("dim is {dim}, but must be at most the {width} that {name} gives")));
        }
        Ok(())
    }

    /// Rare words too, since they are the contexts of others.
    pub fn read_every_word(&self) -> Result<Corpus> {
        let settings = Settings { min_count: 1, max_vocab: None, ..self.settings.clone() };
        // Phrases are scored by min-count.
        let settings = if settings.phrases > 0 { self.settings.clone() } else { settings };
        Corpus::read(&Config { settings, ..self.config.clone() })
    }

    fn training(&self, corpus: &Corpus) -> Training {
        Training {
            device: "none: distilled".into(),
            corpus_words: corpus.token_count(),
            teacher: Some(self.teacher.clone()),
            inputs: [("corpus".to_owned(), corpus.checksum())].into(),
            ..Training::reading_as(&self.config.run)
        }
    }

    /// The sum of the vectors for each row, with checkpoints on the way.
    pub fn encode(&mut self, corpus: &Corpus, width: usize, job: Job) -> Result<Rows> {
        let mut rows = Rows::zeros(job.vocabulary.words.len(), width)?;
        let settings = Settings { dim: width, ..self.settings.clone() };
        let mut checkpoints = Checkpoints::new(self, job.vocabulary, settings, self.training(corpus));
        let mut done = checkpoints.resume(&mut rows)?.min(job.texts);
        tracing::info!("encoding {} texts for {} vectors", job.texts - done, rows.len());
        while done < job.texts {
            if (self.listener)(DistilProgress { done: done as u64, total: job.texts as u64 }).is_break() {
                return Err(checkpoints.stop(&rows, done));
            }
            let round = done..job.texts.min(done + TEXTS_IN_A_ROUND);
            let vectors = match (job.encode)(round.clone()) {
                Ok(vectors) => vectors,
                Err(cause) if done == 0 => return Err(cause),
                Err(cause) => {
                    tracing::warn!("{}", checkpoints.stop(&rows, done));
                    return Err(cause);
                }
            };
            for (row, vector) in vectors {
                add_scaled(rows.row_mut(row), 1.0, &vector);
            }
            done = round.end;
            checkpoints.save_if_due(&rows, done)?;
        }
        let _ = (self.listener)(DistilProgress { done: done as u64, total: done as u64 });
        Ok(rows)
    }
}

pub fn save(
    path: &Path,
    vocabulary: &Vocabulary,
    settings: &Settings,
    training: Training,
    rows: &Rows,
    checkpoint: Option<serde_json::Value>,
) -> Result<()> {
    let Vocabulary { words, counts } = vocabulary;
    let shape = Shape { rows: [rows.len(), 0], dim: rows.width, precision: Storage::F32 };
    let read = |_, some: Range<usize>| Ok(rows.values[some.start * rows.width..some.end * rows.width].to_vec());
    Contents { words, counts, labels: &Words::default(), settings, training, checkpoint }.save(path, &shape, &[], read)
}
