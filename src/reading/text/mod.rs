//! Files as they lie on disk, turned into blocks of tokens between ASCII white space.

mod blocks;
mod column;
mod documents;
mod hints;
mod json;
mod labelled;
mod markup;
pub mod records;
mod shares;
mod source;
mod spelling;
pub mod split;
mod tokenizing;
pub mod whole;

use std::borrow::Cow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::basics::error::Result;
use crate::basics::files;
use crate::basics::ranks::Ranks;
use crate::basics::stop::Stop;
use crate::config::Description;
use crate::config::description::Content;
use blocks::Block;
use documents::{Cutter, DocumentText};
pub use labelled::BETWEEN_LABELS;
use records::Records;
pub use source::Source;
pub use spelling::{Spelling, push_token};
pub use tokenizing::{BREAK, is_unspaced};

/// Text that ends between tokens.
#[derive(Default)]
pub struct Piece<'a> {
    pub text: Cow<'a, [u8]>,
    /// Whether a file begins here, and so a line.
    pub starts_file: bool,
    /// The offset and the id of each document that starts here.
    pub documents: Vec<(usize, Vec<u8>)>,
}

/// Calls `take` with consecutive pieces of this rank's share of the sources, one for each thread.
pub fn read(
    sources: &[Source],
    description: &Description,
    stop: &Stop,
    ranks: Ranks,
    mut take: impl FnMut(&[Piece]) -> Result<()>,
) -> Result<()> {
    if let Some(labelling) = &description.labelling {
        let records = Records { description, labelling, id_field: None, stop };
        return if ranks.is_first() { labelled::read(sources, &records, take) } else { Ok(()) };
    }
    if let Content::Column(table) = &description.content {
        // A table cannot be entered midway.
        return if ranks.is_first() { column::read(sources, &table.column, description, stop, take) } else { Ok(()) };
    }
    let (faults, spelling, mut hints) =
        (Faults::default(), Spelling::new(&description.tokenising), hints::Hints::default());
    let mut round = Vec::new();
    let mut flush = |round: &mut Vec<(Block, Option<Vec<DocumentText>>)>| {
        stop.check()?;
        let pieces: Vec<_> = round
            .par_iter()
            .map(|(block, parts)| prepare(block, parts.as_deref(), description, &spelling, &faults))
            .collect();
        take(&pieces.into_iter().collect::<Result<Vec<_>>>()?)?;
        round.clear();
        Ok(())
    };
    let mut cutter = description.document_kind().map(|kind| Cutter::new(kind, sources.len() > 1));
    for (source, own) in sources.iter().zip(shares::own_bytes(sources, ranks)?) {
        let Some(own) = own else { continue };
        blocks::cut(source, own, description, |block| {
            if block.starts_file {
                hints.look(source.name(), block.bytes(), description);
            }
            let parts = cutter.as_mut().map(|cutter| cutter.cut(&block)).transpose()?;
            if block.is_own {
                round.push((block, parts));
            }
            if round.len() < rayon::current_num_threads() { Ok(()) } else { flush(&mut round) }
        })?;
    }
    flush(&mut round)?;
    let count = ranks.sum(faults.count.into_inner());
    let examples = ranks.gather_text(&faults.example.into_inner().ok().flatten().unwrap_or_default());
    if let Some(example) = examples.iter().find(|example| !example.is_empty()) {
        files::warn_of_invalid_bytes(count, description.files.encoding.as_deref(), example);
    }
    Ok(())
}

/// Bytes that are not valid in their encoding.
#[derive(Default)]
struct Faults {
    count: AtomicU64,
    example: Mutex<Option<String>>,
}

fn prepare<'a>(
    block: &'a Block,
    parts: Option<&[DocumentText]>,
    description: &Description,
    spelling: &Spelling,
    faults: &Faults,
) -> Result<Piece<'a>> {
    let bytes = block.bytes();
    let invalid = files::invalid_sequences(bytes, block.decoded);
    if invalid > 0
        && let Ok(mut example) = faults.example.lock()
    {
        faults.count.fetch_add(invalid, Ordering::Relaxed);
        example.get_or_insert_with(|| block.source.name().display().to_string());
    }
    let path = block.source.name();
    let tokens = |bytes: &'a [u8], line: u64| {
        let mut text = Cow::Borrowed(bytes);
        if let Some(field) = description.json_field() {
            text = json::extract(&text, field, path, line)?.into();
        }
        Ok(spelling.splitting.apply(text, description.marks_breaks()))
    };
    let mut piece = Piece { starts_file: block.starts_file, ..Piece::default() };
    if parts.is_none() {
        piece.text = tokens(bytes, block.first_line)?;
    }
    for part in parts.unwrap_or_default() {
        let own = &bytes[part.bytes.clone()];
        let named = description.id_field().map(|field| json::id(own, field, path, part.line)).transpose()?;
        piece.documents.extend(named.or_else(|| part.id.clone()).map(|id| (piece.text.len(), id)));
        piece.text.to_mut().extend_from_slice(&tokens(own, part.line)?);
    }
    Ok(piece)
}
