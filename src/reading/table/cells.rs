//! Cutting one row of text into cells. The `csv` crate has no long separators, and says nothing of a misplaced quote.

use crate::config::{Quoting, Separator};

/// The cells of a row, without their quotes.
#[derive(Clone, Default)]
pub struct Cells {
    bytes: Vec<u8>,
    /// Where each ends in `bytes`, and whether it was in quotes.
    ends: Vec<(usize, bool)>,
}

/// What a row took of its text, with its line end.
#[derive(Clone, Copy)]
pub struct Span {
    pub len: usize,
    pub lines: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    OpenQuote,
    TextAfterQuote,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Trimmed. A cell past the last is empty.
    #[inline]
    pub fn get(&self, at: usize) -> &[u8] {
        let Some(&(end, _)) = self.ends.get(at) else { return &[] };
        let start = if at == 0 { 0 } else { self.ends[at - 1].0 };
        self.bytes[start..end].trim_ascii()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|at| self.get(at))
    }

    /// How many there are up to the last that is not empty.
    pub fn filled(&self) -> usize {
        (0..self.len()).rposition(|at| !self.get(at).is_empty()).map_or(0, |last| last + 1)
    }

    /// Without the empty ones at the end.
    pub fn names(&self) -> Vec<Vec<u8>> {
        self.iter().take(self.filled()).map(<[u8]>::to_vec).collect()
    }

    pub fn unquoted(&self) -> impl Iterator<Item = &[u8]> {
        self.iter().zip(&self.ends).filter(|(_, (_, is_quoted))| !is_quoted).map(|(cell, _)| cell)
    }

    pub fn has_quoted(&self) -> bool {
        self.ends.iter().any(|&(_, is_quoted)| is_quoted)
    }

    /// Whether the row is only white space and separators.
    pub fn is_void(&self) -> bool {
        self.filled() == 0 && !self.has_quoted()
    }

    pub fn after_empty(mut self) -> Self {
        self.ends.insert(0, (0, false));
        self
    }

    /// Becomes the first row of `text`, which ends where a line does.
    pub fn cut(&mut self, text: &[u8], separator: &Separator, quoting: Quoting) -> Result<Span, Fault> {
        self.bytes.clear();
        self.ends.clear();
        let (mut rest, mut lines) = (text, 1);
        if *separator == Separator::Whitespace {
            rest = after_blanks(rest);
        }
        loop {
            if quoting != Quoting::None && rest.first() == Some(&b' ') && is_quoted_after_spaces(rest, separator) {
                rest = rest.trim_ascii_start();
            }
            let is_quoted = quoting != Quoting::None && rest.first() == Some(&b'"');
            if is_quoted {
                let after = self.take_quoted(&rest[1..], quoting)?;
                lines += line_ends(&rest[..rest.len() - after.len()]);
                rest = after;
            }
            let (plain, after) = rest.split_at(cell_end(rest, separator));
            if is_quoted && quoting != Quoting::Loose && !plain.trim_ascii().is_empty() {
                return Err(Fault::TextAfterQuote);
            }
            if quoting == Quoting::Backslash {
                // pandas escapes a quote outside quotes too.
                let kept = (0..plain.len()).filter(|&at| !plain[at..].starts_with(b"\\\""));
                self.bytes.extend(kept.map(|at| plain[at]));
            } else {
                self.bytes.extend_from_slice(plain);
            }
            self.ends.push((self.bytes.len(), is_quoted));

            rest = if *separator == Separator::Whitespace { after_blanks(after) } else { after };
            if matches!(rest, [] | [b'\r' | b'\n', ..]) {
                return Ok(Span { len: text.len() - rest.len() + line_end_len(rest), lines });
            }
            if let Separator::Text(own) = separator {
                rest = &rest[own.len()..];
            }
        }
    }

    /// Becomes the first line of `text`, with quotes as text.
    pub fn cut_line(&mut self, text: &[u8], separator: &Separator) -> Span {
        self.cut(text, separator, Quoting::None).unwrap_or(first_line(text).1)
    }

    /// `rest` follows an opening quote. Returns what follows the closing one.
    fn take_quoted<'a>(&mut self, mut rest: &'a [u8], quoting: Quoting) -> Result<&'a [u8], Fault> {
        let escape = if quoting == Quoting::Backslash { b'\\' } else { b'"' };
        loop {
            let at = memchr::memchr2(b'"', escape, rest).ok_or(Fault::OpenQuote)?;
            self.bytes.extend_from_slice(&rest[..at]);
            let (byte, len) = match rest[at..] {
                [b'"', b'"', ..] => (b'"', 2),
                [b'"', ..] => return Ok(&rest[at + 1..]),
                [_, escaped @ (b'"' | b'\\'), ..] => (escaped, 2),
                _ => (b'\\', 1),
            };
            self.bytes.push(byte);
            rest = &rest[at + len..];
        }
    }
}

/// As people type `a, "b, c"`. Any other quote after a space is text.
fn is_quoted_after_spaces(text: &[u8], separator: &Separator) -> bool {
    let [b'"', inner @ ..] = &text[text.iter().take_while(|&&byte| byte == b' ').count()..] else { return false };
    let end = memchr::memchr3(b'"', b'\r', b'\n', inner).filter(|&end| inner[end] == b'"');
    let after = end.map(|end| &inner[end + 1..]);
    !separator.is(" ") && after.is_some_and(|after| after[..cell_end(after, separator)].trim_ascii().is_empty())
}

/// The first line of a text, without its end.
pub fn first_line(text: &[u8]) -> (&[u8], Span) {
    let (line, rest) = text.split_at(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
    (line, Span { len: line.len() + line_end_len(rest), lines: 1 })
}

fn line_end_len(rest: &[u8]) -> usize {
    if rest.starts_with(b"\r\n") { 2 } else { rest.len().min(1) }
}

fn line_ends(text: &[u8]) -> u64 {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count() as u64
}

fn after_blanks(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()..]
}

/// The place of the next separator or line end.
#[inline]
fn cell_end(text: &[u8], separator: &Separator) -> usize {
    let Separator::Text(own) = separator else {
        return text.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).unwrap_or(text.len());
    };
    let (own, first) = (own.as_bytes(), own.as_bytes()[0]);
    // Most cells end sooner than a vector search gets going.
    let near = text.iter().take(16).take_while(|&&byte| byte != first && byte != b'\r' && byte != b'\n').count();
    if near < 16 && own.len() == 1 {
        return near;
    }
    let ends = |&at: &usize| matches!(text[at], b'\r' | b'\n') || text[at..].starts_with(own);
    memchr::memchr3_iter(first, b'\r', b'\n', text).find(ends).unwrap_or(text.len())
}
