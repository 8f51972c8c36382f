//! Files as they lie on disk, turned into records, and into blocks of tokens between ASCII white space.

mod blocks;
mod choice;
pub mod copy;
pub mod hints;
pub mod labelled;
pub mod labels;
mod markup;
pub mod records;
mod scripts;
#[cfg(feature = "segmenters")]
mod segmenters;
mod shares;
mod spelling;
pub mod split;
mod tokenizing;
pub mod trec;
pub mod whole;

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::faults::{self, Faults, Tally};
use super::source::Source;
use super::table;
use crate::basics::error::{Error, Result};
use crate::basics::files::{Opened, foreign};
use crate::basics::frame::CellKind;
use crate::basics::ranges;
use crate::basics::ranks::Ranks;
use crate::config::{Config, DocumentKind};
use blocks::Block;
use hints::Hints;
use records::Records;
pub use scripts::is_unspaced;
pub use spelling::{Spelling, push_token};
pub use tokenizing::BREAK;

/// Text that ends between tokens.
#[derive(Default)]
pub struct Piece<'a> {
    pub text: Cow<'a, [u8]>,
    /// Whether a file begins here, and so a line.
    pub starts_file: bool,
    /// The offset and the id of each document that starts here.
    pub documents: Vec<(usize, Vec<u8>)>,
    pub id_kind: CellKind,
}

/// Calls `take` with consecutive pieces of this rank's share of the sources, one for each thread.
pub fn read(config: &Config, sources: &[Source], ranks: Ranks, take: impl FnMut(&[Piece]) -> Result<()>) -> Result<()> {
    let settings = &config.settings;
    let has_lines_as_documents = settings.model.has_documents() && settings.documents != DocumentKind::File
        || settings.documents == DocumentKind::Trec;
    let has_records = config.input.field().is_some() || has_lines_as_documents || settings.model.has_labels();
    match has_records {
        false => read_blocks(config, sources, ranks, take),
        // Records are numbered, and a table cannot be entered midway.
        true if !ranks.is_first() => Ok(()),
        true if settings.model.has_labels() => labelled::read_pieces(config, sources, take),
        true => read_records(config, sources, take),
    }
}

/// A file of plain text.
fn open(source: &Source, config: &Config) -> Result<Opened> {
    let refuse = |problem: &str| Err(Error::format(source.name(), problem));
    if let Some(frame) = &source.frame {
        return refuse(&format!("choose among its columns {} with column", table::listed(frame.header())));
    }
    let file = source.open(config)?;
    #[cfg(feature = "parquet")]
    if let Some(Ok(columns)) = source.file().filter(|_| foreign::is_parquet(&file.start)).map(table::parquet_columns) {
        let columns = table::listed(&columns);
        return refuse(&format!("this is a Parquet table; choose among its columns {columns} with --column"));
    }
    match foreign::recognise(&file.start) {
        Some(problem) => refuse(problem),
        None if foreign::is_binary(&file.start) => refuse(
            "this is binary data, not text; unpack a tar or zip archive first, and give UTF-16 without a byte order mark as --encoding utf-16le",
        ),
        None => Ok(file),
    }
}

fn read_records(config: &Config, sources: &[Source], mut take: impl FnMut(&[Piece]) -> Result<()>) -> Result<()> {
    let settings = &config.settings;
    let (spelling, mut hints) = (Spelling::of(settings), Hints::new(config));
    let prepare = |records: &Records, places: Range<usize>| {
        let (mut text, mut documents) = (Vec::new(), Vec::new());
        for at in places {
            let id = records.ids.get(at);
            if settings.model.has_documents() && !id.is_empty() {
                documents.push((text.len(), id.to_vec()));
            }
            text.extend_from_slice(&spelling.splitting.apply(records.texts.get(at).into(), settings.marks_breaks()));
            text.push(b'\n');
        }
        Piece { text: text.into(), starts_file: true, documents, id_kind: records.ids.kind }
    };
    records::read(config, sources, |source, records| {
        hints.look(source, || records.start())?;
        let parts: Vec<_> =
            ranges::split(0..records.len(), records.len().div_ceil(rayon::current_num_threads())).collect();
        take(&parts.into_par_iter().map(|places| prepare(records, places)).collect::<Vec<_>>())
    })
}

fn read_blocks(
    config: &Config,
    sources: &[Source],
    ranks: Ranks,
    mut take: impl FnMut(&[Piece]) -> Result<()>,
) -> Result<()> {
    let (spelling, mut hints, mut faults) = (Spelling::of(&config.settings), Hints::new(config), Faults::new(config));
    let mut flush = |round: &mut Vec<Block<'_>>, faults: &mut Faults| {
        config.run.stop.check()?;
        let prepared: Vec<(Piece, Tally)> = round.par_iter().map(|block| prepare(block, config, &spelling)).collect();
        let (pieces, tallies): (Vec<_>, Vec<_>) = prepared.into_iter().unzip();
        for (block, tally) in round.iter().zip(tallies) {
            faults.add(block.source.name(), tally)?;
            if block.ends_file {
                faults.end_file(block.source.name())?;
            }
        }
        take(&pieces)?;
        drop(pieces);
        round.clear();
        Ok(())
    };
    let mut round = Vec::new();
    for (source, own) in sources.iter().zip(shares::own_bytes(sources, ranks)?) {
        let Some(own) = own else { continue };
        blocks::cut(source, own, config, |block| {
            if block.starts_file {
                hints.look(source, || block.bytes())?;
            }
            if round.len() == rayon::current_num_threads() {
                flush(&mut round, &mut faults)?;
            }
            round.push(block);
            Ok(())
        })?;
        if let Some(last) = round.last_mut() {
            last.ends_file = true;
        }
    }
    flush(&mut round, &mut faults)?;
    let (count, example) = faults.finish()?;
    let (count, examples) = (ranks.sum(count), ranks.gather_text(&example));
    faults::warn(config, (count, examples.into_iter().find(|example| !example.is_empty()).unwrap_or_default()));
    Ok(())
}

fn prepare<'a>(block: &'a Block, config: &Config, spelling: &Spelling) -> (Piece<'a>, Tally) {
    let text = spelling.splitting.apply(block.bytes().into(), config.settings.marks_breaks());
    let mut piece = Piece { text, starts_file: block.starts_file, ..Piece::default() };
    if block.starts_file && config.settings.model.has_documents() {
        piece.documents.push((0, block.source.label.clone().into()));
    }
    (piece, Tally::of(block.bytes(), block.was_decoded))
}
