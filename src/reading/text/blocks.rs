//! The quick way through plain text: blocks that end between tokens, mapped where the file allows.

use std::ops::Range;
use std::sync::Arc;

use memmap2::Mmap;

use super::split::is_space;
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, LONGEST_RECORD, Lines, MARK};
use crate::config::Config;
use crate::reading::source::Source;

/// Large enough to hide the cost of a round, small enough to stay in cache.
const BLOCK: usize = 1 << 20;

pub struct Block<'a> {
    bytes: Bytes,
    pub source: &'a Source,
    pub starts_file: bool,
    /// For the caller to set.
    pub ends_file: bool,
    /// Whether it came from an encoding other than UTF-8.
    pub was_decoded: bool,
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
        bytes.strip_prefix(MARK).unwrap_or(bytes)
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Self::Mapped(map, range) = self {
            files::release(map, range.clone());
        }
    }
}

/// Hands on the blocks that start within `own`. A stream cannot be entered midway, so it goes by its first byte.
pub fn cut<'a>(
    source: &'a Source,
    own: Range<u64>,
    config: &Config,
    mut take: impl FnMut(Block<'a>) -> Result<()>,
) -> Result<()> {
    // A tag or a pattern's match may hold spaces.
    let by_lines = config.settings.tokens.strip_markup || config.settings.tokens.token_pattern.is_some();
    let (longest_mebibytes, too_long) = match by_lines {
        true => (LONGEST_RECORD, format!("a line is longer than {LONGEST_RECORD} MiB")),
        false => (1, "a megabyte passes without white space, so this is not text split into tokens".into()),
    };
    let file = super::open(source, config)?;
    let was_decoded = file.was_decoded;
    let mut emit = |bytes, starts_file| take(Block { bytes, source, starts_file, ends_file: false, was_decoded });

    if file.start.is_empty() || !file.is_plain_file(source.path()) {
        if own.start > 0 {
            return Ok(());
        }
        let mut lines = Lines::new(file, longest_mebibytes);
        lines.cuts_between_words = !by_lines;
        lines.too_long = too_long;
        emit(Bytes::Owned(lines.next_block()?.unwrap_or_default().text), true)?;
        while let Some(block) = lines.next_block()? {
            emit(Bytes::Owned(block.text), false)?;
        }
        return Ok(());
    }

    let map = Arc::new(files::map(source.path())?);
    let may_end = |&byte: &u8| if by_lines { byte == b'\n' || byte == b'\r' } else { is_space(byte) };
    let (mut start, mut window) = (0, BLOCK);
    while start < map.len() && (start as u64) < own.end {
        let last = match map.get(start..start + window) {
            Some(bytes) => bytes.iter().rposition(may_end),
            None => Some(map.len() - start - 1),
        };
        match last {
            Some(last) => {
                if start as u64 >= own.start {
                    emit(Bytes::Mapped(Arc::clone(&map), start..start + last + 1), start == 0)?;
                }
                start += last + 1;
                window = BLOCK;
            }
            None if window < longest_mebibytes << 20 => window *= 2,
            None => return Err(Error::format(source.name(), too_long)),
        }
    }
    Ok(())
}
