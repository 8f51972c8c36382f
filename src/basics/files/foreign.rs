//! Telling from a file's first bytes that it is not what was asked for, and what to do then.

use std::path::Path;

use crate::basics::error::{Error, Result};

pub fn is_parquet(start: &[u8]) -> bool {
    start.starts_with(b"PAR1\x15")
}

/// What a file is and how to get at its content, if it is of a common kind that firth does not read.
pub fn recognise(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        // The protocol's number, and then a class or a frame.
        [0x80, 2..=5, b'c' | b'}' | b']' | 0x95, ..] => {
            "this is a Python pickle, such as a gensim .model or .kv file, which only Python can read; load it there \
             and save its vectors with model.wv.save_word2vec_format(path), or with save_facebook_model for FastText"
        }
        _ if is_parquet(start) => {
            "this is a Parquet file, which firth reads only as a table, and only from a file that is not compressed"
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            "this is a NumPy array, which firth reads only as vectors, with their words in FILE.words"
        }
        [b'P', b'K', 3, 4, ..] => {
            "this is binary data: a zip archive, or a spreadsheet; unpack the archive, or save the sheet as CSV"
        }
        _ => return None,
    })
}

/// Text has almost no control characters, and compressed or numeric data a tenth or more.
pub fn is_binary(start: &[u8]) -> bool {
    let start = &start[..start.len().min(8192)];
    let is_control = |byte: u8| byte < b' ' && byte != 0x1b && !(b'\t'..=b'\r').contains(&byte);
    let controls = start.iter().filter(|&&byte| is_control(byte)).count();
    controls > 2 && 50 * controls > start.len()
}

/// Fails unless a file starts as text. `kind` names what it should be.
pub fn check_text(path: &Path, start: &[u8], kind: &str) -> Result<()> {
    match recognise(start) {
        Some(problem) => Err(Error::format(path, problem)),
        None if is_binary(start) => Err(Error::format(path, format!("this is binary data, but {kind} is text"))),
        None => Ok(()),
    }
}
