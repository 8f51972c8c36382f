//! Text turned into a vocabulary and a mapped file of token ids, in one pass.
//!
//! Each thread numbers the words that it meets. Once all are counted, those private numbers are
//! rewritten in place as vocabulary ids.

mod lexicon;
mod split;
mod text;
mod vocabulary;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rayon::prelude::*;

use crate::settings::{Config, Settings};
use crate::{Error, Result, files};
use lexicon::Lexicon;
pub use vocabulary::Vocabulary;

/// Set on the first token of each line.
pub const LINE_START: u32 = 1 << 31;
/// The id of a token that the vocabulary leaves out.
pub const LEFT_OUT: u32 = LINE_START - 1;

pub struct Corpus {
    pub vocabulary: Vocabulary,
    ids: Mmap,
}

impl Corpus {
    /// Fails now if the corpus could not be read later.
    pub fn check(config: &Config) -> Result<()> {
        if config.corpus.is_empty() {
            return Err(Error::Setting("there is no corpus; name a text file, or set corpus in the config".into()));
        }
        config.corpus.iter().try_for_each(|path| files::open(path).map(drop))
    }

    pub fn read(config: &Config) -> Result<Self> {
        let mut encoder = Encoder::new(&config.run.temp_folder())?;
        for path in &config.corpus {
            encoder.end_line();
            text::for_each_round(path, |blocks| encoder.add(blocks))?;
        }
        encoder.finish(&config.settings)
    }

    /// Every token in order: an id or [`LEFT_OUT`], perhaps with [`LINE_START`].
    pub fn tokens(&self) -> &[u32] {
        bytemuck::cast_slice(&self.ids)
    }
}

/// Takes text in order, a block for each thread at a time.
pub struct Encoder {
    lexicons: Vec<Lexicon>,
    folder: PathBuf,
    file: File,
    /// For each block written, the lexicon that numbered it and its length.
    blocks: Vec<(usize, usize)>,
    line_ended: bool,
}

impl Encoder {
    pub fn new(temp_folder: &Path) -> Result<Self> {
        Ok(Self {
            lexicons: (0..rayon::current_num_threads()).map(|_| Lexicon::new()).collect(),
            file: tempfile::tempfile_in(temp_folder).map_err(Error::io("make a temporary file in", temp_folder))?,
            folder: temp_folder.to_owned(),
            blocks: Vec::new(),
            line_ended: true,
        })
    }

    pub fn end_line(&mut self) {
        self.line_ended = true;
    }

    /// Adds consecutive blocks, none of which ends inside a token.
    pub fn add(&mut self, blocks: &[&[u8]]) -> Result<()> {
        for round in blocks.chunks(self.lexicons.len()) {
            let encoded: Vec<_> = self.lexicons.par_iter_mut().zip(round).map(|(lexicon, text)| lexicon.encode(text)).collect();
            for (owner, result) in encoded.into_iter().enumerate() {
                let (ids, line_ended) = result?;
                if let Some(first) = ids.first_mut() {
                    *first |= if self.line_ended { LINE_START } else { 0 };
                    self.line_ended = false;
                }
                self.line_ended |= line_ended;
                let written = self.file.write_all(bytemuck::cast_slice(ids));
                written.map_err(Error::io("write the token ids (temp-dir moves them) in", &self.folder))?;
                self.blocks.push((owner, ids.len()));
            }
        }
        Ok(())
    }

    pub fn finish(self, settings: &Settings) -> Result<Corpus> {
        let too_long: u64 = self.lexicons.iter().map(Lexicon::too_long).sum();
        if too_long > 0 {
            tracing::warn!("skipped {too_long} tokens longer than {} bytes", lexicon::MAX_TOKEN);
        }
        let tallies: Vec<_> = self.lexicons.into_par_iter().map(Lexicon::into_tally).collect();
        let vocabulary = Vocabulary::merge(&tallies, settings)?;
        let renumberings: Vec<Vec<u32>> = tallies.into_par_iter().map(|tally| vocabulary.ids_of(&tally.words)).collect();

        let fail = Error::io("map the token ids in", &self.folder);
        let mut ids = files::map_temporary(&self.file).map_err(fail)?;
        let mut rest: &mut [u32] = bytemuck::cast_slice_mut(&mut ids);
        let blocks: Vec<_> = self.blocks.iter().filter_map(|&(owner, len)| Some((owner, rest.split_off_mut(..len)?))).collect();
        blocks.into_par_iter().for_each(|(owner, block)| {
            let renumbering = &renumberings[owner];
            for token in block {
                *token = renumbering[(*token & !LINE_START) as usize] | *token & LINE_START;
            }
        });
        Ok(Corpus { vocabulary, ids: ids.make_read_only().map_err(fail)? })
    }
}

#[cfg(test)]
mod tests;
