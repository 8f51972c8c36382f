//! `firth eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use firth::encoders::Encoder;
use firth::eval::CommonWords;
use firth::{Benchmark, Error, Evaluation, Kind, Protocol, Result, Vectors};
use serde::Serialize;

use crate::arguments::encoder::{EncoderFlags, Shown};
use crate::arguments::sequences::Sequences;
use crate::arguments::source::{self, Source};
use crate::terminal::console::{Console, table};

#[derive(Args)]
#[command(mut_args = source::or_encoder)]
pub struct Eval {
    #[command(flatten)]
    source: Source,

    /// Word pairs, sentence pairs, analogies or choices in their original layouts, which the content tells; or events or edges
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

    /// Show the sections of analogies, and Linzen's baselines
    #[arg(long)]
    details: bool,

    /// In pairs and choices, give unknown words their subword vectors
    #[arg(long)]
    unknown_words: bool,

    /// The k of recall@k and MRR@k
    #[arg(long, value_name = "K", default_value = "20")]
    top: NonZeroUsize,

    #[command(flatten)]
    encoder_flags: EncoderFlags,

    #[command(flatten)]
    sequences: Sequences,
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
    pub fn run(self, console: &Console) -> Result<()> {
        let mut config = self.sequences.config(&self.source.model)?;
        if config.reads_sequences() && config.settings.hold_out > 0.0 {
            let share = config.settings.hold_out;
            tracing::info!("asking about the share {share} of each file; for a separate test file, give --hold-out 0");
        }
        let open_set = |path: &PathBuf| {
            config.corpus = vec![path.clone()];
            if config.reads_sequences() || self.sequences.are_given() {
                Benchmark::held_out(&config)
            } else {
                Benchmark::open(path)
            }
        };
        let sets = self.files.iter().map(open_set).collect::<Result<Vec<_>>>()?;
        let mut protocol = Protocol::default();
        protocol.top = self.top.get();
        protocol.cut_off = self.cut_off;
        protocol.multiply = self.multiply;
        protocol.baselines = self.details;
        protocol.unknown_words = self.unknown_words;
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
                Some(vectors) => sets.iter().map(|set| set.evaluate(vectors, &protocol)).collect(),
                None => {
                    let encoder = self.encoder_flags.open(path, None, Shown::DownloadsAndTexts, console)?;
                    sets.iter().map(|set| set.evaluate_encoder(&encoder, &protocol)).collect::<Result<_>>()?
                }
            };
            scored.extend(evaluations.into_iter().map(|evaluation| Scored { model: name.clone(), evaluation }));
        }
        let detail = if self.details { Detail::Sections } else { Detail::WholeSets };
        if scored.iter().any(|one| one.evaluation.score.is_some()) {
            console.print(&scored, || comparison(&scored, sets.len(), detail))?;
        }
        match scored.iter().find_map(|one| one.evaluation.problem()) {
            Some(problem) => Err(Error::Data(problem)),
            None => Ok(()),
        }
    }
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
        // The other scores of items name their own measures.
        let has_own_measure = scored.kind == Kind::NextItem && name.starts_with(' ');
        vec![
            name,
            if has_own_measure { String::new() } else { scored.measure.clone() },
            score.map_or("none".into(), |score| format!("{score:.3}")),
            interval.map_or("none".into(), |[low, high]| format!("{low:.3} to {high:.3}")),
            coverage(used, total),
            if scored.cut_off == 0 { "none".into() } else { scored.cut_off.to_string() },
        ]
    };
    let name = std::path::Path::new(&scored.file)
        .file_name()
        .map_or(scored.file.clone(), |name| name.to_string_lossy().into_owned());
    let sections =
        scored.sections.iter().filter(|_| detail == Detail::Sections).map(|part| (format!("  : {}", part.name), part));
    let parts = sections.chain(scored.alternatives.iter().map(|part| (format!("  {}", part.name), part)));
    let parts = parts.map(|(name, part)| row(name, part.score, part.interval, part.used, part.total));
    [row(name, scored.score, scored.interval, scored.used, scored.total)].into_iter().chain(parts).collect()
}

/// The rows of a table of scores, or none.
pub fn scores(scored: &[Evaluation], detail: Detail) -> Vec<Vec<String>> {
    scored.first().map(|_| head()).into_iter().chain(scored.iter().flat_map(|one| rows(one, detail))).collect()
}
