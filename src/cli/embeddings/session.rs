//! A model that is open for queries, and what each kind of query answers.

use std::fs::File;
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;

use crate::cli::terminal::console::table;
use crate::{Embedder, Error, Finder, Neighbour, Probe, Result, Search, Vectors, quote};

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    Similar,
    Analogy,
    Score,
    Odd,
    Vector,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Words(Vec<Neighbour>),
    Score { score: f32 },
    Vector(Vec<f32>),
}

impl Answer {
    pub fn text(&self) -> String {
        match self {
            Self::Words(found) => neighbours(found),
            Self::Score { score } => format!("{score:.4}\n"),
            Self::Vector(values) => values.iter().map(f32::to_string).collect::<Vec<_>>().join(" ") + "\n",
        }
    }
}

pub fn neighbours(found: &[Neighbour]) -> String {
    table(found.iter().map(|neighbour| [neighbour.word.clone(), format!("{:.4}", neighbour.score)]))
}

/// Notices that a mapped file was written to. A file that is replaced by renaming another over it stays as it was.
pub struct FileWatch(Option<(File, Stamp)>);

type Stamp = (u64, Option<SystemTime>);

impl FileWatch {
    /// Anything but a regular file is read whole, and needs no watching.
    pub fn new(path: &Path) -> Self {
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        Self(file.and_then(|file| stamp(&file).map(|stamp| (file, stamp))))
    }

    pub fn has_changed(&self) -> bool {
        self.0.as_ref().is_some_and(|(file, first)| stamp(file) != Some(*first))
    }
}

fn stamp(file: &File) -> Option<Stamp> {
    file.metadata().ok().map(|found| (found.len(), found.modified().ok()))
}

pub struct Session {
    pub vectors: Vectors,
    pub embedder: Embedder,
    pub search: Search,
    pub file: FileWatch,
}

impl Session {
    pub fn answer(&self, question: Question, words: &[&[u8]]) -> Result<Answer> {
        let Self { vectors, search, .. } = self;
        match (question, words) {
            (Question::Similar | Question::Analogy, _) => {
                let Probe { terms, given } = self.probe(question, words)?;
                vectors.nearest(&terms, &given, search).map(Answer::Words)
            }
            (Question::Score, &[a, b]) => {
                Ok(Answer::Score { score: search.metric.between(&self.vector(a)?, &self.vector(b)?) })
            }
            (Question::Score, _) => {
                Err(wrong_count("two", words, "; quote each sentence, or in a batch put a tab between them"))
            }
            (Question::Odd, [_, _, _, ..]) => vectors.odd_one_out(words).map(Answer::Words),
            (Question::Odd, _) => Err(wrong_count("at least three", words, "")),
            (Question::Vector, _) => self.vector(&words.join(&b' ')).map(Answer::Vector),
        }
    }

    /// Lists of words, found together. One query's error does not stop the others.
    pub fn list_many(
        &self,
        finder: &Finder,
        question: Question,
        queries: &[Vec<&[u8]>],
    ) -> Result<Vec<Result<Answer>>> {
        let probes: Vec<Result<Probe>> = queries.iter().map(|words| self.probe(question, words)).collect();
        let mut found = finder.find(&probes.iter().flatten().cloned().collect::<Vec<_>>())?.into_iter();
        let answer =
            |probe: Result<Probe>| probe.map(|_| Answer::Words(self.vectors.named(&found.next().unwrap_or_default())));
        Ok(probes.into_iter().map(answer).collect())
    }

    /// For an analogy, or for a word, a phrase, or a sum such as `king - man + woman`.
    fn probe(&self, question: Question, words: &[&[u8]]) -> Result<Probe> {
        let metric = self.search.metric;
        match (question, words) {
            (Question::Analogy, &[a, b, c]) => return self.vectors.probe(&[b, c], &[a], metric),
            (Question::Analogy, _) => return Err(wrong_count("three", words, "")),
            _ => {}
        }
        let text = &words.join(&b' ')[..];
        let words = split(text);
        let is_known_key = !words.iter().any(|word| is_sign(word)) && self.vectors.position(text).is_some();
        // An item's name may hold a dash between spaces.
        let is_exact_key = words.len() > 1 && self.vectors.has_key(text);
        if is_known_key || is_exact_key || is_sign(text) {
            return self.vectors.probe(&[text], &[], metric);
        }
        let (mut plus, mut minus) = (Vec::new(), Vec::new());
        let mut sign: &[u8] = b"+";
        // Words with no sign between them are a phrase.
        for run in words.chunk_by(|a, b| !is_sign(a) && !is_sign(b)) {
            if is_sign(run[0]) {
                sign = run[0];
            } else if sign == b"+" {
                plus.push(run.join(&b' '));
            } else {
                minus.push(run.join(&b' '));
            }
        }
        self.vectors.probe(&plus, &minus, metric)
    }

    /// The vector of a word or a phrase, or else the mean of a text's words.
    fn vector(&self, text: &[u8]) -> Result<Vec<f32>> {
        if !self.embedder.splits(text) || self.vectors.position(text).is_some() {
            return self.vectors.vector(text);
        }
        let centroid = self.embedder.text(text);
        if centroid.iter().all(|&value| value == 0.0) {
            return Err(Error::Data(format!("no word of the text is in the vocabulary: {}", quote(text))));
        }
        Ok(centroid)
    }
}

fn wrong_count(wanted: &str, words: &[&[u8]], advice: &str) -> Error {
    Error::Setting(format!("this query takes {wanted} words, not {}{advice}", words.len()))
}

fn is_sign(word: &[u8]) -> bool {
    matches!(word, b"+" | b"-")
}

pub fn split(line: &[u8]) -> Vec<&[u8]> {
    crate::files::fields(line).collect()
}
