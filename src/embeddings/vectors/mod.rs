//! Words with their vectors, from any source.

mod blend;
pub(crate) mod classifier;
mod cluster;
mod entries;
mod lookup;
mod many;
mod query;
mod subwords;
mod values;
pub(crate) mod weights;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::simd;
use crate::basics::subwords::Hashing;
use crate::basics::words::{CellKind, Words};
use crate::config::{Device, Side, WordVectors};
use crate::embeddings::model::{Matrix, Model};
use crate::reading::corpus::seen::Seen;
use crate::reading::sequences::ItemCounts;
use crate::reading::text::Spelling;
pub use classifier::{Choice, Classifier, Prediction};
pub use many::Finder;
pub(crate) use query::{Best, best};
pub use query::{Hit, Metric, Neighbour, Probe, Search};
pub use subwords::SubwordRows;
pub(crate) use values::{Ngrams, Values};
pub use weights::Mean;

/// A vector for each word, most frequent first.
///
/// Queries are spelt as a model's corpus was: in lower case if it was, and several words as one phrase.
/// With subwords, a word outside the vocabulary has a vector too.
#[derive(Clone)]
pub struct Vectors {
    pub(crate) words: Arc<Words>,
    pub(crate) spelling: Spelling,
    dim: usize,
    pub(crate) values: Values,
    pub(crate) ngrams: Option<Arc<Ngrams>>,
    counts: Option<Arc<[u64]>>,
    /// The model whose words these are.
    pub(crate) model: Option<Model>,
    /// The file that they came from, which no export may replace.
    pub(crate) source: Option<PathBuf>,
    /// A sample of the edges or the sequences that they were trained on.
    pub(crate) seen: Arc<Seen>,
    /// The classifier whose words these are, while they are all there and unchanged.
    classifier: Option<Arc<Classifier>>,
}

impl Vectors {
    /// One of a model's sets of vectors. They stay in the mapped file, unless they are made of subwords.
    pub fn of(model: &Model, matrix: Matrix) -> Result<Self> {
        let method = model.settings().model;
        let needs_targets = matches!(matrix, Matrix::Target | Matrix::Sum | Matrix::Blend);
        if method.description().word_vectors == WordVectors::Context && needs_targets {
            return Err(Error::Setting(format!(
                "{} is a {method} model, which trains no target vectors; choose the matrix documents",
                model.path().display()
            )));
        }
        Self::raw(model, matrix)
    }

    /// As `of`, even where they are untrained.
    pub(crate) fn raw(model: &Model, matrix: Matrix) -> Result<Self> {
        let (settings, words) = (model.settings(), Arc::clone(&model.words));
        let lacks = |what: &str| {
            Err(Error::Setting(format!("{} is a {} model that has no {what}", model.path().display(), settings.model)))
        };
        let source = files::real_path(model.path()).ok();
        let plain = |words: Arc<Words>, dim, values| Self {
            values,
            source: source.clone(),
            ..Self::from_values(words, dim, Vec::new())
        };
        let vectors = match matrix {
            Matrix::Documents if !settings.model.has_documents() || settings.model.is_sparse() => {
                return lacks("document vectors");
            }
            Matrix::Documents => {
                return Ok(plain(
                    model.labels()?.into(),
                    settings.dim,
                    Values::Mapped(model.table(Side::Input)?.skip(words.len())),
                ));
            }
            Matrix::Context | Matrix::Sum | Matrix::Blend if !model.has_contexts() => return lacks("context vectors"),
            Matrix::Context => plain(words, settings.dim, Values::Mapped(model.table(Side::Output)?)),
            Matrix::Sum => {
                let both = [Self::raw(model, Matrix::Target)?.values, Values::Mapped(model.table(Side::Output)?)];
                plain(words, settings.dim, Values::Sum(both.into()))
            }
            Matrix::Blend => {
                let (targets, contexts) = (Self::raw(model, Matrix::Target)?, Self::raw(model, Matrix::Context)?);
                let blend = targets.blend_with(&contexts);
                targets.blended(&contexts, &blend)
            }
            Matrix::Target if settings.model.is_sparse() => {
                model.sparse().map(|matrix| plain(words, matrix.width(), Values::Sparse(matrix)))?
            }
            Matrix::Target if settings.model.has_labels() => Self::of_classifier(Classifier::of(model)?),
            Matrix::Target => {
                let rows = Values::of_targets(model)?;
                match settings.hashing() {
                    Some(hashing) => Self::from_ngrams(words.len(), words, settings.dim, hashing, rows),
                    None => plain(words, settings.dim, rows),
                }
            }
        };
        let counts = Some(model.counts()?).filter(|counts| counts.iter().any(|&count| count > 0)).map(Arc::from);
        let seen = model.training().seen.clone().into();
        Ok(Self { counts, spelling: Spelling::of(settings), model: Some(model.clone()), source, seen, ..vectors })
    }

    /// A classifier's word vectors.
    pub fn of_classifier(classifier: impl Into<Arc<Classifier>>) -> Self {
        let classifier = classifier.into();
        let parts = &classifier.parts;
        let (words, dim) = (Arc::clone(&parts.words), parts.settings.dim);
        let vectors = if classifier.kept_buckets().is_some() {
            let values = (0..words.len()).into_par_iter().flat_map_iter(|id| classifier.word_vector(words.get(id)));
            Self::from_values(Arc::clone(&words), dim, values.collect())
        } else {
            Self::from_ngrams(words.len(), words, dim, classifier.hashing(), parts.inputs.clone())
        };
        Self { counts: Some(parts.counts[..].into()), classifier: Some(Arc::clone(&classifier)), ..vectors }
    }

    /// The classifier that these are the word vectors of, if any.
    pub fn classifier(&self) -> Option<&Classifier> {
        self.classifier.as_deref()
    }

    /// The same, to outlive them.
    #[doc(hidden)]
    pub fn shared_classifier(&self) -> Option<Arc<Classifier>> {
        self.classifier.clone()
    }

    /// The events that their model has counted, unless they are only its first few.
    pub(crate) fn item_counts(&self) -> Result<Option<Arc<ItemCounts>>> {
        match self.model.as_ref().filter(|model| model.words.len() == self.len()) {
            Some(model) => Ok(model.item_counts()?.map(Arc::new)),
            None => Ok(None),
        }
    }

    /// Vectors from memory: `values` has a row of `dim` for each word.
    pub fn new(words: impl IntoIterator<Item = impl AsRef<[u8]>>, dim: usize, values: Vec<f32>) -> Result<Self> {
        let words: Words = words.into_iter().collect();
        if dim == 0
            || words.len().checked_mul(dim) != Some(values.len())
            || !values.iter().all(|value| value.is_finite())
        {
            return Err(Error::Data(format!(
                "{} words × {dim} dims need that many finite values, and at least one dim",
                words.len()
            )));
        }
        Ok(Self::from_values(words, dim, values))
    }

    pub(crate) fn from_values(words: impl Into<Arc<Words>>, dim: usize, values: Vec<f32>) -> Self {
        Self {
            words: words.into(),
            spelling: Spelling::default(),
            dim,
            values: Values::Owned(values.into()),
            ngrams: None,
            counts: None,
            model: None,
            source: None,
            seen: Arc::default(),
            classifier: None,
        }
    }

    /// With how often each word occurred.
    pub fn with_counts(self, counts: &[u64]) -> Result<Self> {
        if counts.len() != self.len() {
            return Err(Error::Data(format!("{} words need as many counts, not {}", self.len(), counts.len())));
        }
        Ok(Self { counts: counts.iter().any(|&count| count > 0).then(|| counts.into()), ..self })
    }

    /// The same words with other values.
    pub(crate) fn with_values(&self, values: Vec<f32>) -> Self {
        Self { values: Values::Owned(values.into()), ngrams: None, model: None, classifier: None, ..self.clone() }
    }

    /// Each at length 1, or zero. These have no n-grams.
    pub fn normalized(&self) -> Result<Self> {
        Ok(self.with_values(self.to_vec()?.par_chunks(self.dim).flat_map_iter(|row| unit(row.to_vec())).collect()))
    }

    /// The buckets start at row `first_bucket` of `rows`.
    pub(crate) fn from_ngrams(
        first_bucket: usize,
        words: Arc<Words>,
        dim: usize,
        hashing: Hashing,
        rows: Values,
    ) -> Self {
        let ngrams = Ngrams { hashing, words: first_bucket, dim, rows };
        let mut values = vec![0.0; words.len() * dim];
        values
            .par_chunks_mut(dim)
            .enumerate()
            .for_each(|(id, vector)| _ = ngrams.compose(words.get(id), Some(id), vector));
        Self { ngrams: Some(ngrams.into()), ..Self::from_values(words, dim, values) }
    }

    /// Of the `top` nearest words by `full`, the share that these vectors find too, for up to 2,000 words spread
    /// evenly over the vocabulary. Both must have the same words.
    pub fn recall_against(&self, full: &Self, top: usize) -> Result<f64> {
        if !self.words().eq(full.words()) {
            return Err(Error::Data("recall compares vectors of the same words, in the same order".into()));
        }
        let asked = || (0..self.len()).step_by(self.len().div_ceil(2000).max(1));
        let answers = |vectors| Finder::new(vectors, &Search::top(top), &Device::Cpu)?.of_words(asked());
        let (mut found, mut wanted) = (0, 0);
        for (own, right) in answers(self)?.iter().zip(answers(full)?) {
            found += right.iter().filter(|hit| own.iter().any(|own| own.position == hit.position)).count();
            wanted += right.len();
        }
        Ok(if wanted == 0 { 1.0 } else { found as f64 / wanted as f64 })
    }

    /// Only the first `limit` words. The other rows are hidden, not freed, and n-grams still give those words vectors.
    pub fn first(mut self, limit: usize) -> Self {
        if limit < self.len() {
            Arc::make_mut(&mut self.words).truncate(limit);
            self.classifier = None;
        }
        self
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The length of each vector.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The words in order. They are bytes, since real files hold broken UTF-8.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.words.iter()
    }

    /// Whether the words are ids that were read as strings, though they may look like numbers.
    pub fn has_text_ids(&self) -> bool {
        self.words.kind == CellKind::Text
    }

    /// Whether words outside the vocabulary have vectors.
    pub fn has_subwords(&self) -> bool {
        self.ngrams.as_ref().is_some_and(|ngrams| ngrams.hashing.has_ngrams())
    }

    /// How often each word occurred, if that is known, as in a firth or fastText model.
    pub fn counts(&self) -> Option<&[u64]> {
        Some(&self.counts.as_ref()?[..self.len()])
    }

    /// A word's count. A file without counts is in the order of frequency.
    pub(crate) fn popularity(&self, id: usize) -> f64 {
        self.counts().map_or(1.0 / (id + 1) as f64, |counts| counts[id] as f64)
    }

    /// All values, row after row, if they are stored that way as 32-bit floats.
    pub fn as_slice(&self) -> Option<&[f32]> {
        let all = match &self.values {
            Values::Owned(values) => values,
            Values::Mapped(table) => table.floats()?,
            _ => return None,
        };
        Some(&all[..self.len() * self.dim])
    }

    /// A copy of all values, row after row. Sparse vectors are refused, since the copy could be enormous.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        self.check_dense()?;
        Ok(self.rows(0..self.len(), &mut Vec::new()).to_vec())
    }

    /// Sparse vectors pass only while they are small enough to treat as dense.
    pub(crate) fn check_dense(&self) -> Result<()> {
        if matches!(self.values, Values::Sparse(_)) && self.len() * self.dim > 100_000_000 {
            return Err(Error::Data(format!(
                "these vectors are sparse, and {} × {} values is too many to write out; export them as matrix-market, or train an svd or lsa model",
                self.len(),
                self.dim
            )));
        }
        Ok(())
    }

    pub(crate) fn row(&self, id: usize) -> Vec<f32> {
        self.rows(id..id + 1, &mut Vec::new()).to_vec()
    }

    /// Consecutive rows, borrowed where they are stored as they are, else computed into `spare`.
    pub(crate) fn rows<'a>(&'a self, rows: Range<usize>, spare: &'a mut Vec<f32>) -> &'a [f32] {
        self.values.rows(self.dim, rows, spare)
    }

    pub(crate) fn unit(&self, id: usize) -> Vec<f32> {
        unit(self.row(id))
    }
}

/// At length 1, or zero.
pub fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let scale = inverse_length(&vector);
    vector.iter_mut().for_each(|value| *value *= scale);
    vector
}

/// Zero for a zero vector, whose cosine with anything is then zero.
#[inline(always)]
pub fn inverse_length(vector: &[f32]) -> f32 {
    inverse_root(simd::dot(vector, vector))
}

#[inline(always)]
pub fn inverse_root(squared: f32) -> f32 {
    if squared > 0.0 { squared.sqrt().recip() } else { 0.0 }
}

/// Zero if there are none.
pub fn mean(dim: usize, vectors: impl IntoIterator<Item = impl AsRef<[f32]>>) -> Vec<f32> {
    let (mut sum, mut count) = (vec![0.0; dim], 0);
    for vector in vectors {
        simd::add_scaled(&mut sum, 1.0, vector.as_ref());
        count += 1;
    }
    sum.iter().map(|value| value / count.max(1) as f32).collect()
}
