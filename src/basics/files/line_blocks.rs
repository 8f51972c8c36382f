//! Reading a large text file in blocks of whole lines, so that memory does not grow with the file.

use std::io::Read;
use std::path::PathBuf;

use super::Input;
use crate::basics::error::{Error, Result};

/// Bytes that are read at once.
const BLOCK: u64 = 4 << 20;
/// Room for a row of several million numbers.
const LONGEST_LINE: usize = 64 << 20;

pub struct LineBlocks {
    name: PathBuf,
    stream: Box<dyn Read>,
    /// The start of a line that the last block cut off.
    rest: Vec<u8>,
    next_line: u64,
    /// CR ends lines only in a file that has no LF in its first block.
    line_end: Option<u8>,
    checksum: crc32fast::Hasher,
}

/// Lines that end in LF, but perhaps for the file's last.
#[derive(Default)]
pub struct LineBlock {
    pub text: Vec<u8>,
    /// Counted from 1.
    pub first_line: u64,
}

impl LineBlock {
    /// Blank ones too, without their LF.
    pub fn every_line(&self) -> Vec<&[u8]> {
        let text = self.text.strip_suffix(b"\n").unwrap_or(&self.text);
        let mut start = 0;
        let line = |end: usize| &text[std::mem::replace(&mut start, end + 1)..end];
        memchr::memchr_iter(b'\n', text).chain([text.len()]).map(line).collect()
    }

    /// The lines that are not blank, trimmed and with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        super::lines(&self.text).map(|(number, line)| (self.first_line - 1 + number, line))
    }
}

impl LineBlocks {
    pub fn new(input: Input) -> Self {
        Self {
            name: input.name,
            stream: input.stream,
            rest: Vec::new(),
            next_line: 1,
            line_end: None,
            checksum: crc32fast::Hasher::new(),
        }
    }

    pub fn next(&mut self) -> Result<Option<LineBlock>> {
        let mut text = std::mem::take(&mut self.rest);
        loop {
            let held = text.len();
            let read = self.read_more(&mut text)?;
            if read < BLOCK {
                break;
            }
            if let Some(last_end) = memchr::memrchr(b'\n', &text[held..]) {
                self.rest = text.split_off(held + last_end + 1);
                break;
            }
            if text.len() > LONGEST_LINE {
                return Err(Error::at_line(&self.name, self.next_line, "the line is longer than 64 MiB"));
            }
        }
        if text.len() as u64 > BLOCK / 2 && text.trim_ascii_start().is_empty() {
            return Err(Error::at_line(&self.name, self.next_line, "megabytes of blank lines start here"));
        }
        let first_line = self.next_line;
        self.next_line += memchr::memchr_iter(b'\n', &text).count() as u64;
        Ok((!text.is_empty()).then_some(LineBlock { text, first_line }))
    }

    fn read_more(&mut self, text: &mut Vec<u8>) -> Result<u64> {
        let held = text.len();
        text.reserve(BLOCK as usize);
        self.stream.by_ref().take(BLOCK).read_to_end(text).map_err(Error::io("read", &self.name))?;
        let new = &mut text[held..];
        self.checksum.update(new);
        let has_only_cr = || !new.contains(&b'\n') && new.contains(&b'\r');
        if *self.line_end.get_or_insert_with(|| if has_only_cr() { b'\r' } else { b'\n' }) == b'\r' {
            new.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        Ok(new.len() as u64)
    }

    /// The CRC-32 of all that has been read.
    pub fn checksum(&self) -> u32 {
        self.checksum.clone().finalize()
    }
}
