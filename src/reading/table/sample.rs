//! The first rows of a text, as one separator would cut them.

use super::cells::{Cells, Fault, first_line};
use super::dialect::{Comments, Width, has_text_in, is_numeric, is_text};
use crate::basics::files::Lines;
use crate::config::{Quoting, Separator};

/// Rows enough to judge by, without comments and with them.
const ROWS: usize = 200;
const LINES: usize = 10_000;
/// The most lines above the data that may look like rows: titles and a header.
pub const HEADINGS: usize = 3;

/// The start of a file, in whole lines.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub text: &'a [u8],
    pub first_line: u64,
    /// Whether the file ends here.
    pub is_whole: bool,
}

pub struct Row<'a> {
    pub line: u64,
    pub next_line: u64,
    /// Its first line.
    pub text: &'a [u8],
    pub cells: Cells,
    /// What follows a comment's mark, if it starts with one.
    pub after_mark: Option<&'a [u8]>,
    pub is_misquoted: bool,
    /// Misquoted, where quotes cannot be taken as text.
    is_broken: bool,
}

pub struct Reading<'a> {
    pub separator: Separator,
    /// All but the blank ones.
    pub rows: Vec<Row<'a>>,
    /// That of most rows.
    pub width: Width,
}

/// Where commas or semicolons separate, quotes are CSV's. Other tables often quote nothing.
pub fn usual_quoting(separator: &Separator) -> Option<Quoting> {
    (separator.is(",") || separator.is(";")).then_some(Quoting::Double)
}

impl<'a> Sample<'a> {
    pub fn of(lines: &'a Lines) -> Self {
        Self { text: lines.rest(), first_line: lines.line, is_whole: lines.has_ended }
    }

    pub fn after_line(self) -> Self {
        Self { text: &self.text[first_line(self.text).1.len..], first_line: self.first_line + 1, ..self }
    }
}

impl Row<'_> {
    pub fn fits(&self, width: Width) -> bool {
        !self.is_broken && width.fits(&self.cells)
    }
}

impl<'a> Reading<'a> {
    pub fn new(sample: Sample<'a>, separator: Separator, quoting: Option<Quoting>, comments: &Comments) -> Self {
        let is_strict = quoting.or(usual_quoting(&separator)).is_some();
        let (mut rest, mut line) = (sample.text, sample.first_line);
        let (mut rows, mut unmarked) = (Vec::new(), 0);
        while !rest.is_empty() && unmarked < ROWS && rows.len() < LINES {
            let mut cells = Cells::default();
            let cut = cells.cut(rest, &separator, quoting.unwrap_or(Quoting::Double));
            if matches!(cut, Err(Fault::OpenQuote)) && !sample.is_whole && unmarked > 1 {
                break;
            }
            let (text, line_span) = first_line(rest);
            // The reader will refuse a row whose quotes are at fault, but it must not pass for a title.
            if cut.is_err() && cells.cut(text, &separator, Quoting::Backslash).is_err() {
                cells.cut_line(text, &separator);
            }
            let span = cut.unwrap_or(line_span);
            let after_mark = comments.after_mark(text);
            if !cells.is_void() {
                let is_broken = is_strict && cut.is_err();
                rows.push(Row {
                    line,
                    next_line: line + span.lines,
                    text,
                    cells,
                    after_mark,
                    is_misquoted: cut.is_err(),
                    is_broken,
                });
                unmarked += usize::from(after_mark.is_none());
            }
            rest = &rest[span.len..];
            line += span.lines;
        }
        let mut reading = Self { separator, rows, width: Width::ANY };
        reading.width = usual_width(&reading.body());
        reading
    }

    pub fn body(&self) -> Vec<&Row<'a>> {
        without_marked(&self.rows)
    }

    /// The body without the rows of another width above it, which may be titles.
    pub fn below_titles(&self) -> Vec<&Row<'a>> {
        self.body().into_iter().skip_while(|row| !row.fits(self.width)).collect()
    }

    pub fn rows_that_fit(&self) -> usize {
        self.body().iter().filter(|row| row.fits(self.width)).count()
    }

    /// Whether most rows have the same number of cells, and more than one.
    pub fn is_table(&self) -> bool {
        self.width.most > 1 && 2 * self.rows_that_fit() > self.body().len()
    }

    pub fn fits_throughout(&self) -> bool {
        self.below_titles().iter().all(|row| row.fits(self.width))
    }

    /// Whether another separator stands outside quotes, and is not just a decimal comma.
    pub fn leaves(&self, other: &Separator) -> bool {
        let rows = self.below_titles();
        let is_spaced = self.separator == Separator::Whitespace;
        if is_spaced && other.is("\t") {
            let tabs = |text: &[u8]| memchr::memchr_iter(b'\t', text).count();
            return rows.iter().any(|row| tabs(row.text) > row.cells.iter().map(tabs).sum());
        }
        let may_have_decimals = other.is(",") && !is_spaced && self.width != Width::ANY;
        let holds = |cell: &[u8]| match other {
            Separator::Whitespace => cell.iter().any(u8::is_ascii_whitespace),
            Separator::Text(_) if may_have_decimals && is_decimal(cell) => false,
            Separator::Text(text) => memchr::memmem::find(cell, text.as_bytes()).is_some(),
        };
        rows.iter().any(|row| row.cells.unquoted().any(holds))
    }
}

/// The rows without a comment's mark, or all if there are no others.
pub fn without_marked<'a, 'b>(rows: &'a [Row<'b>]) -> Vec<&'a Row<'b>> {
    let has_unmarked = rows.iter().any(|row| row.after_mark.is_none());
    rows.iter().filter(|row| row.after_mark.is_none() || !has_unmarked).collect()
}

/// Digits with one comma among them.
pub fn is_decimal(cell: &[u8]) -> bool {
    let mut parts = cell.strip_prefix(b"-").unwrap_or(cell).split(|&byte| byte == b',');
    parts.clone().count() == 2 && parts.all(|part| !part.is_empty() && part.iter().all(u8::is_ascii_digit))
}

fn usual_width(rows: &[&Row]) -> Width {
    let mut lens: Vec<usize> = rows.iter().map(|row| row.cells.len()).collect();
    lens.sort_unstable();
    let most = lens.chunk_by(usize::eq).max_by_key(|same| same.len()).map_or(1, |same| same[0]);
    let least = rows.iter().filter(|row| row.cells.len() == most).map(|row| row.cells.filled()).max();
    Width { least: least.unwrap_or(most).max(1), most }
}

/// The columns that have numbers, and no text.
pub fn numeric_columns(rows: &[&Row]) -> Vec<usize> {
    let columns = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let is_numeric_column = |&column: &usize| {
        let mut cells = rows.iter().map(|row| row.cells.get(column));
        cells.clone().any(is_numeric) && !cells.any(is_text)
    };
    (0..columns).filter(is_numeric_column).collect()
}

/// How many of the first rows have text above columns of numbers, as titles and headers do.
pub fn headings(rows: &[&Row]) -> usize {
    let are_headings = |&count: &usize| {
        let numeric = numeric_columns(&rows[count..]);
        rows[..count].iter().all(|row| has_text_in(&row.cells, &numeric))
    };
    (1..=HEADINGS.min(rows.len() / 2)).rev().find(are_headings).unwrap_or(0)
}
