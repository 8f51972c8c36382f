//! A sweep's results, grouped over seeds. All runs are scored on the words that they all have.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{Sweep, SweepRun};
use crate::analysis::eval::{CommonWords, Protocol};
use crate::basics::error::Result;
use crate::basics::files::{Cell, ColumnKind, save_table};
use crate::embeddings::model::Model;
use crate::embeddings::vectors::Vectors;

/// The keys that change how a loss falls, but not what it is the loss of.
const KEYS_THAT_LOSS_COMPARES: [&str; 11] = [
    "seed",
    "dim",
    "epochs",
    "learning-rate",
    "final-rate",
    "batch-size",
    "shared-negatives",
    "damping",
    "precision",
    "device",
    "reproducible",
];

/// The settings of a sweep, best first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The swept keys, less `seed`.
    pub keys: Vec<String>,
    /// `mean` and then each evaluation set, if there are any, and `loss`.
    pub measures: Vec<String>,
    /// For each evaluation set, how much of it the scores rest on.
    pub coverage: Vec<Coverage>,
    /// Ranked by the first measure.
    pub groups: Vec<Group>,
    /// Where this table is saved.
    pub csv: PathBuf,
}

/// The part of an evaluation set that every run of a sweep is asked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The set's name.
    pub set: String,
    /// Items whose words every finished run has.
    pub used: usize,
    /// Items in the set, once a run has finished.
    pub total: usize,
}

/// Runs that differ only in their seed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// One for each key.
    pub values: Vec<String>,
    /// The models of the finished runs.
    pub models: Vec<PathBuf>,
    /// Runs in the grid, finished or not.
    pub planned: usize,
    /// One for each measure, where any run has it.
    pub results: Vec<Option<Spread>>,
    /// For each evaluation set, the items whose words these runs have. Empty if none has finished.
    pub known: Vec<usize>,
}

/// A measure over seeds.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The sample standard deviation, from two runs on.
    pub deviation: Option<f64>,
}

impl Spread {
    fn of(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let deviation = (values.len() > 1).then(|| (squares / (count - 1.0)).sqrt());
        (!values.is_empty()).then_some(Self { mean, deviation })
    }
}

pub fn rank(sweep: &Sweep) -> Result<Ranking> {
    let has_sets = !sweep.sets.is_empty();
    let mut measures: Vec<String> = has_sets.then(|| "mean".into()).into_iter().collect();
    measures.extend(sweep.sets.iter().map(|(name, _)| name.clone()));
    measures.push("loss".into());

    let finished: Vec<bool> = sweep.runs.iter().map(SweepRun::is_finished).collect();
    let protocol = common_protocol(sweep, &finished)?;
    let unasked = |(name, _): &(String, _)| Coverage { set: name.clone(), used: 0, total: 0 };
    let mut coverage: Vec<Coverage> = sweep.sets.iter().map(unasked).collect();

    let mut groups = Vec::new();
    for runs in runs_by_values(sweep) {
        let mut group = Group {
            values: without_seed(sweep, &sweep.runs[runs[0]].values),
            models: Vec::new(),
            planned: runs.len(),
            results: Vec::new(),
            known: Vec::new(),
        };
        let mut by_measure = vec![Vec::new(); measures.len()];
        for run in runs.iter().filter(|&&run| finished[run]).map(|&run| &sweep.runs[run]) {
            let (model, vectors) = open(run)?;
            let scored: Vec<_> = sweep.sets.iter().map(|(_, set)| set.evaluate(&vectors, &protocol)).collect();
            let mut values: Vec<Option<f64>> = scored.iter().map(|one| one.score).collect();
            if has_sets {
                // A set that cannot be scored counts as 0.
                values.insert(0, Some(values.iter().flatten().sum::<f64>() / scored.len() as f64));
            }
            values.push(model.training().losses.last().copied());
            for (all, value) in by_measure.iter_mut().zip(values) {
                all.extend(value);
            }
            for (coverage, one) in coverage.iter_mut().zip(&scored) {
                coverage.used = one.used;
                coverage.total = one.total;
            }
            group.known = sweep.sets.iter().map(|(_, set)| set.known_items(&vectors, &Protocol::default())).collect();
            group.models.extend(run.config.output.clone());
        }
        group.results = by_measure.iter().map(|values| Spread::of(values)).collect();
        groups.push(group);
    }

    let badness = |group: &Group| match group.results[0] {
        None => f64::INFINITY,
        Some(score) if has_sets => -score.mean,
        Some(loss) => loss.mean,
    };
    groups.sort_by(|a, b| badness(a).total_cmp(&badness(b)));
    if !has_sets && let Some(key) = sweep.keys.iter().find(|key| !KEYS_THAT_LOSS_COMPARES.contains(&key.as_str())) {
        tracing::warn!("the ranking is by loss, but {key} changes what the loss measures; give eval sets to rank by");
    }
    Ok(Ranking {
        keys: without_seed(sweep, &sweep.keys),
        measures,
        coverage,
        groups,
        csv: sweep.folder.join(super::RESULTS),
    })
}

fn open(run: &SweepRun) -> Result<(Model, Vectors)> {
    let model = Model::open(run.config.output.clone().unwrap_or_default())?;
    let vectors = Vectors::of(&model, model.default_matrix())?;
    Ok((model, vectors))
}

/// Asks only about the words that every finished run has.
fn common_protocol(sweep: &Sweep, finished: &[bool]) -> Result<Protocol> {
    let mut common = CommonWords::default();
    if !sweep.sets.is_empty() {
        for (run, _) in sweep.runs.iter().zip(finished).filter(|&(_, &finished)| finished) {
            common.add(&open(run)?.1, &Protocol::default());
        }
    }
    Ok(Protocol { within: Some(Arc::new(common)), ..Protocol::default() })
}

/// Leaves the seed out of a list that has an entry for each swept key.
fn without_seed(sweep: &Sweep, entries: &[String]) -> Vec<String> {
    entries.iter().zip(&sweep.keys).filter(|(_, key)| *key != "seed").map(|(entry, _)| entry.clone()).collect()
}

/// The numbers of the runs, in groups that differ only in their seed.
fn runs_by_values(sweep: &Sweep) -> Vec<Vec<usize>> {
    let mut places = foldhash::HashMap::default();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (number, run) in sweep.runs.iter().enumerate() {
        let place = *places.entry(without_seed(sweep, &run.values)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(number);
    }
    groups
}

impl Ranking {
    pub(super) fn save(&self) -> Result<()> {
        let mut head = vec!["rank".to_owned()];
        head.extend(self.keys.iter().cloned());
        head.extend(["finished".into(), "planned".into()]);
        for measure in &self.measures {
            head.extend([measure.clone(), format!("{measure} sd")]);
        }
        for Coverage { set, .. } in &self.coverage {
            head.extend(["used", "known", "total"].map(|count| format!("{set} {count}")));
        }

        let decimal = |number: Option<f64>| number.map_or_else(String::new, |number| format!("{number:.6}"));
        let mut rows = Vec::new();
        for (rank, group) in (1..).zip(&self.groups) {
            let mut row = vec![format!("{rank}")];
            row.extend(group.values.iter().cloned());
            row.extend([group.models.len().to_string(), group.planned.to_string()]);
            for result in &group.results {
                row.push(decimal(result.map(|result| result.mean)));
                row.push(decimal(result.and_then(|result| result.deviation)));
            }
            for (set, coverage) in self.coverage.iter().enumerate() {
                row.push(coverage.used.to_string());
                row.push(group.known.get(set).map_or_else(String::new, usize::to_string));
                row.push(coverage.total.to_string());
            }
            rows.push(row);
        }
        let columns: Vec<_> = head.iter().map(|name| (name.as_str(), ColumnKind::Text)).collect();
        save_table(&self.csv, &columns, |table| {
            rows.iter()
                .try_for_each(|row| table.add(&row.iter().map(|cell| Cell::Text(cell.as_bytes())).collect::<Vec<_>>()))
        })
        .map(drop)
    }
}
