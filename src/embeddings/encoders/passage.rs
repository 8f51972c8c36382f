//! Words within the text around them.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::basics::error::{Error, Result, quote};

/// The words on each side that a transformer is shown of a longer text.
const CONTEXT_WORDS: usize = 15;

/// A text in which some words are marked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Passage {
    text: String,
    /// In bytes.
    pub(crate) marks: Vec<Range<usize>>,
}

impl Passage {
    /// Marks the first place where `word` stands in `text` as a whole word, in any letter case.
    pub fn marking(word: &str, text: &str) -> Result<Self> {
        match Self::places(word, text).into_iter().next() {
            Some(place) => Ok(Self { text: text.to_owned(), marks: vec![place] }),
            None => Err(Error::Data(format!("{} is not a word of {}", quote(word), quote(text)))),
        }
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Everywhere that a word, or some words in a row, stand in a text. Letter case is ignored.
    pub(crate) fn places(word: &str, text: &str) -> Vec<Range<usize>> {
        let wanted: Vec<String> = word.unicode_words().map(str::to_lowercase).collect();
        if wanted.is_empty() {
            return Vec::new();
        }
        let is_same = |own: &str, lower: &str| {
            if own.is_ascii() { own.eq_ignore_ascii_case(lower) } else { own.to_lowercase() == lower }
        };
        let words: Vec<(usize, &str)> = text.unicode_word_indices().collect();
        let mut places = Vec::new();
        for run in words.windows(wanted.len()) {
            if run.iter().zip(&wanted).all(|((_, own), lower)| is_same(own, lower)) {
                let (last_start, last) = run[run.len() - 1];
                places.push(run[0].0..last_start + last.len());
            }
        }
        places
    }

    /// A marked word with the nearest part of the text on each side of it.
    pub(crate) fn around(before: &str, word: &str, after: &str) -> Self {
        // Text without spaces has no words to count.
        const MOST_BYTES: usize = 40 * CONTEXT_WORDS;
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(MOST_BYTES))..];
        let after = &after[..after.floor_char_boundary(MOST_BYTES)];

        let mut earlier: Vec<&str> = before.split_whitespace().rev().take(CONTEXT_WORDS).collect();
        earlier.reverse();
        let later: Vec<&str> = after.split_whitespace().take(CONTEXT_WORDS).collect();
        let mut text = earlier.join(" ");
        if !earlier.is_empty() && before.ends_with(char::is_whitespace) {
            text.push(' ');
        }
        let mark = text.len()..text.len() + word.len();
        text += word;
        if !later.is_empty() && after.starts_with(char::is_whitespace) {
            text.push(' ');
        }
        text += &later.join(" ");
        Self { text, marks: vec![mark] }
    }

    /// Adds a word after a space.
    pub(crate) fn push(&mut self, word: &str, is_marked: bool) {
        if !self.text.is_empty() {
            self.text.push(' ');
        }
        if is_marked {
            self.marks.push(self.text.len()..self.text.len() + word.len());
        }
        self.text += word;
    }

    /// The text before the first marked word, that word, and the text after it.
    pub(crate) fn parts(&self) -> [&str; 3] {
        let mark = self.marks.first().cloned().unwrap_or_default();
        [&self.text[..mark.start], &self.text[mark.clone()], &self.text[mark.end..]]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_word_is_found_whole_and_in_any_case() {
        let text = "Banks bank, the (BANK) of École  normale.";
        assert_eq!(Passage::places("bank", text), [6..10, 17..21]);
        assert_eq!(Passage::marking("école Normale", text).unwrap().parts()[1], "École  normale");
        assert!(Passage::marking("ban", text).is_err() && Passage::marking("", text).is_err());
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]
        #[test]
        fn a_window_keeps_its_word_and_its_nearest_neighbours(before in "[aé字 \t]{0,900}", after in "[aé字 \t]{0,900}") {
            let passage = Passage::around(&before, "word", &after);
            let [earlier, word, later] = passage.parts();
            let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            prop_assert_eq!(word, "word");
            prop_assert!(squeezed(&before).ends_with(earlier.trim()) && squeezed(&after).starts_with(later.trim()));
            prop_assert_eq!(later.split_whitespace().count(), after.split_whitespace().count().min(CONTEXT_WORDS));
        }
    }
}
