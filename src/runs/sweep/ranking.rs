//! A sweep's results, grouped over seeds. All runs are scored on the words that they all have.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{Sweep, SweepRun};
use crate::analysis::eval::{CommonWords, Protocol};
use crate::basics::error::{Error, Result, quote, quote_all};
use crate::basics::files::{Cell, ColumnKind, save_table};
use crate::embeddings::model::Model;
use crate::embeddings::vectors::Vectors;
use crate::runs::train::read_metrics;

const LOSS: &str = "loss";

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
    /// For each of those, its values in the order of the file.
    pub values: Vec<Vec<String>>,
    /// `mean` and each set's name with each of its measures, if there are sets; the caller's own scores; and `loss`.
    pub measures: Vec<String>,
    /// The one of those that ranks.
    pub ranked_by: String,
    /// What methods without vectors score, each after its set's name and its own.
    pub baselines: Vec<(String, f64)>,
    /// For each evaluation set, how much of it the scores rest on.
    pub coverage: Vec<Coverage>,
    /// The best first.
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
    /// Where the last of them trained.
    pub device: String,
    /// The version of firth that trained it, if its metrics are still there.
    pub version: String,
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

/// A run's scores, each under its measure's name.
type Scores = Vec<(String, Option<f64>)>;

pub fn rank(sweep: &Sweep) -> Result<Ranking> {
    let finished: Vec<bool> = sweep.runs.iter().map(SweepRun::is_finished).collect();
    let protocol = common_protocol(sweep, &finished)?;
    let unasked = |(name, _): &(String, _)| Coverage { set: name.clone(), used: 0, total: 0 };
    let mut ranking = Ranking {
        keys: without_seed(sweep, &sweep.keys),
        values: Vec::new(),
        measures: Vec::new(),
        ranked_by: String::new(),
        baselines: Vec::new(),
        coverage: sweep.sets.iter().map(unasked).collect(),
        groups: Vec::new(),
        csv: sweep.folder.join(super::RESULTS),
    };
    let mut scores_of_groups: Vec<Scores> = Vec::new();
    for runs in runs_by_values(sweep) {
        let (models, results, known, device, version) = Default::default();
        let values = without_seed(sweep, &sweep.runs[runs[0]].values);
        ranking.values.resize(values.len(), Vec::new());
        for (all, value) in ranking.values.iter_mut().zip(&values).filter(|(all, value)| !all.contains(value)) {
            all.push(value.clone());
        }
        let mut group = Group { values, models, planned: runs.len(), results, known, device, version };
        let mut scores = Scores::new();
        for run in runs.iter().filter(|&&run| finished[run]).map(|&run| &sweep.runs[run]) {
            scores.extend(score(sweep, run, &protocol, &mut group, &mut ranking)?);
        }
        for (name, _) in &scores {
            if !ranking.measures.contains(name) && name != LOSS {
                ranking.measures.push(name.clone());
            }
        }
        ranking.groups.push(group);
        scores_of_groups.push(scores);
    }
    ranking.measures.push(LOSS.into());
    for (group, scores) in ranking.groups.iter_mut().zip(scores_of_groups) {
        let of = |name: &String| {
            scores.iter().filter(|score| score.0 == *name).filter_map(|score| score.1).collect::<Vec<_>>()
        };
        group.results = ranking.measures.iter().map(|name| Spread::of(&of(name))).collect();
    }

    let wanted = if finished.contains(&true) { sweep.runs[0].config.run.rank_by.as_deref() } else { None };
    let lowest = wanted.and_then(|wanted| wanted.strip_prefix("lowest "));
    let by = lowest.or(wanted).map_or(Ok(0), |wanted| find_measure(&ranking.measures, wanted))?;
    ranking.ranked_by.clone_from(&ranking.measures[by]);
    let sign = if lowest.is_some() || ranking.ranked_by.ends_with(LOSS) { 1.0 } else { -1.0 };
    let badness =
        |group: &Group| (group.models.is_empty(), group.results[by].map_or(f64::INFINITY, |spread| sign * spread.mean));
    ranking.groups.sort_by(|a, b| badness(a).partial_cmp(&badness(b)).unwrap_or(std::cmp::Ordering::Equal));
    let other_key = sweep.keys.iter().find(|key| !KEYS_THAT_LOSS_COMPARES.contains(&key.as_str()));
    if let Some(key) = other_key
        && ranking.ranked_by == LOSS
        && finished.contains(&true)
    {
        tracing::warn!("the ranking is by loss, but {key} changes what the loss measures; give eval sets to rank by");
    }
    Ok(ranking)
}

/// Notes all else that it finds of the run in its group and in the ranking.
fn score(
    sweep: &Sweep,
    run: &SweepRun,
    protocol: &Protocol,
    group: &mut Group,
    ranking: &mut Ranking,
) -> Result<Scores> {
    let (model, vectors) = open(run)?;
    let (mut scores, mut sum) = (Scores::new(), 0.0);
    for ((name, set), coverage) in sweep.sets.iter().zip(&mut ranking.coverage) {
        let scored = set.evaluate(&vectors, protocol);
        // A set that cannot be scored counts as 0.
        sum += scored.score.unwrap_or(0.0);
        scores.extend(scored.measures().map(|(measure, score)| (format!("{name} {measure}"), score)));
        coverage.used = scored.used;
        coverage.total = scored.total;
        for baseline in
            scored.alternatives.iter().filter(|baseline| scored.kind.has_measures() && baseline.name.contains(','))
        {
            let label = format!("{name}: {}", baseline.name);
            if ranking.baselines.iter().all(|(earlier, _)| *earlier != label) {
                ranking.baselines.extend(baseline.score.map(|score| (label, score)));
            }
        }
    }
    if !sweep.sets.is_empty() {
        scores.insert(0, ("mean".into(), Some(sum / sweep.sets.len() as f64)));
    }
    for (name, value) in run.scores()? {
        let is_taken = name == LOSS || scores.iter().any(|(taken, _)| *taken == name);
        scores.push((if is_taken { format!("own {name}") } else { name }, value.as_f64()));
    }
    scores.push((LOSS.into(), model.training().losses.last().copied()));
    group.known = sweep.sets.iter().map(|(_, set)| set.known_items(&vectors, &Protocol::default())).collect();
    group.models.extend(run.config.output.clone());
    group.device.clone_from(&model.training().device);
    group.version = read_metrics(&run.file("jsonl")).map(|(_, version)| version).unwrap_or_default();
    Ok(scores)
}

/// By its whole name, by its set alone, which means that set's main measure, or by a measure that only one set has.
fn find_measure(measures: &[String], wanted: &str) -> Result<usize> {
    let (names, lower): (Vec<String>, _) =
        (measures.iter().map(|name| name.to_lowercase()).collect(), wanted.to_lowercase());
    let by_measure: Vec<usize> = (0..names.len()).filter(|&at| names[at].ends_with(&format!(" {lower}"))).collect();
    let by_set = || names.iter().position(|name| name.starts_with(&format!("{lower} ")));
    let only = if let [only] = by_measure[..] { Some(only) } else { None };
    names.iter().position(|name| *name == lower).or_else(by_set).or(only).ok_or_else(|| {
        Error::Setting(format!(
            "rank-by is {}, but must be one of {}; the runs are kept",
            quote(wanted),
            quote_all(measures.iter())
        ))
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
        head.extend(["device".into(), "version".into()]);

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
            row.extend([group.device.clone(), group.version.clone()]);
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
