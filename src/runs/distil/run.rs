//! The stages of a distillation.

use std::ops::{ControlFlow, Range};
use std::path::Path;

use super::contexts::Windows;
use super::join::Joined;
use super::reduce::{Additions, Rows};
use super::sums::{State, Sums};
use super::{DistilMode, DistilProgress, Distillation};
use crate::basics::error::{Error, Result};
use crate::basics::simd::add_scaled;
use crate::basics::words::Words;
use crate::config::{Config, Settings};
use crate::embeddings::encoders::Encoder;
use crate::embeddings::model::{Teacher, Training};
use crate::embeddings::vectors::unit;
use crate::reading::corpus::{Corpus, Vocabulary};
use crate::runs::checkpoints::{Resumed, Saver, path_for};

/// The texts between two looks at the clock and at the caller. A result does not depend on where a run paused.
const TEXTS_IN_A_ROUND: usize = 1024;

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
    /// The rest of how it is read.
    pub reading: Training,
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
        reduced.save(self.output, &vocabulary, &self.settings, self.training(&corpus), None)?;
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
            ..self.reading.clone()
        }
    }

    /// The sum of the vectors for each row, with checkpoints on the way.
    pub fn encode(&mut self, corpus: &Corpus, width: usize, job: Job) -> Result<Rows> {
        let mut sums = Sums {
            rows: Rows::zeros(job.vocabulary.words.len(), width)?,
            state: State { texts_done: 0, probe: unit(self.encoder.probe.clone()) },
            vocabulary: job.vocabulary,
            settings: Settings { dim: width, ..self.settings.clone() },
            training: self.training(corpus),
        };
        if let Some(resumed) = Resumed::find(self.output, &self.config.run)? {
            sums.resume(&resumed)?;
        }
        let mut saver = Saver::new(path_for(self.output), &self.config.run);
        let mut done = sums.state.texts_done.min(job.texts);
        tracing::info!("encoding {} texts for {} vectors", job.texts - done, sums.rows.len());
        while done < job.texts {
            if (self.listener)(DistilProgress { done: done as u64, total: job.texts as u64 }).is_break() {
                return Err(saver.interrupt(|path| sums.save(path)));
            }
            let round = done..job.texts.min(done + TEXTS_IN_A_ROUND);
            let vectors = match (job.encode)(round.clone()) {
                Ok(vectors) => vectors,
                Err(cause) if done == 0 => return Err(cause),
                Err(cause) => {
                    let outcome = saver.interrupt(|path| sums.save(path));
                    tracing::warn!("{outcome}");
                    return Err(cause);
                }
            };
            for (row, vector) in vectors {
                add_scaled(sums.rows.row_mut(row), 1.0, &vector);
            }
            done = round.end;
            sums.state.texts_done = done;
            saver.save_if_due(|path| sums.save(path))?;
        }
        let _ = (self.listener)(DistilProgress { done: done as u64, total: done as u64 });
        Ok(sums.rows)
    }
}
