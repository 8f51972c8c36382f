//! Reading sets of word pairs and of analogies, as their authors, and then spreadsheets, save them.

use std::path::Path;

use super::{Items, Section};
use crate::basics::error::{Error, Result, quote};
use crate::reading::table::small::{Line, Table, number};

/// Lines of titles and column names that may stand above the data.
pub const MAX_HEADER_LINES: usize = 5;
/// Parts of the names that published sets give their rating column.
pub const RATING_NAMES: [&str; 6] = ["simlex", "human", "mean", "score", "sim", "rating"];
/// What some sets write between a pair's two words.
const LINKS: [&str; 4] = ["--", "-", "–", "—"];

/// A line that is not blank, a comment or the name of a section.
struct Record {
    line: u64,
    section: String,
    fields: Vec<String>,
}

impl Record {
    /// Whether it has a number after two other fields, or before exactly two words.
    fn is_rated(&self) -> bool {
        let is_number = |field: &String| number(field).is_some();
        let starts_with_rating = self.fields.len() == 3 && is_number(&self.fields[0]);
        starts_with_rating || self.fields.iter().skip(2).any(is_number)
    }

    /// Its section and its four words. Copies of MSR's set put a tag such as jj_jjr before the answer.
    fn question(&self) -> Option<(String, Vec<String>)> {
        match &self.fields[..] {
            [_, _, _, _] => Some((self.section.clone(), self.fields.clone())),
            [a, b, c, tag, d] if tag.contains('_') => Some((tag.clone(), [a, b, c, d].map(String::clone).to_vec())),
            _ => None,
        }
    }

    fn field(&self, column: usize) -> Option<&String> {
        self.fields.get(column).filter(|field| !field.is_empty())
    }

    fn shown(&self) -> String {
        self.fields.join(" ")
    }
}

pub fn parse(path: &Path, text: &str) -> Result<Items> {
    let mut table = Table::new(path, text.as_bytes()).without_comments();
    let records = records(&mut table);
    let has_sections = records.iter().any(|record| !record.section.is_empty());
    let rated = records.iter().filter(|record| record.is_rated()).count();
    let questions = records.iter().filter(|record| record.question().is_some()).count();
    let is_half = |count: usize| 2 * count >= records.len().max(1);
    if is_half(rated) && (rated > questions || !has_sections) {
        pairs(path, &table, &records)
    } else if is_half(questions) {
        analogies(path, &records, has_sections)
    } else {
        Err(Error::format(
            path,
            "this is not an evaluation set; each line should hold two words or sentences and a rating, or the four words of an analogy; for a table with labels, name its columns with --column and --label",
        ))
    }
}

/// The name on a line such as `: capital-world`.
fn section_name(line: Line) -> Option<String> {
    let text = String::from_utf8_lossy(line.text);
    let starts_section = text.trim_start_matches([' ', '\t', '"']).starts_with(':');
    starts_section.then(|| text.trim_matches([' ', '\t', '"', ':', ',', ';', '|']).to_owned())
}

fn records(table: &mut Table) -> Vec<Record> {
    let all_lines = table.lines.clone();
    table.lines.retain(|&line| section_name(line).is_none());
    let separator = table.separator_for(3);

    let (mut records, mut section) = (Vec::new(), String::new());
    for line in all_lines {
        if let Some(name) = section_name(line) {
            section = name;
            continue;
        }
        let mut fields = line.text_cells(&separator);
        // As in `3.9 state -- nation`, or `state -- nation 3.9`.
        let link = match &fields[..] {
            [rating, _, link, _] if number(rating).is_some() && LINKS.contains(&link.as_str()) => Some(2),
            [_, link, _, rating] if number(rating).is_some() && LINKS.contains(&link.as_str()) => Some(1),
            _ => None,
        };
        if let Some(column) = link {
            fields.remove(column);
        }
        if !fields.is_empty() {
            records.push(Record { line: line.number, section: section.clone(), fields });
        }
    }
    records
}

/// Where the words and the rating of a pair are.
struct Columns {
    words: [usize; 2],
    rating: usize,
}

impl Columns {
    /// `names` are those of the header, if there is one.
    fn find(path: &Path, names: &[String], data: &[Record]) -> Result<Self> {
        let refuse = |problem: &str| Err(Error::at_line(path, data[0].line, problem));
        // A column is numeric if most of it is, so that a word such as 1984 does not mislead.
        let is_numeric = |column: usize| {
            let numbers = data.iter().filter_map(|record| number(record.field(column)?));
            2 * numbers.count() > data.len()
        };
        let (numeric, mut texts): (Vec<usize>, Vec<usize>) =
            (0..data[0].fields.len()).partition(|&column| is_numeric(column));
        texts.retain(|&column| data.iter().any(|record| record.field(column).is_some()));
        let &[first, second, ..] = &texts[..] else { return refuse("expected two words and a rating") };

        // As in SCWS without its contexts, where each word is followed by a letter for its part of speech.
        let second_is_tag = texts.len() > 3
            && data.iter().take(100).all(|record| record.field(second).is_some_and(|field| field.len() == 1));
        if second != first + 1 || second_is_tag {
            return refuse("expected two words side by side, and a rating");
        }

        let has_name = |column: usize, part: &str| names.get(column).is_some_and(|name| name.contains(part));
        let named = RATING_NAMES.iter().find_map(|part| numeric.iter().find(|&&column| has_name(column, part)));
        let after_words = numeric.iter().find(|&&column| column > second);
        let rating = match (named.or(after_words), &numeric[..]) {
            (Some(&column), _) => column,
            (None, &[column]) if counts_rows(data.iter().map(|record| record.field(column))) => {
                return refuse("the only numbers count the rows, so there is no rating");
            }
            (None, &[column]) => column,
            (None, _) => return refuse("expected two words and a rating"),
        };
        Ok(Self { words: [first, second], rating })
    }
}

/// Whether the cells of a column count up by one.
pub fn counts_rows<'a>(cells: impl Iterator<Item = Option<&'a String>>) -> bool {
    let values: Vec<Option<u64>> = cells.map(|cell| cell?.parse().ok()).collect();
    values.len() > 3 && values.windows(2).all(|pair| pair[0].is_some() && pair[0].map(|value| value + 1) == pair[1])
}

fn pairs(path: &Path, table: &Table, records: &[Record]) -> Result<Items> {
    // WordSim-353's two halves number their raters in the header.
    let numbers_its_raters = |record: &Record| {
        let names_the_mean = record.field(2).is_some_and(|third| third.contains("mean") || third.contains("human"));
        names_the_mean && record.fields.len() > 3 && number(&record.fields[0]).is_none()
    };
    let is_data = |record: &Record| record.is_rated() && !numbers_its_raters(record);
    let header_lines = records.iter().take(MAX_HEADER_LINES + 1).position(is_data).unwrap_or(0);
    let (header, data) = records.split_at(header_lines);
    let names = header.last().map_or(&[][..], |record| &record.fields);
    let columns = Columns::find(path, names, data)?;
    for record in header.iter().filter(|record| record.fields.len() >= 3) {
        let beside_words = record.fields.iter().enumerate().filter(|(column, _)| !columns.words.contains(column));
        let names_a_rating = |(_, field): (usize, &String)| RATING_NAMES.iter().any(|name| field.contains(name));
        if !beside_words.into_iter().any(names_a_rating) {
            table.warn_of_heading(record.line, record.shown(), "rating");
        }
    }

    let mut pairs = Vec::new();
    for record in data.iter().filter(|record| record.fields != names) {
        let refuse = |problem: String| Error::at_line(path, record.line, problem);
        let [Some(a), Some(b), Some(rating)] =
            [columns.words[0], columns.words[1], columns.rating].map(|column| record.field(column))
        else {
            return Err(refuse(format!("expected two words and a rating, but found {}", quote(record.shown()))));
        };
        let rating = number(rating).ok_or_else(|| refuse(format!("the rating {} is not a number", quote(rating))))?;
        pairs.push(([a.clone(), b.clone()], rating));
    }
    // MEN's lemma form tags every word with its part of speech.
    let is_tagged = |word: &String| ["-n", "-v", "-j"].iter().any(|tag| word.ends_with(tag));
    if pairs.iter().flat_map(|(words, _)| words).all(is_tagged) {
        pairs.iter_mut().flat_map(|(words, _)| words).for_each(|word| word.truncate(word.len() - 2));
    }
    Ok(Items::Pairs(pairs, Vec::new()))
}

fn analogies(path: &Path, records: &[Record], has_sections: bool) -> Result<Items> {
    // Above a set with sections, four words are a title or the columns' names.
    let is_title = |record: &&Record| record.section.is_empty() && (has_sections || record.question().is_none());
    let titles = records.iter().take(MAX_HEADER_LINES).take_while(is_title).count();
    let mut questions = Vec::new();
    for record in &records[titles..] {
        let Some(question) = record.question() else {
            let problem =
                format!("an analogy has four words, but {} has {}", quote(record.shown()), record.fields.len());
            return Err(Error::at_line(path, record.line, problem));
        };
        questions.push(question);
    }
    Ok(in_sections(questions))
}

/// Groups questions by the names of their sections.
pub fn in_sections(questions: Vec<(String, Vec<String>)>) -> Items {
    let mut sections: Vec<Section> = Vec::new();
    for (name, question) in questions {
        match sections.iter_mut().rfind(|section| section.0 == name) {
            Some(section) => section.1.push(question),
            None => sections.push((name, vec![question])),
        }
    }
    Items::Analogies(sections)
}
