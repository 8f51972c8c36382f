//! Small tables as people save them: lists of words, counts, and evaluation sets.
//!
//! This finds the lines, the separator and the cells. What the columns mean is for each reader to say.

use std::path::Path;

use super::{fields, lines};
use crate::basics::error::{Error, quote};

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

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Separator {
    /// Cells may be quoted, as in CSV.
    Byte(u8),
    WhiteSpace,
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
        SEPARATORS.into_iter().find(|&byte| is_used(byte)).map(Separator::Byte)
    }

    /// The separator that cuts most lines into at least this many cells.
    pub fn separator_for(&self, cells: usize) -> Separator {
        self.find_separator(|byte| self.mostly(|line| line.count(byte) + 1 >= cells)).unwrap_or(Separator::WhiteSpace)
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

    /// Its cells, unquoted and trimmed, without empty ones at the end. An unclosed quote ends with the line.
    pub fn cells(self, separator: Separator) -> Vec<Vec<u8>> {
        let trimmed = |cell: &[u8]| cell.trim_ascii().to_vec();
        let mut cells: Vec<Vec<u8>> = match separator {
            Separator::WhiteSpace => fields(self.text).map(trimmed).collect(),
            Separator::Byte(byte) if !self.text.contains(&b'"') => {
                self.text.split(|&own| own == byte).map(trimmed).collect()
            }
            Separator::Byte(byte) => {
                let mut reader = csv::ReaderBuilder::new().delimiter(byte).has_headers(false).from_reader(self.text);
                let record = reader.byte_records().next().and_then(Result::ok).unwrap_or_default();
                record.iter().map(trimmed).collect()
            }
        };
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        cells
    }

    /// As [`cells`](Self::cells), as text.
    pub fn text_cells(self, separator: Separator) -> Vec<String> {
        self.cells(separator).iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
    }
}

/// A finite number. A comma that is still in a cell is no separator, so it is a decimal comma.
pub fn number(cell: &str) -> Option<f64> {
    cell.replacen(',', ".", 1).parse().ok().filter(|value: &f64| value.is_finite())
}
