//! Scores on word-pair and analogy sets.

mod analogies;
mod pairs;
mod parse;

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::Serialize;

use crate::Result;
use crate::vectors::Vectors;

/// The kind of an evaluation set.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// Rated word pairs, scored by Spearman's rho between rating and cosine.
    Similarity,
    /// Four-word questions, scored by the accuracy of 3CosAdd.
    Analogy,
}

/// Choices that change a score.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Protocol {
    /// Analogies are asked and answered within this many of the most frequent words.
    pub cut_off: usize,
}

impl Default for Protocol {
    fn default() -> Self {
        Self { cut_off: 30_000 }
    }
}

/// A score with its coverage.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The set's file.
    pub file: String,
    /// What the score measures.
    pub kind: Kind,
    /// Rho or accuracy, as a fraction. `None` where too few items could be used to define it.
    pub score: Option<f64>,
    /// Items whose words are all known. The rest are left out.
    pub used: usize,
    /// Items in the file.
    pub total: usize,
    /// The number of most frequent words that were used.
    pub cut_off: usize,
}

/// An evaluation set.
#[derive(Clone, Debug)]
pub struct Benchmark {
    path: PathBuf,
    items: Items,
}

/// Words are in lower case.
#[derive(Clone, Debug, PartialEq)]
enum Items {
    Pairs(Vec<([String; 2], f64)>),
    Analogies(Vec<[String; 4]>),
}

impl Benchmark {
    /// Reads rated word pairs or Google-style analogies. The content decides which.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self { path: path.to_owned(), items: parse::read(path)? })
    }

    /// Scores some vectors. Letter case is ignored, and a word's most frequent spelling stands for it.
    pub fn evaluate(&self, vectors: &Vectors, protocol: &Protocol) -> Evaluation {
        let (kind, total, cut_off, (score, used)) = match &self.items {
            Items::Pairs(pairs) => (Kind::Similarity, pairs.len(), vectors.len(), pairs::score(vectors, pairs)),
            Items::Analogies(questions) => {
                let cut_off = protocol.cut_off.min(vectors.len());
                (Kind::Analogy, questions.len(), cut_off, analogies::score(vectors, questions, cut_off))
            }
        };
        Evaluation {
            file: self.path.display().to_string(),
            kind,
            score: Some(score).filter(|score| score.is_finite()),
            used,
            total,
            cut_off,
        }
    }
}

/// For each wanted word that is among the first `cut_off`, the ids of its spellings, most frequent first.
fn spellings<'a>(
    vectors: &Vectors,
    wanted: impl Iterator<Item = &'a String>,
    cut_off: usize,
) -> HashMap<&'a str, Vec<usize>> {
    let mut found: HashMap<&str, Vec<usize>> = wanted.map(|word| (word.as_str(), Vec::new())).collect();
    for (id, word) in vectors.words().enumerate().take(cut_off) {
        if let Some(ids) = found.get_mut(String::from_utf8_lossy(word).to_lowercase().as_str()) {
            ids.push(id);
        }
    }
    found.retain(|_, ids| !ids.is_empty());
    found
}

#[cfg(test)]
mod tests;
