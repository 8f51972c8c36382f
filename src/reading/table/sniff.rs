//! Proposing a dialect from the start of a file. What the user gave stands, and where two readings fit, neither is taken.

use std::path::Path;

use super::cells::first_line;
use super::columns::{Rows, Wanted};
use super::dialect::{Comments, Dialect, Width};
use super::edges::{self, Banner};
use super::header::{self, Start};
use super::sample::{Reading, Row, Sample, numeric_columns, usual_quoting};
use super::separator;
use crate::basics::error::Result;
use crate::config::{Header, Input, Quoting, Separator};

pub struct Proposal {
    pub dialect: Dialect,
    /// The columns that can be chosen.
    pub columns: usize,
    /// The line from which on the dialect holds.
    pub first_line: u64,
    /// The lines above it that have been used: a header, a matrix's sizes, Excel's `sep=`.
    pub used_lines: Vec<u64>,
    /// A header that nothing but the numbers below it speaks for.
    pub is_header_guessed: bool,
    pub banner: Banner,
}

/// `None` if the sample has no rows at all. `path` is only named in errors, and its folders may name columns.
pub fn propose(path: &Path, mut sample: Sample, given: &Input, wanted: Wanted) -> Result<Option<Proposal>> {
    let (mut given, mut used_lines, mut banner) = (given.clone(), Vec::new(), Banner::default());
    if let [b's', b'e', b'p', b'=', own @ (b',' | b';' | b'|' | b'\t')] = *first_line(sample.text).0 {
        given.separator.get_or_insert(Separator::Text(char::from(own).into()));
        used_lines.push(sample.first_line);
        sample = sample.after_line();
    }
    if wanted.rows.are_of_graph() {
        let start = sample.first_line;
        (banner, sample) = edges::banner(path, sample)?;
        if banner.entries.is_some() {
            given.header = Some(Header::No);
            used_lines.extend([start, sample.first_line - 1]);
        }
    }
    let comments = Comments::given(given.comment.as_deref());
    let separators = given.separator.clone().map_or_else(separator::candidates, |own| vec![own]);
    let read = |separator| Reading::new(sample, separator, given.quoting, &comments);
    let mut readings: Vec<Reading> = separators.into_iter().map(read).collect();
    if readings.iter().any(|reading| reading.rows.is_empty()) {
        return Ok(None);
    }
    if wanted.rows == Rows::Lists {
        readings.iter_mut().for_each(|reading| reading.width = Width::ANY);
    }

    let Start { reading, header, width, first_line, is_header_guessed } =
        header::find(path, &readings, &given, wanted)?;

    let rows: Vec<&Row> = reading.body().into_iter().filter(|row| row.line >= first_line && row.fits(width)).collect();
    let mut columns = width.most;
    if wanted.rows.are_of_graph() {
        edges::check_tuples(path, &rows)?;
    }
    if wanted.rows == Rows::Lists {
        edges::check_colons(path, &rows)?;
    }
    if wanted.rows != Rows::Lists && wanted.names.is_empty() && header.is_none() {
        columns = edges::width(reading);
        edges::check_two_nodes(path, &rows, columns)?;
        if given.separator.is_none() && reading.separator == Separator::Whitespace {
            edges::check_spaces(path, &rows, columns)?;
        }
    }
    let is_header_quoted = header.as_ref().is_some_and(|(_, cells)| cells.has_quoted());
    let quoting = given.quoting.or(usual_quoting(&reading.separator)).or(is_header_quoted.then_some(Quoting::Double));
    used_lines.extend(header.iter().flat_map(|(row, _)| row.line..row.next_line));
    let header = header.map(|(row, cells)| (cells.names(), row.line));
    let (separator, numeric) = (reading.separator.clone(), numeric_columns(&rows));
    let dialect =
        Dialect { separator, quoting, header, comments, width, numeric, is_of_graph: wanted.rows.are_of_graph() };
    Ok(Some(Proposal { dialect, columns, first_line, used_lines, is_header_guessed, banner }))
}
