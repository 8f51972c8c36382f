//! A classifier's precision, recall and log loss on labelled texts.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;

use super::{Benchmark, Evaluation, Items, Kind, Protocol, Subscore, statistics};
use crate::basics::error::{Error, Result, quote};
use crate::config::{Config, Objective};
use crate::embeddings::vectors::{Choice, Classifier};
use crate::reading::source::Source;
use crate::reading::text::labelled::{self, Labelled};
use crate::reading::text::labels;

/// A label's probability counts as at least this, so that one text cannot make the log loss infinite.
const LEAST_PROBABILITY: f64 = f32::EPSILON as f64;
const MOST_CONFUSIONS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct LabelledTexts {
    texts: Arc<Vec<Labelled>>,
    /// Whether a label must be spelt just as the model spells it.
    are_exact: bool,
}

/// What a classifier got right and wrong.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LabelScores {
    /// The texts that were asked about: those with a label that the classifier knows.
    pub texts: usize,
    /// The sums over all labels. It has no name.
    pub overall: LabelScore,
    /// In the classifier's order.
    pub labels: Vec<LabelScore>,
    /// The commonest mistakes in first place.
    pub confusions: Vec<Confusion>,
    /// For each text of the set that was asked about, how many labels were predicted, and how many of those rightly.
    #[serde(skip)]
    by_text: Vec<[u32; 2]>,
    /// Each such text's log loss.
    #[serde(skip)]
    losses: Vec<f64>,
    /// With two labels, the probability of the second for the texts without it, and for those with it.
    #[serde(skip)]
    of_second: [Vec<f64>; 2],
}

/// The scores of one label. Each is `None` where it would divide by zero.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LabelScore {
    /// Without its prefix.
    pub label: String,
    /// The texts that have it.
    pub texts: u64,
    /// The texts that it was predicted for.
    pub predicted: u64,
    /// The texts that are both.
    pub right: u64,
    /// `right / predicted`.
    pub precision: Option<f64>,
    /// `right / texts`.
    pub recall: Option<f64>,
    /// Their harmonic mean.
    pub f1: Option<f64>,
}

/// Texts whose likeliest label was wrong.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// One that they have.
    pub label: String,
    /// The one that they were given.
    pub predicted: String,
    /// How many there are.
    pub texts: u64,
}

impl LabelScore {
    fn divide(&mut self) {
        let ratio = |part: u64, whole: u64| (whole > 0).then(|| part as f64 / whole as f64);
        self.precision = ratio(self.right, self.predicted);
        self.recall = ratio(self.right, self.texts);
        self.f1 = ratio(2 * self.right, self.predicted + self.texts);
    }
}

/// Of a text with the labels `own`. Where a text is to have one of all labels, it is the mean of −ln p over its own. Else
/// each label is a question of its own, and their losses add up.
fn log_loss(own: &[usize], asked: &[usize], probabilities: &[f32], is_one_of_all: bool) -> f64 {
    let loss = |(label, &probability): (&usize, &f32)| match (own.binary_search(label).is_ok(), is_one_of_all) {
        (true, _) => -f64::from(probability).max(LEAST_PROBABILITY).ln(),
        (false, true) => 0.0,
        (false, false) => -f64::from(1.0 - probability).max(LEAST_PROBABILITY).ln(),
    };
    let sum: f64 = asked.iter().zip(probabilities).map(loss).sum();
    if is_one_of_all { sum / own.len() as f64 } else { sum }
}

impl LabelledTexts {
    /// The held-out share of the texts, or all if that is 0.
    pub fn read(config: &Config, sources: &[Source]) -> Result<Self> {
        let (share, mut texts) = (config.settings.hold_out, Vec::new());
        labelled::read(config, sources, |block| {
            texts.extend(block.into_iter().filter(|record| share == 0.0 || record.is_held_out(share)));
            Ok(())
        })?;
        if texts.is_empty() {
            return Err(Error::Data("there is no labelled text to ask about; give more, or raise hold-out".into()));
        }
        Ok(Self { texts: texts.into(), are_exact: labels::are_exact(config) })
    }

    /// As in fastText, labels that the classifier does not know are passed over. Returns a warning of them too.
    fn count(&self, classifier: &Classifier, choice: &Choice) -> (LabelScores, Option<String>) {
        let names = &classifier.parts.labels;
        let twins: foldhash::HashMap<String, usize> = match self.are_exact {
            true => Default::default(),
            false => (0..names.len()).rev().map(|id| (labels::folded(names.get(id)), id)).collect(),
        };
        let find = |label: &[u8]| names.find(label).or_else(|| twins.get(&labels::folded(label)).copied());
        let named = |id: usize| LabelScore { label: names.text(id), ..LabelScore::default() };
        let mut labels: Vec<LabelScore> = (0..names.len()).map(named).collect();
        let (mut by_text, mut unknown) = (Vec::new(), Vec::new());
        let mut mistakes = foldhash::HashMap::<[usize; 2], u64>::default();
        let (mut losses, mut of_second) = (Vec::new(), [Vec::new(), Vec::new()]);
        let all: Vec<usize> = (0..names.len()).collect();
        let is_one_of_all =
            matches!(classifier.settings().objective, Objective::Softmax | Objective::HierarchicalSoftmax);
        for records in self.texts.chunks(classifier.texts_at_once(choice)) {
            let assessed = classifier.each(records, |record, scratch| {
                let mut own: Vec<usize> = record.labels.iter().filter_map(|label| find(label)).collect();
                own.sort_unstable();
                own.dedup();
                let asked = if is_one_of_all && all.len() > 2 { &own } else { &all };
                let found = classifier.assess(&record.text, choice, asked, scratch);
                let loss = log_loss(&own, asked, &found.probabilities, is_one_of_all);
                (own, found.labels, loss, found.probabilities.last().copied())
            });
            for (record, (own, predictions, loss, of_last)) in records.iter().zip(assessed) {
                unknown.extend(record.labels.iter().filter(|label| find(label).is_none()));
                if own.is_empty() {
                    continue;
                }
                losses.push(loss);
                if all.len() == 2 {
                    of_second[usize::from(own.contains(&1))].extend(of_last.map(f64::from));
                }
                own.iter().for_each(|&id| labels[id].texts += 1);
                let mut right = 0;
                for prediction in &predictions {
                    let is_right = own.contains(&prediction.position);
                    labels[prediction.position].predicted += 1;
                    labels[prediction.position].right += u64::from(is_right);
                    right += u32::from(is_right);
                }
                by_text.push([predictions.len() as u32, right]);
                if let Some(first) = predictions.first().filter(|first| !own.contains(&first.position)) {
                    own.iter().for_each(|&id| *mistakes.entry([id, first.position]).or_default() += 1);
                }
            }
        }

        let mut overall = LabelScore::default();
        for label in &mut labels {
            label.divide();
            overall.texts += label.texts;
            overall.predicted += label.predicted;
            overall.right += label.right;
        }
        overall.divide();
        let mut mistakes: Vec<_> = mistakes.into_iter().collect();
        mistakes.sort_unstable_by_key(|&(pair, texts)| (Reverse(texts), pair));
        let confusion = |([own, given], texts): ([usize; 2], u64)| Confusion {
            label: names.text(own),
            predicted: names.text(given),
            texts,
        };
        let confusions = mistakes.into_iter().take(MOST_CONFUSIONS).map(confusion).collect();
        let texts = by_text.len();
        let warning = unknown.first().map(|first| {
            let (times, first, left_out) = (unknown.len(), quote(first), self.texts.len() - texts);
            let ignored =
                format!("labels that the model was not trained on, such as {first}, are ignored ({times} in all)");
            match left_out {
                0 => ignored,
                _ => format!("{ignored}; {left_out} texts have no other label, and are not scored"),
            }
        });
        (LabelScores { texts, overall, labels, confusions, by_text, losses, of_second }, warning)
    }

    pub fn evaluate(&self, set: &Benchmark, classifier: Option<&Classifier>, protocol: &Protocol) -> Evaluation {
        let total = self.texts.len();
        let Some(classifier) = classifier else {
            return set.evaluation(Kind::Labels, 0, statistics::mean("", &[], total));
        };
        let scores = set.counted(self, classifier, &protocol.labels);
        let whole = set.evaluation(Kind::Labels, 0, statistics::precision(&scores.by_text, total));
        let at =
            if protocol.labels.top < scores.labels.len() { format!("@{}", protocol.labels.top) } else { String::new() };
        let f1: Vec<f64> = scores.labels.iter().filter_map(|label| label.f1).collect();
        let mean_f1 = (!f1.is_empty()).then(|| f1.iter().sum::<f64>() / f1.len() as f64);
        let other = |name: String, score| Subscore { name, score, interval: None, used: scores.texts, total };
        let mut alternatives = vec![
            other(format!("recall{at}"), scores.overall.recall),
            other("macro-F1".into(), mean_f1),
            statistics::mean("log loss", &scores.losses, total),
        ];
        if scores.labels.len() == 2 {
            let [without, with] = &scores.of_second;
            alternatives.push(Subscore { used: scores.texts, ..statistics::auc("AUC", with, without.clone(), total) });
        }
        Evaluation {
            measure: format!("precision{at}"),
            alternatives,
            labels: Some(scores),
            warning: self.overlap(set, classifier),
            ..whole
        }
    }

    /// Logs and returns a warning if these are the texts that a classifier held some out of.
    fn overlap(&self, set: &Benchmark, classifier: &Classifier) -> Option<String> {
        let (share, labels) = (classifier.settings().hold_out, &classifier.parts.labels);
        let mut counts = vec![0; labels.len()];
        for record in self.texts.iter().filter(|record| share > 0.0 && !record.is_held_out(share)) {
            record.labels.iter().filter_map(|label| labels.find(label)).for_each(|id| counts[id] += 1);
        }
        let file = set.path.display();
        let warning =
            format!("the model was trained on most of {file}, so the score is too high; give --hold-out {share}");
        Some(warning).filter(|_| counts == classifier.parts.label_counts).inspect(|warning| tracing::warn!("{warning}"))
    }
}

impl Benchmark {
    /// Scores a classifier on labelled texts, as [`held_out`](Self::held_out) reads them for one.
    pub fn evaluate_classifier(&self, classifier: &Classifier, protocol: &Protocol) -> Result<Evaluation> {
        Ok(self.labelled_texts()?.evaluate(self, Some(classifier), protocol))
    }

    /// The same without the interval, which takes longer.
    pub fn label_scores(&self, classifier: &Classifier, choice: &Choice) -> Result<LabelScores> {
        Ok(self.counted(self.labelled_texts()?, classifier, choice))
    }

    fn counted(&self, texts: &LabelledTexts, classifier: &Classifier, choice: &Choice) -> LabelScores {
        let (scores, warning) = texts.count(classifier, choice);
        if let Some(warning) = warning {
            tracing::warn!("{}: {warning}", self.path.display());
        }
        scores
    }

    fn labelled_texts(&self) -> Result<&LabelledTexts> {
        match &self.items {
            Items::Labelled(texts) => Ok(texts),
            _ => Err(Error::Setting(format!("{} was not read as labelled texts", self.path.display()))),
        }
    }
}
