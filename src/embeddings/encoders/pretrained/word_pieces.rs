//! BERT's pieces of plain ASCII words, without the tokenizer, which takes far longer than a static model's arithmetic.

use foldhash::HashMap;
use tokenizers::{ModelWrapper, NormalizerWrapper, PreTokenizerWrapper};

use super::pieces::Splitter;
use crate::basics::error::Result;

type Ids = HashMap<Box<[u8]>, u32>;

pub struct WordPieces {
    /// The pieces that start a word, and those that go on with one.
    starts: Ids,
    continuations: Ids,
    lowers_case: bool,
    /// A longer word is unknown.
    longest_word: usize,
    unknown: u32,
}

impl WordPieces {
    /// If the tokenizer is BERT's.
    pub fn of(splitter: &Splitter) -> Option<Self> {
        let tokenizer = &splitter.tokenizer;
        let (
            ModelWrapper::WordPiece(model),
            NormalizerWrapper::BertNormalizer(normalizer),
            PreTokenizerWrapper::BertPreTokenizer(_),
        ) = (tokenizer.get_model(), tokenizer.get_normalizer()?, tokenizer.get_pre_tokenizer()?)
        else {
            return None;
        };
        // Added pieces are matched first. Those like `[MASK]` can be left to the tokenizer by their bracket.
        if !tokenizer.get_added_vocabulary().get_vocab().keys().all(|own| own.starts_with('[') && !own.contains(' ')) {
            return None;
        }
        let (mut starts, mut continuations) = (Ids::default(), Ids::default());
        for (piece, id) in tokenizer.get_vocab(false) {
            if let Some(rest) = piece.strip_prefix(&model.continuing_subword_prefix) {
                continuations.insert(rest.as_bytes().into(), id);
            }
            starts.insert(piece.into_bytes().into(), id);
        }
        let (lowers_case, longest_word) = (normalizer.lowercase, model.max_input_chars_per_word);
        Some(Self { starts, continuations, lowers_case, longest_word, unknown: splitter.unknown? })
    }

    /// Appends what `splitter.ids(text)` would give. `spare` is room to work in.
    pub fn split(&self, splitter: &Splitter, text: &str, ids: &mut Vec<u32>, spare: &mut Vec<u8>) -> Result<()> {
        for between_spaces in text.split(' ') {
            if !between_spaces.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'[') {
                ids.extend(splitter.ids(between_spaces)?);
                continue;
            }
            spare.clear();
            spare.extend_from_slice(between_spaces.as_bytes());
            if self.lowers_case {
                spare.make_ascii_lowercase();
            }
            // Each punctuation mark is a word of its own.
            for word in spare.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()) {
                let before = ids.len();
                if word.len() > self.longest_word || !self.spell(word, ids) {
                    ids.truncate(before);
                    ids.push(self.unknown);
                }
            }
        }
        Ok(())
    }

    /// Takes the longest piece each time, and returns whether that spelt the whole word.
    fn spell(&self, mut word: &[u8], ids: &mut Vec<u32>) -> bool {
        let mut pieces = &self.starts;
        while !word.is_empty() {
            let longest = (1..=word.len()).rev().find_map(|len| Some((len, *pieces.get(&word[..len])?)));
            let Some((len, id)) = longest else { return false };
            ids.push(id);
            word = &word[len..];
            pieces = &self.continuations;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn the_pieces_are_the_tokenizers(text in "([abBc]{1,8}|[ ,_#\t\u{7}é字]|\\[MASK\\]){0,12}", lowercase: bool) {
            let pieces = ["[UNK]", "[MASK]", "a", "ab", "abb", "B", "e", ",", "#", "##a", "##b", "##bc", "##e"];
            let vocabulary: serde_json::Map<_, _> = pieces.iter().zip(0..).map(|(own, id)| (own.to_string(), json!(id))).collect();
            let mask = json!({
                "id": 1, "content": "[MASK]", "special": true,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            });
            let file = json!({
                "added_tokens": [mask],
                "normalizer": { "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": lowercase },
                "pre_tokenizer": { "type": "BertPreTokenizer" },
                "model": {
                    "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                    "max_input_chars_per_word": 6, "vocab": vocabulary,
                },
            });
            let splitter = Splitter { tokenizer: file.to_string().parse().unwrap(), unknown: Some(0), own_limit: None, keeps_end: false };
            let mut ids = Vec::new();
            WordPieces::of(&splitter).unwrap().split(&splitter, &text, &mut ids, &mut Vec::new()).unwrap();
            prop_assert_eq!(ids, splitter.ids(&text).unwrap());
        }
    }
}
