//! The one reader of a stream's lines. It holds whole lines from the current one on, with as many more as are asked for.

use std::io::Read;
use std::path::PathBuf;

use super::opened::{MARK, Opened, fill};
use crate::basics::error::{Error, Result};

/// Bytes that are read at once.
const BLOCK: usize = 1 << 20;
/// The mebibytes that a line of text, or a row, may have.
pub const LONGEST_RECORD: usize = 256;

pub struct Lines {
    name: PathBuf,
    stream: Box<dyn Read>,
    is_live: bool,
    longest_mebibytes: usize,
    /// Whether any white space counts as the end of a line.
    pub cuts_between_words: bool,
    /// What is said of a longer line.
    pub too_long: String,
    held: Vec<u8>,
    /// Where in `held` the current line starts, and where the last whole one ends.
    start: usize,
    end: usize,
    /// The number of the current line, from 1.
    pub line: u64,
    /// Whether all that is left is held.
    pub has_ended: bool,
    /// CR ends lines only in a file that has no LF in its first block. It is then handed on as LF.
    ends_in_cr: Option<bool>,
    /// Of all that has been read.
    pub checksum: crc32fast::Hasher,
}

/// Lines that end in LF, but perhaps for the file's last.
#[derive(Default)]
pub struct LineBlock {
    pub text: Vec<u8>,
    /// Counted from 1.
    pub first_line: u64,
}

impl LineBlock {
    /// Blank ones too, with their numbers and without their LF.
    pub fn every_line(&self) -> impl Iterator<Item = (u64, &[u8])> {
        let text = self.text.strip_suffix(b"\n").unwrap_or(&self.text);
        let mut start = 0;
        let lines = memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
            let line = &text[start..end];
            start = end + 1;
            // Files that were joined keep their byte order marks.
            line.strip_prefix(MARK).unwrap_or(line)
        });
        (self.first_line..).zip(lines)
    }

    /// The lines that are not blank, trimmed.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.every_line().map(|(number, line)| (number, line.trim_ascii())).filter(|(_, line)| !line.is_empty())
    }
}

impl Lines {
    pub fn new(file: Opened, longest_mebibytes: usize) -> Self {
        Self {
            name: file.name,
            stream: file.stream,
            is_live: file.is_live,
            longest_mebibytes,
            cuts_between_words: false,
            too_long: format!("the line is longer than {longest_mebibytes} MiB"),
            held: Vec::new(),
            start: 0,
            end: 0,
            line: 1,
            has_ended: false,
            ends_in_cr: None,
            checksum: crc32fast::Hasher::new(),
        }
    }

    /// The whole lines that are held. After [`advance`](Self::advance), there are none only at the end.
    pub fn rest(&self) -> &[u8] {
        &self.held[self.start..self.end]
    }

    /// Passes over some bytes, which are so many lines.
    pub fn advance(&mut self, bytes: usize, lines: u64) -> Result<()> {
        self.start += bytes;
        self.line += lines;
        while self.start == self.end && !self.has_ended {
            if !self.hold_more()? {
                return Err(Error::at_line(&self.name, self.line, &self.too_long));
            }
        }
        if self.rest().starts_with(MARK) {
            self.start += MARK.len();
        }
        Ok(())
    }

    /// A live stream is not waited for.
    pub fn hold_at_least(&mut self, bytes: usize) -> Result<()> {
        self.advance(0, 0)?;
        while (!self.is_live || self.rest().trim_ascii().is_empty())
            && self.held.len() - self.start < bytes
            && self.hold_more()?
        {}
        Ok(())
    }

    /// Doubles what is held. False if the stream has ended, or the longest line is held.
    pub fn hold_more(&mut self) -> Result<bool> {
        let len = self.held.len() - self.start;
        if self.has_ended || len >= self.longest_mebibytes << 20 {
            return Ok(false);
        }
        self.held.drain(..self.start);
        self.start = 0;
        self.has_ended = fill(&mut self.stream, &mut self.held, len.max(BLOCK), self.is_live)
            .map_err(Error::io("read", &self.name))?;
        let new = &mut self.held[len..];
        self.checksum.update(new);
        if *self.ends_in_cr.get_or_insert_with(|| !new.contains(&b'\n') && new.contains(&b'\r')) {
            new.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let last_end = match self.cuts_between_words {
            true => self.held.iter().rposition(u8::is_ascii_whitespace),
            false => memchr::memrchr(b'\n', &self.held),
        };
        self.end = if self.has_ended { self.held.len() } else { last_end.map_or(0, |last| last + 1) };
        Ok(true)
    }

    /// Takes all whole lines that are held, or else the next megabyte of them.
    pub fn next_block(&mut self) -> Result<Option<LineBlock>> {
        self.advance(0, 0)?;
        let cut_off = self.held.split_off(self.end);
        let mut block = LineBlock { text: std::mem::replace(&mut self.held, cut_off), first_line: self.line };
        block.text.drain(..self.start);
        self.start = 0;
        self.end = 0;
        self.line += memchr::memchr_iter(b'\n', &block.text).count() as u64;
        Ok((!block.text.is_empty()).then_some(block))
    }

    /// The same, for a file in which blank lines mean nothing, and so must not go on for ever.
    pub fn next_filled_block(&mut self) -> Result<Option<LineBlock>> {
        match self.next_block()? {
            Some(block) if block.text.len() > BLOCK / 2 && block.text.trim_ascii_start().is_empty() => {
                Err(Error::at_line(&self.name, block.first_line, "megabytes of blank lines start here"))
            }
            other => Ok(other),
        }
    }
}
