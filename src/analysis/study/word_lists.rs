//! Lists of words and of pairs, as people keep them.

use std::path::Path;

use serde_json::Value;

use crate::basics::error::{Error, Result, quote, quote_all};
use crate::config::Separator;
use crate::reading::table::small::{self, Line, Table, number};

/// Names that a first line gives to its columns.
const HEADINGS: [&str; 12] =
    ["word", "words", "term", "terms", "token", "tokens", "word1", "word2", "word 1", "word 2", "first", "second"];

/// Reads words: one on each line, or between commas, semicolons or tabs, or a JSON list. Numbers
/// beside a word, `#` comments, a heading such as `word`, and repeats are left out.
pub fn read_words(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let mut seen = foldhash::HashSet::default();
    let mut words: Vec<String> = rows(path.as_ref())?.into_iter().flat_map(|row| row.words).collect();
    if let [line] = &words[..] {
        words = line.split_whitespace().map(String::from).collect();
    }
    words.retain(|word| seen.insert(word.clone()));
    Ok(words)
}

/// Reads pairs of words: one pair on each line, or a JSON list of lists.
pub fn read_pairs(path: impl AsRef<Path>) -> Result<Vec<[String; 2]>> {
    let path = path.as_ref();
    let pair = |ListLine { line, mut words, .. }| {
        if let [both] = &words[..] {
            words = both.split_whitespace().map(String::from).collect();
        }
        words
            .try_into()
            .map_err(|words| Error::at_line(path, line, format!("expected two words, but found {}", quote_all(words))))
    };
    rows(path)?.into_iter().map(pair).collect()
}

pub fn json(path: &Path, text: &str) -> Result<Vec<Value>> {
    serde_json::from_str(text).map_err(|error| Error::format(path, format!("this is not a JSON list ({error})")))
}

struct ListLine {
    line: u64,
    words: Vec<String>,
    /// Whether numbers stood beside the words.
    had_numbers: bool,
}

fn rows(path: &Path) -> Result<Vec<ListLine>> {
    let text = small::read_text(path, "a word list", 256)?;
    let rows = if text.trim_start().starts_with('[') { json_rows(path, &text)? } else { text_rows(path, &text) };
    if rows.is_empty() { Err(Error::format(path, "it lists no words")) } else { Ok(rows) }
}

fn json_rows(path: &Path, text: &str) -> Result<Vec<ListLine>> {
    let mut rows = Vec::new();
    for item in json(path, text)? {
        let cells = item.as_array().map_or(std::slice::from_ref(&item), Vec::as_slice);
        let words: Vec<String> = cells.iter().filter_map(Value::as_str).map(String::from).collect();
        if words.is_empty() {
            let problem = format!("expected words or lists of words, but found {}", quote(item.to_string()));
            return Err(Error::format(path, problem));
        }
        rows.push(ListLine { line: 1, words, had_numbers: false });
    }
    Ok(rows)
}

fn text_rows(path: &Path, text: &str) -> Vec<ListLine> {
    let table = Table::new(path, text.as_bytes()).without_comments();
    let separator = table.find_separator(|byte| table.lines.iter().any(|line| line.count(byte) > 0));
    let mut rows: Vec<ListLine> = table.lines.iter().map(|&line| text_row(line, separator.clone())).collect();
    rows.retain(|row| !row.words.is_empty());

    let has_numbers = 2 * rows.iter().filter(|row| row.had_numbers).count() >= rows.len();
    let names_columns = |row: &ListLine| row.words.iter().all(|word| HEADINGS.contains(&word.to_lowercase().as_str()));
    let headings = if has_numbers {
        rows.iter().take_while(|row| !row.had_numbers).count()
    } else {
        usize::from(rows.len() > 1 && names_columns(&rows[0]))
    };
    for row in rows.drain(..headings) {
        tracing::warn!("{}, line {}: {} is taken as a heading", path.display(), row.line, quote(row.words.join(" ")));
    }
    rows
}

fn text_row(line: Line, separator: Option<Separator>) -> ListLine {
    let is_number = |cell: &String| number(cell).is_some();
    // Without a separator, a space is within a phrase, unless a number ends the line.
    let ends_in_number = || line.text_cells(&Separator::Whitespace).last().is_some_and(is_number);
    let separator = separator.unwrap_or_else(|| small::separator(if ends_in_number() { b' ' } else { b',' }));
    let mut words = line.text_cells(&separator);
    words.retain(|cell| !cell.is_empty());
    // A row of nothing but numbers is a row of ids.
    let had_numbers = words.iter().any(is_number) && !words.iter().all(is_number);
    if had_numbers {
        words.retain(|cell| !is_number(cell));
    }
    ListLine { line: line.number, words, had_numbers }
}
