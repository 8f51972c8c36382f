//! Small text files, and their lines.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use super::{Opened, foreign};
use crate::basics::error::{Error, Result};

/// A text file of at most `mebibytes`, packed or not, in UTF-8 or as its byte order mark says. `kind` names it in a refusal.
pub fn read_text(path: &Path, kind: &str, mebibytes: u64) -> Result<String> {
    as_utf_8(read_decoded(Opened::open(path)?, kind, mebibytes)?, path, kind)
}

pub fn as_utf_8(bytes: Vec<u8>, path: &Path, kind: &str) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        Error::at_line(path, line as u64, format!("this is not valid UTF-8, which {kind} must be; save it as UTF-8"))
    })
}

/// As `read_text`, but bytes that are not UTF-8 are kept.
pub fn read_decoded(file: Opened, kind: &str, mebibytes: u64) -> Result<Vec<u8>> {
    let Opened { name, start, stream, .. } = file.without_mark()?;
    foreign::check_text(&name, &start, kind)?;
    let mut bytes = Vec::new();
    stream.take((mebibytes << 20) + 1).read_to_end(&mut bytes).map_err(Error::io("read", &name))?;
    if bytes.len() as u64 > mebibytes << 20 {
        return Err(too_large(&name, kind, mebibytes));
    }
    Ok(bytes)
}

pub fn too_large(path: &Path, kind: &str, mebibytes: u64) -> Error {
    Error::format(path, format!("it is larger than {kind} may be ({mebibytes} MiB)"))
}

/// The lines that are not blank, trimmed and numbered from 1. CR ends them only where there is no LF.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let newline = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    (1..).zip(text.split(move |&byte| byte == newline).map(<[u8]>::trim_ascii)).filter(|(_, line)| !line.is_empty())
}

/// The runs of bytes between white space.
pub fn fields(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}

/// Whether a spreadsheet would run a cell, or would once its first apostrophes are gone.
fn is_formula(cell: &[u8]) -> bool {
    let bare = &cell[cell.iter().take_while(|&&byte| byte == b'\'').count()..];
    let is_number = || std::str::from_utf8(bare).is_ok_and(|text| text.parse().is_ok_and(f64::is_finite));
    bare.first().is_some_and(|first| b"=+-@\t\r".contains(first)) && !is_number()
}

/// Keeps a spreadsheet from running a name as a formula. An id such as `@bob` can call nothing, and stays as it is.
pub fn as_text(cell: &[u8]) -> Cow<'_, [u8]> {
    let is_name = |rest| String::from_utf8_lossy(rest).chars().all(|own| own.is_alphanumeric() || "_.".contains(own));
    match cell {
        [b'+' | b'-' | b'@', rest @ ..] if is_name(rest) => cell.into(),
        _ if is_formula(cell) => [b"'", cell].concat().into(),
        _ => cell.into(),
    }
}

/// Undoes [`as_text`].
pub fn from_text(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|rest| is_formula(rest)).unwrap_or(cell)
}
