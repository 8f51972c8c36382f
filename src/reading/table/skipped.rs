//! Counting the lines that give no row, so that none is dropped in silence.

use std::collections::BTreeMap;
use std::path::Path;

use crate::basics::error::quote;

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Reason {
    Title,
    GuessedHeader,
    Comment,
    /// Not skipped.
    Ragged,
    Rule,
    Blank,
    EmptyRow,
    RepeatedHeader,
}

impl Reason {
    /// What became of such lines, and how to have it otherwise.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Title => ("skipped above the table", "; --skip-lines says how many to skip"),
            Self::GuessedHeader => ("taken as a header, for the numbers below", "; --header says yes or no"),
            Self::Comment => ("skipped as a comment", "; --comment none reads every line as a row"),
            Self::Ragged => ("used as a row, despite its number of cells", ""),
            Self::Rule => ("skipped as a line drawn under the header", ""),
            Self::Blank => ("skipped as blank", ""),
            Self::EmptyRow => ("skipped for having only empty cells", ""),
            Self::RepeatedHeader => ("skipped for repeating the header", ""),
        }
    }
}

/// For each reason, a count, and the first such line with its place.
#[derive(Default)]
pub struct Skipped(BTreeMap<Reason, (u64, String)>);

impl Skipped {
    pub fn add(&mut self, reason: Reason, path: &Path, line: u64, text: &[u8]) {
        let first = || (0, format!("{}, line {line}: {}", path.display(), quote(text)));
        self.0.entry(reason).or_insert_with(first).0 += 1;
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(reason, (count, first))| {
            let (fate, advice) = reason.words();
            match count {
                1 => format!("1 line is {fate} ({first}){advice}"),
                _ => format!("{count} lines are each {fate} (the first is {first}){advice}"),
            }
        })
    }
}
