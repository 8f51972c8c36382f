//! Counting and numbering in one pass over the text.
//!
//! Each thread gives private numbers to the words that it meets, in a lexicon of bounded size. A full
//! lexicon is added to the totals and begun again. Once all words are counted, the private numbers in
//! the file of tokens are rewritten in place as vocabulary ids.

use std::path::Path;

use memmap2::MmapMut;
use rayon::prelude::*;

use super::lexicon::{self, Lexicon};
use super::totals::{Entered, Totals};
use super::{Documents, LINE_START, Vocabulary};
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Spill};
use crate::basics::words::{MOST_WORDS, Words};
use crate::reading::text::split::LONGEST_TOKEN;
use crate::reading::text::{Piece, Spelling};

/// A lexicon is begun again once it has this many words. With a block's worth more, its table stays at 32 MB.
const LEXICON_WORDS: usize = if cfg!(test) { 40 } else { 300_000 };

/// A corpus whose ids can still be changed.
pub struct Draft {
    pub vocabulary: Vocabulary,
    pub ids: MmapMut,
    pub documents: Documents,
}

impl Draft {
    pub fn tokens_mut(&mut self) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.ids)
    }

    /// Moves to another vocabulary. Words that it lacks are left out.
    pub fn renumber(&mut self, vocabulary: Vocabulary) {
        let ids = vocabulary.ids_of(&self.vocabulary.words);
        self.tokens_mut().par_chunks_mut(1 << 16).for_each(|tokens| renumber(tokens, &ids));
        self.vocabulary = vocabulary;
    }
}

/// A token that is past the end of `ids` stays as it is.
fn renumber(tokens: &mut [u32], ids: &[u32]) {
    for token in tokens {
        if let Some(id) = ids.get((*token & !LINE_START) as usize) {
            *token = id | *token & LINE_START;
        }
    }
}

/// Takes text in order, a block for each thread at a time.
pub struct Encoder {
    spelling: Spelling,
    /// Each thread's lexicon, and the blocks that it has numbered.
    lexicons: Vec<(Lexicon, Vec<usize>)>,
    totals: Totals,
    /// Each finished lexicon's words as numbers in the totals, one lexicon after another.
    entered: Spill,
    finished: Vec<FinishedLexicon>,
    /// Tokens that were skipped.
    pub(super) too_long: u64,

    tokens: Spill,
    token_count: u64,
    /// The tokens in each block.
    block_lens: Vec<usize>,
    /// Whether the next token starts a line.
    pub(super) line_ended: bool,
    /// The id and the first token of each document.
    document_ids: Words,
    document_starts: Vec<u64>,
}

struct FinishedLexicon {
    words: usize,
    blocks: Vec<usize>,
}

impl Encoder {
    pub fn new(temp_folder: &Path, spelling: Spelling) -> Result<Self> {
        Ok(Self {
            spelling,
            lexicons: (0..rayon::current_num_threads()).map(|_| (Lexicon::new(), Vec::new())).collect(),
            totals: Totals::new(),
            entered: Spill::new(temp_folder)?,
            finished: Vec::new(),
            too_long: 0,
            tokens: Spill::new(temp_folder)?,
            token_count: 0,
            block_lens: Vec::new(),
            line_ended: true,
            document_ids: Words::default(),
            document_starts: Vec::new(),
        })
    }

    pub fn add(&mut self, pieces: &[Piece]) -> Result<()> {
        for round in pieces.chunks(self.lexicons.len()) {
            let encode = |((lexicon, _), piece): (&mut (Lexicon, _), &Piece)| {
                lexicon.encode(&piece.text, piece.documents.iter().map(|(offset, _)| *offset))
            };
            let encoded: Vec<_> = self.lexicons.par_iter_mut().zip(round).map(encode).collect();
            for (thread, (piece, encoded)) in round.iter().zip(encoded).enumerate() {
                self.append(thread, piece, encoded)?;
            }
            self.finish_lexicons(LEXICON_WORDS)?;
        }
        Ok(())
    }

    fn append(&mut self, thread: usize, piece: &Piece, mut encoded: lexicon::Encoded) -> Result<()> {
        self.line_ended |= piece.starts_file;
        if let Some(first) = encoded.tokens.first_mut() {
            if self.line_ended {
                *first |= LINE_START;
            }
            self.line_ended = false;
        }
        self.line_ended |= encoded.line_ended;

        if self.document_ids.len() + piece.documents.len() > MOST_WORDS {
            return Err(Error::Data("the corpus has more than two billion documents".into()));
        }
        for ((_, id), tokens_before) in piece.documents.iter().zip(encoded.tokens_before_marks) {
            self.document_ids.expect(piece.id_kind);
            self.document_ids.push(id);
            self.document_starts.push(self.token_count + tokens_before as u64);
        }
        self.too_long += encoded.too_long;
        self.token_count += encoded.tokens.len() as u64;
        self.lexicons[thread].1.push(self.block_lens.len());
        self.block_lens.push(encoded.tokens.len());
        self.tokens.write(&encoded.tokens)
    }

    /// Adds each lexicon that has at least this many words to the totals, and begins it again.
    fn finish_lexicons(&mut self, fewest_words: usize) -> Result<()> {
        let full = self.lexicons.par_iter_mut().filter(|(lexicon, _)| lexicon.len() >= fewest_words);
        let drained: Vec<_> =
            full.map(|(lexicon, blocks)| (lexicon.drain(&self.spelling), std::mem::take(blocks))).collect();
        for (counted, blocks) in drained {
            self.entered.write(&self.totals.add(&counted)?)?;
            self.finished.push(FinishedLexicon { words: counted.words.len(), blocks });
        }
        Ok(())
    }

    /// Gives ids to the words seen at least `min_count` times.
    pub fn finish(mut self, min_count: u64) -> Result<Draft> {
        if self.too_long > 0 {
            tracing::warn!("skipped {} tokens longer than {} bytes", self.too_long, LONGEST_TOKEN);
        }
        self.finish_lexicons(1)?;
        drop(self.lexicons);
        let (vocabulary, final_ids) = self.totals.finish(min_count);

        let mut tokens = self.tokens.finish_mut()?;
        let mut rest: &mut [u32] = bytemuck::cast_slice_mut(&mut tokens);
        let mut blocks: Vec<&mut [u32]> = self.block_lens.iter().filter_map(|&len| rest.split_off_mut(..len)).collect();
        let entered = self.entered.finish()?;
        let mut start = 0;
        for lexicon in self.finished {
            let bytes = start..start + lexicon.words * size_of::<Entered>();
            start = bytes.end;
            let words: &[Entered] = bytemuck::cast_slice(&entered[bytes.clone()]);
            let ids: Vec<u32> = words.par_iter().map(|&word| final_ids.of(word)).collect();
            files::release(&entered, bytes);
            let own: Vec<&mut [u32]> = lexicon.blocks.iter().map(|&block| std::mem::take(&mut blocks[block])).collect();
            own.into_par_iter().for_each(|block| renumber(block, &ids));
        }
        Ok(Draft { vocabulary, ids: tokens, documents: Documents::new(&self.document_ids, self.document_starts) })
    }
}
