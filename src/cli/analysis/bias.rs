//! `firth bias`.

use std::path::PathBuf;

use clap::Subcommand;

use crate::cli::arguments::output::VectorOutput;
use crate::cli::arguments::source::{Source, pairs, words};
use crate::cli::embeddings::session::neighbours;
use crate::cli::terminal::console::{Console, table};
use crate::{Association, Debiasing, Format, Leaning, Result, WeatTest};

/// Words shown at each end of a leaning. `--json` has them all.
const SHOWN: usize = 10;

#[derive(Subcommand)]
#[command(after_help = "A LIST is a file or a,b,c. PAIRS are a file or she:he,her:his.")]
pub enum Bias {
    /// Do the targets X lie nearer to the attributes A than the targets Y do? (Caliskan et al., 2017)
    Weat {
        #[command(flatten)]
        source: Source,
        /// Two lists: each a file, or a,b,c
        #[arg(long, num_args = 2, value_names = ["X", "Y"], required_unless_present = "tests", requires = "attributes")]
        targets: Vec<String>,
        #[arg(long, num_args = 2, value_names = ["A", "B"], requires = "targets")]
        attributes: Vec<String>,
        /// Several tests, each with a first_target, second_target, first_attribute and second_attribute
        #[arg(long, value_name = "FILE.json", conflicts_with = "targets")]
        tests: Option<PathBuf>,
    },
    /// Relative norm distance: which of two groups do some words lie nearer to? (Garg et al., 2018)
    Distance {
        #[command(flatten)]
        source: Source,
        /// A file, or a,b,c
        #[arg(long, value_name = "LIST")]
        words: String,
        #[arg(long, num_args = 2, value_names = ["A", "B"], required = true)]
        groups: Vec<String>,
    },
    /// Direct bias: how far do some words lie along the direction of some pairs? (Bolukbasi et al., 2016)
    Direct {
        #[command(flatten)]
        source: Source,
        /// A file, or a,b,c
        #[arg(long, value_name = "LIST")]
        words: String,
        /// A file, or she:he,her:his
        #[arg(long)]
        pairs: String,
    },
    /// Hard debiasing: take that direction out. Words that leaned alike still lie together afterwards
    #[command(mut_arg("output", |flag| flag.required(true)))]
    Remove {
        #[command(flatten)]
        source: Source,
        /// The pairs that give the direction: a file, or she:he,her:his
        #[arg(long)]
        pairs: String,
        /// Words that keep the direction
        #[arg(long, value_name = "LIST")]
        keep: Option<String>,
        /// Pairs to put at equal distances from all other words
        #[arg(long, value_name = "PAIRS")]
        equalize: Option<String>,
        #[command(flatten)]
        output: VectorOutput,
    },
}

impl Bias {
    pub fn run(self, console: &Console) -> Result<()> {
        match self {
            Self::Weat { source, targets, attributes, tests } => {
                let listed = || {
                    Ok(vec![WeatTest {
                        name: format!("{}: {}", targets.join(" / "), attributes.join(" / ")),
                        targets: [words(&targets[0])?, words(&targets[1])?],
                        attributes: [words(&attributes[0])?, words(&attributes[1])?],
                    }])
                };
                let (tests, vectors) = (tests.map_or_else(listed, WeatTest::read)?, source.open()?);
                let mut results = Vec::new();
                for (at, test) in tests.iter().enumerate() {
                    match vectors.weat(test) {
                        Ok(result) => results.push(result),
                        Err(error) if results.is_empty() && at + 1 == tests.len() => return Err(error),
                        Err(error) => tracing::warn!("skipped {}, since {error}", test.name),
                    }
                }
                let row = |one: &Association| {
                    let p_value = format!("{:.6}{}", one.p_value, if one.exact { "" } else { " (sampled)" });
                    [
                        format!("{:.2}", one.effect_size),
                        p_value,
                        one.used.map(|used| used.to_string()).join(" "),
                        one.missing.len().to_string(),
                        one.name.clone(),
                    ]
                };
                let head = ["effect size", "p", "words used", "missing", "test"].map(String::from);
                console.print(&results, || table([head].into_iter().chain(results.iter().map(row))))
            }
            Self::Distance { source, words: list, groups } => {
                let (list, first, second) = (words(&list)?, words(&groups[0])?, words(&groups[1])?);
                show(
                    "relative norm distance",
                    &source.open()?.relative_norm_distance(&list, [&first, &second])?,
                    console,
                )
            }
            Self::Direct { source, words: list, pairs: listed } => {
                let (list, listed) = (words(&list)?, pairs(&listed)?);
                show("direct bias", &source.open()?.direct_bias(&list, &listed)?, console)
            }
            Self::Remove { source, pairs: listed, keep, equalize, mut output } => {
                let lists = keep.iter().chain(&equalize).chain([&listed]).map(PathBuf::from);
                output.check(Some(Format::Firth), lists.chain([source.model.clone()]), console)?;
                let lists = Debiasing {
                    pairs: pairs(&listed)?,
                    keep: keep.as_deref().map_or(Ok(Vec::new()), words)?,
                    equalize: equalize.as_deref().map_or(Ok(Vec::new()), pairs)?,
                    ..Default::default()
                };
                output.write(&source.open()?.debias(&lists)?, console)
            }
        }
    }
}

fn show(measure: &str, leaning: &Leaning, console: &Console) -> Result<()> {
    let (first, rest) = leaning.words.split_at(leaning.words.len().div_ceil(2).min(SHOWN));
    let last: Vec<_> = rest.iter().rev().take(SHOWN).cloned().collect();
    console.print(leaning, || {
        format!(
            "{measure}: {:.4} over {} words\n\nMost to the first side:\n{}\nMost to the second side:\n{}",
            leaning.score,
            leaning.words.len(),
            neighbours(first),
            neighbours(&last)
        )
    })
}
