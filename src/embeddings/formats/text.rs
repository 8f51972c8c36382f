//! A word and its numbers on each line: word2vec's text format with a header, and GloVe's without.

use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use super::Header;
use super::rows::{Collector, Rows};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, LineBlock, Lines, Opened, fields};

const SPARSE: &str = "its rows are sparse, with a column and a value in each field such as 9:0.022; write out every \
                      value of each row, or save it as Matrix Market and give it to `firth train --count-matrix`";

/// Fields are between white space, so a comma in one is a decimal comma.
fn number(field: &[u8]) -> Option<f32> {
    fast_float2::parse(field).ok().or_else(|| {
        let comma = field.iter().position(|&byte| byte == b',')?;
        fast_float2::parse([&field[..comma], b".", &field[comma + 1..]].concat()).ok()
    })
}

fn is_sparse_entry(field: &[u8]) -> bool {
    let Some(colon) = field.iter().position(|&byte| byte == b':') else { return false };
    colon > 0 && field[..colon].iter().all(u8::is_ascii_digit) && number(&field[colon + 1..]).is_some()
}

/// The lines that are not blank, with any white space that they start with.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty())
}

/// The numbers that end a line.
fn numbers_in(line: &[u8]) -> usize {
    fields(line).rev().map_while(number).count()
}

/// Whether text starts with a row of `dim` numbers. It may be cut off within that row.
pub fn starts_with_row(text: &[u8], dim: usize) -> bool {
    let Some(line) = lines(text).next() else { return false };
    let is_cut_off = !text.trim_ascii_start().contains(&b'\n') && line.len() > 4096;
    if is_cut_off {
        fields(line).skip(1).take(100).all(|field| number(field).is_some())
    } else {
        numbers_in(line) >= dim
    }
}

pub fn starts_with_row_of_exactly(text: &[u8], dim: usize) -> bool {
    lines(text).next().is_some_and(|line| fields(line).count() - 1 == dim && numbers_in(line) >= dim)
}

/// The dim of a file without a header, by its first row. A row that starts with white space may have no key, so it is passed over.
fn infer_dim(path: &Path, text: &[u8]) -> Result<usize> {
    let with_key = lines(text).take(100).find(|line| !line[0].is_ascii_whitespace());
    let line = with_key.or_else(|| lines(text).next()).unwrap_or_default();
    let last = fields(line).next_back().unwrap_or_default();
    let dim = numbers_in(line).min(fields(line).count().saturating_sub(1));
    let problem = match dim {
        0 if is_sparse_entry(last) => SPARSE.into(),
        0 => "this is not a firth model, nor a word2vec or GloVe file with a word and its numbers on each line".into(),
        1 if last.contains(&b',') => format!(
            "{} may be two values, or one with a decimal comma; put spaces between the values, or write decimal points",
            quote(last)
        ),
        _ => return Ok(dim),
    };
    Err(Error::format(path, problem))
}

pub fn read(input: Opened, header: Option<Header>, collector: &mut Collector) -> Result<()> {
    let path = &input.name.clone();
    let mut blocks = Lines::new(input, 64);
    let Some(mut first) = blocks.next_filled_block()? else { return Ok(()) };
    let dim = match header {
        Some(header) => {
            // Blanked out, so that the lines keep their numbers.
            let header_bytes = first.text.iter_mut().take(header.bytes);
            header_bytes.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            header.dim
        }
        None => infer_dim(path, &first.text)?,
    };
    // GloVe's own header does not count its final <unk>.
    let most_rows = header.map_or(usize::MAX, |header| header.count.saturating_add(1));

    // The first block goes alone, so that a wrong file, or a small limit, ends the reading at once.
    let mut round = vec![first];
    while !round.is_empty() {
        for (rows, fault) in round.par_iter().map(|block| parse(block, dim)).collect::<Vec<_>>() {
            collector.add(&rows)?;
            if let Some((line, problem)) = fault.filter(|_| collector.room() > 0) {
                return Err(Error::at_line(path, line, problem));
            }
        }
        round.clear();
        while round.len() < 2 * rayon::current_num_threads()
            && collector.room() > 0
            && collector.len() <= most_rows
            && let Some(block) = blocks.next_filled_block()?
        {
            round.push(block);
        }
    }

    let Some(Header { count, .. }) = header else { return Ok(()) };
    let found = match collector.len() {
        len if len > most_rows => "more".to_owned(),
        len if len < count && collector.room() > 0 => len.to_string(),
        _ => return Ok(()),
    };
    Err(Error::format(path, format!("the header promises {count} vectors, but there are {found}")))
}

/// The rows up to the first wrong line, and that line's number with its fault.
fn parse(block: &LineBlock, dim: usize) -> (Rows, Option<(u64, String)>) {
    let mut rows = Rows::default();
    let mut rest = &block.text[..];
    let mut line_number = block.first_line;
    while !rest.is_empty() {
        let line_len = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        let (line, later_lines) = rest.split_at(line_len);
        let line = line.trim_ascii_end();
        let values_before = rows.values.len();
        if let Some(word) = parse_usual(line, dim, &mut rows.values) {
            rows.words.push(word);
        } else if !line.is_empty() {
            rows.values.truncate(values_before);
            match parse_any(line, dim) {
                Ok((word, values)) => {
                    rows.words.push(&word);
                    rows.values.extend(values);
                }
                Err(problem) => return (rows, Some((line_number, problem))),
            }
        }
        rest = later_lines;
        line_number += 1;
    }
    (rows, None)
}

/// A word and its numbers between single spaces, in one pass. Returns the word.
fn parse_usual<'a>(line: &'a [u8], dim: usize, values: &mut Vec<f32>) -> Option<&'a [u8]> {
    let (word, mut rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
    for _ in 0..dim {
        let (value, len) = fast_float2::parse_partial(rest.strip_prefix(b" ")?).ok()?;
        values.push(value);
        rest = &rest[1 + len..];
    }
    rest.is_empty().then_some(word)
}

fn parse_any(line: &[u8], dim: usize) -> std::result::Result<(Vec<u8>, Vec<f32>), String> {
    let parts: Vec<&[u8]> = files::fields(line).collect();
    if parts.len() > 1 && is_sparse_entry(parts[parts.len() - 1]) {
        return Err(SPARSE.into());
    }
    let wrong_count = || format!("{} has {} values, but {dim} are expected", quote(parts[0]), parts.len() - 1);
    // Some GloVe words hold spaces, so the numbers are counted from the end.
    let (word_parts, value_parts) = parts.split_at(parts.len().checked_sub(dim).ok_or_else(wrong_count)?);
    let indent = line.len() - line.trim_ascii_start().len();
    let word = match word_parts {
        // The key is empty, or is white space itself. The last of the white space only separates it.
        [] if indent > 0 && number(parts[0]).is_some() => line[..indent - 1].to_vec(),
        [] => return Err(wrong_count()),
        // Nothing but numbers after the word's first part is far more likely some values too many.
        [_, later @ ..] if !later.is_empty() && later.iter().all(|part| number(part).is_some()) => {
            return Err(wrong_count());
        }
        _ => word_parts.join(&b' '),
    };
    let value = |part: &&[u8]| number(part).ok_or_else(|| format!("{} is not a number", quote(part)));
    Ok((word, value_parts.iter().map(value).collect::<std::result::Result<_, _>>()?))
}

/// Each number is the shortest that reads back as the same float.
pub fn write_row(word: &[u8], values: &[f32], out: &mut Vec<u8>) {
    out.extend_from_slice(word);
    for value in values {
        write!(out, " {value:?}").expect("writing to memory cannot fail");
    }
    out.push(b'\n');
}
