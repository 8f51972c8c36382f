//! Lists of words and of pairs, as people keep them.

use std::path::Path;

use serde_json::Value;

use crate::{Error, Result, files};

/// Names that a first line gives to its columns.
const HEADINGS: [&str; 12] =
    ["word", "words", "term", "terms", "token", "tokens", "word1", "word2", "word 1", "word 2", "first", "second"];

/// Reads words: one on each line, or between commas, semicolons or tabs, or a JSON list. Numbers
/// beside a word, `#` comments, a heading such as `word`, and repeats are left out.
pub fn read_words(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let mut seen = foldhash::HashSet::default();
    let mut words: Vec<String> = rows(path.as_ref())?.into_iter().flat_map(|(_, row)| row).collect();
    if let [line] = &words[..] {
        words = line.split_whitespace().map(String::from).collect();
    }
    words.retain(|word| seen.insert(word.clone()));
    Ok(words)
}

/// Reads pairs of words: one pair on each line, or a JSON list of lists.
pub fn read_pairs(path: impl AsRef<Path>) -> Result<Vec<[String; 2]>> {
    let path = path.as_ref();
    let pair = |(at, row): (u64, Vec<String>)| {
        let row = if let [line] = &row[..] { line.split_whitespace().map(String::from).collect() } else { row };
        row.try_into().map_err(|row| Error::at_line(path, at, format!("expected two words, but found {row:?}")))
    };
    rows(path)?.into_iter().map(pair).collect()
}

pub fn json(path: &Path, text: &str) -> Result<Vec<Value>> {
    serde_json::from_str(text).map_err(|error| Error::format(path, format!("this is not a JSON list ({error})")))
}

fn rows(path: &Path) -> Result<Vec<(u64, Vec<String>)>> {
    let text = files::read_text(path, "a word list", 256)?;
    let mut rows: Vec<(u64, Vec<String>)> = Vec::new();
    if text.trim_start().starts_with('[') {
        for item in json(path, &text)? {
            let cells = item.as_array().map_or(std::slice::from_ref(&item), Vec::as_slice);
            let row: Vec<String> = cells.iter().filter_map(Value::as_str).map(String::from).collect();
            if row.is_empty() {
                return Err(Error::format(
                    path,
                    format!("expected words or lists of words, but found {}", crate::error::quote(item.to_string())),
                ));
            }
            rows.push((1, row));
        }
    } else {
        let lines: Vec<_> = files::lines(text.as_bytes()).filter(|(_, line)| line[0] != b'#').collect();
        let separator =
            b"\t;|,".iter().copied().find(|separator| lines.iter().any(|(_, line)| line.contains(separator)));
        let is_number = |cell: &str| {
            cell.contains(|c: char| c.is_ascii_digit()) && cell.replacen(',', ".", 1).parse::<f64>().is_ok()
        };
        let mut numbered = Vec::new();
        for (at, line) in lines {
            // Without a separator, a space is within a phrase unless a number follows it.
            let counted = || {
                line.rsplit(|&byte| byte == b' ').next().is_some_and(|last| is_number(&String::from_utf8_lossy(last)))
            };
            let cells = files::cells(line, separator.unwrap_or_else(|| if counted() { b' ' } else { b',' }));
            let mut row: Vec<String> = cells
                .iter()
                .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
                .filter(|cell| !cell.is_empty())
                .collect();
            // A row of nothing but numbers is a row of ids.
            let has_numbers = row.iter().any(|cell| is_number(cell)) && !row.iter().all(|cell| is_number(cell));
            row.retain(|cell| !has_numbers || !is_number(cell));
            if !row.is_empty() {
                numbered.push(has_numbers);
                rows.push((at, row));
            }
        }
        let is_table = 2 * numbered.iter().filter(|&&has| has).count() >= rows.len();
        let is_heading =
            |(_, row): &(u64, Vec<String>)| row.iter().all(|cell| HEADINGS.contains(&cell.to_lowercase().as_str()));
        let headings = if is_table {
            numbered.iter().take_while(|&&has| !has).count()
        } else {
            usize::from(rows.len() > 1 && is_heading(&rows[0]))
        };
        for (at, row) in rows.drain(..headings) {
            tracing::warn!("{}, line {at}: {:?} is taken as a heading", path.display(), row.join(" "));
        }
    }
    if rows.is_empty() { Err(Error::format(path, "it lists no words")) } else { Ok(rows) }
}
