//! `firth eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde::Serialize;

use crate::cli::arguments::encoder::{EncoderFlags, Shown};
use crate::cli::arguments::labels::Threshold;
use crate::cli::arguments::reading::without_ids;
use crate::cli::arguments::rule::RuleFlags;
use crate::cli::arguments::source::{self, Source};
use crate::cli::terminal::console::{Console, table};
use crate::config::SEQUENCES;
use crate::{
    Benchmark, Classifier, CommonWords, Config, Encoder, Error, Evaluation, Gap, HoldOutBy, Input, Kind, LabelScore,
    LabelScores, Model, Protocol, Result, Vectors,
};

#[derive(Args)]
#[command(mut_args = source::or_encoder, mut_args = without_ids)]
#[command(mut_arg("group_by", |flag| flag.help("Ask for the last item of each sequence that shares this column")))]
pub struct Eval {
    #[command(flatten)]
    source: Source,

    /// Word pairs, sentence pairs, analogies or choices in their original layouts, which the content tells; labelled texts, nodes or words; events or edges; or a folder that tests search
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Score this model too, on the words that all the models have; may be repeated
    #[arg(long, value_name = "MODEL")]
    compare: Vec<PathBuf>,

    /// Score each compared model on all of its own words; such scores do not compare
    #[arg(long, requires = "compare")]
    own_words: bool,

    /// Ask and answer analogies within this many of the most frequent words
    #[arg(long, value_name = "N", default_value_t = Protocol::default().cut_off)]
    cut_off: usize,

    /// Answer analogies by 3CosMul and not by 3CosAdd
    #[arg(long)]
    multiply: bool,

    /// Show the sections of analogies and Linzen's baselines, or all of a classifier's labels
    #[arg(long)]
    details: bool,

    /// In pairs and choices, give unknown words their subword vectors
    #[arg(long)]
    unknown_words: bool,

    /// The items or labels that are predicted, the k of recall@k [default: 20 items; 1 label, or all that reach --threshold]
    #[arg(long, value_name = "K")]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    threshold: Threshold,

    /// Take the files as the users' histories, and ask for their events in this table
    #[arg(long, value_name = "FILE")]
    future: Option<PathBuf>,

    #[command(flatten)]
    rule: RuleFlags,

    #[command(flatten)]
    encoder_flags: EncoderFlags,

    /// Read sets of words, whatever the model was trained on
    #[arg(long, conflicts_with_all = ["column", "group_by", "graph", "hold_out"])]
    words: bool,

    /// Ask about only what training with this share keeps back; 0 asks about all
    #[arg(long, value_name = "SHARE")]
    hold_out: Option<f64>,

    #[command(flatten)]
    input: Input,

    #[command(flatten)]
    sequences: Sequences,
}

/// What overrules a model's settings.
#[derive(Args, Serialize)]
#[command(next_help_heading = SEQUENCES)]
#[serde(rename_all = "kebab-case")]
struct Sequences {
    /// Read edges, and tell them from random pairs
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    graph: Option<bool>,

    /// Take each edge only from its first node to its second
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    directed: Option<bool>,

    /// Read the edges' third column as their weights
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    weighted: Option<bool>,

    /// Start a new sequence after a longer pause in order-by, such as 30m
    #[arg(long, value_name = "GAP")]
    session_gap: Option<Gap>,

    /// Which events --hold-out keeps back [default: as in training, or else last-item]
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND")]
    hold_out_by: Option<HoldOutBy>,
}

/// How much a table of scores shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    WholeSets,
    Sections,
}

#[derive(Serialize)]
struct Scored {
    model: String,
    #[serde(flatten)]
    evaluation: Evaluation,
}

impl Eval {
    /// How the sets are read: by the flags, over the way of a model that was trained on events or edges.
    fn config(&self) -> Result<Config> {
        let (path, mut config) = (&self.source.model, Config::default());
        config.input = self.input.clone();
        for (key, value) in serde_json::json!(self.sequences).as_object().into_iter().flatten() {
            if !value.is_null() {
                config.set(key, value)?;
            }
        }
        if !Encoder::recognises(path) && Model::recognises(path)? && !self.words {
            let model = Model::open(path)?;
            model.lend_layout(&mut config);
            if config.reads_sequences() && !model.settings().model.has_labels() {
                config.settings.hold_out = model.settings().hold_out;
            }
        }
        config.settings.hold_out = self.hold_out.unwrap_or(config.settings.hold_out);
        Ok(config)
    }

    pub fn run(self, console: &Console) -> Result<()> {
        let mut config = self.config()?;
        if config.input.group_by.is_none() && self.rule.are_given() {
            return Err(Error::Setting("--pairing, --decay, --popularity and --repeats are for events".into()));
        }
        if !self.words && self.future.is_none() && Classifier::recognises(&self.source.model)? {
            return self.run_classifiers(console);
        }
        if self.threshold.threshold.is_some() {
            return Err(Error::Setting("--threshold is for a classifier".into()));
        }
        let only_of_labels = Input { twin_labels: self.input.twin_labels, ..Input::default() };
        let is_said = self.input != only_of_labels || self.hold_out.is_some() || self.sequences.graph.is_some();
        let open_set = |path: &PathBuf| {
            if self.input.label.is_some() || self.input.label_prefix.is_some() {
                let mut own = Config::default().with_corpus(path);
                own.input = self.input.clone();
                return Benchmark::labelled(&own);
            }
            if !is_said && let Some(set) = Benchmark::of_a_task(path, self.input.twin_labels)? {
                return Ok(set);
            }
            if !is_said && !config.reads_sequences() {
                return Benchmark::open(path);
            }
            let share = config.settings.hold_out;
            if config.reads_sequences() && share > 0.0 {
                tracing::info!(
                    "scoring on the part that --hold-out {share} keeps back; for a separate test file, give --hold-out 0"
                );
            }
            Benchmark::held_out(&config.with_corpus(path))
        };
        let sets = match &self.future {
            None => self.files.iter().map(open_set).collect::<Result<Vec<_>>>()?,
            Some(future) => {
                config.corpus = self.files;
                vec![Benchmark::future(&config.with_corpus(future), &config)?]
            }
        };
        let mut protocol = Protocol {
            top: self.top.map_or(Protocol::default().top, usize::from),
            new_items_only: self.rule.repeats == Some(false),
            cut_off: self.cut_off,
            multiply: self.multiply,
            baselines: self.details,
            unknown_words: self.unknown_words,
            ..Default::default()
        };
        let paths = [vec![self.source.model], self.compare].concat();
        let open = |path: &PathBuf| (!Encoder::recognises(path)).then(|| self.source.selection.open(path)).transpose();
        // An encoder is opened in its turn, since it may be large.
        let models: Vec<Option<Vectors>> = paths.iter().map(open).collect::<Result<_>>()?;
        if models.iter().all(Option::is_some) {
            self.encoder_flags.check_unused()?;
        }
        if models.iter().all(Option::is_none) {
            self.source.selection.check_unused()?;
        } else if models.len() > 1 && !self.own_words {
            let mut common = CommonWords::default();
            models.iter().flatten().for_each(|vectors| common.add(vectors, &protocol));
            protocol.within = Some(Arc::new(common));
            tracing::info!("scoring on the words that all {} models have", models.len());
        }
        if models.iter().any(Option::is_none) {
            sets.iter().try_for_each(|set| set.check_encodable(&protocol))?;
        }

        let mut scored = Vec::new();
        for ((vectors, path), name) in models.iter().zip(&paths).zip(source::names(&paths)) {
            let evaluations: Vec<Evaluation> = match vectors {
                Some(vectors) => {
                    let rule = self.rule.rule(vectors, self.source.selection.matrix);
                    rule.check()?;
                    protocol.rule = Some(rule);
                    sets.iter().map(|set| set.evaluate(vectors, &protocol)).collect()
                }
                None => {
                    let encoder = self.encoder_flags.open(path, None, Shown::DownloadsAndTexts, console)?;
                    sets.iter().map(|set| set.evaluate_encoder(&encoder, &protocol)).collect::<Result<_>>()?
                }
            };
            scored.extend(evaluations.into_iter().map(|evaluation| Scored { model: name.clone(), evaluation }));
        }
        print(&scored, sets.len(), self.details, console)
    }

    fn run_classifiers(self, console: &Console) -> Result<()> {
        self.encoder_flags.check_unused()?;
        let protocol = Protocol { labels: self.threshold.choice(self.top)?, ..Default::default() };
        let paths = [vec![self.source.model], self.compare].concat();
        let classifiers = paths.iter().map(Classifier::open).collect::<Result<Vec<_>>>()?;
        let mut config = classifiers[0].config_for(&self.input);
        config.settings.hold_out = self.hold_out.unwrap_or_default();
        let open_set = |file: &PathBuf| Benchmark::held_out(&config.with_corpus(file));
        let sets = self.files.iter().map(open_set).collect::<Result<Vec<_>>>()?;
        let mut scored = Vec::new();
        for (classifier, name) in classifiers.iter().zip(source::names(&paths)) {
            for set in &sets {
                scored
                    .push(Scored { model: name.clone(), evaluation: set.evaluate_classifier(classifier, &protocol)? });
            }
        }
        print(&scored, sets.len(), self.details, console)
    }
}

/// Fails afterwards if any set could not be scored.
fn print(scored: &[Scored], sets: usize, has_details: bool, console: &Console) -> Result<()> {
    let detail = if has_details { Detail::Sections } else { Detail::WholeSets };
    let text = || {
        let mut text = comparison(scored, sets, detail);
        for one in scored.iter().filter(|_| scored.len() == 1 || has_details) {
            if let Some(labels) = &one.evaluation.labels {
                text.extend((scored.len() > 1).then(|| format!("\n{} on {}:", one.model, one.evaluation.file)));
                text += &by_label(labels, detail);
            }
        }
        text
    };
    if scored.iter().any(|one| one.evaluation.score.is_some()) {
        console.print(&scored, text)?;
    }
    match scored.iter().find_map(|one| one.evaluation.problem()) {
        Some(problem) => Err(Error::Data(problem)),
        None => Ok(()),
    }
}

/// A table of the labels, the commonest first, and one of the commonest mistakes.
fn by_label(scores: &LabelScores, detail: Detail) -> String {
    const LABELS_SHOWN: usize = 20;
    let mut labels: Vec<&LabelScore> = scores.labels.iter().filter(|own| own.texts + own.predicted > 0).collect();
    labels.sort_by_key(|own| std::cmp::Reverse(own.texts));
    let shown = if detail == Detail::Sections { labels.len() } else { labels.len().min(LABELS_SHOWN) };
    let mut rows = vec![["label", "texts", "precision", "recall", "F1"].map(String::from)];
    for own in &labels[..shown] {
        let [precision, recall, f1] = [own.precision, own.recall, own.f1].map(decimal);
        rows.push([own.label.clone(), own.texts.to_string(), precision, recall, f1]);
    }
    let mut text = format!("\n{}", table(rows));
    if shown < labels.len() {
        text += &format!("and {} more labels, which --details shows\n", labels.len() - shown);
    }
    if !scores.confusions.is_empty() {
        let mistakes =
            scores.confusions.iter().map(|own| [own.label.clone(), own.predicted.clone(), own.texts.to_string()]);
        text +=
            &format!("\n{}", table([["label", "mistaken for", "texts"].map(String::from)].into_iter().chain(mistakes)));
    }
    text
}

fn decimal(score: Option<f64>) -> String {
    score.map_or("none".into(), |score| format!("{score:.3}"))
}

/// A table with each set's scores together. `scored` has each model's scores on all `sets` together.
fn comparison(scored: &[Scored], sets: usize, detail: Detail) -> String {
    let has_several_models = scored.len() > sets;
    let named = |model: &str, mut row: Vec<String>| {
        if has_several_models {
            row.insert(0, model.to_owned());
        }
        row
    };
    let mut all = vec![named("model", head())];
    for set in 0..sets {
        for one in scored[set..].iter().step_by(sets) {
            all.extend(rows(&one.evaluation, detail).into_iter().map(|row| named(&one.model, row)));
        }
    }
    table(all)
}

pub fn coverage(used: usize, total: usize) -> String {
    format!("{used} of {total} ({:.0}%)", 100.0 * used as f64 / total.max(1) as f64)
}

fn head() -> Vec<String> {
    ["set", "measure", "score", "95% interval", "coverage", "cut-off"].map(String::from).to_vec()
}

fn rows(scored: &Evaluation, detail: Detail) -> Vec<Vec<String>> {
    let row = |name: String, score: Option<f64>, interval: Option<[f64; 2]>, used: usize, total: usize| {
        let has_own_measure = scored.kind.has_measures() && name.starts_with(' ');
        let (name, measure) = match name.trim().split_once(", ") {
            _ if !has_own_measure => (name, scored.measure.clone()),
            Some((baseline, measure)) => (format!("  baseline: {baseline}"), measure.to_owned()),
            None => (String::new(), name.trim().to_owned()),
        };
        vec![
            name,
            measure,
            decimal(score),
            interval.map_or("none".into(), |[low, high]| format!("{low:.3} to {high:.3}")),
            coverage(used, total),
            if scored.cut_off == 0 || scored.kind == Kind::NextItem {
                "none".into()
            } else {
                scored.cut_off.to_string()
            },
        ]
    };
    let name = std::path::Path::new(&scored.file)
        .file_name()
        .map_or(scored.file.clone(), |name| name.to_string_lossy().into_owned());
    let sections =
        scored.sections.iter().filter(|_| detail == Detail::Sections).map(|part| (format!("  : {}", part.name), part));
    // A model's own scores come before its baselines', whose names have a comma.
    let mut alternatives: Vec<_> = scored.alternatives.iter().collect();
    alternatives.sort_by_key(|part| scored.kind.has_measures() && part.name.contains(','));
    let parts = sections.chain(alternatives.into_iter().map(|part| (format!("  {}", part.name), part)));
    let parts = parts.map(|(name, part)| row(name, part.score, part.interval, part.used, part.total));
    [row(name, scored.score, scored.interval, scored.used, scored.total)].into_iter().chain(parts).collect()
}

/// The rows of a table of scores, or none.
pub fn scores(scored: &[Evaluation], detail: Detail) -> Vec<Vec<String>> {
    scored.first().map(|_| head()).into_iter().chain(scored.iter().flat_map(|one| rows(one, detail))).collect()
}
