//! Cutting text into a model's own pieces.

use tokenizers::{Encoding, PostProcessor, PreTokenizerWrapper, Tokenizer, TruncationDirection};

use super::folder::{Folder, within};
use crate::basics::error::{Error, Result};

pub const FILE: &str = "tokenizer.json";
/// More than a piece takes in any real text. What lies past this many bytes for each piece is cut unread.
const MOST_BYTES_PER_PIECE: usize = 64;

#[derive(Clone)]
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

    /// Whether a text's pieces are those of its words in turn, whatever spaces lie between them.
    pub fn splits_at_spaces(&self) -> bool {
        let is_bert = matches!(self.tokenizer.get_pre_tokenizer(), Some(PreTokenizerWrapper::BertPreTokenizer(_)));
        let normalises_by_letter =
            matches!(self.tokenizer.get_normalizer(), None | Some(tokenizers::NormalizerWrapper::BertNormalizer(_)));
        let added = self.tokenizer.get_added_vocabulary().get_vocab();
        is_bert && normalises_by_letter && added.keys().all(|piece| !piece.contains(' '))
    }

    /// Without the special pieces.
    pub fn ids(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(failed)?.get_ids().to_vec())
    }

    /// At most `longest` pieces, the special ones included, and whether that cut the text.
    pub fn split(&self, text: &str, longest: usize) -> Result<(Encoding, bool)> {
        let start = start_of(text, longest);
        let mut pieces = self.tokenizer.encode(start, false).map_err(failed)?;
        let room = longest - self.special_pieces();
        let is_cut = pieces.len() > room || start.len() < text.len();
        pieces.truncate(room, 0, TruncationDirection::Right);
        pieces.take_overflowing();
        Ok((self.tokenizer.post_process(pieces, None, true).map_err(failed)?, is_cut))
    }

    /// One piece as a text of its own.
    pub fn alone(&self, id: u32) -> Result<Encoding> {
        let piece = Encoding::from_tokens(vec![tokenizers::Token::new(id, String::new(), (0, 0))], 0);
        self.tokenizer.post_process(piece, None, true).map_err(failed)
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
