//! Cutting text into a model's own pieces.

use std::ops::Range;

use tokenizers::{Encoding, PostProcessor, PreTokenizerWrapper, Tokenizer};

use super::folder::{Folder, within};
use crate::basics::error::{Error, Result};

pub const FILE: &str = "tokenizer.json";
/// More than a piece takes in any real text. What lies past this many bytes for each piece is cut unread.
const MOST_BYTES_PER_PIECE: usize = 64;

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
}

impl Splitter {
    pub fn open(folder: &Folder, subfolder: &str) -> Result<Self> {
        let file = within(subfolder, FILE);
        if !folder.has(&file) {
            return Err(folder.refusal(format!(
                "it has no {file}; load its tokenizer in transformers and write one with save_pretrained"
            )));
        }
        let mut tokenizer = Tokenizer::from_bytes(folder.text(&file)?).map_err(|why| folder.damaged(&file, why))?;
        tokenizer.with_padding(None).with_truncation(None).map_err(failed)?;
        let unknown = match tokenizer.get_model() {
            tokenizers::ModelWrapper::WordPiece(model) => tokenizer.token_to_id(&model.unk_token),
            tokenizers::ModelWrapper::WordLevel(model) => tokenizer.token_to_id(&model.unk_token),
            tokenizers::ModelWrapper::BPE(model) => model.unk_token.as_ref().and_then(|own| tokenizer.token_to_id(own)),
            tokenizers::ModelWrapper::Unigram(_) => {
                ["<unk>", "[UNK]"].iter().find_map(|own| tokenizer.token_to_id(own))
            }
        };
        Ok(Self { tokenizer, unknown })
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
        let start = start_of(text, longest);
        let encoding = self.tokenizer.encode(start, true).map_err(failed)?;
        let mut pieces = Pieces::of(&encoding);
        pieces.is_cut = encoding.len() > longest || start.len() < text.len();
        if encoding.len() > longest {
            let closing = encoding.get_special_tokens_mask().iter().rev().take_while(|&&is_special| is_special == 1);
            let closing = closing.count().min(self.special_pieces());
            let lost = longest - closing..encoding.len() - closing;
            pieces.ids.drain(lost.clone());
            pieces.bytes.drain(lost);
        }
        Ok(pieces)
    }

    /// One piece as a text of its own.
    pub fn alone(&self, id: u32) -> Result<Pieces> {
        let piece = Encoding::from_tokens(vec![tokenizers::Token::new(id, String::new(), (0, 0))], 0);
        Ok(Pieces::of(&self.tokenizer.post_process(piece, None, true).map_err(failed)?))
    }
}

/// As much of a text as could matter to its first `pieces` pieces.
pub fn start_of(text: &str, pieces: usize) -> &str {
    &text[..text.floor_char_boundary(pieces.saturating_mul(MOST_BYTES_PER_PIECE))]
}

pub fn warn_of_cuts(cut: usize, texts: usize, longest: usize) {
    if cut > 0 {
        tracing::warn!("{cut} of {texts} texts were cut to the encoder's {longest} pieces");
    }
}

pub fn failed(cause: tokenizers::Error) -> Error {
    Error::Data(format!("the encoder's tokenizer failed: {cause}"))
}
