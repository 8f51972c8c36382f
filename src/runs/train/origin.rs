//! The vectors that a run starts from, and the words that it freezes.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::run::Subject;
use super::start::{fill, random_row};
use crate::basics::error::{Error, Result, quote};
use crate::basics::ranges::split;
use crate::basics::words::Words;
use crate::config::{
    Config, DocumentKind, Objective, Resolved, Settings, Shape, Side, WindowKind, WordVectors, entries,
};
use crate::embeddings::formats;
use crate::embeddings::model::{Blend, Matrix, Model, Start};
use crate::embeddings::vectors::{Classifier, Vectors};
use crate::engine::backend::Backend;
use crate::engine::batch::{ByRow, Frozen};
use crate::reading::corpus::seen::Seen;
use crate::reading::corpus::{Vocabulary, word_list};
use crate::reading::sequences::ItemCounts;
use crate::reading::text::Spelling;

pub struct Origin {
    /// With counts of zero for a vector file.
    pub vocabulary: Vocabulary,
    target: Vectors,
    /// Only a firth model has them.
    context: Option<Vectors>,
    documents: Option<Vectors>,
    /// Whether its n-grams are hashed as the run's are, so that their rows carry over.
    same_ngrams: bool,
    /// The words to freeze, all of them in the vocabulary.
    pub frozen: Words,
}

impl Config {
    /// What `apply` makes of the defaults, or, if that continues a firth or fastText model, of that model's settings.
    pub fn resolve(apply: impl Fn(Self) -> Result<Self>) -> Result<Self> {
        let mut config = apply(Self::default())?;
        let Some(settings) = inherited_settings(&mut config)? else { return Ok(config) };
        let mut base = Self::inheriting(settings)?;
        base.input = config.input;
        base.provenance.has_encoding_of_model = config.provenance.has_encoding_of_model;
        apply(base)
    }
}

/// The defaults that the model which `config` starts from lends it. `config` takes on its way of reading.
fn inherited_settings(config: &mut Config) -> Result<Option<Map<String, Value>>> {
    let Some(path) = &config.start_from else { return Ok(None) };
    if Model::recognises(path)? {
        let model = Model::open(path)?;
        let earlier = model.settings().clone();
        let names_model = config.provenance.named.contains("model");
        let changes_kind = names_model && config.settings.model.has_labels() != earlier.model.has_labels();
        if !earlier.model.predicts() || changes_kind {
            // Of a model that cannot be continued as it is, only the vectors are wanted.
            let mut lent = entries(&earlier.tokens);
            lent.insert("dim".into(), earlier.dim.into());
            if earlier.subwords.0.is_some() && config.settings.model.takes_subwords() {
                lent.extend(entries(&json!({ "subwords": earlier.subwords, "buckets": earlier.buckets })));
            }
            return Ok(Some(lent));
        }
        config.read_as(&model.training().input, &earlier);
        let Settings { graph, directed, weighted, session_gap, .. } = config.settings;
        let mut lent = entries(&Settings { graph, directed, weighted, session_gap, ..earlier.clone() });
        lent.retain(|key, _| !["hold-out", "hold-out-by", "max-vocab"].contains(&key.as_str()));
        if earlier.model.has_labels() {
            lent.remove("epochs");
        }
        let changes_model = names_model && config.settings.model != earlier.model;
        if earlier.window_kind == WindowKind::Positional && changes_model {
            lent.retain(|key, _| key != "window-kind" && key != "learning-rate");
        }
        let has_both_matrices =
            config.settings.has_contexts() && config.settings.model.description().word_vectors != WordVectors::Context;
        if earlier.word_vectors == Some(WordVectors::Blend) && !has_both_matrices {
            lent.remove("word-vectors");
        }
        if was_fitted_by_a_preset(&model)? {
            lent.retain(|key, _| !["epochs", "learning-rate", "sample"].contains(&key.as_str()));
        }
        if was_fitted(&model) {
            lent.retain(|key, _| key != "sample" && key != "learning-rate");
        }
        return Ok(Some(lent));
    }
    let Some((dim, hashing)) = formats::fasttext_shape(path)? else { return Ok(None) };
    let mut settings = Settings::default();
    if hashing.has_ngrams() && config.settings.model.takes_subwords() && config.freeze.is_none() {
        settings.set_hashing(hashing)?;
    }
    Ok(Some(entries(&json!({ "dim": dim, "subwords": settings.subwords, "buckets": settings.buckets }))))
}

/// Whether a model's sample and rate are those that its small corpus brought, which need not suit another.
fn was_fitted(model: &Model) -> bool {
    let stored = model.settings();
    let open = Config { settings: Settings { sample: None, learning_rate: None, ..stored.clone() }, ..model.config() };
    let fitted = open.settings_for(model.training().corpus_words, model.words.len());
    let is_usual = stored.resolve().sample == open.settings.resolve().sample;
    !is_usual && (fitted.sample, fitted.learning_rate) == (stored.sample, stored.learning_rate)
}

/// The same for a preset, which raises the epochs too.
fn was_fitted_by_a_preset(model: &Model) -> Result<bool> {
    let of = |settings: &Settings| (settings.window_kind, settings.epochs, settings.learning_rate, settings.sample);
    for preset in ["fast", "best"] {
        let mut config = Config::default();
        config.set("preset", preset)?;
        let fitted = config.settings_for(model.training().corpus_words, model.words.len());
        if of(&fitted) == of(model.settings()) && fitted.epochs > config.settings.epochs {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Origin {
    pub fn open(path: &Path, config: &Config) -> Result<Self> {
        let settings = &config.settings;
        let differs = |key: &str, theirs: &dyn std::fmt::Display, ours: &dyn std::fmt::Display| {
            let (theirs, ours) = (theirs.to_string(), ours.to_string());
            if theirs == ours {
                Ok(())
            } else {
                Err(Error::Setting(format!(
                    "{key} is {ours}, but must be {theirs} as in {}, which the run starts from",
                    path.display()
                )))
            }
        };
        let (mut context, mut documents) = (None, None);
        let (target, counts) = if Model::recognises(path)? {
            let model = Model::open(path)?;
            differs("tokenizer", &model.settings().tokens.tokenizer, &settings.tokens.tokenizer)?;
            differs("lowercase", &model.settings().tokens.lowercase, &settings.tokens.lowercase)?;
            if model.has_contexts() && settings.has_contexts() {
                context = Some(Vectors::of(&model, Matrix::Context)?);
            }
            // Line 1 of the new text is not line 1 of the old.
            let are_named =
                matches!(settings.documents, DocumentKind::File | DocumentKind::Tagged | DocumentKind::Trec)
                    || config.input.id_field.is_some();
            if model.settings().model == settings.model && settings.model.has_documents() && are_named {
                documents = Some(Vectors::of(&model, Matrix::Documents)?);
            }
            // Without its C, a blend's W would be only half of what the model knows.
            let takes_blend = context.is_none() && model.settings().word_vectors == Some(WordVectors::Blend);
            (Vectors::raw(&model, if takes_blend { Matrix::Blend } else { Matrix::Target })?, model.counts()?.to_vec())
        } else {
            let vectors = Vectors::open(path)?;
            let counts = vec![0; vectors.len()];
            (vectors, counts)
        };
        let their_hashing = target.ngrams.as_ref().map(|ngrams| ngrams.hashing).filter(|hashing| hashing.buckets > 0);
        let their_hashing = their_hashing.filter(|hashing| hashing.has_ngrams() || settings.model.has_labels());
        let same_ngrams = their_hashing.zip(settings.hashing()).is_some_and(|(theirs, ours)| theirs.is_like(ours));
        if let Some(theirs) = their_hashing
            && !same_ngrams
        {
            tracing::warn!(
                "the n-grams of {} are left behind, since only subwords {}-{} with buckets {} can keep them",
                path.display(),
                theirs.min.max(1),
                theirs.max,
                theirs.buckets
            );
        }
        differs("dim", &target.dim(), &settings.dim)?;
        let vocabulary = Vocabulary { words: Words::clone(&target.words), counts };

        let mut frozen = Words::default();
        if let Some(list) = &config.freeze {
            if context.is_none() && settings.word_vectors.is_some_and(|chosen| chosen != WordVectors::Target) {
                return Err(Error::Setting(format!(
                    "{} has no context vectors to freeze, so the frozen words would change; set word-vectors to target",
                    path.display()
                )));
            }
            let listed = word_list::read(list, &Spelling::of(settings))?.words;
            let (known, unknown): (Vec<_>, Vec<_>) =
                listed.iter().partition(|word| vocabulary.words.find(word).is_some());
            if let Some(first) = unknown.first() {
                let problem = format!(
                    "{} of its {} words, such as {}, have no vector in {} to freeze",
                    unknown.len(),
                    listed.len(),
                    quote(first),
                    path.display()
                );
                if known.is_empty() {
                    return Err(Error::format(list, problem));
                }
                tracing::warn!("{}: {problem}", list.display());
            }
            frozen = known.into_iter().collect();
        }
        Ok(Self { vocabulary, target, context, documents, same_ngrams, frozen })
    }

    /// Appends the earlier documents that `ids` lacks, so that they stay in the model.
    pub fn keep_documents(&self, ids: &mut Words) {
        let absent: Vec<&[u8]> =
            self.documents.iter().flat_map(Vectors::words).filter(|id| ids.find(id).is_none()).collect();
        absent.iter().for_each(|id| ids.push(id));
    }

    /// Known words take their vectors, and new ones start as in a fresh run.
    pub fn load(&self, backend: &mut dyn Backend, shape: &Shape, subject: &Subject, settings: &Resolved) -> Result<()> {
        let words = subject.words;
        let known = |row: usize| self.vocabulary.words.find(words.get(row));
        let earlier = |row: usize| match (row.checked_sub(words.len()), &self.target.ngrams, &self.documents) {
            (None, Some(ngrams), _) if self.same_ngrams => known(row).map(|id| ngrams.row(id)),
            (None, ..) => known(row).map(|id| self.target.row(id)),
            (Some(bucket), Some(ngrams), _) if self.same_ngrams => Some(ngrams.row(ngrams.words + bucket)),
            (Some(document), _, Some(documents)) => {
                documents.words.find(subject.labels.get(document)).map(|id| documents.row(id))
            }
            _ => None,
        };
        fill(backend, shape, Side::Input, |row, values| match earlier(row) {
            Some(vector) => values.copy_from_slice(&vector),
            None => random_row(settings, row, values),
        })?;
        if let Some(earlier) = self.target.classifier()
            && settings.model.has_labels()
        {
            return load_labels(earlier, backend, shape, subject);
        }
        let Some(context) = &self.context else { return Ok(()) };
        fill(backend, shape, Side::Output, |row, values| match known(row) {
            Some(id) => values.copy_from_slice(&context.row(id)),
            None => values.fill(0.0),
        })
    }

    /// Context rows are frozen only if they were given: held at zero, they would teach nothing.
    pub fn frozen_rows(&self, words: &Words, [inputs, _]: [usize; 2]) -> Frozen {
        let is_frozen = |row: usize| row < words.len() && self.frozen.find(words.get(row)).is_some();
        let rows: Option<Arc<[bool]>> = (!self.frozen.is_empty()).then(|| (0..inputs).map(is_frozen).collect());
        let context_rows = if self.context.is_some() { rows.clone() } else { None };
        ByRow([rows, context_rows])
    }

    /// None unless it is a classifier.
    pub fn labels(&self) -> Vocabulary {
        let of = |earlier: &Classifier| Vocabulary {
            words: earlier.parts.labels.clone(),
            counts: earlier.parts.label_counts.clone(),
        };
        self.target.classifier().map(of).unwrap_or_default()
    }

    /// How many it was trained on, if it is a model of events.
    pub fn events(&self) -> Option<u64> {
        let training = self.target.model.as_ref()?.training();
        training.input.group_by.as_ref().map(|_| training.corpus_words)
    }

    pub fn item_counts(&self) -> Result<Option<Arc<ItemCounts>>> {
        self.target.item_counts()
    }

    /// See [`Training::usual_rows`](crate::embeddings::model::Training::usual_rows).
    pub fn usual_rows(&self) -> Option<f32> {
        self.target.classifier()?.parts.usual_rows
    }

    /// See [`Training::blend`](crate::embeddings::model::Training::blend).
    pub fn frozen_blend(&self) -> Option<Blend> {
        let context = self.context.as_ref()?;
        (!self.frozen.is_empty()).then(|| self.target.blend_with(context))
    }

    /// What its untrained buckets hold, if those carry over.
    pub fn bucket_start(&self) -> Option<Start> {
        let stored = self.target.ngrams.as_ref()?.rows.stored_buckets()?;
        self.same_ngrams.then_some(stored.start)
    }

    pub fn seen(&self) -> &Seen {
        &self.target.seen
    }

    /// Of what was read for each of these keys.
    pub fn checksums(&self) -> [(String, u32); 2] {
        let mut hasher = crc32fast::Hasher::new();
        for rows in split(0..self.target.len(), 4096) {
            hasher.update(bytemuck::cast_slice(self.target.rows(rows, &mut Vec::new())));
        }
        [("start-from".into(), hasher.finalize()), ("freeze".into(), crc32fast::hash(self.frozen.parts().0))]
    }
}

/// A tree's rows belong to its nodes, and so are of use only in the same tree.
fn load_labels(earlier: &Classifier, backend: &mut dyn Backend, shape: &Shape, subject: &Subject) -> Result<()> {
    let has_tree =
        [earlier.settings(), subject.settings].map(|settings| settings.objective == Objective::HierarchicalSoftmax);
    let has_same_labels = earlier.labels().len() == subject.labels.len();
    if has_tree[0] != has_tree[1] || has_tree[0] && !has_same_labels {
        tracing::warn!(
            "the tree of labels has changed, so only the word vectors carry over; train on texts of all labels"
        );
        return Ok(());
    }
    fill(backend, shape, Side::Output, |row, values| match earlier.parts.labels.find(subject.labels.get(row)) {
        Some(label) => values.copy_from_slice(earlier.output(label)),
        None => values.fill(0.0),
    })
}
