//! Whether a text that is read as prose is a table.

use super::columns::listed;
use super::dialect::{Comments, is_numeric, is_text};
use super::json;
use super::sample::{Reading, Row, Sample};
use super::separator::candidates;
use crate::basics::files::lines;
use crate::config::{Quoting, Separator};

/// Fewer rows of one width may be chance, unless a header stands above them.
const FEWEST_ROWS: usize = 10;
/// So many words between tabs, with no number and no gap, are a sentence.
const FEWEST_WORDS: usize = 6;

fn reading(start: &[u8], separator: Separator) -> Reading<'_> {
    let sample = Sample { text: start, first_line: 1, is_whole: false };
    Reading::new(sample, separator, Some(Quoting::Loose), &Comments::Usual)
}

/// What some whole lines are, if they are not plain text, and which flags read that.
pub fn why_no_text(start: &[u8]) -> Option<String> {
    if json::recognises(start) {
        return Some("JSON Lines, and not plain text; --json-field NAME takes the text from a field".into());
    }
    let readings: Vec<Reading> = candidates().into_iter().map(|separator| reading(start, separator)).collect();
    let are_edges = |reading: &Reading| {
        let are_numbers = reading.body().iter().all(|row| row.cells.iter().all(is_numeric));
        are_pairs(reading) && (are_numbers || reading.separator != Separator::Whitespace)
    };
    let is_name = |cell: &Vec<u8>| !cell.first().is_some_and(u8::is_ascii_digit);
    match (readings.iter().find_map(first_row_of_table), readings.iter().any(are_edges)) {
        (Some(first), are_edges) if !are_edges || first.iter().all(is_name) => Some(format!(
            "a table that starts {}, and not plain text; --column takes the text from one by its name or number, \
             with --group-by it makes sequences of items, and --graph reads edges",
            listed(&first)
        )),
        (_, true) => Some("an edge list, and not plain text; --graph trains on walks".into()),
        (_, false) => None,
    }
}

/// Whether one of the first lines has all these names as cells.
pub fn has_header(start: &[u8], names: &[&str]) -> bool {
    let has = |line: &[u8], name: &str| {
        line.split(|byte| b",;|\t\"".contains(byte)).any(|cell| cell.trim_ascii().eq_ignore_ascii_case(name.as_bytes()))
    };
    lines(start).take(FEWEST_ROWS).any(|(_, line)| names.iter().all(|name| has(line, name)))
}

/// Whether nearly all lines are two words, which may be edges or text.
pub fn looks_like_pairs(start: &[u8]) -> bool {
    are_pairs(&reading(start, Separator::Whitespace))
}

fn first_row_of_table(reading: &Reading) -> Option<Vec<Vec<u8>>> {
    let Separator::Text(separator) = &reading.separator else { return None };
    let rows = reading.below_titles();
    let first = rows.first().filter(|_| reading.is_table() && reading.fits_throughout())?;
    // In prose, a space follows a comma.
    let spaced = format!("{separator} ");
    let is_prose = |row: &Row| separator != "\t" && memchr::memmem::find(row.text, spaced.as_bytes()).is_some();
    let is_name = |cell: &[u8]| cell.len() <= 40 && cell.split(u8::is_ascii_whitespace).count() <= 3;
    let has_header = rows.len() > 2 && !is_prose(first) && first.cells.iter().all(is_name);
    let is_cut_throughout =
        rows.len() >= FEWEST_ROWS && rows.iter().all(|row| !is_prose(row) || row.cells.has_quoted());
    let has_several = first.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
        || first.cells.get(0).is_empty() && separator != "\t";
    let is_word = |cell: &[u8]| is_text(cell) && !cell.contains(&b' ');
    let are_words = |row: &&Row| row.cells.len() >= FEWEST_WORDS && row.cells.iter().all(is_word);
    let is_tokenised = separator == "\t" && rows.iter().all(are_words);
    (has_several && !is_tokenised && (has_header || is_cut_throughout)).then(|| first.cells.names())
}

/// Whether nearly all rows are two tokens, or two and a number.
fn are_pairs(reading: &Reading) -> bool {
    let is_edge = |row: &&&Row| {
        let are_tokens = row.cells.iter().all(|cell| !cell.contains(&b' ') && !cell.is_empty());
        are_tokens && (row.cells.len() == 2 || row.cells.len() == 3 && is_numeric(row.cells.get(2)))
    };
    let rows = reading.body();
    rows.len() >= FEWEST_ROWS && 10 * rows.iter().filter(is_edge).count() >= 9 * rows.len()
}
