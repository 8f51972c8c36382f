//! Finding the tokens between ASCII white space, 64 bytes at a time.

use fearless_simd::{prelude::*, u8x64};

/// In bytes. Longer tokens are not words but encoded data or unsegmented text, and are skipped.
pub const LONGEST_TOKEN: usize = 1024;

/// Space, or tab to carriage return.
pub fn is_space(byte: u8) -> bool {
    byte == b' ' || (b'\t'..=b'\r').contains(&byte)
}

/// What stands between white space. fastText counts a zero byte as such.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| is_space(byte) || byte == 0).filter(|word| !word.is_empty())
}

/// Where a token lies in its text.
#[derive(Clone, Copy, Default)]
pub struct Token {
    pub start: u32,
    pub end: u32,
    /// Whether a line ends between the token before and this one.
    pub starts_line: bool,
}

/// Finds the tokens of a text shorter than 4 GiB, a few hundred at a time.
pub struct Splitter<'a> {
    text: &'a [u8],
    at: usize,
    /// The token that the last group of bytes ended inside.
    open: Option<Token>,
    /// Whether a line has ended since the last token.
    pub line_ended: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, open: None, line_ended: false }
    }

    /// Replaces `tokens` with the next ones. False once the text is used up.
    #[inline(always)]
    pub fn next_tokens<S: Simd>(&mut self, simd: S, tokens: &mut Vec<Token>) -> bool {
        tokens.clear();
        // One group past the last whole one, padded with spaces, closes the last token.
        while tokens.len() < 256 && self.at <= self.text.len() {
            let rest = &self.text[self.at..];
            let group = rest.first_chunk::<64>().copied().unwrap_or_else(|| {
                let mut padded = [b' '; 64];
                padded[..rest.len()].copy_from_slice(rest);
                padded
            });
            let bytes = u8x64::from_slice(simd, &group);
            let spaces = (bytes.simd_eq(b' ') | (bytes - b'\t').simd_le(b'\r' - b'\t')).to_bitmask();
            let mut breaks = (bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask();
            let after_space = spaces << 1 | u64::from(self.open.is_none());
            let (mut starts, mut ends) = (!spaces & after_space, spaces & !after_space);
            let base = self.at as u32;
            if let Some(token) = self.open.take_if(|_| ends != 0) {
                tokens.push(Token { end: base + ends.trailing_zeros(), ..token });
                ends &= ends - 1;
            }
            while starts != 0 {
                let before = starts ^ (starts - 1);
                let starts_line = std::mem::take(&mut self.line_ended) | (breaks & before != 0);
                let token =
                    Token { start: base + starts.trailing_zeros(), end: base + ends.trailing_zeros(), starts_line };
                if ends == 0 {
                    self.open = Some(token);
                } else {
                    tokens.push(token);
                }
                breaks &= !before;
                starts &= starts - 1;
                ends &= ends.wrapping_sub(1);
            }
            self.line_ended |= breaks != 0;
            self.at += 64;
        }
        !tokens.is_empty()
    }
}
