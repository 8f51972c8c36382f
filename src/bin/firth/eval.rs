//! `firth eval`.

use std::path::PathBuf;

use clap::Args;
use firth::{Benchmark, Evaluation, Kind, Protocol, Result};
use serde::Serialize;

use crate::console::{Console, table};
use crate::source::{self, Source};

#[derive(Args)]
pub struct Eval {
    #[command(flatten)]
    source: Source,

    /// Word pairs, analogies or choices in their original layouts; the content decides which
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Score this model too, in the same table; may be repeated
    #[arg(long, value_name = "MODEL")]
    compare: Vec<PathBuf>,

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
}

#[derive(Serialize)]
struct Scored {
    model: String,
    #[serde(flatten)]
    evaluation: Evaluation,
}

impl Eval {
    pub fn run(self, console: &Console) -> Result<()> {
        let sets = self.files.iter().map(Benchmark::open).collect::<Result<Vec<_>>>()?;
        let mut protocol = Protocol::default();
        (protocol.cut_off, protocol.multiply, protocol.baselines, protocol.unknown_words) =
            (self.cut_off, self.multiply, self.details, self.unknown_words);
        let models = [vec![self.source.model], self.compare].concat();
        let mut scored = Vec::new();
        for (path, model) in models.iter().zip(source::names(&models)) {
            let vectors = self.source.part.open(path)?;
            scored.extend(
                sets.iter().map(|set| Scored { model: model.clone(), evaluation: set.evaluate(&vectors, &protocol) }),
            );
        }
        console.print(&scored, || {
            let mut all = vec![[vec!["model".into()], head()].concat()];
            for one in (0..sets.len()).flat_map(|set| scored[set..].iter().step_by(sets.len())) {
                all.extend(
                    rows(&one.evaluation, self.details).into_iter().map(|row| [vec![one.model.clone()], row].concat()),
                );
            }
            table(all.into_iter().map(|row| row.into_iter().skip(usize::from(models.len() == 1))))
        })
    }
}

fn head() -> Vec<String> {
    ["set", "measure", "score", "95% interval", "coverage", "cut-off"].map(String::from).to_vec()
}

fn rows(scored: &Evaluation, with_sections: bool) -> Vec<Vec<String>> {
    let row = |name: String, score: Option<f64>, interval: Option<[f64; 2]>, used: usize, total: usize| {
        vec![
            name,
            if scored.kind == Kind::Similarity { "Spearman" } else { "accuracy" }.into(),
            score.map_or("none".into(), |score| format!("{score:.3}")),
            interval.map_or("none".into(), |[low, high]| format!("{low:.3} to {high:.3}")),
            format!("{used} of {total} ({:.0}%)", 100.0 * used as f64 / total as f64),
            scored.cut_off.to_string(),
        ]
    };
    let name = std::path::Path::new(&scored.file)
        .file_name()
        .map_or(scored.file.clone(), |name| name.to_string_lossy().into_owned());
    let sections = scored.sections.iter().filter(|_| with_sections).map(|part| (format!("  : {}", part.name), part));
    let parts = sections.chain(scored.alternatives.iter().map(|part| (format!("  {}", part.name), part)));
    let parts = parts.map(|(name, part)| row(name, part.score, part.interval, part.used, part.total));
    [row(name, scored.score, scored.interval, scored.used, scored.total)].into_iter().chain(parts).collect()
}

/// The rows of a table of scores, or none.
pub fn scores(scored: &[Evaluation], with_sections: bool) -> Vec<Vec<String>> {
    scored.first().map(|_| head()).into_iter().chain(scored.iter().flat_map(|one| rows(one, with_sections))).collect()
}
