//! Finding the words of scripts without spaces. Each function hands on a text's words with their starts.

use std::sync::LazyLock;

use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use jieba_rs::Jieba;
use unicode_segmentation::UnicodeSegmentation;

use super::scripts::is_han;

pub fn by_dictionaries(text: &str, mut add: impl FnMut(usize, &str)) {
    static DICTIONARIES: LazyLock<WordSegmenterBorrowed> =
        LazyLock::new(|| WordSegmenter::new_dictionary(Default::default()));
    let bounds: Vec<usize> = DICTIONARIES.segment_str(text).collect();
    for pair in bounds.windows(2) {
        let segment = &text[pair[0]..pair[1]];
        if segment.contains(char::is_alphanumeric) {
            add(pair[0], segment);
        }
    }
}

pub fn chinese(text: &str, mut add: impl FnMut(usize, &str)) {
    static JIEBA: LazyLock<Jieba> = LazyLock::new(Jieba::new);
    // Jieba would cut the words of other scripts, such as naïve, into letters.
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let run = &rest[..rest.find(|own| is_han(own) != is_han(first)).unwrap_or(rest.len())];
        if is_han(first) {
            JIEBA.cut(run, true).iter().for_each(|token| add(start + token.byte_start, token.word));
        } else {
            run.unicode_word_indices().for_each(|(at, word)| add(start + at, word));
        }
        start += run.len();
    }
}
