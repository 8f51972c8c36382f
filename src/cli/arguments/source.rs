//! The arguments that name vectors and lists of words.

use std::path::{Path, PathBuf};

use clap::{Arg, Args};

use crate::cli::arguments::encoder::refuse_flags;
use crate::{Error, Matrix, Result, Vectors};

#[derive(Args)]
pub struct Source {
    /// A firth model, or a word2vec, GloVe or fastText file
    pub model: PathBuf,

    #[command(flatten)]
    pub selection: Selection,
}

#[derive(Args)]
pub struct Selection {
    /// Which of a firth model's vectors [default: the model's word-vectors]
    #[arg(long, value_enum, ignore_case = true)]
    pub matrix: Option<Matrix>,

    /// Take only the first N words
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

/// For the model of a command that takes encoders too.
pub fn or_encoder(flag: Arg) -> Arg {
    if flag.get_id() != "model" {
        return flag;
    }
    flag.help("A firth model, a word2vec, GloVe or fastText file, or an encoder: hf:OWNER/NAME or a folder")
}

impl Source {
    pub fn open(&self) -> Result<Vectors> {
        self.selection.open(&self.model)
    }
}

impl Selection {
    /// Fails if a part of an encoder is asked for.
    pub fn check_unused(&self) -> Result<()> {
        refuse_flags(&[("matrix", self.matrix.is_some()), ("limit", self.limit.is_some())])
    }

    pub fn open(&self, path: &Path) -> Result<Vectors> {
        Vectors::open_part(path, self.matrix, self.limit)
    }
}

/// A file of words, or words between commas.
pub fn words(list: &str) -> Result<Vec<String>> {
    if list.contains(',') && !Path::new(list).exists() {
        Ok(list.split(',').map(str::trim).filter(|word| !word.is_empty()).map(String::from).collect())
    } else {
        crate::read_words(list)
    }
}

/// A file of pairs, or pairs such as she:he between commas.
pub fn pairs(list: &str) -> Result<Vec<[String; 2]>> {
    if !list.contains(':') || Path::new(list).exists() {
        return crate::read_pairs(list);
    }
    let pair = |pair: &str| pair.split_once(':').map(|(a, b)| [a, b].map(|word| word.trim().to_owned()));
    list.split(',')
        .map(|text| {
            pair(text).ok_or_else(|| Error::Setting(format!("{} is not a pair such as she:he", crate::quote(text))))
        })
        .collect()
}

/// Short names that tell some files apart.
pub fn names(paths: &[PathBuf]) -> Vec<String> {
    let stems: Vec<String> =
        paths.iter().map(|path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned()).collect();
    let are_distinct = stems.iter().collect::<std::collections::HashSet<_>>().len() == stems.len();
    if are_distinct { stems } else { paths.iter().map(|path| path.display().to_string()).collect() }
}
