//! `firth plot`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::analysis::change::Models;
use crate::cli::arguments::source::{self, Source};
use crate::cli::terminal::console::Console;
use crate::{Error, Figure, Model, Projection, Result};

#[derive(Args)]
pub struct Plot {
    #[command(subcommand)]
    kind: Kind,

    /// Where to save the picture: .svg or .png
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Kind {
    /// Chosen words, with a colour for each list
    Words {
        #[command(flatten)]
        source: Source,
        /// Each a file, or a,b,c [default: the 100 most frequent words]
        #[arg(value_name = "LIST")]
        lists: Vec<String>,
        #[arg(long, value_enum, ignore_case = true, default_value = "pca")]
        by: Projection,
    },
    /// Words with their neighbours
    Near {
        #[command(flatten)]
        source: Source,
        #[arg(required = true, value_name = "WORD")]
        words: Vec<String>,
        /// Neighbours of each word
        #[arg(long, value_name = "N", default_value = "15")]
        top: usize,
        #[arg(long, value_enum, ignore_case = true, default_value = "pca")]
        by: Projection,
    },
    /// An arrow for each pair of an analogy
    Arrows {
        #[command(flatten)]
        source: Source,
        /// A file, or france:paris,italy:rome
        pairs: String,
    },
    /// A word's path through time
    Path {
        #[command(flatten)]
        periods: Models,
        #[arg(long)]
        word: String,
        /// Neighbours from each period
        #[arg(long, value_name = "N", default_value = "8")]
        top: usize,
        #[arg(long, value_enum, ignore_case = true, default_value = "pca")]
        by: Projection,
    },
    /// The loss of models or checkpoints by epoch
    Loss {
        #[arg(required = true, value_name = "MODEL")]
        models: Vec<PathBuf>,
    },
}

impl Kind {
    /// Every argument that may name a file.
    fn inputs(&self) -> Vec<PathBuf> {
        match self {
            Self::Words { source, lists, .. } => {
                lists.iter().map(PathBuf::from).chain([source.model.clone()]).collect()
            }
            Self::Near { source, .. } => vec![source.model.clone()],
            Self::Arrows { source, pairs } => vec![source.model.clone(), pairs.into()],
            Self::Path { periods, .. } => periods.models.clone(),
            Self::Loss { models } => models.clone(),
        }
    }
}

impl Plot {
    pub fn run(self, console: &Console) -> Result<()> {
        let output = self.output.ok_or_else(|| {
            Error::Setting("there is nowhere to save the picture; give -o FILE.svg or -o FILE.png".into())
        })?;
        crate::cli::arguments::output::check_outputs(console, [&output], self.kind.inputs())?;
        let figure = match self.kind {
            Kind::Words { source, lists, by } => {
                let names = source::names(&lists.iter().map(PathBuf::from).collect::<Vec<_>>());
                let mut groups = names
                    .into_iter()
                    .zip(&lists)
                    .map(|(name, list)| Ok((name, source::words(list)?)))
                    .collect::<Result<Vec<_>>>()?;
                let vectors = source.open()?;
                if groups.is_empty() {
                    groups.push((
                        String::new(),
                        vectors.words().take(100).map(|word| String::from_utf8_lossy(word).into_owned()).collect(),
                    ));
                }
                Figure::words(&vectors, &groups, by)
            }
            Kind::Near { source, words, top, by } => Figure::neighbourhoods(&source.open()?, &words, top, by),
            Kind::Arrows { source, pairs } => Figure::arrows(&source.open()?, &source::pairs(&pairs)?),
            Kind::Path { periods, word, top, by } => Figure::path(&periods.open()?, &word, top, by),
            Kind::Loss { models } => Figure::losses(&losses(source::names(&models), &models)?),
        };
        figure?.save(&output)?;
        console.print(&json!({ "output": output.display().to_string() }), || format!("saved {}\n", output.display()))
    }
}

pub fn losses(names: Vec<String>, models: &[PathBuf]) -> Result<Vec<(String, Vec<f64>)>> {
    names.into_iter().zip(models).map(|(name, path)| Ok((name, Model::open(path)?.training().losses.clone()))).collect()
}
