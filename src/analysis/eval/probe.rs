//! Scoring vectors by how well a linear model tells the labels of texts, nodes or words from them.

use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;

use super::regression::{Features, Regression};
use super::{Benchmark, Evaluation, Kind, Protocol, Subscore, lower_case, statistics};
use crate::analysis::documents::Embedder;
use crate::basics::error::{Error, Result};
use crate::basics::simd::add_scaled;
use crate::basics::words::Words;
use crate::config::{Config, Tokenising, Tokenizer};
use crate::embeddings::vectors::{Vectors, inverse_root, mean, unit};
use crate::reading::source::Source;
use crate::reading::text::{Spelling, labelled, labels};

const FOLDS: usize = 5;
/// Of more, an even sample is taken, so that a score can follow every epoch.
const MOST_THINGS: usize = 20_000;
const MOST_LABELS: usize = 1000;

#[derive(Debug)]
pub struct LabelledThings {
    pub things: Vec<String>,
    labels: Vec<usize>,
    label_count: usize,
    /// That of TF-IDF, which no model changes.
    baseline: OnceLock<[Subscore; 2]>,
}

impl PartialEq for LabelledThings {
    fn eq(&self, other: &Self) -> bool {
        self.things == other.things && self.labels == other.labels
    }
}

impl LabelledThings {
    pub fn read(config: &Config) -> Result<Self> {
        let sources = Source::to_read(config)?;
        let mut all = Vec::new();
        labelled::read(config, &sources, |some| {
            all.extend(some);
            Ok(())
        })?;
        let name = sources[0].name();
        if all.iter().any(|own| own.labels.len() > 1) {
            tracing::info!("{}: of several labels, only the first is asked for", name.display());
        }
        if !labels::are_exact(config) {
            let mut counts = HashMap::<&[u8], u64>::default();
            all.iter().for_each(|own| *counts.entry(&own.labels[0]).or_default() += 1);
            let no_earlier = Words::default();
            let spellings = labels::spellings(&counts, &no_earlier, &config.input)?;
            let respelt: Vec<Vec<u8>> = all.iter().map(|own| spellings[&own.labels[0][..]].to_vec()).collect();
            all.iter_mut().zip(respelt).for_each(|(own, label)| own.labels[0] = label);
        }
        let spacing = all.len().div_ceil(MOST_THINGS).max(1);
        if spacing > 1 {
            tracing::info!("{}: asking about one in {spacing} of the rows", name.display());
        }
        let (mut numbers, mut things, mut labels) = (HashMap::default(), Vec::new(), Vec::new());
        // Labels may take turns, so each is thinned out by itself.
        let mut passed = HashMap::<&[u8], usize>::default();
        for own in &all {
            let earlier = passed.entry(&own.labels[0]).or_default();
            if earlier.is_multiple_of(spacing) {
                let next = numbers.len();
                labels.push(*numbers.entry(&own.labels[0]).or_insert(next));
                things.push(String::from_utf8_lossy(&own.text).into_owned());
            }
            *earlier += 1;
        }
        if !(2..=MOST_LABELS).contains(&numbers.len()) || things.len() < 2 * numbers.len() {
            let (rows, labels) = (things.len(), numbers.len());
            let problem = format!("it has {labels} labels in {rows} rows, but needs 2 to {MOST_LABELS} that repeat");
            return Err(Error::format(name, problem));
        }
        Ok(Self { things, labels, label_count: numbers.len(), baseline: OnceLock::new() })
    }

    pub fn are_texts(&self) -> bool {
        2 * self.things.iter().filter(|thing| thing.contains(' ')).count() > self.things.len()
    }

    /// Nodes, items and words are looked up, and left out if they are unknown. Texts get their vectors as in `infer`.
    pub fn evaluate(&self, set: &Benchmark, vectors: &Vectors, protocol: &Protocol) -> Result<Evaluation> {
        vectors.check_dense()?;
        let positions: Vec<Option<usize>> = self.things.iter().map(|thing| vectors.position_of_id(thing)).collect();
        if self.are_texts() && 2 * positions.iter().flatten().count() <= positions.len() {
            let embedder = Embedder::as_trained(vectors)?;
            return Ok(self.score(
                set,
                self.things.par_iter().map(|text| Some(embedder.raw_text(text))).collect(),
                true,
            ));
        }
        let is_common =
            |id: &usize| protocol.within.as_ref().is_none_or(|all| all.has(&lower_case(vectors.words.get(*id))));
        let rows = positions.iter().map(|position| Some(vectors.row(position.filter(is_common)?)));
        Ok(Evaluation { cut_off: vectors.len(), ..self.score(set, rows.collect(), false) })
    }

    pub fn score(&self, set: &Benchmark, rows: Vec<Option<Vec<f32>>>, may_be_texts: bool) -> Evaluation {
        let known = rows.into_iter().zip(&self.labels).filter_map(|(row, &label)| Some((unit(row?), label)));
        let (rows, labels): (Vec<Vec<f32>>, Vec<usize>) = known.unzip();
        let dim = rows.first().map_or(0, Vec::len);
        // The intercept is free, so taking out the mean changes no answer. It spares many steps.
        let centre = mean(dim, rows.iter().cloned());
        let centred = |mut row: Vec<f32>| {
            add_scaled(&mut row, -1.0, &centre);
            (0..).zip(row).collect()
        };
        let [accuracy, f1] = self.cross_validate(&rows.into_iter().map(centred).collect::<Vec<_>>(), dim, &labels, "");
        let mut alternatives = vec![f1];
        if may_be_texts && self.are_texts() {
            if self.baseline.get().is_none() {
                let (rows, words) = tfidf(&self.things);
                let _ = self.baseline.set(self.cross_validate(&rows, words, &self.labels, "TF-IDF, "));
            }
            alternatives.extend(self.baseline.get().into_iter().flatten().cloned());
        }
        Evaluation { alternatives, ..set.evaluation(Kind::Probe, 0, accuracy) }
    }

    /// The accuracy and the macro-F1. The rows of each label go to the folds in turn.
    fn cross_validate(&self, rows: &[Features], features: usize, labels: &[usize], name: &str) -> [Subscore; 2] {
        let mut passed = vec![0; self.label_count];
        let mut folds = Vec::new();
        for &label in labels {
            folds.push(passed[label] % FOLDS);
            passed[label] += 1;
        }
        let answers_of = |fold: usize| {
            let (asked, others): (Vec<usize>, Vec<usize>) = (0..rows.len()).partition(|&at| folds[at] == fold);
            let examples: Vec<_> = others.iter().map(|&at| (&rows[at], labels[at])).collect();
            let model = Regression::fit(&examples, features, self.label_count);
            asked.into_iter().map(|at| [labels[at], model.predict(&rows[at])]).collect::<Vec<_>>()
        };
        let answers: Vec<[usize; 2]> = (0..FOLDS).into_par_iter().flat_map_iter(answers_of).collect();
        let are_right: Vec<bool> = answers.iter().map(|[label, given]| label == given).collect();
        [
            statistics::accuracy(&format!("{name}accuracy"), &are_right, self.things.len()),
            statistics::macro_f1(&format!("{name}macro-F1"), &answers, self.label_count, self.things.len()),
        ]
    }
}

/// With the number of words. The weights are those of scikit-learn's TfidfVectorizer.
fn tfidf(texts: &[String]) -> (Vec<Features>, usize) {
    let spelling = Spelling::new(&Tokenising { tokenizer: Tokenizer::Words, lowercase: true, ..Tokenising::default() });
    let mut numbers = HashMap::<Vec<u8>, u32>::default();
    let mut rows: Vec<Features> = Vec::new();
    for tokens in texts.par_iter().map(|text| spelling.tokens(text.as_bytes())).collect::<Vec<_>>() {
        let mut number = |token: Vec<u8>| {
            let next = numbers.len() as u32;
            *numbers.entry(token).or_insert(next)
        };
        let mut words: Vec<u32> = tokens.into_iter().map(&mut number).collect();
        words.sort_unstable();
        rows.push(words.chunk_by(u32::eq).map(|same| (same[0], same.len() as f32)).collect());
    }
    let mut texts_with = vec![0.0f32; numbers.len()];
    rows.iter().flatten().for_each(|&(word, _)| texts_with[word as usize] += 1.0);
    for row in &mut rows {
        for (word, weight) in row.iter_mut() {
            *weight *= ((texts.len() as f32 + 1.0) / (texts_with[*word as usize] + 1.0)).ln() + 1.0;
        }
        let scale = inverse_root(row.iter().map(|(_, weight)| weight * weight).sum());
        row.iter_mut().for_each(|(_, weight)| *weight *= scale);
    }
    (rows, numbers.len())
}
