//! Counting and numbering in one pass. Each thread numbers the words that it meets, and once all
//! are counted, those private numbers are rewritten in place as vocabulary ids.

use std::path::Path;

use memmap2::MmapMut;
use rayon::prelude::*;

use super::lexicon::{self, Lexicon};
use super::{Documents, LINE_START, Vocabulary};
use crate::Result;
use crate::files::Spill;
use crate::text::{Piece, Spelling};
use crate::words::Words;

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

fn renumber(tokens: &mut [u32], ids: &[u32]) {
    for token in tokens {
        *token = ids.get((*token & !LINE_START) as usize).map_or(*token, |id| id | *token & LINE_START);
    }
}

/// Takes text in order, a block for each thread at a time.
pub struct Encoder {
    lexicons: Vec<Lexicon>,
    file: Spill,
    written: u64,
    /// The id and the first token of each document.
    names: Words,
    starts: Vec<u64>,
    /// For each block written, the lexicon that numbered it and its length.
    blocks: Vec<(usize, usize)>,
    line_ended: bool,
}

impl Encoder {
    pub fn new(temp_folder: &Path) -> Result<Self> {
        Ok(Self {
            lexicons: (0..rayon::current_num_threads()).map(|_| Lexicon::new()).collect(),
            file: Spill::new(temp_folder)?,
            written: 0,
            names: Words::default(),
            starts: Vec::new(),
            blocks: Vec::new(),
            line_ended: true,
        })
    }

    pub fn add(&mut self, pieces: &[Piece]) -> Result<()> {
        for round in pieces.chunks(self.lexicons.len()) {
            let mut marks: Vec<Vec<usize>> =
                round.iter().map(|piece| piece.documents.iter().map(|(offset, _)| *offset).collect()).collect();
            let work = self.lexicons.par_iter_mut().zip(round).zip(&mut marks);
            let encoded: Vec<_> = work.map(|((lexicon, piece), marks)| lexicon.encode(&piece.text, marks)).collect();
            for (owner, result) in encoded.into_iter().enumerate() {
                let (ids, line_ended) = result?;
                self.line_ended |= round[owner].starts_file;
                if let Some(first) = ids.first_mut() {
                    *first |= if self.line_ended { LINE_START } else { 0 };
                    self.line_ended = false;
                }
                self.line_ended |= line_ended;
                self.file.write(ids)?;
                round[owner].documents.iter().for_each(|(_, id)| self.names.push(id));
                self.starts.extend(marks[owner].iter().map(|&mark| self.written + mark as u64));
                self.written += ids.len() as u64;
                self.blocks.push((owner, ids.len()));
            }
        }
        Ok(())
    }

    /// Gives ids to the words seen at least `min_count` times.
    pub fn finish(self, spelling: Spelling, min_count: u64) -> Result<Draft> {
        let too_long: u64 = self.lexicons.iter().map(Lexicon::too_long).sum();
        if too_long > 0 {
            tracing::warn!("skipped {too_long} tokens longer than {} bytes", lexicon::MAX_TOKEN);
        }
        let tallies: Vec<_> = self.lexicons.into_par_iter().map(|lexicon| lexicon.into_tally(spelling)).collect();
        let vocabulary = Vocabulary::merge(&tallies, min_count)?;
        let renumberings: Vec<Vec<u32>> =
            tallies.into_par_iter().map(|tally| vocabulary.ids_of(&tally.words)).collect();

        let mut ids = self.file.finish_mut()?;
        let mut rest: &mut [u32] = bytemuck::cast_slice_mut(&mut ids);
        let blocks: Vec<_> =
            self.blocks.iter().filter_map(|&(owner, len)| Some((owner, rest.split_off_mut(..len)?))).collect();
        blocks.into_par_iter().for_each(|(owner, block)| renumber(block, &renumberings[owner]));
        Ok(Draft { vocabulary, ids, documents: Documents::new(&self.names, self.starts) })
    }
}
