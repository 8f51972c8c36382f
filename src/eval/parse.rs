//! Reading evaluation sets as their authors, and then spreadsheets, save them.

use std::path::Path;

use super::{Items, Section};
use crate::error::quote;
use crate::{Error, Result, files};

/// Lines of titles and column names that may stand above the data.
const MAX_HEADER_LINES: usize = 5;
/// Parts of the names that published sets give their rating column.
const RATING_NAMES: [&str; 6] = ["simlex", "human", "mean", "score", "sim", "rating"];

struct Record {
    line: u64,
    section: String,
    fields: Vec<String>,
}

pub fn parse(path: &Path, text: &str) -> Result<Items> {
    let records = records(text);
    let rated =
        records.iter().filter(|record| record.fields.iter().skip(2).any(|field| number(field).is_some())).count();
    let quadruples = records.iter().filter(|record| question(record).is_some()).count();
    if 2 * rated >= records.len().max(1) && (rated > quadruples || !text.lines().any(is_section)) {
        pairs(path, &records)
    } else if 2 * quadruples >= records.len().max(1) {
        analogies(path, &records)
    } else {
        Err(Error::format(
            path,
            "this is not an evaluation set; each line should hold two words and a rating, or the four words of an analogy",
        ))
    }
}

fn is_section(line: &str) -> bool {
    line.trim_start_matches([' ', '\t', '"']).starts_with(':')
}

/// The lines that are not blank, comments or section names, split at the separator that most of them have.
fn records(text: &str) -> Vec<Record> {
    let text = text.replace("\r\n", "\n");
    let (mut lines, mut section) = (Vec::new(), "");
    for (at, line) in (1..)
        .zip(text.split(['\n', '\r']))
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
    {
        if is_section(line) {
            section = line.trim_matches([' ', '\t', '"', ':', ',', ';', '|']);
        } else {
            lines.push((at, line, section));
        }
    }
    let is_common = |&separator: &char| {
        2 * lines.iter().filter(|(_, line, _)| line.matches(separator).count() >= 2).count() > lines.len()
    };
    let separator = ['\t', ';', '|', ','].into_iter().find(is_common);
    let record = |(line, text, section): (u64, &str, &str)| {
        let mut fields: Vec<String> = match separator {
            Some(separator) => files::cells(text.as_bytes(), separator as u8)
                .iter()
                .map(|cell| String::from_utf8_lossy(cell).trim().to_owned())
                .collect(),
            None => text.split_whitespace().map(String::from).collect(),
        };
        while fields.pop_if(|last| last.is_empty()).is_some() {}
        (!fields.is_empty()).then(|| Record { line, section: section.into(), fields })
    };
    lines.into_iter().filter_map(record).collect()
}

/// A comma that is still in a field is not a separator, so it is a decimal comma.
pub fn number(field: &str) -> Option<f64> {
    field.replacen(',', ".", 1).parse().ok().filter(|value: &f64| value.is_finite())
}

fn pairs(path: &Path, records: &[Record]) -> Result<Items> {
    let is_data = |record: &Record| record.fields.iter().skip(2).any(|field| number(field).is_some());
    // WordSim-353's two halves number their raters in the header.
    let is_header = |record: &Record| {
        record.fields.get(2).is_some_and(|third| third.contains("mean") || third.contains("human"))
            && record.fields.len() > 3
            && number(&record.fields[0]).is_none()
    };
    let first = records.iter().take(MAX_HEADER_LINES + 1).position(|record| is_data(record) && !is_header(record));
    let (header, data) = records.split_at(first.unwrap_or(0));
    for Record { line, fields, .. } in header.iter().filter(|record| record.fields.len() >= 3) {
        if !RATING_NAMES.iter().any(|name| fields[2..].concat().contains(name)) {
            tracing::warn!(
                "{}, line {line}: {} has no rating, so it is taken as a heading",
                path.display(),
                quote(fields.join(" "))
            );
        }
    }
    // A column is numeric if most of it is, so that a word such as 1984 does not mislead.
    let numeric = |column: usize| {
        2 * data.iter().filter(|record| record.fields.get(column).is_some_and(|field| number(field).is_some())).count()
            > data.len()
    };
    let (numbers, texts): (Vec<usize>, Vec<usize>) = (0..data[0].fields.len()).partition(|&column| numeric(column));
    let texts: Vec<usize> = texts
        .into_iter()
        .filter(|&column| data.iter().any(|record| record.fields.get(column).is_some_and(|field| !field.is_empty())))
        .collect();
    let names = header.last().map_or(&[][..], |record| &record.fields);
    let named = |part: &&str| numbers.iter().find(|&&column| names.get(column).is_some_and(|name| name.contains(part)));
    let rating = RATING_NAMES
        .iter()
        .find_map(named)
        .or_else(|| numbers.iter().find(|&column| texts.get(1).is_some_and(|second| column > second)));
    let (Some(&rating), &[first, second, ..]) = (rating, &texts[..]) else {
        return Err(Error::at_line(path, data[0].line, "expected two words and a rating"));
    };
    if second != first + 1
        || data.iter().take(100).all(|record| record.fields.get(second).is_some_and(|field| field.len() == 1))
            && texts.len() > 3
    {
        return Err(Error::at_line(path, data[0].line, "expected two words side by side, and a rating"));
    }

    let mut pairs = Vec::new();
    for Record { line, fields, .. } in data.iter().filter(|record| record.fields != names) {
        let field = |column: usize| fields.get(column).filter(|field| !field.is_empty());
        let (Some(a), Some(b), Some(value)) = (field(first), field(second), field(rating)) else {
            return Err(Error::at_line(
                path,
                *line,
                format!("expected two words and a rating, but found {}", quote(fields.join(" "))),
            ));
        };
        let value = number(value)
            .ok_or_else(|| Error::at_line(path, *line, format!("the rating {} is not a number", quote(value))))?;
        pairs.push(([a.clone(), b.clone()], value));
    }
    // MEN's lemma form tags every word with its part of speech.
    if pairs.iter().flat_map(|(words, _)| words).all(|word| ["-n", "-v", "-j"].iter().any(|tag| word.ends_with(tag))) {
        pairs.iter_mut().flat_map(|(words, _)| words).for_each(|word| word.truncate(word.len() - 2));
    }
    Ok(Items::Pairs(pairs, Vec::new()))
}

/// A line's section and its four words. Copies of MSR's set put a tag such as jj_jjr before the answer.
fn question(record: &Record) -> Option<(String, Vec<String>)> {
    match &record.fields[..] {
        [_, _, _, _] => Some((record.section.clone(), record.fields.clone())),
        [a, b, c, tag, d] if tag.contains('_') => Some((tag.clone(), [a, b, c, d].map(String::clone).to_vec())),
        _ => None,
    }
}

fn analogies(path: &Path, records: &[Record]) -> Result<Items> {
    // Above a set with sections, four words are a title or the columns' names.
    let has_sections = records.iter().any(|record| !record.section.is_empty());
    let is_title = |record: &&Record| record.section.is_empty() && (has_sections || question(record).is_none());
    let titles = records.iter().take(MAX_HEADER_LINES).take_while(is_title).count();
    let checked = |record: &Record| {
        let problem =
            || format!("an analogy has four words, but {} has {}", quote(record.fields.join(" ")), record.fields.len());
        question(record).ok_or_else(|| Error::at_line(path, record.line, problem()))
    };
    records[titles..].iter().map(checked).collect::<Result<_>>().map(in_sections)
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
