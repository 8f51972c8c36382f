//! Telling that a table holds labelled texts, nodes or words, and in which columns.

use std::ops::ControlFlow;

use super::{Reader, Rows, Wanted};
use crate::config::{Config, Header};
use crate::reading::source::Source;

const ROWS: usize = 5000;
/// With fewer rows, a word and its answer on each line may be an analogy set, which has fifty.
const FEWEST_WITHOUT_NAMES: usize = 51;
const NAMES_OF_THINGS: [&str; 11] =
    ["text", "sentence", "content", "body", "review", "tweet", "message", "word", "node", "item", "id"];
const NAMES_OF_LABELS: [&str; 8] = ["label", "labels", "target", "class", "category", "topic", "sentiment", "tag"];

/// The first line's cells, and some cells of the rows below it. There are no rows if the file lacks such columns.
fn first_rows(source: &Source, names: &[&str]) -> (Vec<String>, Vec<Vec<Vec<u8>>>) {
    let mut config = Config::default();
    config.input.header = Some(Header::Yes);
    let (mut first, mut rows) = (Vec::new(), Vec::new());
    Reader::new(&config, Wanted { names, rows: Rows::Identified }).peek(source, None, |row| {
        if rows.is_empty() {
            first = row.names.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
        }
        rows.push(row.cells.clone());
        if rows.len() < ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    (first, rows)
}

/// Whether the values of the first column differ, and those of the second repeat.
fn are_labelled(rows: &[Vec<Vec<u8>>]) -> bool {
    let different = |column: usize| rows.iter().map(|row| &row[column]).collect::<foldhash::HashSet<_>>().len();
    let are_texts = 2 * rows.iter().filter(|row| row[0].contains(&b' ')).count() > rows.len();
    // A node comes once in a table of labels, and many times in a list of edges.
    let do_differ = if are_texts { 2 * different(0) > rows.len() } else { different(0) == rows.len() };
    do_differ && !rows.is_empty() && 3 * different(1) <= rows.len()
}

/// The column of the things, that of their labels, and whether there is a header.
pub fn find(source: &Source) -> Option<([String; 2], Header)> {
    let (first, _) = first_rows(source, &["1", "2"]);
    let named = |names: &[&str]| names.iter().find_map(|name| first.iter().find(|own| own.eq_ignore_ascii_case(name)));
    if let Some((things, labels)) = named(&NAMES_OF_THINGS).zip(named(&NAMES_OF_LABELS)) {
        let (_, rows) = first_rows(source, &[things, labels]);
        return are_labelled(&rows).then(|| ([things.clone(), labels.clone()], Header::Yes));
    }
    if first.len() != 2 {
        return None;
    }
    for (columns, label) in [(["1", "2"], &first[1]), (["2", "1"], &first[0])] {
        let (_, rows) = first_rows(source, &columns);
        if are_labelled(&rows) && rows.len() >= FEWEST_WITHOUT_NAMES {
            let is_row = rows.iter().any(|row| row[1] == label.as_bytes());
            return Some((columns.map(String::from), if is_row { Header::No } else { Header::Yes }));
        }
    }
    None
}
