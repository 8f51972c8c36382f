//! `firth sweep`.

use std::path::PathBuf;

use clap::{ArgMatches, Args};
use firth::{Config, Coverage, Error, Group, Ranking, Result, RunOptions, Spread};

use crate::terminal::console::{Console, table};

#[derive(Args)]
pub struct Sweep {
    /// A config with a [sweep] table
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,

    /// Take every Nth run, starting at the Ith; I may count from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: (usize, usize),

    #[command(flatten)]
    input: firth::Input,

    #[command(flatten)]
    run: RunOptions,
}

fn shard(text: &str) -> std::result::Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    parts.filter(|&(index, count)| count > 0 && index <= count).ok_or("expected I/N with I at most N, such as 2/8")
}

impl Sweep {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        let mut flags = Config::default();
        flags.input = self.input;
        flags.run = self.run;
        let sweep =
            firth::Sweep::open(&self.file, |config| crate::arguments::job::apply_typed(config, &flags, matches))?;
        let ((index, count), total) = (self.shard, sweep.runs().len());
        let mut failed = Vec::new();
        for (number, run) in (1..).zip(sweep.runs()).filter(|(number, _)| number % count == index % count) {
            if run.is_finished() {
                tracing::info!("run {number} of {total} is finished: {}", run.name);
                continue;
            }
            tracing::info!("run {number} of {total}: {}", run.name);
            match crate::runs::train::train(&run.config, console) {
                Ok(_) => {}
                Err(Error::Interrupted(_)) => {
                    return Err(Error::Interrupted("interrupted; the same command continues the sweep".into()));
                }
                Err(error) => {
                    tracing::warn!("{} failed: {error}", run.name);
                    failed.push(run.name.as_str());
                }
            }
        }
        let ranking = sweep.rank()?;
        console.print(&ranking, || {
            let coverage = if ranking.coverage.is_empty() {
                String::new()
            } else {
                format!("\n{}", table(coverage_rows(&ranking)))
            };
            table(rows(&ranking)) + &coverage
        })?;
        tracing::info!("saved {}", ranking.csv.display());
        if failed.is_empty() {
            Ok(())
        } else {
            Err(Error::Data(format!(
                "{} of {total} runs failed, for the reasons above: {}",
                failed.len(),
                failed.join("; ")
            )))
        }
    }
}

pub fn rows(ranking: &Ranking) -> Vec<Vec<String>> {
    let cell = |result: &Option<Spread>| match result {
        Some(Spread { mean, deviation: Some(deviation), .. }) => format!("{mean:.3} ± {deviation:.3}"),
        Some(Spread { mean, .. }) => format!("{mean:.3}"),
        None => "none".into(),
    };
    let row = |(rank, group): (usize, &Group)| {
        let runs = format!("{}/{}", group.models.len(), group.planned);
        [vec![rank.to_string()], group.values.clone(), vec![runs], group.results.iter().map(cell).collect()].concat()
    };
    let head = [vec!["rank".into()], ranking.keys.clone(), vec!["runs".into()], ranking.measures.clone()].concat();
    [head].into_iter().chain((1..).zip(&ranking.groups).map(row)).collect()
}

/// The share of each set that all runs are scored on, and the share whose words each group has.
pub fn coverage_rows(ranking: &Ranking) -> Vec<Vec<String>> {
    let row = |name: String, counts: Vec<usize>| {
        let share = |(set, coverage): (usize, &Coverage)| match counts.get(set) {
            Some(&count) => crate::analysis::eval::coverage(count, coverage.total),
            None => "none".into(),
        };
        [name].into_iter().chain(ranking.coverage.iter().enumerate().map(share)).collect()
    };
    let head = ["coverage".into()].into_iter().chain(ranking.coverage.iter().map(|coverage| coverage.set.clone()));
    let mut rows =
        vec![head.collect(), row("scored, for all".into(), ranking.coverage.iter().map(|set| set.used).collect())];
    for (rank, group) in (1..).zip(&ranking.groups) {
        rows.push(row(format!("known to rank {rank}"), group.known.clone()));
    }
    rows
}
