//! Reading a corpus on several ranks. Each counts and numbers a share. Then all learn the whole vocabulary and
//! all the ids, since any step may fall to any rank. The result is what one process would have read.

use super::totals::Totals;
use super::{Documents, Draft, Encoder, LINE_START, Vocabulary};
use crate::basics::error::{Error, Result};
use crate::basics::files::Spill;
use crate::basics::ranges::split;
use crate::basics::ranks::{MOST_BYTES, Parts, Ranks};
use crate::basics::words::{MOST_WORDS, Words};
use crate::config::Config;
use crate::reading::source::Source;
use crate::reading::text;

/// Ids that pass through memory at once.
const TOKENS_IN_A_PIECE: usize = 1 << 22;

pub fn read(mut encoder: Encoder, config: &Config, sources: &[Source], ranks: Ranks, min_count: u64) -> Result<Draft> {
    // Whether a share's first token starts a line may depend on the share before it.
    encoder.line_ended = false;
    text::read(config, sources, ranks, |pieces| encoder.add(pieces))?;
    let ends_line = encoder.line_ended;
    encoder.too_long = ranks.sum(encoder.too_long);
    let mut share = encoder.finish(1)?;
    share.renumber(sum_counts(ranks, &share.vocabulary, min_count)?);

    let lens = ranks.gather(vec![share.tokens_mut().len()]).values;
    let ends_lines = ranks.gather(vec![u8::from(ends_line)]).values;
    let mut ids = Spill::new(&config.run.temp_folder())?;
    let mut line_ended = false;
    for (sender, &len) in lens.iter().enumerate() {
        for piece in split(0..len, TOKENS_IN_A_PIECE) {
            let mut tokens = ranks.broadcast(sender, || share.tokens_mut()[piece].to_vec());
            if line_ended {
                tokens[0] |= LINE_START;
            }
            line_ended = false;
            ids.write(&tokens)?;
        }
        line_ended |= ends_lines[sender] != 0;
    }
    let documents = join_documents(ranks, &share.documents, &lens)?;
    Ok(Draft { vocabulary: share.vocabulary, ids: ids.finish_mut()?, documents })
}

/// Each word's counts go to one rank, by its hash. That rank adds them up, and tells all if the word is frequent enough.
fn sum_counts(ranks: Ranks, own: &Vocabulary, min_count: u64) -> Result<Vocabulary> {
    let mut owned = Totals::new();
    let mut entries = own.entries().peekable();
    while ranks.any(entries.peek().is_some()) {
        let mut by_owner = vec![Vec::new(); ranks.count];
        let mut bytes = 0;
        while let Some((word, count)) = entries.next_if(|_| bytes < MOST_BYTES / ranks.count) {
            bytes += pack(&mut by_owner[crc32fast::hash(word) as usize % ranks.count], word, count);
        }
        owned.add(&unpack(&ranks.exchange(Parts::from(by_owner)).values))?;
    }
    let (owned, _) = owned.finish(min_count);

    let mut all = Totals::new();
    for sender in 0..ranks.count {
        all.add(&unpack(&ranks.broadcast(sender, || pack_all(owned.entries()))))?;
    }
    Ok(all.finish(min_count).0)
}

/// `lens` has the tokens in each rank's share.
fn join_documents(ranks: Ranks, own: &Documents, lens: &[usize]) -> Result<Documents> {
    let (mut names, mut starts) = (Words::default(), Vec::new());
    let mut tokens_before = 0;
    for (sender, &len) in lens.iter().enumerate() {
        let packed = ranks.broadcast(sender, || pack_all(own.names().iter().zip(own.starts.iter().copied())));
        for (name, start) in unpack(&packed).entries() {
            names.push(name);
            starts.push(tokens_before + start);
        }
        tokens_before += len as u64;
    }
    if names.len() > MOST_WORDS {
        return Err(Error::Data("the corpus has more than two billion documents".into()));
    }
    Ok(Documents::new(&names, starts))
}

/// Appends a number, a word's length and the word. Returns the bytes that they take.
fn pack(packed: &mut Vec<u8>, word: &[u8], number: u64) -> usize {
    let before = packed.len();
    packed.extend(number.to_le_bytes());
    packed.extend((word.len() as u32).to_le_bytes());
    packed.extend(word);
    packed.len() - before
}

fn pack_all<'a>(entries: impl Iterator<Item = (&'a [u8], u64)>) -> Vec<u8> {
    let mut packed = Vec::new();
    for (word, number) in entries {
        pack(&mut packed, word, number);
    }
    packed
}

fn unpack(mut packed: &[u8]) -> Vocabulary {
    let mut listed = Vocabulary::default();
    while let Some((number, rest)) = packed.split_first_chunk()
        && let Some((len, rest)) = rest.split_first_chunk()
    {
        let word;
        (word, packed) = rest.split_at(u32::from_le_bytes(*len) as usize);
        listed.words.push(word);
        listed.counts.push(u64::from_le_bytes(*number));
    }
    listed
}
