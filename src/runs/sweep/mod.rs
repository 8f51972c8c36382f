//! A grid of runs from one config file.

mod places;
mod ranking;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::analysis::eval::Benchmark;
use crate::basics::error::{Error, Result};
use crate::config::{Config, entries};
use crate::embeddings::model::Model;
pub use ranking::{Coverage, Group, Ranking, Spread};

const MAX_RUNS: usize = 10_000;
const RESULTS: &str = "results.csv";

/// The runs that a config's `[sweep]` table describes. Its `output` is their folder.
pub struct Sweep {
    runs: Vec<SweepRun>,
    keys: Vec<String>,
    sets: Vec<(String, Benchmark)>,
    folder: PathBuf,
}

/// One point of the grid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepRun {
    /// Its values, as in `window=2 seed=1`.
    pub name: String,
    /// What to pass to [`train`](crate::runs::train::train). It resumes, and shares the tokenised corpus with the other runs.
    pub config: Config,
    /// The value of each swept key, as text.
    values: Vec<String>,
}

impl SweepRun {
    /// Whether its model is there, and whole.
    pub fn is_finished(&self) -> bool {
        self.config.output.as_ref().is_some_and(|output| Model::open(output).and_then(|model| model.verify()).is_ok())
    }
}

impl Sweep {
    /// Reads a sweep, lets `adjust` change what its runs share, checks them all, and makes their folder.
    pub fn open(path: impl AsRef<Path>, adjust: impl FnOnce(&mut Config) -> Result<()>) -> Result<Self> {
        let path = path.as_ref();
        let mut base = Config::default();
        let grid = base.read(path)?;
        adjust(&mut base)?;
        let refuse = |problem: String| Err(Error::Setting(format!("{}: {problem}", path.display())));
        if grid.is_empty() {
            return refuse("it has no [sweep] table with lists of values, such as window = [2, 5]".into());
        }
        if let Some((key, _)) = grid
            .iter()
            .find(|(key, _)| ["output", "cache", "metrics", "eval", "future", "resume"].contains(&key.as_str()))
        {
            return refuse(format!("{key} cannot be swept; put it above [sweep]"));
        }
        if grid.iter().fold(1usize, |runs, (_, values)| runs.saturating_mul(values.len())) > MAX_RUNS {
            return refuse(format!("its grid has more than {MAX_RUNS} runs"));
        }
        // Weights change the walks, but not which edges are asked about.
        let input = entries(&base.input);
        let changes_questions = |key: &str| {
            input.contains_key(key) || ["corpus", "graph", "directed", "session-gap", "hold-out-by"].contains(&key)
        };
        let is_fixed = |key: &str| key == "hold-out" || base.settings.hold_out > 0.0 && changes_questions(key);
        if let Some((key, _)) = grid.iter().find(|(key, _)| is_fixed(key)) {
            return refuse(format!("{key} cannot be swept, since all runs must be scored on the same held-out part"));
        }
        if grid.iter().all(|(key, _)| !["tokenizer", "token-pattern", "start-from"].contains(&key.as_str())) {
            base.choose_tokenizer()?;
        }
        let names = base
            .run
            .eval
            .iter()
            .chain(&base.run.future)
            .map(|path| path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let sets = names.chain(["held out".into()]).zip(crate::runs::train::open_sets(&base)?).collect();

        if base.run.metrics.is_some() {
            tracing::warn!("metrics is not used: each run of a sweep writes its own, beside its model");
        }
        let folder = base.output.clone().unwrap_or_else(|| path.with_extension("runs"));
        let mut runs = vec![SweepRun { name: String::new(), config: base, values: Vec::new() }];
        for (key, values) in &grid {
            let vary = |(run, value): (&SweepRun, &Value)| {
                let mut run = run.clone();
                run.config.set(key, value.clone())?;
                run.values.push(value.as_str().map_or_else(|| value.to_string(), String::from));
                run.name = format!("{} {key}={}", run.name, run.values[run.values.len() - 1]).trim_start().to_owned();
                Ok(run)
            };
            runs = runs
                .iter()
                .flat_map(|run| values.iter().map(move |value| (run, value)))
                .map(vary)
                .collect::<Result<_>>()?;
        }
        runs.iter_mut().try_for_each(|run| places::name(&run.name, &mut run.config, &folder))?;
        let mut outputs = foldhash::HashSet::default();
        runs.retain(|run| outputs.insert(run.config.output.clone()));
        std::fs::create_dir_all(&folder).map_err(Error::io("make the folder", &folder))?;
        runs.iter().try_for_each(|run| crate::runs::train::check(&run.config).map(drop))?;
        places::find_earlier(runs.iter_mut().map(|run| &mut run.config), &folder)?;
        runs[0].config.check_output(folder.join(RESULTS))?;
        Ok(Self { runs, keys: grid.into_iter().map(|(key, _)| key).collect(), sets, folder })
    }

    /// Every run, with the last key varying fastest.
    pub fn runs(&self) -> &[SweepRun] {
        &self.runs
    }

    /// Scores the finished runs, ranks them by their mean over seeds, and saves that as `results.csv` in the folder.
    pub fn rank(&self) -> Result<Ranking> {
        let ranking = ranking::rank(self)?;
        ranking.save()?;
        Ok(ranking)
    }
}
