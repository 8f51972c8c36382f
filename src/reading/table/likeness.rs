//! Whether a text that is read as prose looks like a table. This only ever gives a hint.

use super::columns::listed;
use super::dialect::{Comments, is_numeric};
use super::sample::{Reading, Row, Sample};
use super::separator::candidates;
use crate::config::{Quoting, Separator};

/// What a text seems to be, and which flags read it so.
pub fn hint(start: &[u8]) -> Option<String> {
    let sample = Sample { text: start, first_line: 1, is_whole: true };
    let read = |separator| Reading::new(sample, separator, Some(Quoting::Loose), &Comments::Usual);
    let readings: Vec<Reading> = candidates().into_iter().map(read).collect();
    let is_name = |cell: &Vec<u8>| !cell.first().is_some_and(u8::is_ascii_digit);
    match (readings.iter().find_map(likely_header), readings.iter().any(looks_like_edges)) {
        (Some(header), may_be_edges) if !may_be_edges || header.iter().all(is_name) => Some(format!(
            "looks like a table with the columns {}, but is read as plain text; --column NAME takes the text from one, \
             --group-by NAME makes sequences of items, and --graph reads edges",
            listed(&header)
        )),
        (_, true) => Some("looks like an edge list, but is read as plain text; --graph trains on walks".into()),
        (_, false) => None,
    }
}

fn likely_header(reading: &Reading) -> Option<Vec<Vec<u8>>> {
    let Separator::Text(separator) = &reading.separator else { return None };
    let rows = reading.below_titles();
    let first = rows.first().filter(|_| reading.is_table() && reading.width.least > 1 && reading.rows.len() > 2)?;
    let is_prose = separator != "\t" && memchr::memmem::find(first.text, format!("{separator} ").as_bytes()).is_some();
    let is_name = |cell: &[u8]| cell.len() <= 40 && cell.split(u8::is_ascii_whitespace).count() <= 3;
    (!is_prose && first.cells.iter().all(is_name)).then(|| first.cells.names())
}

/// Whether nearly all rows are two tokens, or two and a number.
fn looks_like_edges(reading: &Reading) -> bool {
    let is_edge = |row: &&&Row| {
        let are_tokens = row.cells.iter().all(|cell| !cell.contains(&b' '));
        are_tokens && (row.cells.filled() == 2 || row.cells.filled() == 3 && is_numeric(row.cells.get(2)))
    };
    let rows = reading.body();
    rows.len() >= 10 && 10 * rows.iter().filter(is_edge).count() >= 9 * rows.len()
}
