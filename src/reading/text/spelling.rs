//! How tokens are spelt in a vocabulary: the same rules for the corpus and for queries.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::tokenizing::Splitting;
use crate::config::{Settings, Tokenising, Tokenizer};

/// White space within a token is written as Unicode's noncharacters from U+FDD0 on, which are meant for such inner uses.
const SPACES: &[u8] = b" \t\n\x0b\x0c\r";
const ESCAPE: [u8; 2] = [0xef, 0xb7];
const FIRST_ESCAPE: u8 = 0x90;

/// Appends a token and a space to a corpus, so that it stays one token even if it holds white space.
pub fn push_token(corpus: &mut Vec<u8>, token: &[u8]) {
    if token.iter().all(|&byte| byte > b' ') {
        corpus.extend_from_slice(token);
    } else {
        for byte in token {
            match SPACES.iter().position(|space| space == byte) {
                Some(at) => corpus.extend(ESCAPE.into_iter().chain([FIRST_ESCAPE + at as u8])),
                None => corpus.push(*byte),
            }
        }
    }
    corpus.push(b' ');
}

fn unescape(token: &[u8]) -> Cow<'_, [u8]> {
    if !token.contains(&ESCAPE[0]) {
        return token.into();
    }
    let mut plain = Vec::new();
    for &byte in token {
        match SPACES.get(usize::from(byte.wrapping_sub(FIRST_ESCAPE))).filter(|_| plain.ends_with(&ESCAPE)) {
            Some(&space) => drop(plain.splice(plain.len() - ESCAPE.len().., [space])),
            None => plain.push(byte),
        }
    }
    plain.into()
}

#[derive(Clone, Default)]
pub struct Spelling {
    pub rules: Tokenising,
    pub(super) splitting: Splitting,
}

impl Spelling {
    pub fn of(settings: &Settings) -> Self {
        Self::new(&settings.tokens)
    }

    pub fn new(tokenising: &Tokenising) -> Self {
        Self { rules: tokenising.clone(), splitting: Splitting::new(tokenising) }
    }

    /// A token's spelling.
    pub fn token<'a>(&self, token: &'a [u8]) -> Cow<'a, [u8]> {
        let normalises = self.rules.tokenizer != Tokenizer::Whitespace;
        // Files joined by `cat` keep their byte order marks.
        let token = unescape(token.strip_prefix("\u{feff}".as_bytes()).unwrap_or(token));
        if !self.rules.lowercase && !normalises {
            return token;
        }
        if token.is_ascii() {
            let changes = self.rules.lowercase && token.iter().any(u8::is_ascii_uppercase);
            return if changes { token.to_ascii_lowercase().into() } else { token };
        }
        let mut spelt = Vec::new();
        for chunk in token.utf8_chunks() {
            let cased = if self.rules.lowercase { chunk.valid().to_lowercase() } else { chunk.valid().to_owned() };
            spelt.extend(if normalises { cased.nfc().collect() } else { cased }.into_bytes());
            spelt.extend(chunk.invalid());
        }
        spelt.into()
    }

    /// A text with white space between its tokens, which are not yet spelt.
    pub fn split<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.splitting.apply(text.into(), false)
    }

    /// The tokens of a text, as the vocabulary would have them.
    pub fn tokens(&self, text: &[u8]) -> Vec<Vec<u8>> {
        self.split(text)
            .split(u8::is_ascii_whitespace)
            .filter(|token| !token.is_empty())
            .map(|token| self.token(token).into_owned())
            .collect()
    }

    /// What a user typed as one word. Several words become a phrase.
    pub fn query(&self, typed: &[u8]) -> Vec<u8> {
        self.tokens(typed).join(&b'_')
    }
}
