//! `firth report`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use crate::cli::analysis::{eval, plot};
use crate::cli::arguments::output::check_outputs;
use crate::cli::arguments::source::names;
use crate::cli::embeddings::inspect;
use crate::cli::runs::sweep;
use crate::cli::terminal::console::Console;
use crate::{Benchmark, Error, Figure, Group, Model, Page, Protocol, Ranking, Result, Sweep, Vectors};

/// More curves beside a baseline would share colours.
const CURVES: usize = 7;

#[derive(Args)]
pub struct Report {
    /// A model, a vector file, or a sweep's folder or FILE.toml
    subject: PathBuf,

    /// Where to save the page
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,

    /// Score the model, or a sweep's best, on these sets
    #[arg(long, value_name = "FILE", num_args = 1..)]
    eval: Vec<PathBuf>,

    /// Draw a model's scores by epoch from this file of `train --metrics`; a sweep has its own
    #[arg(long, value_name = "FILE")]
    metrics: Option<PathBuf>,

    /// How many of the most frequent words the map has, up to 20000
    #[arg(long, value_name = "N", default_value = "3000")]
    words: usize,
}

impl Report {
    pub fn run(self, console: &Console) -> Result<()> {
        crate::files::check_ending(&self.output, "html", "a web page")?;
        let answers: Vec<PathBuf> = self.eval.iter().flat_map(|set| crate::files::answer_files(set)).collect();
        check_outputs(
            console,
            [&self.output],
            self.eval.iter().chain(&answers).chain(&self.metrics).chain([&self.subject]),
        )?;
        let mut metrics: Vec<PathBuf> = self.metrics.iter().cloned().collect();
        let sets = self.eval.iter().map(Benchmark::open).collect::<Result<Vec<_>>>()?;
        let mut page = Page::new(&self.subject.file_name().unwrap_or_default().to_string_lossy());
        let (mut models, mut labels, mut whose) =
            (vec![self.subject.clone()], names(std::slice::from_ref(&self.subject)), "");
        let is_config = self.subject.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        if is_config || self.subject.join("sweep.toml").exists() {
            let sweep = Sweep::open(&self.subject, |_| Ok(()))?;
            sweep.runs()[0].config.check_output(&self.output)?;
            check_outputs(console, [&self.output], sweep.runs().iter().flat_map(|run| &run.config.output))?;
            let ranking = sweep.ranking()?;
            let tables = [sweep::rows(&ranking), sweep::baseline_rows(&ranking), sweep::coverage_rows(&ranking)];
            for (title, rows) in
                [&format!("Ranking by {}", ranking.ranked_by), "Baselines", "Coverage"].iter().zip(tables)
            {
                if rows.len() > 1 {
                    page.table(title, &rows);
                }
            }
            page.figures("Scores by setting", &by_setting(&ranking));
            (models, labels) = ranking
                .groups
                .iter()
                .filter_map(|group| Some((group.models.first()?.clone(), label(&ranking, group, None))))
                .unzip();
            whose = " of the best run";
            metrics = models.iter().map(|model: &PathBuf| model.with_extension("jsonl")).collect();
        }
        page.figures("Scores by epoch", &by_epoch(&labels, &metrics, self.metrics.is_some())?);
        let best = models
            .first()
            .ok_or_else(|| Error::Data("no run of this sweep has finished; start it with `firth sweep`".into()))?;
        let vectors = Vectors::open(best)?;
        page.map(&format!("Map{whose}"), &vectors, self.words)?;
        if !sets.is_empty() {
            let protocol = Protocol { baselines: true, ..Default::default() };
            page.table(
                &format!("Scores{whose}"),
                &eval::scores(
                    &sets.iter().map(|set| set.evaluate(&vectors, &protocol)).collect::<Vec<_>>(),
                    eval::Detail::Sections,
                ),
            );
        }
        if Model::recognises(best)? {
            let curves: Vec<_> = plot::losses(labels, &models)?
                .into_iter()
                .filter(|(_, losses)| !losses.is_empty())
                .take(CURVES)
                .collect();
            if !curves.is_empty() {
                page.figure("Training", &Figure::losses(&curves)?);
            }
        }
        let facts = inspect::describe(&inspect::facts(best)?, "").into_iter().map(Vec::from);
        page.table(
            &format!("Settings{whose}"),
            &[vec!["key".into(), "value".into()]].into_iter().chain(facts).collect::<Vec<_>>(),
        );
        page.save(&self.output)?;
        console.print(&json!({ "output": self.output.display().to_string() }), || {
            format!("saved {}\n", self.output.display())
        })
    }
}

/// A group's settings, but for the key at one place.
fn label(ranking: &Ranking, group: &Group, without: Option<usize>) -> String {
    let pairs = ranking.keys.iter().zip(&group.values).enumerate().filter(|(at, _)| Some(*at) != without);
    pairs.map(|(_, (key, value))| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

/// For each score and each swept key: a line for each of the best choices of the other keys.
fn by_setting(ranking: &Ranking) -> Vec<Figure> {
    let mut figures = Vec::new();
    for (measure, name) in ranking.measures.iter().enumerate() {
        let is_only_set = name == "mean" && ranking.coverage.len() == 1;
        if is_only_set || name == "loss" && ranking.ranked_by != *name {
            continue;
        }
        for (key, ticks) in ranking.values.iter().enumerate().filter(|(_, ticks)| ticks.len() > 1) {
            let mut lines: Vec<(String, Vec<Option<[f64; 2]>>)> = Vec::new();
            for group in &ranking.groups {
                let own = label(ranking, group, Some(key));
                if lines.len() < CURVES && lines.iter().all(|(name, _)| *name != own) {
                    lines.push((own.clone(), vec![None; ticks.len()]));
                }
                let place = ticks.iter().position(|tick| *tick == group.values[key]);
                if let Some(((_, values), place)) = lines.iter_mut().find(|(name, _)| *name == own).zip(place) {
                    values[place] = group.results[measure].map(|own| [own.mean, own.deviation.unwrap_or(0.0)]);
                }
            }
            for (baseline, score) in &ranking.baselines {
                // "topics.txt: TF-IDF, accuracy" belongs with "topics.txt accuracy".
                let parts = baseline.rsplit_once(": ").and_then(|(set, rest)| Some((set, rest.split_once(", ")?)));
                if let Some((set, (method, its_measure))) = parts
                    && format!("{set} {its_measure}") == *name
                {
                    lines.push((method.into(), vec![Some([*score, 0.0]); ticks.len()]));
                }
            }
            figures.extend(Figure::lines(name, &ranking.keys[key], ticks, &lines));
        }
    }
    figures
}

/// For each set: a line for each of the first runs. Unless they `are_named`, files that are gone are passed over.
fn by_epoch(labels: &[String], metrics: &[PathBuf], are_named: bool) -> Result<Vec<Figure>> {
    let mut runs = Vec::new();
    for (label, path) in labels.iter().zip(metrics).filter(|(_, path)| are_named || path.exists()).take(CURVES) {
        runs.push((label, crate::runs::train::read_metrics(path)?.0));
    }
    let of_set = |(set, (name, _)): (usize, &(String, _))| {
        let mut lines = Vec::new();
        for (label, curves) in &runs {
            let values = curves.get(set).into_iter().flat_map(|(_, scores)| scores);
            lines.push(((*label).clone(), values.map(|score| score.map(|own| [own, 0.0])).collect()));
        }
        Figure::lines(name, "epoch", &[], &lines)
    };
    Ok(runs.first().into_iter().flat_map(|(_, curves)| curves.iter().enumerate()).filter_map(of_set).collect())
}
