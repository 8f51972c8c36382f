//! `firth report`.

use std::path::PathBuf;

use clap::Args;
use firth::{Benchmark, Error, Figure, Model, Page, Protocol, Result, Sweep, Vectors};
use serde_json::json;

use crate::analysis::{eval, plot};
use crate::arguments::output::check_outputs;
use crate::arguments::source::names;
use crate::embeddings::inspect;
use crate::runs::sweep;
use crate::terminal::console::Console;

/// Curves beyond this many would share colours.
const CURVES: usize = 8;

#[derive(Args)]
pub struct Report {
    /// A model, a vector file, or a sweep's FILE.toml
    subject: PathBuf,

    /// Where to save the page
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,

    /// Score the model, or a sweep's best, on these sets
    #[arg(long, value_name = "FILE", num_args = 1..)]
    eval: Vec<PathBuf>,

    /// How many of the most frequent words the map has, up to 20000
    #[arg(long, value_name = "N", default_value = "3000")]
    words: usize,
}

impl Report {
    pub fn run(self, console: &Console) -> Result<()> {
        firth::files::check_ending(&self.output, "html", "a web page")?;
        let answers: Vec<PathBuf> = self.eval.iter().flat_map(|set| firth::files::answer_files(set)).collect();
        check_outputs(console, [&self.output], self.eval.iter().chain(&answers).chain([&self.subject]))?;
        let sets = self.eval.iter().map(Benchmark::open).collect::<Result<Vec<_>>>()?;
        let mut page = Page::new(&self.subject.file_name().unwrap_or_default().to_string_lossy());
        let (mut models, mut labels, mut whose) =
            (vec![self.subject.clone()], names(std::slice::from_ref(&self.subject)), "");
        if self.subject.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            let sweep = Sweep::open(&self.subject, |_| Ok(()))?;
            sweep.runs()[0].config.check_output(&self.output)?;
            check_outputs(console, [&self.output], sweep.runs().iter().flat_map(|run| &run.config.output))?;
            let ranking = sweep.rank()?;
            page.table("Ranking", &sweep::rows(&ranking));
            if !ranking.coverage.is_empty() {
                page.table("Coverage", &sweep::coverage_rows(&ranking));
            }
            let label = |values: &[String]| {
                ranking
                    .keys
                    .iter()
                    .zip(values)
                    .map(|(key, value)| format!("{key}={value}"))
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            (models, labels) = ranking
                .groups
                .iter()
                .filter_map(|group| Some((group.models.first()?.clone(), label(&group.values))))
                .unzip();
            whose = " of the best run";
        }
        let best = models
            .first()
            .ok_or_else(|| Error::Data("no run of this sweep has finished; start it with `firth sweep`".into()))?;
        let vectors = Vectors::open(best)?;
        page.map(&format!("Map{whose}"), &vectors, self.words)?;
        if !sets.is_empty() {
            let mut protocol = Protocol::default();
            protocol.baselines = true;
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
