//! Files as they lie on disk, turned into blocks of tokens between ASCII white space.

mod blocks;
mod json;
mod source;
mod spelling;
pub mod split;

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::Result;
use crate::settings::{Config, Tokenizer};
use blocks::Block;
pub use source::{Source, encoding};
pub use spelling::Spelling;

/// Text that ends between tokens.
pub struct Piece<'a> {
    pub text: Cow<'a, [u8]>,
    /// Whether a file begins here, and so a line.
    pub starts_file: bool,
}

/// Calls `take` with consecutive pieces of the sources, one for each thread.
pub fn read(sources: &[Source], config: &Config, mut take: impl FnMut(&[Piece]) -> Result<()>) -> Result<()> {
    let faults = Faults::default();
    let mut round = Vec::new();
    let mut flush = |round: &mut Vec<Block>| {
        let pieces: Vec<_> = round.par_iter().map(|block| prepare(block, config, &faults)).collect();
        take(&pieces.into_iter().collect::<Result<Vec<_>>>()?)?;
        round.clear();
        Ok(())
    };
    for source in sources {
        blocks::cut(source, config, |block| {
            round.push(block);
            if round.len() < rayon::current_num_threads() { Ok(()) } else { flush(&mut round) }
        })?;
    }
    flush(&mut round)?;
    if let Ok(Some(example)) = faults.example.into_inner() {
        let encoding = config.run.encoding.as_deref().unwrap_or("UTF-8");
        tracing::warn!(
            "{} byte sequences are not valid {encoding}, some of them in {example}; if the text has another encoding, name it, as in --encoding windows-1252",
            faults.count.into_inner()
        );
    }
    Ok(())
}

/// Bytes that are not valid in their encoding.
#[derive(Default)]
struct Faults {
    count: AtomicU64,
    example: Mutex<Option<String>>,
}

fn prepare<'a>(block: &'a Block, config: &Config, faults: &Faults) -> Result<Piece<'a>> {
    let bytes = block.bytes();
    let invalid = match simdutf8::basic::from_utf8(bytes) {
        // A decoder has put this in place of each fault.
        Ok(text) if block.decoded => text.matches(char::REPLACEMENT_CHARACTER).count(),
        Ok(_) => 0,
        Err(_) => bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count(),
    };
    if invalid > 0
        && let Ok(mut example) = faults.example.lock()
    {
        faults.count.fetch_add(invalid as u64, Ordering::Relaxed);
        example.get_or_insert_with(|| block.source.name().display().to_string());
    }
    let mut text = Cow::Borrowed(bytes);
    if let Some(field) = &config.run.json_field {
        text = json::extract(&text, field, block.source.name(), block.first_line)?.into();
    }
    if config.settings.tokenizer == Tokenizer::Words {
        text = spelling::separate_words(&text).into();
    }
    Ok(Piece { text, starts_file: block.starts_file })
}
