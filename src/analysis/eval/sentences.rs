//! Sets of rated sentence pairs, such as STS and SICK: reading them, and scoring means of word vectors on them.

use std::path::Path;

use unicode_segmentation::UnicodeSegmentation;

use super::parse::{MAX_HEADER_LINES, RATING_NAMES, counts_rows};
use super::{Known, Protocol, Scored, pairs};
use crate::basics::error::{Error, Result};
use crate::basics::files::table::{Line, SEPARATORS, Separator, Table, number};
use crate::basics::simd::add_scaled;
use crate::config::{Settings, Tokenizer};
use crate::embeddings::vectors::{Mean, Vectors, unit};
use crate::reading::text::Spelling;

const EXPECTED: &str = "two sentences side by side, and a rating";

pub type Pair = ([String; 2], f64);

/// The pairs of a text, unless most of its lines hold something else.
pub fn read(path: &Path, text: &str) -> Option<Result<Vec<Pair>>> {
    let table = Table::new(path, text.as_bytes());
    let is_pair =
        |cells: Vec<String>| first_sentence(&cells).is_some() && cells.iter().any(|cell| number(cell).is_some());
    let separator = SEPARATORS.into_iter().find(|&byte| table.mostly(|line| is_pair(cells(line, byte))))?;
    Some(pairs_of(path, &table, separator))
}

fn cells(line: Line, separator: u8) -> Vec<String> {
    if separator != b'\t' {
        return line.text_cells(Separator::Byte(separator));
    }
    // The sets with tabs do not quote their sentences, which may start with a quotation mark. Spreadsheets do.
    let unquoted = |cell: &str| {
        let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let is_quoted = |inner: &&str| !inner.replace("\"\"", "").contains('"');
        inner.filter(is_quoted).map_or(cell.to_owned(), |inner| inner.replace("\"\"", "\""))
    };
    String::from_utf8_lossy(line.text).split('\t').map(|cell| unquoted(cell.trim())).collect()
}

/// The first of two neighbouring cells that are longer than a word or a short phrase.
fn first_sentence(cells: &[String]) -> Option<usize> {
    // Scripts without spaces have a word for each letter.
    let is_sentence =
        |cell: &String| cell.split_whitespace().count() >= 3 || !cell.is_ascii() && cell.unicode_words().count() >= 6;
    cells.windows(2).position(|both| both.iter().all(is_sentence))
}

fn pairs_of(path: &Path, table: &Table, separator: u8) -> Result<Vec<Pair>> {
    let rows: Vec<(Line, Vec<String>)> = table.lines.iter().map(|&line| (line, cells(line, separator))).collect();
    let width = rows.iter().map(|(_, cells)| cells.len()).min().unwrap_or(0).max(rows[rows.len() / 2].1.len());
    let share = |is: &dyn Fn(&[String]) -> bool| rows.iter().filter(|(_, cells)| is(cells)).count();
    let first = (0..width).max_by_key(|&column| share(&|cells| first_sentence(cells) == Some(column))).unwrap_or(0);
    let is_numeric =
        |&column: &usize| 2 * share(&|cells| cells.get(column).and_then(|own| number(own)).is_some()) > rows.len();
    let numeric: Vec<usize> = (0..width).filter(is_numeric).collect();

    let is_data = |(_, cells): &(Line, Vec<String>)| {
        cells.len() > first + 1 && numeric.iter().all(|&column| cells.get(column).and_then(|own| number(own)).is_some())
    };
    let (header, data) = rows.split_at(rows.iter().take(MAX_HEADER_LINES + 1).position(is_data).unwrap_or(0));
    for (line, _) in header.iter().filter(|(_, cells)| first_sentence(cells).is_some()) {
        table.warn_of_heading(line.number, line.text, "rating");
    }
    let names = header.last().map_or(&[][..], |(_, names)| names);
    let has_name = |column: usize, part: &str| names.get(column).is_some_and(|name| name.to_lowercase().contains(part));
    let named = RATING_NAMES.iter().find_map(|part| numeric.iter().find(|&&column| has_name(column, part)));
    let nearest = numeric.iter().find(|&&column| column > first).or(numeric.last());
    let Some(&rating) = named.or(nearest) else { return Err(table.unexpected(data[0].0, EXPECTED)) };
    if counts_rows(data.iter().map(|(_, cells)| cells.get(rating))) {
        return Err(Error::at_line(path, data[0].0.number, "its numbers count the rows, so there is no rating"));
    }

    let mut pairs = Vec::new();
    for (line, cells) in data.iter().filter(|(_, cells)| cells != names) {
        match (cells.get(first..first + 2), cells.get(rating).and_then(|cell| number(cell))) {
            (Some([a, b]), Some(rating)) => pairs.push(([a.clone(), b.clone()], rating)),
            _ if line.text.starts_with(b"#") || cells.iter().all(String::is_empty) => {}
            _ => return Err(table.unexpected(*line, EXPECTED)),
        }
    }
    Ok(pairs)
}

/// By each kind of mean. A pair is left out if one of its sentences has no known word.
pub fn score(vectors: &Vectors, rated: &[Pair], protocol: &Protocol, means: [Mean; 2]) -> [Scored; 2] {
    let spelling = Spelling::of(&Settings { tokenizer: Tokenizer::Words, lowercase: true, ..Settings::default() });
    let tokens = |text: &String| -> Vec<String> {
        spelling.tokens(text.as_bytes()).iter().map(|token| String::from_utf8_lossy(token).into_owned()).collect()
    };
    let sentences: Vec<Vec<String>> = rated.iter().flat_map(|(texts, _)| texts).map(tokens).collect();
    // A model that knows more of a sentence's words is a better model of sentences.
    let protocol = Protocol { within: None, ..protocol.clone() };
    let known = Known::new(vectors, sentences.iter().flatten(), &protocol);
    means.map(|mean| {
        let weights = vectors.weights(mean);
        let vector = |words: &Vec<String>| {
            let mut sum = vec![0.0; vectors.dim()];
            for (id, vector) in words.iter().filter_map(|word| known.get(word)) {
                add_scaled(&mut sum, weights.of(id), &vector);
            }
            Some(unit(sum)).filter(|sum| sum.iter().any(|&value| value != 0.0))
        };
        let name = if mean == Mean::Weighted { "weighted mean" } else { "plain mean" };
        pairs::agreement(name, rated, |pair, side| vector(&sentences[2 * pair + side]))
    })
}
