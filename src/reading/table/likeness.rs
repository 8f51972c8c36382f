//! Whether a text that is read as prose is a table.

use serde::de::IgnoredAny;

use super::cells::first_line;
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
/// The bytes of four Chinese characters. Labels are mostly shorter.
const SHORTEST_CLAUSE: usize = 12;

fn reading(start: &[u8], separator: Separator) -> Reading<'_> {
    let sample = Sample { text: start, first_line: 1, is_whole: false };
    Reading::new(sample, separator, Some(Quoting::Loose), &Comments::Usual)
}

/// What some whole lines are, if they are not plain text, and which flags read that.
pub fn why_no_text(start: &[u8]) -> Option<String> {
    if let Some(what) = kind_of_json(start) {
        return Some(what.into());
    }
    let has_excel_s_line = start.starts_with(b"sep=") && first_line(start).0.len() == 5;
    let start = if has_excel_s_line { &start[first_line(start).1.len..] } else { start };
    let readings: Vec<Reading> = candidates().into_iter().map(|separator| reading(start, separator)).collect();
    let are_edges = |reading: &Reading| {
        let is_sure = |row: &&Row| row.cells.len() > 2 || row.cells.iter().all(is_numeric);
        are_pairs(reading) && (reading.body().iter().all(is_sure) || reading.separator != Separator::Whitespace)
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

fn kind_of_json(start: &[u8]) -> Option<&'static str> {
    let most = |is: fn(&[u8]) -> bool| 2 * lines(start).filter(|(_, line)| is(line)).count() > lines(start).count();
    let is_one_value = |line: &[u8]| serde_json::from_slice::<IgnoredAny>(line).is_ok();
    let first = lines(start).next()?.1;
    if most(|line| line.starts_with(b"{\"") || line.starts_with(b"{ \""))
        || first.starts_with(b"[") && json::recognises(start)
    {
        Some("JSON, and not plain text; --json-field NAME takes the text from a field")
    } else if most(|line| line.starts_with(b"[\"")) && is_one_value(first)
        || [b"[", b"{"].iter().any(|own| *own == first) && most(|line| line.contains(&b'"'))
    {
        Some("JSON, and not plain text; save it with an object on each line, and give --json-field NAME")
    } else {
        None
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
    let is_prose = |row: &Row| is_punctuation(separator, row);
    let is_name = |cell: &[u8]| cell.len() <= 40 && cell.split(u8::is_ascii_whitespace).count() <= 3;
    let has_header = rows.len() > 2 && !is_prose(first) && first.cells.iter().all(is_name);
    let in_prose = rows.iter().filter(|row| is_prose(row) && !row.cells.has_quoted()).count();
    let is_cut_throughout = rows.len() >= FEWEST_ROWS && 4 * in_prose < rows.len();
    let has_several = first.cells.iter().filter(|cell| !cell.is_empty()).count() > 1
        || first.cells.get(0).is_empty() && separator != "\t";
    let is_word = |cell: &[u8]| is_text(cell) && !cell.contains(&b' ');
    let are_words = |row: &&Row| row.cells.len() >= FEWEST_WORDS && row.cells.iter().all(is_word);
    let is_tokenised = separator == "\t" && rows.iter().all(are_words);
    (has_several && !is_tokenised && (has_header || is_cut_throughout)).then(|| first.cells.names())
}

/// Whether a line uses a separator as prose, verse, logs and code do.
fn is_punctuation(separator: &str, row: &Row) -> bool {
    let (text, first) = (String::from_utf8_lossy(row.text), row.cells.get(0));
    let has_number = row.cells.iter().any(is_numeric);
    match separator {
        // A speaker's name.
        "\t" => first.ends_with(b":"),
        "::" => !has_number,
        _ => {
            let has_milliseconds =
                row.cells.len() == 2 && first.contains(&b':') && row.cells.get(1).get(3) == Some(&b' ');
            let is_verse = first.len() >= SHORTEST_CLAUSE
                && !first.is_ascii()
                && text.trim_end().ends_with(['。', '!', '?', '！', '？']);
            text.contains(&format!("{separator} ")) || has_milliseconds || is_verse && !has_number
        }
    }
}

/// Whether nearly all rows are two tokens, perhaps before a number or networkx's attributes.
fn are_pairs(reading: &Reading) -> bool {
    let is_edge = |row: &&&Row| {
        let is_token = |at| !row.cells.get(at).is_empty() && !row.cells.get(at).contains(&b' ');
        let is_prose = match &reading.separator {
            Separator::Text(separator) => is_punctuation(separator, row) && !is_numeric(row.cells.get(0)),
            Separator::Whitespace => false,
        };
        let has_attributes = row.cells.get(2).starts_with(b"{") && row.text.trim_ascii().ends_with(b"}");
        let has_weight = row.cells.len() == 3 && is_numeric(row.cells.get(2));
        is_token(0) && is_token(1) && !is_prose && (row.cells.len() == 2 || has_weight || has_attributes)
    };
    let rows = reading.body();
    rows.len() >= FEWEST_ROWS && 10 * rows.iter().filter(is_edge).count() >= 9 * rows.len()
}
