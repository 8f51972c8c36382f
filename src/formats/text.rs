//! A word and its numbers on each line: word2vec's text format with a header, and GloVe's without.

use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use super::{Header, Rows};
use crate::error::quote;
use crate::files::fields;
use crate::{Error, Result};

/// Bytes that a thread parses at once.
const BLOCK: usize = 4 << 20;

fn number(field: &[u8]) -> Option<f32> {
    fast_float2::parse(field).ok()
}

fn first_line(bytes: &[u8]) -> Option<&[u8]> {
    bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).find(|line| !line.is_empty())
}

/// The numbers that end a line, leaving one field for its word.
fn numbers_in(line: &[u8]) -> usize {
    fields(line).rev().map_while(number).count().min(fields(line).count() - 1)
}

pub fn starts_with_row(body: &[u8], dim: usize) -> bool {
    first_line(body).is_some_and(|line| numbers_in(line) == dim)
}

/// The rows of `bytes` from `start` on.
pub fn read(path: &Path, header: Option<Header>, bytes: &[u8], start: usize, limit: usize) -> Result<Rows> {
    let dim = header.map_or_else(|| first_line(bytes).map_or(1, numbers_in), |header| header.dim);
    if dim == 0 {
        return Err(Error::format(
            path,
            "this is not a firth model, nor a word2vec or GloVe file with a word and its numbers on each line",
        ));
    }
    let (mut rows, mut rest) = (Rows::default(), &bytes[start..]);
    while !rest.is_empty() && rows.words.len() < limit {
        let cut = |_| {
            rest.split_off(
                ..rest.iter().skip(BLOCK).position(|&byte| byte == b'\n').map_or(rest.len(), |at| BLOCK + at),
            )
        };
        let blocks: Vec<&[u8]> = (0..2 * rayon::current_num_threads()).filter_map(cut).collect();
        for (parsed, fault) in blocks.into_par_iter().map(|block| parse(block, dim)).collect::<Vec<_>>() {
            let wanted = parsed.words.len().min(limit - rows.words.len());
            parsed.words.iter().take(wanted).for_each(|word| rows.words.push(word));
            rows.values.extend_from_slice(&parsed.values[..wanted * dim]);
            if let Some((line, problem)) = fault.filter(|_| rows.words.len() < limit) {
                let before = &bytes[..line.as_ptr().addr() - bytes.as_ptr().addr()];
                return Err(Error::at_line(path, before.split(|&byte| byte == b'\n').count() as u64, problem));
            }
        }
    }
    match header {
        // GloVe's own header does not count its final <unk>.
        Some(Header { count, .. }) if !(count.min(limit)..=count.saturating_add(1)).contains(&rows.words.len()) => {
            Err(Error::format(path, format!("the header promises {count} vectors, but there are {}", rows.words.len())))
        }
        _ => Ok(rows),
    }
}

/// The rows up to the first wrong line, and that line with its fault.
fn parse(mut block: &[u8], dim: usize) -> (Rows, Option<(&[u8], String)>) {
    let mut rows = Rows::default();
    loop {
        block = block.trim_ascii_start();
        let filled = rows.values.len();
        if let Some((word, rest)) = parse_usual(block, dim, &mut rows.values) {
            rows.words.push(word);
            block = rest;
            continue;
        }
        rows.values.truncate(filled);
        let Some(line) = first_line(block) else { return (rows, None) };
        if let Err(problem) = parse_any(line, dim, &mut rows) {
            return (rows, Some((line, problem)));
        }
        block = &block[line.len()..];
    }
}

/// A word and its numbers between single spaces, in one pass. Returns the word and what follows the line.
fn parse_usual<'a>(text: &'a [u8], dim: usize, values: &mut Vec<f32>) -> Option<(&'a [u8], &'a [u8])> {
    let (word, mut rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace)?);
    for _ in 0..dim {
        let (value, len) = fast_float2::parse_partial(rest.strip_prefix(b" ")?).ok()?;
        values.push(value);
        rest = &rest[1 + len..];
    }
    rest.iter().find(|byte| !b" \r".contains(byte)).is_none_or(|&byte| byte == b'\n').then_some((word, rest))
}

fn parse_any(line: &[u8], dim: usize, rows: &mut Rows) -> std::result::Result<(), String> {
    let parts: Vec<&[u8]> = fields(line).collect();
    // Some GloVe words hold spaces, so the numbers are counted from the end. A number
    // among the word's later parts is far more likely a value too many.
    let split = parts.len().checked_sub(dim).filter(|&len| len > 0).map(|len| parts.split_at(len));
    let (word, values) = split
        .filter(|(word, _)| word.len() == 1 || word[1..].iter().any(|part| number(part).is_none()))
        .ok_or_else(|| format!("{} has {} values, but {dim} are expected", quote(parts[0]), parts.len() - 1))?;
    for value in values {
        rows.values.push(number(value).ok_or_else(|| format!("{} is not a number", quote(value)))?);
    }
    rows.words.push(&word.join(&b' '));
    Ok(())
}

/// Each number is the shortest that reads back as the same float.
pub fn write_row(word: &[u8], values: &[f32], out: &mut Vec<u8>) {
    out.extend_from_slice(word);
    for value in values {
        write!(out, " {value:?}").expect("writing to memory cannot fail");
    }
    out.push(b'\n');
}
