//! A stream's whole lines, held from the current one on, with as many more as are asked for.

use std::io::{self, Read};

use super::cells::Span;
use super::sample::Sample;

const BLOCK: usize = 1 << 20;
const LONGEST_ROW: usize = 256 << 20;

pub struct Lines {
    stream: Box<dyn Read>,
    held: Vec<u8>,
    /// Where in `held` the current line starts, and where the last whole one ends.
    start: usize,
    end: usize,
    line: u64,
    has_ended: bool,
}

impl Lines {
    pub fn new(stream: Box<dyn Read>) -> io::Result<Self> {
        let mut lines = Self { stream, held: Vec::new(), start: 0, end: 0, line: 1, has_ended: false };
        lines.advance(Span { len: 0, lines: 0 })?;
        Ok(lines)
    }

    /// Empty only at the end.
    pub fn rest(&self) -> Sample<'_> {
        Sample { text: &self.held[self.start..self.end], first_line: self.line, is_whole: self.has_ended }
    }

    pub fn advance(&mut self, span: Span) -> io::Result<()> {
        self.start += span.len;
        self.line += span.lines;
        while self.start == self.end && !self.has_ended {
            if !self.hold_more()? {
                return Err(io::Error::other(format!("line {} is longer than 256 MiB", self.line)));
            }
        }
        // Files that were joined keep their byte order marks.
        const MARK: &[u8] = "\u{feff}".as_bytes();
        if self.rest().text.starts_with(MARK) {
            self.start += MARK.len();
        }
        Ok(())
    }

    pub fn hold_at_least(&mut self, bytes: usize) -> io::Result<()> {
        while self.held.len() - self.start < bytes && self.hold_more()? {}
        Ok(())
    }

    /// Doubles what is held. False if the stream has ended, or the longest row is held.
    pub fn hold_more(&mut self) -> io::Result<bool> {
        let len = self.held.len() - self.start;
        if self.has_ended || len >= LONGEST_ROW {
            return Ok(false);
        }
        self.held.drain(..std::mem::take(&mut self.start));
        let wanted = len.max(BLOCK);
        self.has_ended = self.stream.by_ref().take(wanted as u64).read_to_end(&mut self.held)? < wanted;
        // A last CR may be half of a CRLF.
        let sure = self.held.strip_suffix(b"\r").unwrap_or(&self.held);
        let last_end = memchr::memrchr2(b'\n', b'\r', sure).map_or(0, |last| last + 1);
        self.end = if self.has_ended { self.held.len() } else { last_end };
        Ok(true)
    }
}
