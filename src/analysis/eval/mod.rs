//! Scores on word-pair, sentence-pair, analogy and multiple-choice sets, on held-out items and edges, on labels, and on search.

mod analogies;
mod common;
mod cooccurrence;
mod cosines;
mod encoded;
mod held_out;
mod labelled;
mod layouts;
mod next_items;
mod overlap;
mod pairs;
mod parse;
mod probe;
mod questions;
mod regression;
mod retrieval;
mod search_set;
mod sentences;
mod statistics;
mod tuning;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use crate::analysis::documents::Embedder;
use crate::analysis::recommend::ItemVectors;
use crate::basics::error::Result;
use crate::basics::files::Opened;
use crate::config::{Config, LABEL_PREFIX, Method, Rule, Settings, TwinLabels};
use crate::embeddings::encoders::Passage;
use crate::embeddings::vectors::{Choice, Mean, Vectors, unit};
use crate::reading::source::Source;
use crate::reading::table::label_columns;
pub use common::CommonWords;
pub use labelled::{Confusion, LabelScore, LabelScores};
use probe::LabelledThings;
pub(crate) use questions::NextItems;
use search_set::SearchSet;
pub(crate) use tuning::choose as choose_rules;

/// The kind of an evaluation set.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Rated word pairs, scored by Spearman's rho between rating and cosine.
    Similarity,
    /// Four-word questions, scored by accuracy.
    Analogy,
    /// A word and some choices, scored by how often the nearest is the right one.
    Choice,
    /// Rated sentence pairs, scored as word pairs are.
    Sentences,
    /// The items that users took next, scored by how often they are among those that are recommended.
    NextItem,
    /// Edges against random pairs of nodes, scored by the area under the ROC curve of their cosines.
    Links,
    /// Labelled texts, scored by the share of a classifier's predictions that are right.
    Labels,
    /// Labelled texts, nodes or words, scored by the accuracy of a logistic regression on their vectors.
    Probe,
    /// Queries and judged documents, scored by the nDCG of the ten nearest.
    Search,
}

impl Kind {
    /// Whether its alternatives are named by their measures, after any baseline and a comma.
    pub fn has_measures(self) -> bool {
        matches!(self, Self::NextItem | Self::Labels | Self::Probe | Self::Search)
    }
}

/// Choices that change a score.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Protocol {
    /// Analogies are asked and answered within this many of the most frequent words.
    pub cut_off: usize,
    /// Answer analogies by 3CosMul and not by 3CosAdd.
    pub multiply: bool,
    /// Also score analogies by Linzen's baselines.
    pub baselines: bool,
    /// In pairs and choices, give unknown words their subword vectors.
    pub unknown_words: bool,
    /// Ask about, and answer with, only these words, so that the scores of several models compare.
    pub within: Option<Arc<CommonWords>>,
    /// The k of recall@k, MRR@k and NDCG@k.
    pub top: usize,
    /// The labels that a classifier predicts for each text.
    pub labels: Choice,
    /// How items are recommended, if not by the [vectors' own rule](Vectors::rule).
    pub rule: Option<Rule>,
    /// Ask only for the items that a user has not had before.
    pub new_items_only: bool,
}

impl Default for Protocol {
    fn default() -> Self {
        Self {
            cut_off: 30_000,
            multiply: false,
            baselines: false,
            unknown_words: false,
            within: None,
            top: 20,
            labels: Choice::default(),
            rule: None,
            new_items_only: false,
        }
    }
}

impl Protocol {
    /// The ids of the words that pairs and choices are asked about.
    fn known_ids(&self, vectors: &Vectors) -> Vec<usize> {
        let is_common =
            |id: &usize| self.within.as_ref().is_none_or(|common| common.has(&lower_case(vectors.words.get(*id))));
        (0..vectors.len()).filter(is_common).collect()
    }

    /// The ids of the words that analogies are asked about and answered with.
    fn candidates(&self, vectors: &Vectors) -> Vec<usize> {
        let is_common = |id: &usize| {
            self.within.as_ref().is_none_or(|common| common.has_frequent(&lower_case(vectors.words.get(*id))))
        };
        (0..vectors.len().min(self.cut_off)).filter(is_common).collect()
    }
}

/// A score with its coverage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The set's file.
    pub file: String,
    /// What the score measures.
    pub kind: Kind,
    /// `Spearman`, `accuracy`, `recall@K`, `AUC`, `precision@K` or `nDCG@10`.
    pub measure: String,
    /// By that measure, as a fraction. `None` where too few items could be used to define it.
    pub score: Option<f64>,
    /// The middle 95% of the scores of 1,000 bootstrap samples of the items.
    pub interval: Option<[f64; 2]>,
    /// Items whose words are all known. The rest are left out.
    pub used: usize,
    /// Items in the file.
    pub total: usize,
    /// The number of most frequent words that were used. It is zero for an encoder, which takes any word.
    pub cut_off: usize,
    /// For analogies, each section.
    pub sections: Vec<Subscore>,
    /// The same items scored in other ways: baselines, with or without their contexts, or by another mean.
    pub alternatives: Vec<Subscore>,
    /// For labelled texts, each label's scores and the commonest mistakes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<LabelScores>,
    /// Why the score is probably too high: the model was trained on what it is asked about. This is logged too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Evaluation {
    /// The model's own measures and their scores, the main one first. A baseline's name has a comma.
    pub fn measures(&self) -> impl Iterator<Item = (&str, Option<f64>)> {
        let others = self.alternatives.iter().filter(|own| self.kind.has_measures() && !own.name.contains(','));
        [(&self.measure[..], self.score)].into_iter().chain(others.map(|own| (&own.name[..], own.score)))
    }

    /// Why there is no score, if there is none.
    pub fn problem(&self) -> Option<String> {
        let Self { file, used, total, cut_off, .. } = self;
        let items = match self.kind {
            Kind::Similarity => "word pairs",
            Kind::Sentences => "sentence pairs",
            Kind::Analogy => "analogies",
            Kind::Choice => "multiple-choice questions",
            Kind::NextItem => "sequences of items",
            Kind::Links => "edges",
            Kind::Labels => "labelled texts",
            Kind::Probe => "labelled texts, nodes or words",
            Kind::Search => "queries",
        };
        let cause = match (self.score, used) {
            (Some(_), _) => return None,
            (None, _) if matches!(self.kind, Kind::Probe | Kind::Search | Kind::NextItem) => {
                "the model can answer none".to_owned()
            }
            (None, 0) if self.kind == Kind::Labels => "the model knows none of their labels".to_owned(),
            (None, _) if self.kind == Kind::Labels => "no label reaches the threshold".to_owned(),
            (None, 0 | 1) if self.kind == Kind::Sentences => {
                "fewer than two have a vector for each sentence".to_owned()
            }
            (None, 0) => format!("none has all its words among the {cut_off} that are asked about"),
            (None, 1) => "only one has both its words in the vocabulary".to_owned(),
            (None, _) => format!("the {used} that are in the vocabulary all have the same rating or the same cosine"),
        };
        Some(format!("{file} cannot be scored: it was read as {total} {items}, and {cause}"))
    }
}

/// The score of a part of a set, or of another way of answering it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Subscore {
    /// What it is.
    pub name: String,
    /// As in [`Evaluation`].
    pub score: Option<f64>,
    /// As in [`Evaluation`].
    pub interval: Option<[f64; 2]>,
    /// Items used.
    pub used: usize,
    /// Items in it.
    pub total: usize,
}

/// An evaluation set.
#[derive(Clone, Debug)]
pub struct Benchmark {
    path: PathBuf,
    items: Items,
}

/// Words are in lower case, and texts, items and nodes as they were written.
#[derive(Clone, Debug, PartialEq)]
enum Items {
    /// With the text around each of a pair's two, if the set has it.
    Pairs(Vec<([String; 2], f64)>, Vec<[Passage; 2]>),
    Sentences(Vec<sentences::Pair>),
    Analogies(Vec<Section>),
    /// The prompt, the right choice, then the wrong ones.
    Choices(Vec<Vec<String>>),
    Events(Arc<NextItems>),
    Links(Box<held_out::Links>),
    Labelled(labelled::LabelledTexts),
    Probe(Arc<LabelledThings>),
    Search(Arc<SearchSet>),
}

/// A name, and questions: a, a* and b, then each right answer.
type Section = (String, Vec<Vec<String>>);

impl Benchmark {
    /// Reads a set in its original layout, which the content tells. A folder is a test of search, or else BATS.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match Self::of_a_task(path, None)? {
            Some(set) => Ok(set),
            None => Ok(Self { path: path.to_owned(), items: layouts::read(path)? }),
        }
    }

    /// `None` unless it is a test of search, or plainly holds labelled texts, nodes or words.
    pub fn of_a_task(path: impl AsRef<Path>, twin_labels: Option<TwinLabels>) -> Result<Option<Self>> {
        let path = path.as_ref();
        if path.is_dir() {
            return Ok(
                SearchSet::read(path)?.map(|set| Self { path: path.to_owned(), items: Items::Search(set.into()) })
            );
        }
        // A pipe cannot be looked at first.
        if !path.is_file() {
            return Ok(None);
        }
        let mut config = Config::default().with_corpus(path);
        config.input.twin_labels = twin_labels;
        let start = Opened::open(path)?.start;
        if memchr::memmem::find(&start, LABEL_PREFIX.as_bytes()).is_none() {
            let Some(([things, labels], header)) = label_columns::find(&Source::of(&config)?[0]) else {
                return Ok(None);
            };
            tracing::info!(
                "{}: taking the column {labels} as the labels of the column {things}; \
                 --column and --label, or in training --eval-column and --eval-label, overrule that",
                path.display()
            );
            config.input.column = Some(things);
            config.input.label = Some(labels);
            config.input.header = Some(header);
        }
        Self::labelled(&config).map(Some)
    }

    /// The labelled texts, nodes or words of `config.corpus`, for any vectors. Of its settings, only those for reading count.
    pub fn labelled(config: &Config) -> Result<Self> {
        let mut config = Config { settings: Settings::default(), ..config.clone() };
        config.settings.model = Method::Classifier;
        let path = config.corpus.first().cloned().unwrap_or("the frame".into());
        Ok(Self { path, items: Items::Probe(LabelledThings::read(&config)?.into()) })
    }

    /// Whether texts are turned into vectors for it.
    pub(crate) fn takes_texts(&self) -> bool {
        matches!(self.items, Items::Probe(_) | Items::Search(_))
    }

    /// A set that some vectors cannot be scored on has no score, and the log says why.
    fn or_unscored(&self, kind: Kind, total: usize, scored: Result<Evaluation>) -> Evaluation {
        scored.unwrap_or_else(|error| {
            tracing::warn!("{}: {error}", self.path.display());
            self.evaluation(kind, 0, statistics::mean("", &[], total))
        })
    }

    fn search(&self, set: &SearchSet, vectors: &Vectors) -> Result<Evaluation> {
        vectors.check_dense()?;
        let embedder = Embedder::as_trained(vectors)?;
        let documents = embedder.each(&set.documents.texts, |embedder, text| embedder.raw_text(text));
        set.score(self, documents, &embedder.each(&set.queries, |embedder, query| embedder.raw_text(&query.text)))
    }

    /// Scores some vectors. Letter case is ignored, and a word's most frequent spelling stands for it.
    pub fn evaluate(&self, vectors: &Vectors, protocol: &Protocol) -> Evaluation {
        match &self.items {
            Items::Pairs(pairs, contexts) => {
                let contexts: Vec<_> = contexts.iter().map(|both| both.each_ref().map(pairs::neighbours)).collect();
                let words = pairs.iter().flat_map(|(words, _)| words).chain(contexts.iter().flatten().flatten());
                let known = Known::new(vectors, words, protocol);
                let mut scored = self.evaluation(Kind::Similarity, known.vocabulary, pairs::score(&known, pairs, &[]));
                if !contexts.is_empty() {
                    scored.alternatives.push(pairs::score(&known, pairs, &contexts));
                }
                scored
            }
            Items::Sentences(rated) => {
                let usual = vectors.usual_mean();
                let other = if usual == Mean::Plain { Mean::Weighted } else { Mean::Plain };
                let [scored, alternative] = sentences::score(vectors, rated, protocol, [usual, other]);
                Evaluation {
                    alternatives: vec![alternative],
                    ..self.evaluation(Kind::Sentences, vectors.len(), scored)
                }
            }
            Items::Choices(questions) => {
                let known = Known::new(vectors, questions.iter().flatten(), protocol);
                self.evaluation(Kind::Choice, known.vocabulary, pairs::choose(&known, questions))
            }
            Items::Analogies(sections) => {
                let candidates = protocol.candidates(vectors);
                let scores = analogies::score(vectors, sections, &candidates, protocol);
                let whole = self.evaluation(Kind::Analogy, candidates.len(), scores.whole);
                Evaluation { sections: scores.sections, alternatives: scores.baselines, ..whole }
            }
            Items::Events(set) => set.evaluate(self, ItemVectors::of(vectors), protocol),
            Items::Links(set) => set.evaluate(self, vectors),
            Items::Labelled(set) => set.evaluate(self, vectors.classifier(), protocol),
            Items::Probe(set) => self.or_unscored(Kind::Probe, set.things.len(), set.evaluate(self, vectors, protocol)),
            Items::Search(set) => self.or_unscored(Kind::Search, set.queries.len(), self.search(set, vectors)),
        }
    }

    /// As [`evaluate`](Self::evaluate), for vectors whose matrices are in no file.
    pub(crate) fn evaluate_with_matrices(&self, vectors: &ItemVectors, protocol: &Protocol) -> Evaluation {
        match &self.items {
            Items::Events(set) => set.evaluate(self, Ok(vectors.clone()), protocol),
            _ => self.evaluate(&vectors.given, protocol),
        }
    }

    /// The events that `hold-out` keeps back, if it asks about those and not about a test set's.
    pub(crate) fn held_out_events(&self) -> Option<&NextItems> {
        match &self.items {
            Items::Events(set) if set.whole_table().is_some() => Some(set),
            _ => None,
        }
    }

    fn evaluation(&self, kind: Kind, cut_off: usize, whole: Subscore) -> Evaluation {
        Evaluation {
            file: self.path.display().to_string(),
            kind,
            measure: match kind {
                Kind::Similarity | Kind::Sentences => "Spearman",
                Kind::Analogy | Kind::Choice | Kind::Probe => "accuracy",
                Kind::Search => "nDCG@10",
                Kind::NextItem => "recall",
                Kind::Links => "AUC",
                Kind::Labels => "precision",
            }
            .into(),
            score: whole.score,
            interval: whole.interval,
            used: whole.used,
            total: whole.total,
            cut_off,
            sections: Vec::new(),
            alternatives: Vec::new(),
            labels: None,
            warning: None,
        }
    }

    /// How many items [`evaluate`](Self::evaluate) would use, without answering any analogy.
    pub fn known_items(&self, vectors: &Vectors, protocol: &Protocol) -> usize {
        match &self.items {
            Items::Analogies(sections) => analogies::Exam::new(vectors, sections, &protocol.candidates(vectors)).len(),
            Items::Probe(set) if !set.are_texts() => {
                set.things.iter().filter_map(|own| vectors.position_of_id(own)).count()
            }
            Items::Probe(set) => set.things.len(),
            Items::Search(set) => set.queries.len(),
            _ => self.evaluate(vectors, protocol).used,
        }
    }
}

/// The vectors of a set's words.
struct Known<'a> {
    vectors: &'a Vectors,
    ids: HashMap<&'a str, Vec<usize>>,
    /// The number of words that were looked among.
    vocabulary: usize,
    unknown_words: bool,
}

impl<'a> Known<'a> {
    fn new(vectors: &'a Vectors, wanted: impl Iterator<Item = &'a String>, protocol: &Protocol) -> Self {
        let among = protocol.known_ids(vectors);
        Self {
            vectors,
            ids: spellings(vectors, wanted, &among),
            vocabulary: among.len(),
            unknown_words: protocol.unknown_words,
        }
    }

    /// A word's vector, after its id if it is in the vocabulary.
    fn get(&self, word: &str) -> Option<(Option<usize>, Vec<f32>)> {
        match self.ids.get(word) {
            Some(ids) => Some((Some(ids[0]), self.vectors.row(ids[0]))),
            None if self.unknown_words => Some((None, self.vectors.lookup(word.as_bytes())?)),
            None => None,
        }
    }

    fn unit(&self, word: &str) -> Option<Vec<f32>> {
        self.get(word).map(|(_, vector)| unit(vector))
    }
}

/// For each wanted word that is `among` some ids, the ids of its spellings, most frequent first.
fn spellings<'a>(
    vectors: &Vectors,
    wanted: impl Iterator<Item = &'a String>,
    among: &[usize],
) -> HashMap<&'a str, Vec<usize>> {
    let mut found: HashMap<&str, Vec<usize>> = wanted.map(|word| (word.as_str(), Vec::new())).collect();
    for &id in among {
        if let Some(ids) = found.get_mut(lower_case(vectors.words.get(id)).as_str()) {
            ids.push(id);
        }
    }
    found.retain(|_, ids| !ids.is_empty());
    found
}

fn lower_case(word: &[u8]) -> String {
    String::from_utf8_lossy(word).to_lowercase()
}

#[cfg(test)]
mod tests;
