//! The wanted cells of a row, and the line of the log that shows the first ones.

use std::path::Path;

use super::columns::{Place, Rows};
use super::dialect::is_missing;
use super::edges::Banner;
use crate::basics::error::{Error, Result, quote};
use crate::basics::files;

/// The values of each column that the log shows.
const VALUES_SHOWN: u64 = 3;

pub struct Row<'a> {
    path: &'a Path,
    /// Its line, or in Parquet its row, counted from 1.
    pub number: u64,
    /// Trimmed, in the order in which they were wanted.
    pub cells: &'a [Vec<u8>],
    /// Whether it is from Parquet, where text is always text.
    is_typed: bool,
    has_quoted: bool,
    /// Whether the first row is surely no header, since there was one, or the file or the user said so.
    pub is_first_line_sure: bool,
    pub banner: Banner,
}

impl Row<'_> {
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::at_line(self.path, self.number, problem)
    }

    pub fn place(&self) -> String {
        format!("{}, line {}", self.path.display(), self.number)
    }

    /// Whether a cell is empty, or one of the values in the list `missing`.
    pub fn is_absent(cell: &[u8], missing: Option<&str>) -> bool {
        let has = |list: &str| list != "none" && list.split(',').any(|value| value.trim().as_bytes() == cell);
        cell.is_empty() || missing.is_some_and(has)
    }

    /// The first cell that is absent. Without a list, `NA` and the like count too, in text files.
    pub fn first_missing(&self, missing: Option<&str>) -> Option<usize> {
        let by_usual_names = missing.is_none() && !self.is_typed;
        self.cells.iter().position(|cell| Self::is_absent(cell, missing) || by_usual_names && is_missing(cell))
    }

    /// A name must be on one line, or a quote that was left open could swallow rows.
    pub fn check_names(&self) -> Result<()> {
        let mut suspects = self.cells.iter().filter(|_| self.has_quoted);
        match suspects.find(|cell| cell.contains(&b'\n')) {
            Some(cell) => Err(self.error(format!(
                "{} runs over several lines; if a quote was left open, --quoting none reads it as text",
                quote(cell)
            ))),
            None => Ok(()),
        }
    }
}

/// One file's rows on their way to the caller.
pub struct Passage<'a> {
    path: &'a Path,
    pub places: Vec<Place>,
    /// The dialect, and then each chosen column with its first values. Empty once logged.
    pub report: Vec<String>,
    cells: Vec<Vec<u8>>,
    pub is_typed: bool,
    pub is_first_line_sure: bool,
    /// Whether the current row has a cell in quotes.
    pub has_quoted: bool,
    pub was_decoded: bool,
    pub banner: Banner,
    pub rows: u64,
    pub faults: u64,
}

impl<'a> Passage<'a> {
    pub fn new(path: &'a Path, dialect: String, header: Option<&[Vec<u8>]>, places: Vec<Place>, rows: Rows) -> Self {
        let label = |place: &Place| match (place, header) {
            (Place::Column(at), Some(names)) if *at < names.len() => {
                format!("column {} {} starts", at + 1, quote(&names[*at]))
            }
            (Place::Column(at), _) => format!("column {} starts", at + 1),
            (Place::Folder(key, _), _) => format!("the folders' {} starts", quote(key)),
        };
        let mut report: Vec<String> = [dialect].into_iter().chain(places.iter().map(label)).collect();
        if rows == Rows::Lists {
            report.push("the lists are those of".into());
        }
        Self {
            path,
            places,
            report,
            cells: Vec::new(),
            is_typed: false,
            has_quoted: false,
            is_first_line_sure: header.is_some(),
            was_decoded: false,
            banner: Banner::default(),
            rows: 0,
            faults: 0,
        }
    }

    /// `cell` gives the row's cell in a column of the file.
    pub fn pass<'c>(
        &mut self,
        number: u64,
        cell: impl Fn(usize) -> &'c [u8],
        take: impl FnOnce(Row) -> Result<()>,
    ) -> Result<()> {
        self.cells.resize(self.places.len(), Vec::new());
        for (own, place) in self.cells.iter_mut().zip(&self.places) {
            own.clear();
            own.extend_from_slice(match place {
                Place::Column(column) => cell(*column),
                Place::Folder(_, value) => value,
            });
            if !own.is_ascii() {
                self.faults += files::invalid_sequences(own, self.was_decoded);
            }
        }
        self.rows += 1;
        for (said, own) in self.report.iter_mut().skip(1).zip(&self.cells) {
            *said += &format!("{} {}", if self.rows > 1 { "," } else { "" }, quote(own));
        }
        if self.rows == VALUES_SHOWN {
            self.log();
        }
        let Self { path, is_typed, has_quoted, is_first_line_sure, banner, .. } = *self;
        take(Row { path, number, cells: &self.cells, is_typed, has_quoted, is_first_line_sure, banner })
    }

    pub fn log(&mut self) {
        if self.rows == 0 {
            self.report.truncate(1);
        }
        if !self.report.is_empty() {
            tracing::info!("{}: {}", self.path.display(), std::mem::take(&mut self.report).join("; "));
        }
    }
}
