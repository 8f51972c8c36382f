//! Cutting text into a model's own pieces.

use std::ops::Range;

use serde_json::Value;
use tokenizers::normalizers::{Lowercase, Sequence};
use tokenizers::{Encoding, NormalizerWrapper, PostProcessor, PreTokenizerWrapper, Tokenizer, TruncationDirection};

use super::folder::{Folder, within};
use crate::basics::error::{Error, Result};

pub const FILE: &str = "tokenizer.json";
/// More than a piece takes in most texts. Only so much of a long text is read at first.
const MOST_BYTES_PER_PIECE: usize = 64;
const MOST_PIECES_OF_A_WORD: usize = 100;

/// A text as a transformer reads it.
pub struct Pieces {
    pub ids: Vec<u32>,
    /// The bytes of the text that each covers. A special piece covers none.
    pub bytes: Vec<Range<usize>>,
    pub is_cut: bool,
}

impl Pieces {
    fn of(encoding: &Encoding) -> Self {
        let bytes = encoding.get_offsets().iter().map(|&(start, end)| start..end).collect();
        Self { ids: encoding.get_ids().to_vec(), bytes, is_cut: false }
    }
}

pub struct Splitter {
    pub tokenizer: Tokenizer,
    /// The piece that stands for what the others cannot spell.
    pub unknown: Option<u32>,
    /// The pieces that the tokenizer's own file cuts a text to.
    pub own_limit: Option<usize>,
    /// Whether a text that is too long loses its start.
    pub keeps_end: bool,
}

impl Splitter {
    pub fn open(folder: &Folder, subfolder: &str) -> Result<Self> {
        let file = within(subfolder, FILE);
        if !folder.has(&file) {
            return Err(folder.lack(&file, "so load its tokenizer in transformers and write one with save_pretrained"));
        }
        let mut tokenizer = Tokenizer::from_bytes(folder.text(&file)?).map_err(|why| folder.damaged(&file, why))?;
        let own_limit = tokenizer.get_truncation().map(|own| own.max_length);
        let keeps_end = tokenizer.get_truncation().is_some_and(|own| own.direction == TruncationDirection::Left);
        tokenizer.with_padding(None).with_truncation(None).map_err(failed)?;
        let unknown = match tokenizer.get_model() {
            tokenizers::ModelWrapper::WordPiece(model) => tokenizer.token_to_id(&model.unk_token),
            tokenizers::ModelWrapper::WordLevel(model) => tokenizer.token_to_id(&model.unk_token),
            tokenizers::ModelWrapper::BPE(model) => model.unk_token.as_ref().and_then(|own| tokenizer.token_to_id(own)),
            tokenizers::ModelWrapper::Unigram(_) => {
                ["<unk>", "[UNK]"].iter().find_map(|own| tokenizer.token_to_id(own))
            }
        };
        Ok(Self { tokenizer, unknown, own_limit, keeps_end })
    }

    /// Takes on the keys of tokenizer_config.json, which transformers lets win over the tokenizer's own file.
    pub fn follow(&mut self, folder: &Folder, config: &Value) -> Result<()> {
        self.keeps_end = config["truncation_side"].as_str().map_or(self.keeps_end, |side| side == "left");
        self.tokenizer.set_encode_special_tokens(config["split_special_tokens"] == true);
        let class = config["tokenizer_class"].as_str().unwrap_or_default();
        if ["PreTrainedTokenizerFast", "TokenizersBackend"].contains(&class) {
            return Ok(());
        }
        if let Some(NormalizerWrapper::BertNormalizer(mut own)) = self.tokenizer.get_normalizer().cloned() {
            own.lowercase = config["do_lower_case"].as_bool().unwrap_or(own.lowercase);
            own.strip_accents = config["strip_accents"].as_bool().or(own.strip_accents);
            own.handle_chinese_chars = config["tokenize_chinese_chars"].as_bool().unwrap_or(own.handle_chinese_chars);
            self.tokenizer.with_normalizer(Some(own)).map_err(failed)?;
        }
        if let Some(PreTokenizerWrapper::ByteLevel(mut own)) = self.tokenizer.get_pre_tokenizer().cloned() {
            own.add_prefix_space = config["add_prefix_space"].as_bool().unwrap_or(own.add_prefix_space);
            self.tokenizer.with_pre_tokenizer(Some(own));
        }
        match ["add_bos_token", "add_eos_token"].into_iter().find(|&key| config[key] == true) {
            Some(key) if self.special_pieces() == 0 => Err(folder.cannot_run(format!("a tokenizer with {key}"))),
            _ => Ok(()),
        }
    }

    /// As part of the normaliser, so that pieces such as `[SEP]` are still found in a text.
    pub fn lower_case(&mut self) -> Result<()> {
        let steps = [Some(Lowercase.into()), self.tokenizer.get_normalizer().cloned()];
        self.tokenizer.with_normalizer(Some(Sequence::new(steps.into_iter().flatten().collect()))).map_err(failed)?;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.tokenizer.get_vocab_size(true)
    }

    /// The pieces such as `[CLS]` that go around every text.
    pub fn special_pieces(&self) -> usize {
        self.tokenizer.get_post_processor().map_or(0, |processor| processor.added_tokens(false))
    }

    /// A word as it would stand within a sentence, where GPT-2's and RoBERTa's pieces include the space before it.
    pub fn as_within_text(&self, word: &str) -> String {
        let keeps_spaces = matches!(self.tokenizer.get_pre_tokenizer(), Some(PreTokenizerWrapper::ByteLevel(_)));
        if keeps_spaces { format!(" {word}") } else { word.to_owned() }
    }

    /// Without the special pieces.
    pub fn ids(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(failed)?.get_ids().to_vec())
    }

    /// At most `longest` pieces, the special ones included.
    pub fn split(&self, text: &str, longest: usize) -> Result<Pieces> {
        let mut most_bytes = longest.saturating_mul(MOST_BYTES_PER_PIECE);
        let (read, encoding) = loop {
            let read = match self.keeps_end {
                true => text.ceil_char_boundary(text.len().saturating_sub(most_bytes))..text.len(),
                false => 0..text.floor_char_boundary(most_bytes),
            };
            let encoding = self.tokenizer.encode(&text[read.clone()], true).map_err(failed)?;
            // The pieces near the cut are not the text's own, so they must be among those that are lost.
            if read.len() == text.len() || encoding.len() > longest + MOST_PIECES_OF_A_WORD {
                break (read, encoding);
            }
            most_bytes = most_bytes.saturating_mul(4);
        };
        let mut pieces = Pieces::of(&encoding);
        pieces.bytes.iter_mut().for_each(|bytes| *bytes = bytes.start + read.start..bytes.end + read.start);
        pieces.is_cut = encoding.len() > longest || read.len() < text.len();
        if encoding.len() > longest {
            let closing = self.closing_pieces(&encoding);
            let first_lost = if self.keeps_end { self.special_pieces() - closing } else { longest - closing };
            let lost = first_lost..first_lost + encoding.len() - longest;
            pieces.ids.drain(lost.clone());
            pieces.bytes.drain(lost);
        }
        Ok(pieces)
    }

    fn closing_pieces(&self, encoding: &Encoding) -> usize {
        let closing = encoding.get_special_tokens_mask().iter().rev().take_while(|&&is_special| is_special == 1);
        closing.count().min(self.special_pieces())
    }

    /// The pieces that a prompt takes at the start of a text, with the special ones before it.
    pub fn prompt_len(&self, prompt: &str) -> Result<usize> {
        let encoding = self.tokenizer.encode(prompt, true).map_err(failed)?;
        Ok(encoding.len() - self.closing_pieces(&encoding).min(1))
    }

    /// One piece as a text of its own.
    pub fn alone(&self, id: u32) -> Result<Pieces> {
        let piece = Encoding::from_tokens(vec![tokenizers::Token::new(id, String::new(), (0, 0))], 0);
        Ok(Pieces::of(&self.tokenizer.post_process(piece, None, true).map_err(failed)?))
    }
}

pub fn warn_of_cuts(cut: usize, texts: usize, longest: usize) {
    if cut > 0 {
        tracing::warn!("{cut} of {texts} texts were cut to the encoder's {longest} pieces");
    }
}

pub fn failed(cause: tokenizers::Error) -> Error {
    Error::Data(format!("the encoder's tokenizer failed: {cause}"))
}
