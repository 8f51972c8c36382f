//! A word and its numbers on each line: word2vec's text format with a header, and GloVe's without.

use std::io::Write;
use std::path::Path;

use super::{Header, Rows};
use crate::error::quote;
use crate::{Error, Result};

fn fields(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}

fn number(field: &[u8]) -> Option<f32> {
    fast_float2::parse(field).ok()
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    (1..).zip(bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii)).filter(|(_, line)| !line.is_empty())
}

/// The numbers that end a line, leaving one field for its word.
fn numbers_in(line: &[u8]) -> usize {
    fields(line).rev().map_while(number).count().min(fields(line).count() - 1)
}

pub fn starts_with_row(body: &[u8], dim: usize) -> bool {
    lines(body).next().is_some_and(|(_, line)| numbers_in(line) == dim)
}

pub fn read(path: &Path, header: Option<Header>, bytes: &[u8], rows: &mut Rows) -> Result<()> {
    let mut lines = lines(bytes).skip(usize::from(header.is_some())).peekable();
    let dim = header.map_or_else(|| lines.peek().map_or(1, |(_, line)| numbers_in(line)), |header| header.dim);
    if dim == 0 {
        return Err(Error::format(
            path,
            "this is not a firth model, nor a word2vec or GloVe file with a word and its numbers on each line",
        ));
    }
    let mut parts = Vec::new();
    for (at, line) in lines {
        parts.clear();
        parts.extend(fields(line));
        // Some GloVe words hold spaces, so the numbers are counted from the end. A number
        // among the word's later parts is far more likely a value too many.
        let split = parts.len().checked_sub(dim).filter(|&len| len > 0).map(|len| parts.split_at(len));
        let Some((word, values)) =
            split.filter(|(word, _)| word.len() == 1 || word[1..].iter().any(|part| number(part).is_none()))
        else {
            return Err(Error::at_line(
                path,
                at,
                format!("{} has {} values, but {dim} are expected", quote(parts[0]), parts.len() - 1),
            ));
        };
        rows.words.push(&word.join(&b' '));
        for value in values {
            rows.values.push(
                number(value).ok_or_else(|| Error::at_line(path, at, format!("{} is not a number", quote(value))))?,
            );
        }
    }
    match header {
        // GloVe's own header does not count its final <unk>.
        Some(Header { count, .. }) if !(count..=count.saturating_add(1)).contains(&rows.words.len()) => {
            Err(Error::format(path, format!("the header promises {count} vectors, but there are {}", rows.words.len())))
        }
        _ => Ok(()),
    }
}

/// Each number is the shortest that reads back as the same float.
pub fn write_row(word: &[u8], values: &[f32], out: &mut Vec<u8>) {
    out.extend_from_slice(word);
    for value in values {
        write!(out, " {value:?}").expect("writing to memory cannot fail");
    }
    out.push(b'\n');
}
