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
pub struct DistilJob<'a> {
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
        vocabulary.cut_off(&self.config.settings)?;
        let len = vocabulary.words.len();

        let has_phrases = self.config.settings.phrases > 0;
        let spelt =
            |id: usize| if has_phrases { corpus.words.text(id).replace('_', " ") } else { corpus.words.text(id) };
        let has_contexts = self.options.mode == DistilMode::Contexts;
        let sums = if has_contexts {
            let windows = Windows::choose(&corpus, len, self.options.contexts, self.config.settings.seed);
            let encode = |some: Range<usize>| windows.encode(encoder, some, &spelt);
            self.encode(&corpus, width, &vocabulary, DistilJob { texts: windows.len(), encode: &encode })?
        } else {
            let encode =
                |ids: Range<usize>| Ok(ids.clone().zip(encoder.words(&ids.map(spelt).collect::<Vec<_>>())?).collect());
            self.encode(&corpus, width, &vocabulary, DistilJob { texts: len, encode: &encode })?
        };

        let (dim, whiten, share) = (self.config.settings.dim, self.options.whitening(), self.options.join_share as f32);
        self.finish(&sums, |rows| {
            let (reduced, variance_kept) = self.config.run.thread_pool()?.install(|| {
                let mut rows = if has_contexts { rows.into_units() } else { rows };
                if let Some(joined) = &joined {
                    rows = joined.beside(&rows, &vocabulary.words, share)?;
                }
                rows.reduce(dim, whiten)
            })?;
            reduced.save(self.output, &vocabulary, &self.config.settings, self.training(&corpus), None)?;
            Ok((len, variance_kept))
        })
    }

    /// Lets `save` reduce and save the rows. If that fails, the encoding is not lost.
    pub fn finish<T>(&self, sums: &Sums, save: impl FnOnce(Rows) -> Result<T>) -> Result<T> {
        save(sums.rows.clone()).map_err(|cause| self.keep(sums, cause))
    }

    /// Saves a checkpoint after an error, and says so in it.
    fn keep(&self, sums: &Sums, cause: Error) -> Error {
        if sums.state.texts_done == 0 {
            return cause;
        }
        let Some(path) = path_for(self.output) else { return cause };
        if let Err(other) = sums.save(&path) {
            tracing::warn!("no checkpoint could be saved: {other}");
            return cause;
        }
        cause.with_advice(&format!(
            "once that is mended, the same command with --resume continues from {}",
            path.display()
        ))
    }

    pub fn check_dim(&self, width: usize) -> Result<()> {
        let (dim, name) = (self.config.settings.dim, self.encoder.name());
        if dim > width {
            return Err(Error::Setting(format!("dim is {dim}, but must be at most the {width} that {name} gives")));
        }
        Ok(())
    }

    /// Rare words too, since they are the contexts of others.
    pub fn read_every_word(&self) -> Result<Corpus> {
        let settings = Settings { min_count: 1, max_vocab: None, ..self.config.settings.clone() };
        // Phrases are scored by min-count.
        let settings = if settings.phrases > 0 { self.config.settings.clone() } else { settings };
        Corpus::read(&Config { settings, ..self.config.clone() })
    }

    fn training(&self, corpus: &Corpus) -> Training {
        Training {
            device: "none: distilled".into(),
            corpus_words: corpus.token_count(),
            teacher: Some(self.teacher.clone()),
            inputs: [("corpus".to_owned(), corpus.checksum())].into(),
            input: self.config.input.clone(),
            ..Training::default()
        }
    }

    /// The sum of the vectors for each row, with checkpoints on the way.
    pub fn encode<'a>(
        &mut self,
        corpus: &Corpus,
        width: usize,
        vocabulary: &'a Vocabulary,
        job: DistilJob,
    ) -> Result<Sums<'a>> {
        let mut sums = Sums {
            rows: Rows::zeros(vocabulary.words.len(), width)?,
            state: State { texts_done: 0, probe: unit(self.encoder.probe.clone()) },
            vocabulary,
            settings: Settings { dim: width, ..self.config.settings.clone() },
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
            let vectors = (job.encode)(round.clone()).map_err(|cause| self.keep(&sums, cause))?;
            for (row, vector) in vectors {
                add_scaled(sums.rows.row_mut(row), 1.0, &vector);
            }
            done = round.end;
            sums.state.texts_done = done;
            saver.save_if_due(|path| sums.save(path))?;
        }
        let _ = (self.listener)(DistilProgress { done: done as u64, total: done as u64 });
        Ok(sums)
    }
}
