//! Counting the bytes that are not valid in their encoding, and telling a few stray ones from another encoding.

use std::path::{Path, PathBuf};

use crate::basics::error::{Error, Result};
use crate::config::Config;

/// A file is not judged on fewer bytes, unless it ends.
const FEWEST_JUDGED: u64 = 1 << 19;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    bytes: u64,
    invalid: u64,
    /// The valid characters beyond ASCII.
    valid: u64,
}

impl Tally {
    #[inline]
    pub fn of(text: &[u8], was_decoded: bool) -> Self {
        let bytes = text.len() as u64;
        if text.is_ascii() {
            return Self { bytes, invalid: 0, valid: 0 };
        }
        let beyond_ascii = |text: &str| text.bytes().filter(|&byte| byte >= 0xc2).count();
        let (invalid, valid) = match simdutf8::basic::from_utf8(text) {
            // A decoder has put this in place of each fault.
            Ok(text) if was_decoded => (text.matches(char::REPLACEMENT_CHARACTER).count(), beyond_ascii(text)),
            Ok(text) => (0, beyond_ascii(text)),
            Err(_) => (
                text.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count(),
                text.utf8_chunks().map(|chunk| beyond_ascii(chunk.valid())).sum(),
            ),
        };
        Self { bytes, invalid: invalid as u64, valid: valid as u64 }
    }

    fn add(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.invalid += other.invalid;
        self.valid += other.valid;
    }

    /// In Windows-1252, French or German has a fault in every hundred bytes, and English with curly quotes in a few thousand.
    fn is_other_encoding(self) -> bool {
        let are_dense = self.invalid >= 4 && 100 * self.invalid > self.bytes;
        let are_many = self.invalid >= 20 && 5000 * self.invalid > self.bytes;
        self.invalid > self.valid && (are_dense || are_many)
    }
}

pub struct Faults<'a> {
    config: &'a Config,
    in_file: Tally,
    in_all: Tally,
    /// The first file that has any.
    example: Option<PathBuf>,
}

impl<'a> Faults<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, in_file: Tally::default(), in_all: Tally::default(), example: None }
    }

    #[inline]
    pub fn add(&mut self, path: &Path, tally: Tally) -> Result<()> {
        self.in_file.add(tally);
        self.in_all.add(tally);
        if tally.invalid == 0 {
            return Ok(());
        }
        self.example.get_or_insert_with(|| path.to_owned());
        if self.in_file.bytes >= FEWEST_JUDGED { self.check(path, self.in_file) } else { Ok(()) }
    }

    pub fn end_file(&mut self, path: &Path) -> Result<()> {
        let tally = std::mem::take(&mut self.in_file);
        self.check(path, tally)
    }

    fn check(&self, path: &Path, tally: Tally) -> Result<()> {
        if self.config.input.encoding.is_some() || self.config.provenance.is_verbatim || !tally.is_other_encoding() {
            return Ok(());
        }
        Err(Error::format(
            path,
            format!(
                "this is not UTF-8, since {} byte sequences are not valid in that; name its encoding, as in \
                 --encoding windows-1252, or give --encoding utf-8 to go on with them",
                tally.invalid
            ),
        ))
    }

    /// Returns their number, and a file with some.
    pub fn finish(self) -> Result<(u64, String)> {
        let example = self.example.clone().unwrap_or_default();
        self.check(&example, self.in_all)?;
        Ok((self.in_all.invalid, example.display().to_string()))
    }
}

pub fn warn(config: &Config, (count, example): (u64, String)) {
    if count > 0 {
        let encoding = config.input.encoding.as_deref().unwrap_or("UTF-8");
        tracing::warn!(
            "{count} byte sequences are not valid {encoding}, some of them in {example}; if the text has another encoding, name it, as in --encoding windows-1252"
        );
    }
}
