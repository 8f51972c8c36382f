//! A trained classifier: from a text to its rows, to their mean, and to its labels.

mod choice;
pub mod pruning;

use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;

use super::values::Values;
use crate::basics::error::{Error, Result};
use crate::basics::subwords::{END_OF_LINE, Hashing, word_hash};
use crate::basics::words::Words;
use crate::config::{Input, Settings, Side, Tokenising};
use crate::embeddings::model::Model;
use crate::reading::text::{Spelling, split};
use choice::Chooser;
pub use choice::{Choice, Prediction};
use pruning::KeptBuckets;

/// What a classifier is made of.
pub struct Parts {
    pub settings: Settings,
    /// Where the texts and labels of its corpus were.
    pub input: Input,
    pub words: Arc<Words>,
    pub counts: Vec<u64>,
    /// Without their prefix.
    pub labels: Words,
    pub label_counts: Vec<u64>,
    /// W: the words' rows, and then the buckets'.
    pub inputs: Values,
    /// C: a row for each label, or for each inner node of their tree and one to spare.
    pub outputs: Vec<f32>,
    /// `None` unless it comes from a file of fastText's.
    pub origin: Option<FastText>,
}

pub struct FastText {
    pub hashing: Hashing,
    /// If `quantize` pruned it.
    pub kept: Option<KeptBuckets>,
}

/// Gives texts their labels.
pub struct Classifier {
    pub(crate) parts: Parts,
    /// `None` where tokens are taken as they stand.
    spelling: Option<Spelling>,
    chooser: Chooser,
    level: Level,
}

/// One thread's memory.
#[derive(Default)]
struct Scratch {
    rows: Vec<u32>,
    hashes: Vec<u32>,
    mean: Vec<f32>,
    choosing: choice::Scratch,
}

impl Classifier {
    pub(crate) fn new(parts: Parts) -> Self {
        let is_plain = parts.settings.tokens == Tokenising::default();
        Self {
            spelling: (!is_plain).then(|| Spelling::of(&parts.settings)),
            chooser: Chooser::new(&parts.settings, &parts.outputs, &parts.label_counts, parts.origin.is_some()),
            level: Level::new(),
            parts,
        }
    }

    /// The classifier in a firth model.
    pub fn of(model: &Model) -> Result<Self> {
        let settings = model.settings().clone();
        if !settings.model.has_labels() {
            let (path, method) = (model.path().display(), settings.model);
            return Err(Error::Setting(format!("{path} is a {method} model; only --model classifier learns labels")));
        }
        let label_counts = model.label_counts()?.to_vec();
        Ok(Self::new(Parts {
            settings,
            input: model.training().input.clone(),
            words: Arc::clone(&model.words),
            counts: model.counts()?.to_vec(),
            labels: model.labels()?,
            inputs: Values::of_targets(model)?,
            outputs: model.table(Side::Output)?.rows(0..label_counts.len(), &mut Vec::new()).to_vec(),
            label_counts,
            origin: None,
        }))
    }

    /// The labels, without their prefix, the most frequent first.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.parts.labels.iter()
    }

    /// The label at a [position](Prediction::position). It panics if there is none.
    pub fn label(&self, position: usize) -> &[u8] {
        self.parts.labels.get(position)
    }

    /// What its labels start with among the words of a line, such as `__label__`.
    pub fn label_prefix(&self) -> &str {
        self.parts.input.label_prefix()
    }

    /// The settings that it was trained with, as far as its file tells.
    pub fn settings(&self) -> &Settings {
        &self.parts.settings
    }

    /// Whether its tokens are just what stands between white space, as in fastText.
    pub fn takes_plain_tokens(&self) -> bool {
        self.spelling.is_none()
    }

    /// The words that have rows of their own.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.parts.words.iter()
    }

    /// A text's labels, the likeliest first. Line ends count as spaces, and any labels in the text are passed over.
    pub fn predict(&self, text: impl AsRef<[u8]>, choice: &Choice) -> Vec<Prediction> {
        self.predict_with(text.as_ref(), choice, &mut Scratch::default())
    }

    /// The same for each of some texts, on all threads.
    pub fn predict_many(&self, texts: &[impl AsRef<[u8]> + Sync], choice: &Choice) -> Vec<Vec<Prediction>> {
        texts
            .par_iter()
            .map_init(Scratch::default, |scratch, text| self.predict_with(text.as_ref(), choice, scratch))
            .collect()
    }

    /// The vector that a text's labels are predicted from.
    pub fn text_vector(&self, text: impl AsRef<[u8]>) -> Vec<f32> {
        let mut scratch = Scratch::default();
        self.list_rows(text.as_ref(), &mut scratch);
        self.mean_of(&scratch.rows)
    }

    /// The mean of a word's own row and its subwords' rows. It is zero if there are none.
    pub fn word_vector(&self, word: impl AsRef<[u8]>) -> Vec<f32> {
        let word = self.spelling.as_ref().map_or(word.as_ref().into(), |spelling| spelling.token(word.as_ref()));
        let (words, mut rows) = (&self.parts.words, Vec::new());
        self.hashing().rows(&word, words.find(&word), words.len(), &mut rows);
        self.prune(&mut rows);
        self.mean_of(&rows)
    }

    pub(crate) fn hashing(&self) -> Hashing {
        match &self.parts.origin {
            Some(origin) => origin.hashing,
            None => self.parts.settings.hashing().unwrap_or(Hashing::NONE),
        }
    }

    pub(crate) fn kept_buckets(&self) -> Option<&KeptBuckets> {
        self.parts.origin.as_ref()?.kept.as_ref()
    }

    /// A row of C.
    pub(crate) fn output(&self, row: usize) -> &[f32] {
        &self.parts.outputs[row * self.parts.settings.dim..][..self.parts.settings.dim]
    }

    fn predict_with(&self, text: &[u8], choice: &Choice, scratch: &mut Scratch) -> Vec<Prediction> {
        self.list_rows(text, scratch);
        if scratch.rows.is_empty() {
            return Vec::new();
        }
        dispatch!(self.level, simd => {
            self.average(simd, &scratch.rows, &mut scratch.mean);
            self.chooser.choose(simd, &self.parts.outputs, &scratch.mean, choice, &mut scratch.choosing)
        })
    }

    fn list_rows(&self, text: &[u8], Scratch { rows, hashes, .. }: &mut Scratch) {
        let (words, hashing, longest) = (&self.parts.words, self.hashing(), self.parts.settings.word_ngrams);
        rows.clear();
        hashes.clear();
        let mut add = |token: &[u8]| {
            hashing.rows(token, words.find(token), words.len(), rows);
            if longest > 1 {
                hashes.push(word_hash(token));
            }
        };
        let prefix = self.label_prefix().as_bytes();
        let unlabelled = split::words(text).filter(|word| !word.starts_with(prefix));
        match &self.spelling {
            None => unlabelled.for_each(&mut add),
            Some(spelling) => {
                let text = unlabelled.collect::<Vec<_>>().join(&b' ');
                spelling.tokens(&text).iter().for_each(|token| add(token));
            }
        }
        add(END_OF_LINE);
        hashing.word_ngram_rows(hashes, longest, words.len(), rows);
        self.prune(rows);
    }

    fn prune(&self, rows: &mut Vec<u32>) {
        if let Some(kept) = self.kept_buckets() {
            dispatch!(self.level, _ => kept.renumber(rows));
        }
    }

    fn mean_of(&self, rows: &[u32]) -> Vec<f32> {
        let mut mean = Vec::new();
        dispatch!(self.level, simd => self.average(simd, rows, &mut mean));
        mean
    }

    #[inline(always)]
    fn average<S: Simd>(&self, simd: S, rows: &[u32], mean: &mut Vec<f32>) {
        mean.clear();
        mean.resize(self.parts.settings.dim, 0.0);
        self.parts.inputs.add_rows(simd, rows, mean);
        let share = 1.0 / rows.len().max(1) as f32;
        mean.iter_mut().for_each(|value| *value *= share);
    }
}
