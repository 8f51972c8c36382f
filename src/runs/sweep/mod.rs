//! A grid of runs from one config file.

mod best;
mod places;
mod ranking;

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::analysis::eval::Benchmark;
use crate::basics::error::{Error, Result, quote};
use crate::basics::files;
use crate::config::{Config, entries};
use crate::embeddings::model::Model;
pub use ranking::{Coverage, Group, Ranking, Spread};

const MAX_RUNS: usize = 10_000;
const RESULTS: &str = "results.csv";
/// The config of the latest sweep in a folder, with its flags.
const AS_RUN: &str = "sweep.toml";
const AS_RUN_TITLE: &str = "# The last sweep in this folder, with its flags. Firth writes this file anew.\n";

/// The runs that a config's `[sweep]` table describes. Its `output` is their folder.
pub struct Sweep {
    runs: Vec<SweepRun>,
    keys: Vec<String>,
    sets: Vec<(String, Benchmark)>,
    folder: PathBuf,
    as_run: String,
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

    /// Keeps the caller's own scores of its model beside that, for every later ranking.
    pub fn save_scores(&self, scores: &Map<String, Value>) -> Result<()> {
        if let Some((name, value)) = scores.iter().find(|(_, value)| !value.is_number()) {
            return Err(Error::Data(format!("the score {} is {value}, but must be a finite number", quote(name))));
        }
        files::write_file(&self.file("scores.json"), Value::from(scores.clone()).to_string().as_bytes())
    }

    fn scores(&self) -> Result<Map<String, Value>> {
        let path = self.file("scores.json");
        if !path.exists() {
            return Ok(Map::new());
        }
        let text = files::read_text(&path, "a file of scores", 4)?;
        serde_json::from_str(&text).map_err(|error| Error::format(&path, format!("it is damaged ({error})")))
    }

    /// Its model's, with another ending.
    fn file(&self, ending: &str) -> PathBuf {
        self.config.output.clone().unwrap_or_default().with_extension(ending)
    }
}

impl Sweep {
    /// Reads a sweep, lets `adjust` change what its runs share, checks them all, and makes their folder.
    /// A swept key that `adjust` [sets](Config::set) is no longer swept. A folder stands for the last sweep that was ranked in it.
    pub fn open(path: impl AsRef<Path>, adjust: impl Fn(&mut Config) -> Result<()>) -> Result<Self> {
        let path = &if path.as_ref().is_dir() { path.as_ref().join(AS_RUN) } else { path.as_ref().to_owned() };
        let mut base = Config::default();
        let mut grid = base.read(path)?;
        let mut only_adjusted = base.clone();
        only_adjusted.provenance.named.clear();
        adjust(&mut only_adjusted)?;
        adjust(&mut base)?;
        let refuse = |problem: String| Err(Error::Setting(format!("{}: {problem}", path.display())));
        if grid.is_empty() && !path.ends_with(AS_RUN) {
            return refuse("it has no [sweep] table with lists of values, such as window = [2, 5]".into());
        }
        grid.retain(|(key, _)| !only_adjusted.provenance.named.contains(key));
        let is_of_all = |key: &str| {
            key.starts_with("eval") || ["output", "cache", "metrics", "future", "resume", "rank-by"].contains(&key)
        };
        if let Some((key, _)) = grid.iter().find(|(key, _)| is_of_all(key)) {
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
        let folder = base.output.get_or_insert_with(|| path.with_extension("runs")).clone();
        let as_run = base.sweep_to_toml(&grid)?;
        if grid.iter().all(|(key, _)| !["tokenizer", "token-pattern", "start-from"].contains(&key.as_str())) {
            base.choose_tokenizer()?;
        }
        base.check_digest()?;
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
        // Once is enough.
        base.run.corpus_digest = None;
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
        runs[0].config.check_outputs([RESULTS, best::MODEL, best::CONFIG].map(|name| folder.join(name)))?;
        Ok(Self { runs, keys: grid.into_iter().map(|(key, _)| key).collect(), sets, folder, as_run })
    }

    /// Every run, with the last key varying fastest.
    pub fn runs(&self) -> &[SweepRun] {
        &self.runs
    }

    /// Where its runs and its results are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Scores the finished runs, and ranks them by their mean over seeds.
    pub fn ranking(&self) -> Result<Ranking> {
        ranking::rank(self)
    }

    /// Saves the [ranking](Self::ranking) in the folder as `results.csv`, the first run of the best settings as `best.firth`
    /// and `best.toml`, and the sweep itself as `sweep.toml`.
    pub fn rank(&self) -> Result<Ranking> {
        // Only the sweep's own copy may be replaced.
        let path = self.folder.join(AS_RUN);
        if !path.exists() || files::read_text(&path, "a config", 4)?.starts_with(AS_RUN_TITLE) {
            files::write_file(&path, format!("{AS_RUN_TITLE}{}", self.as_run).as_bytes())?;
        }
        let ranking = self.ranking()?;
        ranking.save()?;
        let is_best = |run: &&SweepRun| ranking.groups[0].models.first() == run.config.output.as_ref();
        self.runs
            .iter()
            .find(is_best)
            .map_or(Ok(()), |run| best::save(run, &ranking.groups[0].version, &self.folder))?;
        Ok(ranking)
    }
}
