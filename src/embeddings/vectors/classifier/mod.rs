//! A trained classifier: from a text to its rows, to their mean, and to its labels.

mod choice;
pub mod pruning;
mod rows;

use std::sync::{Arc, OnceLock};

use fearless_simd::{Level, Simd};
use rayon::prelude::*;

use super::values::Values;
use crate::basics::error::{Error, Result};
use crate::basics::simd::dispatch;
use crate::basics::subwords::{Hashing, length_factor};
use crate::basics::words::Words;
use crate::config::{Input, Settings, Side, Tokenising};
use crate::embeddings::model::{Model, Start};
use crate::reading::text::Spelling;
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
    /// See [`length_factor`].
    pub usual_rows: Option<f32>,
    /// `None` unless it comes from a file of fastText's.
    pub origin: Option<FastText>,
}

pub struct FastText {
    pub hashing: Hashing,
    /// If `quantize` pruned it.
    pub kept: Option<KeptBuckets>,
    pub is_quantised: bool,
}

/// Gives texts their labels.
pub struct Classifier {
    pub(crate) parts: Parts,
    /// `None` where tokens are taken as they stand.
    spelling: Option<Spelling>,
    chooser: Chooser,
    /// The rows that are stored, and their places, if all other buckets are zero.
    learned: Option<(Values, KeptBuckets)>,
    /// The shortest subwords of its words, once a text has none of those words.
    subwords: OnceLock<foldhash::HashSet<u32>>,
    level: Level,
}

/// What a classifier makes of a text.
#[derive(Default)]
pub(crate) struct Assessment {
    pub labels: Vec<Prediction>,
    /// Those of the labels that were asked about.
    pub probabilities: Vec<f32>,
}

/// The predictions that are held at once, unless that would leave threads idle.
const MOST_PREDICTIONS: usize = 1 << 18;

/// One thread's memory.
#[derive(Default)]
pub(crate) struct Scratch {
    rows: Vec<u32>,
    has_known_word: bool,
    hashes: Vec<u32>,
    mean: Vec<f32>,
    choosing: choice::Scratch,
}

impl Classifier {
    pub(crate) fn new(parts: Parts) -> Self {
        let is_plain = parts.settings.tokens == Tokenising::default();
        let learned = match &parts.inputs {
            Values::Thinned { stored, words, buckets } if buckets.start == Start::ZERO => {
                let all = parts.settings.hashing().map_or(0, |hashing| hashing.buckets as usize);
                let kept = buckets.numbers.iter().map(|&bucket| bucket as usize).filter(|&bucket| bucket < all);
                Some((Values::clone(stored), KeptBuckets::new(*words, all, kept)))
            }
            _ => None,
        };
        Self {
            learned,
            subwords: OnceLock::new(),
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
            usual_rows: model.training().usual_rows,
            origin: None,
        }))
    }

    /// The labels, without their prefix, the most frequent first.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.parts.labels.iter()
    }

    /// The number of texts that had each.
    pub fn label_counts(&self) -> &[u64] {
        &self.parts.label_counts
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

    /// Whether a text's vector is the plain mean of its rows, as in fastText.
    pub fn has_plain_mean(&self) -> bool {
        self.parts.usual_rows.is_none()
    }

    /// Whether its vectors were stored in codes.
    pub fn is_quantised(&self) -> bool {
        matches!(self.parts.inputs, Values::Quantised(_))
            || self.parts.origin.as_ref().is_some_and(|own| own.is_quantised)
    }

    /// The words that have rows of their own.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.parts.words.iter()
    }

    /// A text's labels, the likeliest first. Line ends count as spaces, and any labels in the text are passed over.
    pub fn predict(&self, text: impl AsRef<[u8]>, choice: &Choice) -> Vec<Prediction> {
        self.assess(text.as_ref(), choice, &[], &mut Scratch::default()).labels
    }

    /// The same for each of some texts, on all threads.
    pub fn predict_many(&self, texts: &[impl AsRef<[u8]> + Sync], choice: &Choice) -> Vec<Vec<Prediction>> {
        self.each(texts, |text, scratch| self.assess(text.as_ref(), choice, &[], scratch).labels)
    }

    /// The same, but a text gets no label if training has met none of its words and subwords.
    pub fn predict_known(&self, texts: &[impl AsRef<[u8]> + Sync], choice: &Choice) -> Vec<Option<Vec<Prediction>>> {
        self.each(texts, |text, scratch| Some(self.assess_known(text.as_ref(), choice, &[], scratch)?.labels))
    }

    /// Each text's probability of every label, a text after another. One in which it knows nothing gets the labels' shares.
    pub fn probabilities(&self, texts: &[impl AsRef<[u8]> + Sync]) -> Vec<f32> {
        let all: Vec<usize> = (0..self.labels().len()).collect();
        let weight = |&count: &u64| if self.settings().balance { 1.0 } else { count.max(1) as f32 };
        let total: f32 = self.label_counts().iter().map(weight).sum();
        let of_text = |text: &[u8], scratch: &mut Scratch| match self.assess_known(text, &Choice::NONE, &all, scratch) {
            Some(found) => found.probabilities,
            None => self.label_counts().iter().map(|count| weight(count) / total).collect(),
        };
        self.each(texts, |text, scratch| of_text(text.as_ref(), scratch)).concat()
    }

    /// How many texts to ask about at once, so that their labels take little memory.
    pub fn texts_at_once(&self, choice: &Choice) -> usize {
        (MOST_PREDICTIONS / choice.top.clamp(1, self.labels().len())).max(rayon::current_num_threads())
    }

    /// The vector that a text's labels are predicted from.
    pub fn text_vector(&self, text: impl AsRef<[u8]>) -> Vec<f32> {
        let mut scratch = Scratch::default();
        self.list_rows(text.as_ref(), &mut scratch);
        dispatch!(self.level, simd => self.average(simd, &mut scratch, self.parts.usual_rows));
        scratch.mean
    }

    /// The mean of a word's own row and its subwords' rows. It is zero if there are none.
    pub fn word_vector(&self, word: impl AsRef<[u8]>) -> Vec<f32> {
        let word = self.spelling.as_ref().map_or(word.as_ref().into(), |spelling| spelling.token(word.as_ref()));
        let (words, mut scratch) = (&self.parts.words, Scratch::default());
        self.hashing().rows(&word, words.find(&word), words.len(), &mut scratch.rows);
        self.prune(&mut scratch.rows);
        dispatch!(self.level, simd => self.average(simd, &mut scratch, None));
        scratch.mean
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

    /// On all threads.
    pub(crate) fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T, &mut Scratch) -> R + Sync) -> Vec<R> {
        items.par_iter().map_init(Scratch::default, |scratch, item| work(item, scratch)).collect()
    }

    pub(crate) fn assess(&self, text: &[u8], choice: &Choice, asked: &[usize], scratch: &mut Scratch) -> Assessment {
        self.list_rows(text, scratch);
        if scratch.rows.is_empty() && asked.is_empty() {
            return Assessment::default();
        }
        dispatch!(self.level, simd => {
            self.average(simd, scratch, self.parts.usual_rows);
            let (rows, vector) = (&self.parts.outputs, &scratch.mean);
            let labels = self.chooser.choose(simd, rows, vector, choice, &mut scratch.choosing);
            let probability = |&label: &usize| self.chooser.probability(label, rows, vector, &scratch.choosing);
            Assessment { labels, probabilities: asked.iter().map(probability).collect() }
        })
    }

    /// `None` if the text is empty, or if nothing in it was met in training.
    pub(crate) fn assess_known(
        &self,
        text: &[u8],
        choice: &Choice,
        asked: &[usize],
        scratch: &mut Scratch,
    ) -> Option<Assessment> {
        let assessment = self.assess(text, choice, asked, scratch);
        (scratch.has_known_word || self.may_know_ngrams(text)).then_some(assessment)
    }

    /// This uses up the list of rows.
    #[inline(always)]
    fn average<S: Simd>(&self, simd: S, Scratch { rows, mean, .. }: &mut Scratch, usual_rows: Option<f32>) {
        mean.clear();
        mean.resize(self.parts.settings.dim, 0.0);
        let share = length_factor(rows.len(), usual_rows) / rows.len().max(1) as f32;
        let mut values = &self.parts.inputs;
        if let Some((stored, places)) = &self.learned {
            places.renumber(rows);
            values = stored;
        }
        values.add_rows(simd, rows, mean);
        mean.iter_mut().for_each(|value| *value *= share);
    }
}
