//! A sweep's results, grouped over seeds.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use super::Sweep;
use crate::Result;
use crate::eval::Protocol;
use crate::files::as_text;
use crate::vectors::Vectors;

/// The settings of a sweep, best first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The swept keys, less `seed`.
    pub keys: Vec<String>,
    /// `mean` and then each evaluation set, if there are any, and `loss`.
    pub measures: Vec<String>,
    /// Ranked by the first measure.
    pub groups: Vec<Group>,
    /// Where this table is saved.
    pub csv: PathBuf,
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

fn spread(values: impl Iterator<Item = f64>) -> Option<Spread> {
    let values: Vec<f64> = values.collect();
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let deviation = (values.len() > 1)
        .then(|| (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64).sqrt());
    (!values.is_empty()).then_some(Spread { mean, deviation })
}

pub fn rank(sweep: &Sweep) -> Result<Ranking> {
    let unseeded = |values: &[String]| -> Vec<String> {
        values.iter().zip(&sweep.keys).filter(|(_, key)| *key != "seed").map(|(value, _)| value.clone()).collect()
    };
    let mut measures: Vec<String> = sweep.sets.iter().map(|(name, _)| name.clone()).chain(["loss".into()]).collect();
    let scored = !sweep.sets.is_empty();
    if scored {
        measures.insert(0, "mean".into());
    }

    let mut groups: Vec<(Group, Vec<Vec<Option<f64>>>)> = Vec::new();
    for run in &sweep.runs {
        let values = unseeded(&run.values);
        let at = groups.iter().position(|(group, _)| group.values == values).unwrap_or_else(|| {
            groups.push((Group { values, models: Vec::new(), planned: 0, results: Vec::new() }, Vec::new()));
            groups.len() - 1
        });
        let (group, rows) = &mut groups[at];
        group.planned += 1;
        let Some(model) = run.model() else { continue };
        let vectors = Vectors::of(&model, model.default_matrix())?;
        let scores: Vec<Option<f64>> =
            sweep.sets.iter().map(|(_, set)| set.evaluate(&vectors, &Protocol::default()).score).collect();
        // A set that cannot be scored counts as 0, or a run would gain by knowing fewer words.
        let mean = scored.then(|| Some(scores.iter().flatten().sum::<f64>() / scores.len() as f64));
        rows.push(mean.into_iter().chain(scores).chain([model.training().losses.last().copied()]).collect());
        group.models.extend(run.config.output.clone());
    }

    let summarise = |(group, rows): (Group, Vec<Vec<Option<f64>>>)| Group {
        results: (0..measures.len()).map(|at| spread(rows.iter().filter_map(|row| row[at]))).collect(),
        ..group
    };
    let mut groups: Vec<Group> = groups.into_iter().map(summarise).collect();
    let badness =
        |group: &Group| group.results[0].map_or(f64::INFINITY, |first| if scored { -first.mean } else { first.mean });
    groups.sort_by(|a, b| badness(a).total_cmp(&badness(b)));
    Ok(Ranking { keys: unseeded(&sweep.keys), measures, groups, csv: sweep.folder.join("results.csv") })
}

impl Ranking {
    pub(super) fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let measures = self.measures.iter().flat_map(|name| [name.clone(), format!("{name} sd")]);
        writer.write_record(
            ["rank".into()]
                .into_iter()
                .chain(self.keys.clone())
                .chain(["finished".into(), "planned".into()])
                .chain(measures)
                .map(as_text),
        )?;
        for (rank, group) in (1..).zip(&self.groups) {
            let numbers = group
                .results
                .iter()
                .flat_map(|result| [result.map(|result| result.mean), result.and_then(|result| result.deviation)]);
            let numbers = numbers.map(|number| number.map_or_else(String::new, |number| format!("{number:.6}")));
            let counts = [group.models.len(), group.planned].map(|count| count.to_string());
            writer.write_record(
                [format!("{rank}")].into_iter().chain(group.values.clone()).chain(counts).chain(numbers).map(as_text),
            )?;
        }
        writer.flush()
    }
}
