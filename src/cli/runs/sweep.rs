//! `firth sweep`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::{ArgMatches, Args};
use serde_json::json;

use crate::cli::terminal::console::{Console, table};
use crate::{Config, Coverage, Error, Group, Ranking, Result, Spread, SweepRun};

#[derive(Args)]
pub struct Sweep {
    /// A config with a [sweep] table
    #[arg(value_name = "FILE.toml")]
    file: PathBuf,

    /// Take every Nth run, starting at the Ith; I may count from 0 or from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: (usize, usize),

    /// List the runs, and train none
    #[arg(long)]
    dry_run: bool,

    /// Score each model with this program, which gets its path last, and prints a JSON object of numbers; give it last
    #[arg(long, value_name = "PROGRAM", num_args = 1.., allow_hyphen_values = true)]
    score_with: Vec<OsString>,

    #[command(flatten)]
    flags: Config,
}

fn shard(text: &str) -> std::result::Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    parts.filter(|&(index, count)| count > 0 && index <= count).ok_or("expected I/N with I at most N, such as 2/8")
}

impl Sweep {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        let sweep = crate::Sweep::open(&self.file, |config| {
            crate::cli::arguments::job::apply_typed(config, &self.flags, matches)
        })?;
        let ((index, count), total) = (self.shard, sweep.runs().len());
        let mut failed = Vec::new();
        let own_runs = (1..).zip(sweep.runs()).filter(|(number, _)| number % count == index % count);
        if self.dry_run {
            // It goes only if it is empty.
            let _ = std::fs::remove_dir(sweep.folder());
            return list(own_runs, console);
        }
        for (number, run) in own_runs {
            let is_finished = run.is_finished();
            tracing::info!("run {number} of {total}{}: {}", if is_finished { " is finished" } else { "" }, run.name);
            let trained =
                if is_finished { Ok(()) } else { crate::cli::runs::train::train(&run.config, console).map(drop) };
            match trained.and_then(|()| score_with(&self.score_with, run)) {
                Ok(()) => {}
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
            let tables = [rows(&ranking), baseline_rows(&ranking), coverage_rows(&ranking)];
            tables.into_iter().filter(|rows| rows.len() > 1).map(table).collect::<Vec<_>>().join("\n")
        })?;
        tracing::info!(
            "ranked by {}; saved {}, with best.firth and best.toml",
            ranking.ranked_by,
            ranking.csv.display()
        );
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

fn list<'a>(runs: impl Iterator<Item = (usize, &'a SweepRun)>, console: &Console) -> Result<()> {
    let (mut records, mut rows) = (Vec::new(), vec![["run", "settings", "state"].map(String::from)]);
    for (number, run) in runs {
        let is_finished = run.is_finished();
        records
            .push(json!({ "run": number, "settings": run.name, "finished": is_finished, "model": run.config.output }));
        rows.push([number.to_string(), run.name.clone(), if is_finished { "finished" } else { "to do" }.into()]);
    }
    console.print(&records, || table(rows))
}

/// It does nothing without a program.
fn score_with(command: &[OsString], run: &SweepRun) -> Result<()> {
    let Some((program, arguments)) = command.split_first() else { return Ok(()) };
    // If it fails, an earlier program's scores must not pass for its own.
    run.save_scores(&Default::default())?;
    let mut started = Command::new(program);
    started.args(arguments).args(&run.config.output).stdin(Stdio::null()).stderr(Stdio::inherit());
    let name = program.display();
    let done = started.output().map_err(|error| Error::Setting(format!("cannot start {name}: {error}")))?;
    if !done.status.success() {
        return Err(Error::Data(format!("{name} ended with {}", done.status)));
    }
    let printed = String::from_utf8_lossy(&done.stdout);
    let last = printed.trim().lines().last().unwrap_or_default();
    let scores = serde_json::from_str(&printed).or_else(|_| serde_json::from_str(last)).map_err(|_| {
        Error::Data(format!("{name} must end by printing a JSON object of numbers, but printed {}", crate::quote(last)))
    })?;
    run.save_scores(&scores)
}

pub fn baseline_rows(ranking: &Ranking) -> Vec<Vec<String>> {
    let rows = ranking.baselines.iter().map(|(name, score)| vec![name.clone(), format!("{score:.3}")]);
    [vec!["baseline".into(), "score".into()]].into_iter().chain(rows).collect()
}

pub fn rows(ranking: &Ranking) -> Vec<Vec<String>> {
    let cell = |result: &Option<Spread>| match result {
        Some(Spread { mean, deviation: Some(deviation), .. }) => format!("{mean:.3} ± {deviation:.3}"),
        Some(Spread { mean, .. }) => format!("{mean:.3}"),
        None => "none".into(),
    };
    // The mean of one set is that set's score.
    let first = usize::from(ranking.coverage.len() == 1 && ranking.measures[0] == "mean");
    let row = |(rank, group): (usize, &Group)| {
        let runs = format!("{}/{}", group.models.len(), group.planned);
        [vec![rank.to_string()], group.values.clone(), vec![runs], group.results[first..].iter().map(cell).collect()]
            .concat()
    };
    let head =
        [vec!["rank".into()], ranking.keys.clone(), vec!["runs".into()], ranking.measures[first..].to_vec()].concat();
    [head].into_iter().chain((1..).zip(&ranking.groups).map(row)).collect()
}

/// The share of each set that all runs are scored on, and the share whose words each group has. None if all is used.
pub fn coverage_rows(ranking: &Ranking) -> Vec<Vec<String>> {
    if ranking.coverage.iter().all(|set| set.used == set.total) {
        return Vec::new();
    }
    let row = |name: String, counts: Vec<usize>| {
        let share = |(set, coverage): (usize, &Coverage)| match counts.get(set) {
            Some(&count) => crate::cli::analysis::eval::coverage(count, coverage.total),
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
