//! The chosen cells of each row of CSV, TSV or Parquet, as text.
//!
//! `sniff` proposes a [`Dialect`](dialect::Dialect) from a file's start, and `delimited` holds every row to it.

mod cells;
mod columns;
mod delimited;
mod dialect;
mod edges;
mod header;
mod likeness;
mod lines;
mod parquet;
mod quotes;
mod row;
mod sample;
mod separator;
mod skipped;
mod sniff;
mod typed;

use std::path::{Path, PathBuf};

use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Input, foreign};
use crate::basics::stop::Stop;
use crate::config::description::Files;
use columns::Place;
pub use columns::{Rows, Wanted, listed};
use delimited::Delimited;
pub use dialect::is_missing;
pub use edges::NO_ATTRIBUTES;
pub use likeness::hint;
use parquet::Parquet;
use row::Passage;
pub use row::Row;
use skipped::Skipped;

pub fn parquet_columns(path: &Path) -> Result<Vec<Vec<u8>>> {
    Ok(Parquet::open(path)?.header)
}

/// Reads the files of one corpus in turn. What they have in common is said once.
pub struct Reader<'a> {
    files: &'a Files,
    wanted: Wanted<'a>,
    stop: &'a Stop,
    skipped: Skipped,
    /// What has been logged of dialects, and warned of.
    said: Vec<String>,
    empty_files: Vec<PathBuf>,
    has_tables: bool,
    /// Byte sequences that are not valid in their encoding, and a file with some.
    faults: (u64, PathBuf),
}

impl<'a> Reader<'a> {
    pub fn new(files: &'a Files, wanted: Wanted<'a>, stop: &'a Stop) -> Self {
        let (skipped, faults) = Default::default();
        Self { files, wanted, stop, skipped, said: Vec::new(), empty_files: Vec::new(), has_tables: false, faults }
    }

    pub fn read(&mut self, path: &Path, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let input = Input::open_as(path, self.files.encoding.as_deref().map(files::encoding).transpose()?)?;
        let (name, stop) = (&input.name.clone(), self.stop);
        let mut take = |row: Row| stop.check().and_then(|()| take(row));
        let mut passage;
        let outcome = if foreign::is_parquet(&input.start) && input.is_plain_file(path) {
            let table = Parquet::open(path)?;
            self.check_parquet(name)?;
            passage = self.begin(name, "Parquet".into(), Some(&table.header), table.header.len())?;
            passage.is_typed = true;
            let in_file = |place: &Place| if let Place::Column(column) = place { Some(*column) } else { None };
            let columns: Vec<usize> = passage.places.iter().filter_map(in_file).collect();
            if !matches!(self.wanted.rows, Rows::Numbered | Rows::Identified) {
                table.check_plain(&columns)?;
            }
            let cell_of = |column: usize| columns.iter().position(|&own| own == column).unwrap_or_default();
            table.read(&columns, |number, cells| passage.pass(number, |column| cells[cell_of(column)], &mut take))
        } else {
            foreign::check_text(name, &input.start, "a table")?;
            let opened = Delimited::open(name, input.stream, &self.files.options, self.wanted, &mut self.skipped)?;
            let Some(table) = opened else {
                self.empty_files.push(name.clone());
                return Ok(());
            };
            let sniff::Proposal { dialect, columns, banner, .. } = &table.proposal;
            let header = dialect.header.as_ref().map(|(names, _)| &names[..]);
            passage = self.begin(name, dialect.to_string(), header, *columns)?;
            passage.was_decoded = input.was_decoded;
            passage.banner = *banner;
            passage.is_first_line_sure |= banner.entries.is_some();
            let takes_all = self.wanted.rows == Rows::Lists;
            table.read(&mut self.skipped, |number, cells| {
                if takes_all {
                    passage.places = (0..cells.filled().max(1)).map(Place::Column).collect();
                }
                passage.has_quoted = cells.has_quoted();
                passage.pass(number, |column| cells.get(column), &mut take)
            })
        };
        // Before an error too, which the dialect may explain.
        passage.log();
        outcome?;
        if let Some(entries) = passage.banner.entries.filter(|&entries| entries != passage.rows) {
            tracing::warn!(
                "{} has {} entries, though it says {entries}; it may be cut short",
                name.display(),
                passage.rows
            );
        }
        if passage.faults > 0 {
            self.faults = (self.faults.0 + passage.faults, name.clone());
        }
        Ok(())
    }

    /// Warns of all that was skipped.
    pub fn finish(self) -> Result<()> {
        if let Some(first) = self.empty_files.first() {
            if !self.has_tables {
                return Err(Error::format(first, "the table is empty"));
            }
            tracing::warn!("{} of the files are empty, such as {}", self.empty_files.len(), first.display());
        }
        self.skipped.warnings().for_each(|warning| tracing::warn!("{warning}"));
        if self.faults.0 > 0 {
            files::warn_of_invalid_bytes(self.faults.0, self.files.encoding.as_deref(), self.faults.1.display());
        }
        Ok(())
    }

    fn is_new(&mut self, message: &str) -> bool {
        let is_new = !self.said.iter().any(|said| said == message);
        self.said.extend(is_new.then(|| message.into()));
        is_new
    }

    fn check_parquet(&mut self, path: &Path) -> Result<()> {
        let options = &self.files.options;
        if options.adjacency {
            return Err(Error::format(
                path,
                "adjacency lists are text, but this is Parquet; save it as a table of edges",
            ));
        }
        let warning = "Parquet has no dialect, so the settings for one are not used";
        if options.has_dialect() && self.is_new(warning) {
            tracing::warn!("{}: {warning}", path.display());
        }
        Ok(())
    }

    fn begin<'p>(
        &mut self,
        path: &'p Path,
        dialect: String,
        header: Option<&[Vec<u8>]>,
        width: usize,
    ) -> Result<Passage<'p>> {
        self.has_tables = true;
        let places = columns::find(path, header, width, self.wanted)?;
        if let Some(warning) = columns::unused(header, width, self.wanted, &places).filter(|own| self.is_new(own)) {
            tracing::warn!("{}: {warning}", path.display());
        }
        let mut passage = Passage::new(path, dialect, header, places, self.wanted.rows);
        passage.is_first_line_sure |= self.files.options.header.is_some();
        if !self.is_new(&passage.report.concat()) {
            passage.report.clear();
        }
        Ok(passage)
    }
}

#[cfg(test)]
mod tests;
