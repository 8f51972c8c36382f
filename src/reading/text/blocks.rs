//! Cutting a source into blocks that end between tokens, or between records.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use memmap2::Mmap;

use super::source::{Content, Source};
use super::split::is_space;
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::config::{Description, DocumentKind};
use crate::reading::table;

/// Large enough to hide the cost of a round, small enough to stay in cache.
const BLOCK: usize = 1 << 20;
/// The longest line of JSON, or of a document.
const MAX_RECORD: usize = 256 << 20;

pub struct Block<'a> {
    bytes: Bytes,
    pub source: &'a Source,
    pub starts_file: bool,
    /// Counted only for JSON Lines.
    pub first_line: u64,
    /// Whether it came from an encoding other than UTF-8.
    pub decoded: bool,
    /// A block that another rank reads serves only to count lines.
    pub is_own: bool,
}

enum Bytes {
    Mapped(Arc<Mmap>, Range<usize>),
    Owned(Vec<u8>),
}

impl Block<'_> {
    pub fn bytes(&self) -> &[u8] {
        let bytes = match &self.bytes {
            Bytes::Mapped(map, range) => &map[range.clone()],
            Bytes::Owned(bytes) => bytes,
        };
        bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Self::Mapped(map, range) = self {
            files::release(map, range.clone());
        }
    }
}

/// A block is this rank's if it starts within `own`. A stream cannot be entered midway, so it goes by its first byte.
pub fn cut<'a>(
    source: &'a Source,
    own: Range<u64>,
    description: &Description,
    mut take: impl FnMut(Block<'a>) -> Result<()>,
) -> Result<()> {
    let (json, tokenising) = (description.json_field().is_some(), &description.tokenising);
    // A tag or a pattern's match may hold spaces.
    let spans_spaces = tokenising.strip_markup || tokenising.token_pattern.is_some();
    let by_lines = json || spans_spaces || description.document_kind().is_some_and(|kind| kind != DocumentKind::File);
    let content = source.open(description.files.encoding.as_deref().map(files::encoding).transpose()?)?;
    let decoded = matches!(&content, Content::Stream(input) if input.was_decoded);
    let (mut starts_file, mut first_line) = (true, 1);
    let mut emit = |bytes: Bytes| {
        let is_own = match &bytes {
            Bytes::Mapped(_, range) => range.start as u64 >= own.start,
            Bytes::Owned(_) => true,
        };
        let block = Block { bytes, source, starts_file, first_line, decoded, is_own };
        if std::mem::take(&mut starts_file) {
            inspect(source, block.bytes(), json)?;
        }
        if json {
            first_line += block.bytes().iter().filter(|&&byte| byte == b'\n').count() as u64;
        }
        take(block)
    };
    // Where a block may end in `window`, or `None` to look at twice as much.
    let end_in =
        |window: &[u8]| match window.iter().rposition(|&byte| if by_lines { byte == b'\n' } else { is_space(byte) }) {
            Some(last) => Ok(Some(last + 1)),
            None if by_lines && window.len() < MAX_RECORD => Ok(None),
            None if by_lines => Err(Error::format(
                source.name(),
                "a line is longer than 256 MiB, which is the most for a record or a document",
            )),
            None => Err(Error::format(
                source.name(),
                "a megabyte passes without white space, so this is not text split into tokens",
            )),
        };

    let mut window = BLOCK;
    match content {
        Content::Mapped(map) => {
            let (map, mut start) = (Arc::new(map), 0);
            if map.is_empty() {
                return emit(Bytes::Owned(Vec::new()));
            }
            while start < map.len() && (start as u64) < own.end {
                let len = map.get(start..start + window).map_or(Ok(Some(map.len() - start)), end_in)?;
                window = if len.is_some() { BLOCK } else { 2 * window };
                if let Some(len) = len {
                    emit(Bytes::Mapped(Arc::clone(&map), start..start + len))?;
                    start += len;
                }
            }
            Ok(())
        }
        Content::Stream(_) if own.start > 0 => Ok(()),
        Content::Stream(files::Input { mut stream, .. }) => {
            let mut held = Vec::new();
            loop {
                let wanted = window - held.len();
                held.reserve(wanted);
                if stream
                    .by_ref()
                    .take(wanted as u64)
                    .read_to_end(&mut held)
                    .map_err(Error::io("read", source.name()))?
                    < wanted
                {
                    return emit(Bytes::Owned(held));
                }
                if let Some(len) = end_in(&held)? {
                    let rest = held.split_off(len);
                    emit(Bytes::Owned(std::mem::replace(&mut held, rest)))?;
                    window = held.len() / BLOCK * BLOCK + BLOCK;
                } else {
                    window *= 2;
                }
            }
        }
    }
}

/// Judges a file by its start.
fn inspect(source: &Source, text: &[u8], json: bool) -> Result<()> {
    let start = &text[..text.len().min(8192)];
    if let Some(Ok(columns)) = source.file().filter(|_| files::foreign::is_parquet(start)).map(table::parquet_columns) {
        let problem =
            format!("this is a Parquet table; choose among its columns {} with --column", table::listed(&columns));
        return Err(Error::format(source.name(), problem));
    }
    if let Some(problem) = files::foreign::recognise(start) {
        return Err(Error::format(source.name(), problem));
    }
    if files::foreign::is_binary(start) {
        let problem = "this is binary data, not text; unpack a tar or zip archive first, and give UTF-16 without a byte order mark as --encoding utf-16le";
        return Err(Error::format(source.name(), problem));
    }
    if !json && start.trim_ascii_start().starts_with(b"{\"") {
        tracing::warn!(
            "{} looks like JSON Lines, but is read as plain text; --json-field NAME takes the text from a field",
            source.name().display()
        );
    }
    Ok(())
}
