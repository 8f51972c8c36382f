//! The one reader of rows: the wanted cells of CSV, TSV, JSON, Parquet or a frame, as text. A file's content says which it is.
//!
//! For CSV and the like, `sniff` proposes a [`Dialect`](dialect::Dialect) from the file's start, and `delimited` holds
//! every row to it.

mod cells;
mod columns;
mod delimited;
mod dialect;
mod edges;
mod header;
mod json;
pub mod label_columns;
mod likeness;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "parquet")]
pub mod parquet_copy;
mod quotes;
mod row;
mod sample;
mod separator;
mod settled;
mod skipped;
pub mod small;
mod sniff;
#[cfg(feature = "parquet")]
mod typed;
pub mod verdict;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use tracing::subscriber::NoSubscriber;

use super::faults::{self, Faults, Tally};
use super::source::Source;
use crate::basics::error::{Error, Result};
use crate::basics::files::{LONGEST_RECORD, Lines, Opened, foreign};
use crate::basics::frame::{CellKind, Frame};
use crate::config::Config;
use columns::Place;
pub use columns::{Rows, Wanted, listed};
use delimited::Delimited;
pub use dialect::is_missing;
pub use edges::NO_ATTRIBUTES;
pub use json::recognises as is_json;
pub use likeness::{has_header, looks_like_pairs, why_no_text};
#[cfg(feature = "parquet")]
use parquet::Parquet;
pub use row::{Layout, Row};
use row::{Passage, Take};
pub use settled::settled;
use skipped::Skipped;

#[cfg(feature = "parquet")]
pub fn parquet_columns(path: &Path) -> Result<Vec<Vec<u8>>> {
    Ok(Parquet::open(path)?.header)
}

/// Reads the files of one corpus in turn. What they have in common is said once.
pub struct Reader<'a> {
    config: &'a Config,
    wanted: Wanted<'a>,
    skipped: Skipped,
    faults: Faults<'a>,
    /// What has been logged of dialects, and warned of.
    said: Vec<String>,
    empty_files: Vec<PathBuf>,
    has_tables: bool,
    /// That of the latest file.
    pub layout: Layout,
}

impl<'a> Reader<'a> {
    pub fn new(config: &'a Config, wanted: Wanted<'a>) -> Self {
        let (skipped, said, empty_files, layout) = Default::default();
        Self { config, wanted, skipped, faults: Faults::new(config), said, empty_files, has_tables: false, layout }
    }

    pub fn read(&mut self, source: &Source, mut take: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        match &source.frame {
            Some(frame) => self.read_frame(source.name(), frame.as_ref(), &mut take),
            None => self.read_opened(source.path(), source.open(self.config)?, take),
        }
    }

    pub fn read_opened(&mut self, path: &Path, file: Opened, mut take: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let (name, was_decoded) = (&file.name.clone(), file.was_decoded);
        if foreign::is_parquet(&file.start) && file.is_plain_file(path) {
            return self.read_parquet(name, &mut take);
        }
        foreign::check_text(name, &file.start, "a table")?;
        let mut lines = Lines::new(file, LONGEST_RECORD);
        lines.hold_at_least(1 << 20)?;
        let is_json = self.config.input.json_field.is_some() || json::recognises(lines.rest());
        if is_json && !lines.rest().trim_ascii().is_empty() {
            self.read_json(name, lines, was_decoded, &mut take)?;
        } else {
            self.read_delimited(name, lines, was_decoded, &mut take)?;
        }
        self.faults.end_file(name)
    }

    /// Shows rows to `look` until it has seen enough, and says nothing: what is wrong with a file is said when it is
    /// read in earnest. `head` stands for a pipe.
    pub fn peek(mut self, source: &Source, head: Option<Opened>, mut look: impl FnMut(&Row) -> ControlFlow<()>) {
        let take = |row: &Row| look(row).continue_value().ok_or_else(|| row.error("that is enough"));
        let _ = tracing::subscriber::with_default(NoSubscriber::default(), || match head {
            Some(file) => self.read_opened(source.path(), file, take),
            None => self.read(source, take),
        });
    }

    /// Warns of all that was skipped.
    pub fn finish(self) -> Result<()> {
        if let Some(first) = self.empty_files.first() {
            // A filter may have kept nothing for the next.
            if !self.has_tables && !self.config.provenance.keeps_whole_rows {
                return Err(Error::format(first, "the table is empty"));
            }
            tracing::warn!("{} of the files are empty, such as {}", self.empty_files.len(), first.display());
        }
        self.skipped.warnings().for_each(|warning| tracing::warn!("{warning}"));
        faults::warn(self.config, self.faults.finish()?);
        Ok(())
    }

    fn read_frame(&mut self, name: &Path, frame: &dyn Frame, take: Take) -> Result<()> {
        let mut passage = self.begin_typed(name, "a frame", frame.header(), take)?;
        let columns = passage.columns().into_iter().map(|column| frame.column(column)).collect::<Result<Vec<_>>>()?;
        let rows = columns.first().map_or(0, |(cells, _)| cells.len());
        (0..rows).try_for_each(|row| passage.pass(row as u64 + 1, |at| (columns[at].0.get(row), columns[at].1)))
    }

    #[cfg(not(feature = "parquet"))]
    fn read_parquet(&mut self, path: &Path, _: Take) -> Result<()> {
        Err(Error::needs_feature(format!("reading {}", path.display()), "parquet"))
    }

    #[cfg(feature = "parquet")]
    fn read_parquet(&mut self, path: &Path, take: Take) -> Result<()> {
        let table = Parquet::open(path)?;
        let mut passage = self.begin_typed(path, "Parquet", &table.header, take)?;
        self.layout = Layout::Parquet;
        passage.row.layout = Layout::Parquet;
        table.read(&passage.columns(), |number, cells| passage.pass(number, |at| cells[at]))
    }

    fn read_json(&mut self, path: &Path, mut lines: Lines, was_decoded: bool, take: Take) -> Result<()> {
        let (mut header, mut list) = json::start(&mut lines, path)?;
        // Any other name may lead into a nested object.
        let others = self.wanted.names.iter().filter(|name| !columns::is_known(path, &header, name));
        header.extend(others.map(|name| name.as_bytes().to_vec()).collect::<Vec<_>>());
        let mut passage = self.begin_typed(path, "JSON", &header, take)?;
        self.layout = Layout::Json { is_list: list.is_some() };
        passage.row.layout = self.layout.clone();
        let start = list.as_ref().map_or(lines.rest(), |list| &list.text);
        let names = json::fields(passage.columns().iter().map(|&at| &header[at][..]), start);
        loop {
            lines.hold_at_least(rayon::current_num_threads() << 20)?;
            let Some(block) = list.take().map_or_else(|| lines.next_block(), |list| Ok(Some(list)))? else { break };
            self.faults.add(path, Tally::of(&block.text, was_decoded))?;
            json::read(&block, &names, &mut passage)?;
        }
        Ok(())
    }

    fn read_delimited(&mut self, path: &Path, lines: Lines, was_decoded: bool, take: Take) -> Result<()> {
        let are_texts = matches!(self.wanted.rows, Rows::Numbered | Rows::Identified);
        let advise = |error: Error| if are_texts { error.with_advice("--lines reads plain lines") } else { error };
        let opened = Delimited::open(path, lines, &self.config.input, self.wanted, &mut self.skipped);
        let Some(table) = opened.map_err(advise)? else {
            self.empty_files.push(path.to_owned());
            return Ok(());
        };
        let sniff::Proposal { dialect, columns, banner, .. } = &table.proposal;
        let header = dialect.header.as_ref().map(|(names, _)| &names[..]);
        let mut passage = self.begin(path, dialect.to_string(), header, *columns, take).map_err(advise)?;
        passage.row.banner = *banner;
        passage.row.separator = Some(dialect.separator.clone());
        let (names, separator) = (passage.row.names.clone(), dialect.separator.clone());
        self.layout = Layout::Delimited { header: table.written_header.clone(), names, separator };
        passage.row.layout = self.layout.clone();
        passage.row.is_first_line_sure |= banner.entries.is_some();
        let mut columns = passage.columns();
        table.read(&mut self.skipped, |number, cells, written, is_last_so_far| {
            if self.wanted.rows == Rows::Lists {
                columns = (0..cells.filled().max(1)).collect();
                passage.places = columns.iter().copied().map(Place::Column).collect();
            }
            // Bytes in other columns do no harm.
            columns.iter().try_for_each(|&column| self.faults.add(path, Tally::of(cells.get(column), was_decoded)))?;
            passage.set_whole(written);
            passage.row.has_quoted = cells.has_quoted();
            passage.row.is_last_so_far = is_last_so_far;
            passage.pass(number, |at| (cells.get(columns[at]), CellKind::Untyped))
        })?;
        match (passage.row.banner.entries, passage.row.ordinal) {
            (Some(said), found) if said != found => Err(Error::format(
                path,
                format!("it has {found} entries, though it says {said}, so it is cut short or damaged"),
            )),
            _ => Ok(()),
        }
    }

    fn is_new(&mut self, message: &str) -> bool {
        let is_new = !self.said.iter().any(|said| said == message);
        self.said.extend(is_new.then(|| message.into()));
        is_new
    }

    fn begin_typed<'p>(&mut self, path: &'p Path, kind: &str, header: &[Vec<u8>], take: Take<'p>) -> Result<Passage<'p>>
    where
        'a: 'p,
    {
        if self.wanted.rows == Rows::Lists {
            let problem = format!("adjacency lists are text, but this is {kind}; save it as a table of edges");
            return Err(Error::format(path, problem));
        }
        self.begin(path, kind.into(), Some(header), header.len(), take)
    }

    fn begin<'p>(
        &mut self,
        path: &'p Path,
        dialect: String,
        header: Option<&[Vec<u8>]>,
        width: usize,
        take: Take<'p>,
    ) -> Result<Passage<'p>>
    where
        'a: 'p,
    {
        self.has_tables = true;
        let places = columns::find(path, header, width, self.wanted)?;
        if let Some(warning) = columns::unused(header, width, self.wanted, &places).filter(|own| self.is_new(own)) {
            tracing::warn!("{}: {warning}", path.display());
        }
        let mut passage = Passage::new(path, dialect, header, places, self.wanted.rows, self.config, take);
        passage.row.is_first_line_sure |= self.config.input.header.is_some();
        if !self.is_new(&passage.report.concat()) {
            passage.report.clear();
        }
        Ok(passage)
    }
}

#[cfg(test)]
mod tests;
