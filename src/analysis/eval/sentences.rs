//! Sets of rated sentence pairs, such as STS and SICK: reading them, and scoring means of word vectors on them.

use std::path::Path;

use unicode_segmentation::UnicodeSegmentation;

use super::parse::{MAX_HEADER_LINES, RATING_NAMES, counts_rows};
use super::{Known, Protocol, Subscore, pairs};
use crate::basics::error::{Error, Result, quote};
use crate::basics::simd::add_scaled;
use crate::config::Tokenizer;
use crate::embeddings::vectors::{Mean, Vectors, unit};
use crate::reading::table::small::{self, SEPARATORS, Table, number};
use crate::reading::text::{Spelling, is_unspaced};

const EXPECTED: &str = "two sentences side by side, and a rating";

pub type Pair = ([String; 2], f64);

/// A record that is not blank.
struct Record {
    line: u64,
    cells: Vec<String>,
}

impl Record {
    fn number(&self, column: usize) -> Option<f64> {
        number(self.cells.get(column)?)
    }

    fn is_pair(&self) -> bool {
        first_sentence(&self.cells).is_some() && self.cells.iter().any(|cell| number(cell).is_some())
    }
}

/// The pairs of a text, unless most of its lines hold something else.
pub fn read(path: &Path, text: &str) -> Option<Result<Vec<Pair>>> {
    let table = Table::new(path, text.as_bytes());
    let rows =
        |separator| small::rows(text.as_bytes(), separator).into_iter().map(|(line, cells)| Record { line, cells });
    let mut readings = SEPARATORS.into_iter().map(|separator| rows(separator).collect::<Vec<_>>());
    let rows = readings.find(|rows| 2 * rows.iter().filter(|row| row.is_pair()).count() > rows.len())?;
    Some(pairs_of(path, &table, &rows))
}

/// The first of two neighbouring cells that are longer than a word or a short phrase.
fn first_sentence(cells: &[String]) -> Option<usize> {
    // Scripts without spaces have a word for each letter.
    let is_sentence =
        |cell: &String| cell.split_whitespace().count() >= 3 || !cell.is_ascii() && cell.unicode_words().count() >= 6;
    cells.windows(2).position(|both| both.iter().all(is_sentence))
}

/// Most of the rows are pairs.
fn pairs_of(path: &Path, table: &Table, rows: &[Record]) -> Result<Vec<Pair>> {
    let unexpected = |row: &Record| {
        Error::at_line(path, row.line, format!("expected {EXPECTED}, but found {}", quote(row.cells.join(" "))))
    };
    let mut starts: Vec<usize> = rows.iter().filter_map(|row| first_sentence(&row.cells)).collect();
    starts.sort_unstable();
    let first = starts[starts.len() / 2];
    let width = rows.iter().find(|row| row.is_pair()).map_or(0, |row| row.cells.len());
    let is_numeric = |&column: &usize| 2 * rows.iter().filter_map(|row| row.number(column)).count() > rows.len();
    let numeric: Vec<usize> = (0..width).filter(is_numeric).collect();

    let is_data =
        |row: &Record| row.cells.len() > first + 1 && numeric.iter().all(|&column| row.number(column).is_some());
    let (header, data) = rows.split_at(rows.iter().take(MAX_HEADER_LINES + 1).position(is_data).unwrap_or(0));
    for row in header.iter().filter(|row| first_sentence(&row.cells).is_some()) {
        table.warn_of_heading(row.line, row.cells.join(" "), "rating");
    }
    let names = header.last().map_or(&[][..], |row| &row.cells);
    let has_name = |column: usize, part: &str| names.get(column).is_some_and(|name| name.to_lowercase().contains(part));
    let named = RATING_NAMES.iter().find_map(|part| numeric.iter().find(|&&column| has_name(column, part)));
    let nearest = numeric.iter().find(|&&column| column > first).or(numeric.last());
    let &rating = named.or(nearest).ok_or_else(|| unexpected(&data[0]))?;
    if counts_rows(data.iter().map(|row| row.cells.get(rating))) {
        return Err(Error::at_line(path, data[0].line, "its numbers count the rows, so there is no rating"));
    }

    let mut pairs = Vec::new();
    for row in data.iter().filter(|row| row.cells != names) {
        match (row.cells.get(first..first + 2), row.number(rating)) {
            (Some([a, b]), Some(rating)) if !a.is_empty() && !b.is_empty() => {
                pairs.push(([a.clone(), b.clone()], rating))
            }
            _ if row.cells[0].starts_with('#') => {}
            _ => return Err(unexpected(row)),
        }
    }
    Ok(pairs)
}

/// The model's own, in lower case. Vectors that name no tokenizer get one for raw prose in any script.
fn sentence_spelling(vectors: &Vectors) -> Spelling {
    let mut rules = vectors.spelling.rules.clone();
    rules.lowercase = true;
    if !rules.has_tokenizer() {
        rules.tokenizer = Tokenizer::Segmented;
    }
    Spelling::new(&rules)
}

/// By each kind of mean. A pair is left out if one of its sentences has no known word.
pub fn score(vectors: &Vectors, rated: &[Pair], protocol: &Protocol, means: [Mean; 2]) -> [Subscore; 2] {
    let spelling = sentence_spelling(vectors);
    let tokens = |text: &String| -> Vec<String> {
        // A set may be cut into words already, as the model's corpus was.
        let is_word = |run: &str| run.chars().all(is_unspaced) && vectors.has_key(run);
        let own = |run: &str| if is_word(run) { vec![run.into()] } else { spelling.tokens(run.as_bytes()) };
        let is_cut = !vectors.spelling.rules.has_tokenizer();
        let all =
            if is_cut { text.split_whitespace().flat_map(own).collect() } else { spelling.tokens(text.as_bytes()) };
        all.iter().map(|token| String::from_utf8_lossy(token).into_owned()).collect()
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
