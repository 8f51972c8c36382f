//! Text turned into a vocabulary and a mapped file of token ids.

mod cache;
mod connectors;
mod documents;
mod encoder;
mod lexicon;
mod phrases;
pub mod seen;
mod sequences;
mod texts;
mod together;
mod totals;
mod vocabulary;
pub mod word_list;
mod word_table;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;
use rayon::prelude::*;

use crate::basics::container::Container;
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::ranks::Ranks;
use crate::basics::words::Words;
use crate::config::{Config, Method};
use crate::reading::source::Source;
use crate::reading::text::{self, Spelling};
pub use cache::key;
pub use connectors::{Connectors, MOST_CONNECTORS};
pub use documents::Documents;
pub use encoder::{Draft, Encoder};
pub use phrases::Phrase;
pub use texts::{Idf, Texts};
pub use vocabulary::Vocabulary;

/// Set on the first token of each line.
pub const LINE_START: u32 = 1 << 31;
/// The id of a rare token. Any id past the vocabulary is left out of training.
pub const LEFT_OUT: u32 = LINE_START - 1;
/// The id of a token that became part of the phrase before it.
const ABSORBED: u32 = LEFT_OUT - 1;

/// A corpus, counted and tokenised.
pub struct Corpus {
    pub(crate) words: Arc<Words>,
    /// How often each word occurs here.
    pub(crate) counts: Vec<u64>,
    /// Empty unless the model has documents.
    pub(crate) documents: Documents,
    phrases: Vec<Phrase>,
    ids: Ids,
}

enum Ids {
    Temporary(Mmap),
    Cached(Container, Range<usize>),
}

impl Corpus {
    /// Reads `config.corpus` as training would, but holds out only what has been asked for.
    pub fn read(config: &Config) -> Result<Self> {
        config.check_ranges()?;
        let mut config = config.clone();
        config.drop_default_hold_out();
        config.run.thread_pool()?.install(|| Self::read_after(&config, None, Ranks::ALONE))
    }

    /// Reads the corpus and writes its tokens to `path`, a sentence on each line, with phrases joined.
    /// Rare words are written too. Returns the phrases.
    pub fn rewrite(config: &Config, path: impl AsRef<Path>) -> Result<Vec<Phrase>> {
        let path = path.as_ref();
        config.check_ranges()?;
        config.check_output(path)?;
        // As plain lines, whatever the model would make of them.
        let mut config = config.clone();
        config.drop_default_hold_out();
        if config.settings.model.has_documents() {
            config.settings.model = Method::Skipgram;
        }
        let read = || draft(&config, &Source::to_read(&config)?, Ranks::ALONE, 1, &Words::default());
        let (mut draft, phrases) = config.run.thread_pool()?.install(read)?;
        let words = std::mem::take(&mut draft.vocabulary.words);
        files::replace_packed(path, |out| {
            let mut text = Vec::new();
            for (at, &token) in draft
                .tokens_mut()
                .iter()
                .enumerate()
                .filter(|&(_, &token)| ((token & !LINE_START) as usize) < words.len())
            {
                text.extend((at > 0).then_some(if token >= LINE_START { b'\n' } else { b' ' }));
                text.extend_from_slice(words.get((token & !LINE_START) as usize));
                if text.len() > 1 << 20 {
                    out.write_all(&std::mem::take(&mut text)).map_err(Error::io("write", path))?;
                }
            }
            text.push(b'\n');
            out.write_all(&text).map_err(Error::io("write", path))
        })?;
        Ok(phrases)
    }

    /// Reads the corpus and saves its vocabulary to `path`, a word, a tab and its count on each line.
    /// A name that ends in `.csv` or the like gives such a table.
    pub fn save_vocabulary(config: &Config, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        config.check_output(path)?;
        files::TableFormat::of_output(path)?;
        let corpus = Self::read(config)?;
        word_table::save(path, &corpus.words, &corpus.counts)?;
        Ok(corpus)
    }

    /// The words of the vocabulary in order, with their counts.
    pub fn counts(&self) -> impl ExactSizeIterator<Item = (&[u8], u64)> {
        self.words.iter().zip(self.counts.iter().copied())
    }

    /// The number of tokens, rare ones included.
    pub fn token_count(&self) -> u64 {
        self.tokens().len() as u64
    }

    /// The phrases that were joined, best first within each pass.
    pub fn phrases(&self) -> &[Phrase] {
        &self.phrases
    }

    /// The vocabulary also takes in every word of `earlier`, the model that is being continued.
    pub(crate) fn read_after(config: &Config, earlier: Option<&Vocabulary>, ranks: Ranks) -> Result<Self> {
        let (settings, sources) = (&config.settings, Source::to_read(config)?);
        let listed = config.vocab.as_deref().map(|path| word_list::read(path, &Spelling::of(settings))).transpose()?;
        let is_plain = listed.is_none() && earlier.is_none();
        let build = |min_count: u64| {
            let known = listed
                .iter()
                .chain(earlier)
                .flat_map(|vocabulary| vocabulary.words.iter())
                .filter(|word| word.contains(&b'_'));
            let (mut draft, phrases) = draft(config, &sources, ranks, min_count, &known.collect())?;
            if let Some(earlier) = earlier.filter(|_| config.reads_sequences()) {
                draft.vocabulary.respell_ids_as(&earlier.words);
            }
            if !is_plain {
                draft.renumber(word_list::choose(&draft.vocabulary, listed.as_ref(), earlier, config)?);
            }
            Ok((draft, phrases))
        };
        // Nothing would tell that a frame has changed.
        let cache = if config.provenance.frame.is_none() { config.run.cache.as_ref() } else { None };
        let (mut vocabulary, phrases, ids, documents) = if let Some(path) = cache {
            if ranks.is_first() {
                config.files().check()?;
            }
            cache::open_or_build(path, config, ranks, || build(1))?
        } else {
            let (draft, phrases) = build(if is_plain && settings.phrases == 0 { settings.min_count } else { 1 })?;
            uncached(draft, phrases, config)?
        };
        if is_plain {
            vocabulary.cut_off(settings)?;
        }
        Ok(Self { words: Arc::new(vocabulary.words), counts: vocabulary.counts, documents, phrases, ids })
    }

    /// Reads a corpus with an id for every word, however rare, and returns with it the words that get vectors.
    pub(crate) fn read_whole(config: &Config, earlier: Option<&Vocabulary>) -> Result<(Self, Vocabulary)> {
        let mut whole = Config { vocab: None, ..config.clone() };
        whole.settings.min_count = 1;
        whole.settings.max_vocab = None;
        let corpus = Self::read_after(&whole, None, Ranks::ALONE)?;
        let mut all = Vocabulary { words: Words::clone(&corpus.words), counts: corpus.counts.clone() };
        let spelling = Spelling::of(&config.settings);
        let listed = config.vocab.as_deref().map(|path| word_list::read(path, &spelling)).transpose()?;
        if listed.is_some() || earlier.is_some() {
            return Ok((corpus, word_list::choose(&all, listed.as_ref(), earlier, config)?));
        }
        all.cut_off(&config.settings)?;
        Ok((corpus, all))
    }

    /// Every token in order: an id, perhaps with [`LINE_START`].
    pub(crate) fn tokens(&self) -> &[u32] {
        bytemuck::cast_slice(match &self.ids {
            Ids::Temporary(map) => map,
            Ids::Cached(file, bytes) => &file.bytes()[bytes.clone()],
        })
    }

    /// Lets the ids stop counting as resident, until they are read again.
    pub(crate) fn release(&self) {
        match &self.ids {
            Ids::Temporary(map) => files::release(map, 0..map.len()),
            Ids::Cached(file, bytes) => files::release(file.bytes(), bytes.clone()),
        }
    }

    /// A CRC-32 of what training sees, whatever files it came from and whether or not it was cached.
    pub(crate) fn checksum(&self) -> u32 {
        let words = self.counts.len() as u32;
        let part = |tokens: &[u32]| {
            let seen: Vec<u32> =
                tokens.iter().map(|token| (token & !LINE_START).min(words) | token & LINE_START).collect();
            crc32fast::hash(bytemuck::cast_slice(&seen))
        };
        let mut parts: Vec<u32> = self.tokens().par_chunks(1 << 14).map(part).collect();
        parts.push(crc32fast::hash(self.words.parts().0));
        if !self.documents.ids.is_empty() {
            parts.extend(
                [bytemuck::cast_slice(&self.documents.starts), self.documents.names().parts().0].map(crc32fast::hash),
            );
        }
        crc32fast::hash(bytemuck::cast_slice(&parts))
    }
}

type Contents = (Vocabulary, Vec<Phrase>, Ids, Documents);

fn uncached(Draft { vocabulary, ids, documents }: Draft, phrases: Vec<Phrase>, config: &Config) -> Result<Contents> {
    let ids = ids.make_read_only().map_err(Error::io("map the token ids in", &config.run.temp_folder()))?;
    Ok((vocabulary, phrases, Ids::Temporary(ids), documents))
}

/// Tokenises the sources and joins their phrases, among them any that are `known` already.
fn draft(
    config: &Config,
    sources: &[Source],
    ranks: Ranks,
    min_count: u64,
    known: &Words,
) -> Result<(Draft, Vec<Phrase>)> {
    if config.reads_sequences() {
        return Ok((sequences::read(config, sources)?, Vec::new()));
    }
    let Config { settings, run, .. } = config;
    let mut encoder = Encoder::new(&run.temp_folder(), Spelling::of(settings))?;
    let mut draft = if ranks.count > 1 {
        together::read(encoder, config, sources, ranks, min_count)?
    } else {
        text::read(config, sources, ranks, |pieces| encoder.add(pieces))?;
        encoder.finish(min_count)?
    };
    let is_empty = draft.vocabulary.words.is_empty();
    let mut phrases = Vec::new();
    for pass in (1..=settings.phrases).filter(|_| !is_empty) {
        run.stop.check()?;
        phrases.extend(phrases::join(&mut draft, settings, known, pass));
    }
    if settings.marks_breaks() {
        draft = connectors::without_breaks(draft, &run.temp_folder())?;
    }
    if draft.vocabulary.words.is_empty() {
        return Err(Error::Data("the corpus is empty: it holds no tokens".into()));
    }
    Ok((draft, phrases))
}

#[cfg(test)]
mod tests;
