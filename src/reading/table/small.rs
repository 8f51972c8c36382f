//! Small tables as people save them: lists of words, counts, and evaluation sets.
//!
//! Their titles and headers follow each reader's own rules, so this finds only the lines, the separator and the cells.

use std::path::Path;

use super::cells::{Cells, first_line};
use super::{Reader, Rows, Wanted, json};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, MARK, Opened, foreign, lines};
use crate::config::{Config, Quoting, Separator};

/// The separators that spreadsheets write. A comma is last, since it also stands within words and numbers.
pub const SEPARATORS: [u8; 4] = *b"\t;|,";

/// The lines of a text that are not blank.
pub struct Table<'a> {
    path: &'a Path,
    pub lines: Vec<Line<'a>>,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: u64,
    /// Without white space at its ends, but for tabs in front, which are empty cells.
    pub text: &'a [u8],
}

pub fn separator(byte: u8) -> Separator {
    Separator::Text(char::from(byte).into())
}

/// A file of at most `mebibytes`, packed or not. Parquet and JSON objects come as TSV. `kind` names it in a refusal.
pub fn read_bytes(path: &Path, kind: &str, mebibytes: u64) -> Result<Vec<u8>> {
    let file = Opened::open(path)?;
    let start = file.start.strip_prefix(MARK).unwrap_or(&file.start);
    if !foreign::is_parquet(start) && !json::recognises(start) {
        return files::read_decoded(file, kind, mebibytes);
    }
    let (config, fail) = (Config::default(), |error: csv::Error| Error::io("read", path)(error.into()));
    let mut text = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    let mut reader = Reader::new(&config, Wanted { names: &[], rows: Rows::Whole });
    reader.read_opened(path, file, |row| {
        if !row.has_earlier {
            text.write_record(&row.names).map_err(fail)?;
        }
        if text.get_ref().len() as u64 > mebibytes << 20 {
            return Err(files::too_large(path, kind, mebibytes));
        }
        text.write_record(&row.cells).map_err(fail)
    })?;
    text.into_inner().map_err(|error| Error::io("read", path)(error.into_error()))
}

/// The same, which must be UTF-8.
pub fn read_text(path: &Path, kind: &str, mebibytes: u64) -> Result<String> {
    files::as_utf_8(read_bytes(path, kind, mebibytes)?, path, kind)
}

impl<'a> Table<'a> {
    pub fn new(path: &'a Path, text: &'a [u8]) -> Self {
        let with_leading_tabs = |line: &'a [u8]| {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            let tabs = text[..start].iter().rev().take_while(|&&byte| byte == b'\t').count();
            &text[start - tabs..start + line.len()]
        };
        Self { path, lines: lines(text).map(|(number, line)| Line { number, text: with_leading_tabs(line) }).collect() }
    }

    /// Leaves out the lines that start with `#`.
    pub fn without_comments(mut self) -> Self {
        self.lines.retain(|line| !line.text.trim_ascii_start().starts_with(b"#"));
        self
    }

    /// Whether more than half of the lines are like this.
    pub fn mostly(&self, is: impl Fn(Line<'a>) -> bool) -> bool {
        2 * self.lines.iter().filter(|&&line| is(line)).count() > self.lines.len()
    }

    /// The first of the usual separators that `is_used` accepts.
    pub fn find_separator(&self, is_used: impl Fn(u8) -> bool) -> Option<Separator> {
        SEPARATORS.into_iter().find(|&byte| is_used(byte)).map(separator)
    }

    /// The separator that cuts most lines into at least this many cells.
    pub fn separator_for(&self, cells: usize) -> Separator {
        self.find_separator(|byte| self.mostly(|line| line.count(byte) + 1 >= cells)).unwrap_or(Separator::Whitespace)
    }

    /// The error for a line that does not hold what it should.
    pub fn unexpected(&self, line: Line, expected: &str) -> Error {
        Error::at_line(self.path, line.number, format!("expected {expected}, but found {}", quote(line.text)))
    }

    /// Says that a line is passed over, so that a first row of data is never dropped in silence.
    pub fn warn_of_heading(&self, number: u64, shown: impl AsRef<[u8]>, lacking: &str) {
        let (path, shown) = (self.path.display(), quote(shown));
        tracing::warn!("{path}, line {number}: {shown} has no {lacking}, so it is taken as a heading");
    }
}

impl Line<'_> {
    /// How often a byte occurs, after any tabs in front.
    pub fn count(self, byte: u8) -> usize {
        self.text.trim_ascii_start().iter().filter(|&&own| own == byte).count()
    }

    /// Its cells, unquoted and trimmed, without empty ones at the end. A quote that is not closed is text.
    pub fn cells(self, separator: &Separator) -> Vec<Vec<u8>> {
        let mut cells = Cells::default();
        if *separator == Separator::Whitespace || cells.cut(self.text, separator, Quoting::Loose).is_err() {
            cells.cut_line(self.text, separator);
        }
        cells.names()
    }

    /// As [`cells`](Self::cells), as text.
    pub fn text_cells(self, separator: &Separator) -> Vec<String> {
        self.cells(separator).iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
    }
}

/// Each row that is not blank, after its line. A cell in quotes may have several lines, but not between tabs, where
/// sentences stand unquoted and may start with a quotation mark.
pub fn rows(mut text: &[u8], byte: u8) -> Vec<(u64, Vec<String>)> {
    let (separator, mut cells) = (separator(byte), Cells::default());
    let (mut rows, mut line) = (Vec::new(), 1);
    while !text.is_empty() {
        let quoted = match byte {
            b'\t' => cells.cut(first_line(text).0, &separator, Quoting::Double).map(|_| first_line(text).1),
            _ => cells.cut(text, &separator, Quoting::Loose),
        };
        let span = quoted.unwrap_or_else(|_| cells.cut_line(text, &separator));
        if cells.filled() > 0 {
            rows.push((line, cells.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()));
        }
        text = &text[span.len..];
        line += span.lines;
    }
    rows
}

/// A finite number. A comma that is still in a cell is no separator, so it is a decimal comma.
pub fn number(cell: &str) -> Option<f64> {
    cell.replacen(',', ".", 1).parse().ok().filter(|value: &f64| value.is_finite())
}
