//! Raw text turned into tokens between spaces, with its line ends kept.

use std::borrow::Cow;

use regex::Regex;
use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfc};
use unicode_segmentation::UnicodeSegmentation;

use super::split::LONGEST_TOKEN;
use super::{markup, push_token};
#[cfg(feature = "segmenters")]
use super::{scripts, segmenters};
use crate::config::{Tokenising, Tokenizer};

/// The token that dropped punctuation leaves until phrases are joined: another of Unicode's noncharacters.
pub const BREAK: &str = "\u{fddf}";

#[derive(Clone, Default)]
pub struct Splitting {
    tokenizer: Tokenizer,
    pattern: Option<Regex>,
    strips_markup: bool,
}

impl Splitting {
    /// The settings have been checked.
    pub fn new(tokenising: &Tokenising) -> Self {
        let pattern = tokenising.token_pattern.as_deref().and_then(|pattern| Regex::new(pattern).ok());
        Self { tokenizer: tokenising.tokenizer, pattern, strips_markup: tokenising.strip_markup }
    }

    /// With any tokenizer or pattern, invalid bytes are dropped. With `marks_breaks`, punctuation leaves a [`BREAK`].
    pub fn apply<'a>(&self, mut text: Cow<'a, [u8]>, marks_breaks: bool) -> Cow<'a, [u8]> {
        if self.strips_markup {
            text = markup::strip(&text).into();
        }
        if self.tokenizer == Tokenizer::Whitespace && self.pattern.is_none() {
            return text;
        }
        let mut tokens = Tokens { text: Vec::with_capacity(text.len()), marks_breaks };
        for line in text.split_inclusive(|byte| b"\r\n".contains(byte)) {
            for chunk in line.utf8_chunks() {
                self.split(&self.composed(chunk.valid()), &mut tokens);
            }
            tokens.text.extend(line.last().filter(|byte| b"\r\n".contains(byte)));
        }
        tokens.text.into()
    }

    /// Dictionaries and patterns know only composed letters. Any other token is composed after it is cut.
    fn composed<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let looks_up = match self.tokenizer {
            Tokenizer::Whitespace => false,
            Tokenizer::Words | Tokenizer::Punctuation => self.pattern.is_some(),
            Tokenizer::Segmented | Tokenizer::Chinese => true,
        };
        if looks_up && !text.is_ascii() && !is_nfc(text) { text.nfc().collect() } else { text.into() }
    }

    fn split(&self, text: &str, tokens: &mut Tokens) {
        let mut taken = 0;
        for found in
            self.pattern.iter().flat_map(|pattern| pattern.find_iter(text.trim_end())).filter(|found| !found.is_empty())
        {
            self.split_words(&text[taken..found.start()], tokens);
            push_token(&mut tokens.text, found.as_str().as_bytes());
            taken = found.end();
        }
        self.split_words(&text[taken..], tokens);
    }

    fn split_words(&self, text: &str, tokens: &mut Tokens) {
        let mut taken = 0;
        let mut add = |start: usize, word: &str| {
            tokens.pass_over(&text[taken..start]);
            tokens.text.extend_from_slice(word.as_bytes());
            tokens.text.push(b' ');
            taken = start + word.len();
        };
        match self.tokenizer {
            Tokenizer::Whitespace => {}
            Tokenizer::Punctuation => words_and_signs(text, add),
            #[cfg(feature = "segmenters")]
            Tokenizer::Segmented if text.contains(scripts::is_unspaced) => segmenters::by_dictionaries(text, add),
            #[cfg(feature = "segmenters")]
            Tokenizer::Chinese if text.contains(scripts::is_han) => segmenters::chinese(text, add),
            Tokenizer::Words | Tokenizer::Segmented | Tokenizer::Chinese => {
                text.unicode_word_indices().for_each(|(start, word)| add(start, word))
            }
        }
        tokens.pass_over(&text[taken..]);
    }
}

/// Hands on each run of letters and digits, and each other sign, with its start.
fn words_and_signs(text: &str, mut add: impl FnMut(usize, &str)) {
    const JOINERS: [char; 2] = ['\u{200c}', '\u{200d}'];
    let is_in_word = |own: char| match own.is_ascii() {
        true => own.is_ascii_alphanumeric() || own == '_',
        false => own.is_alphanumeric() || is_combining_mark(own) || JOINERS.contains(&own),
    };
    for run in text.split(|own: char| own.is_whitespace() || own == '\u{feff}') {
        let mut start = run.as_ptr().addr() - text.as_ptr().addr();
        // An encoded image would become hundreds of words. Whole, it is skipped and counted.
        if run.len() > LONGEST_TOKEN && run.is_ascii() {
            add(start, run);
            continue;
        }
        let mut rest = run;
        while let Some(first) = rest.chars().next() {
            let len = match is_in_word(first) {
                true => rest.find(|own| !is_in_word(own)).unwrap_or(rest.len()),
                false => first.len_utf8(),
            };
            add(start, &rest[..len]);
            start += len;
            rest = &rest[len..];
        }
    }
}

struct Tokens {
    text: Vec<u8>,
    marks_breaks: bool,
}

impl Tokens {
    /// A hyphen within a word is no break.
    #[inline]
    fn pass_over(&mut self, gap: &str) {
        if self.marks_breaks && gap != "-" && !gap.trim().is_empty() {
            push_token(&mut self.text, BREAK.as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with_punctuation(text: &str) -> String {
        let splitting = Splitting { tokenizer: Tokenizer::Punctuation, ..Splitting::default() };
        String::from_utf8(splitting.apply(text.as_bytes().into(), false).into()).unwrap()
    }

    #[test]
    fn each_sign_is_a_token_and_marks_stay_in_their_words() {
        assert_eq!(with_punctuation("Don't!! a_1\u{a0}हिन्दी,€5"), "Don ' t ! ! a_1 हिन्दी , € 5 ");
        let image = "QUJD+/".repeat(200);
        assert_eq!(with_punctuation(&format!("a, {image}")), format!("a , {image} "));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn only_white_space_is_lost_and_tokens_are_not_cut_again(text in "[a-c1_ .'é\u{301}中😀\t]{0,40}") {
            let tokens = with_punctuation(&text);
            prop_assert_eq!(tokens.replace(' ', ""), text.replace(char::is_whitespace, ""));
            prop_assert_eq!(with_punctuation(&tokens), tokens);
        }
    }
}
