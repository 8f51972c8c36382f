//! The chosen cells of each row of CSV, TSV or Parquet, as text.
//!
//! `sniff` proposes a [`Dialect`](dialect::Dialect) from a file's start, and `delimited` holds every row to it.

mod cells;
mod columns;
mod delimited;
mod dialect;
mod edges;
mod likeness;
mod lines;
mod parquet;
mod quotes;
mod sample;
mod separator;
mod skipped;
mod sniff;
mod typed;

use std::path::{Path, PathBuf};

use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, Input, foreign};
use crate::basics::stop::Stop;
use crate::config::description::Files;
use columns::Place;
pub use columns::{Rows, Wanted, listed};
use delimited::Delimited;
pub use dialect::is_missing;
pub use edges::{Banner, NO_ATTRIBUTES};
pub use likeness::hint;
use parquet::Parquet;
use skipped::Skipped;

/// The values of each column that the log shows.
const VALUES_SHOWN: usize = 3;

pub struct Row<'a> {
    path: &'a Path,
    /// Its line, or in Parquet its row, counted from 1.
    pub number: u64,
    /// Trimmed, in the order in which they were wanted.
    pub cells: &'a [Vec<u8>],
    /// Whether it is from Parquet, where text is always text.
    is_typed: bool,
    /// Whether the first row is surely no header, since there was one, or the file or the user said so.
    pub is_first_line_sure: bool,
    pub banner: Banner,
}

impl Row<'_> {
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::at_line(self.path, self.number, problem)
    }

    pub fn place(&self) -> String {
        format!("{}, line {}", self.path.display(), self.number)
    }

    /// Whether a cell is empty, or one of the values in the list `missing`.
    pub fn is_absent(cell: &[u8], missing: Option<&str>) -> bool {
        let mut values = missing.filter(|&list| list != "none").into_iter().flat_map(|list| list.split(','));
        cell.is_empty() || values.any(|value| value.trim().as_bytes() == cell)
    }

    /// The first cell that is absent. Without a list, `NA` and the like count too, in text files.
    pub fn first_missing(&self, missing: Option<&str>) -> Option<usize> {
        let by_usual_names = missing.is_none() && !self.is_typed;
        self.cells.iter().position(|cell| Self::is_absent(cell, missing) || by_usual_names && is_missing(cell))
    }

    /// A name must be on one line, or a quote that was left open could swallow rows.
    pub fn check_names(&self) -> Result<()> {
        match self.cells.iter().find(|cell| !self.is_typed && cell.contains(&b'\n')) {
            Some(cell) => Err(self.error(format!(
                "{} runs over several lines; if a quote was left open, --quoting none reads it as text",
                quote(cell)
            ))),
            None => Ok(()),
        }
    }
}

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

/// One file's rows on their way to the caller.
struct Passage<'a> {
    path: &'a Path,
    places: Vec<Place>,
    /// The dialect, and then each chosen column with its first values. Empty once logged.
    report: Vec<String>,
    cells: Vec<Vec<u8>>,
    is_typed: bool,
    is_first_line_sure: bool,
    was_decoded: bool,
    banner: Banner,
    rows: u64,
    faults: u64,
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
        let label = |place: &Place| match (place, header) {
            (Place::Column(at), Some(names)) if *at < names.len() => {
                format!("column {} {} starts", at + 1, quote(&names[*at]))
            }
            (Place::Column(at), _) => format!("column {} starts", at + 1),
            (Place::Folder(key, _), _) => format!("the folders' {key:?} starts"),
        };
        let mut report: Vec<String> = [dialect].into_iter().chain(places.iter().map(label)).collect();
        if self.wanted.rows == Rows::Lists {
            report.push("the lists are those of".into());
        }
        if !self.is_new(&report.concat()) {
            report.clear();
        }
        let (cells, banner) = Default::default();
        let is_first_line_sure = header.is_some() || self.files.options.header.is_some();
        Ok(Passage {
            path,
            places,
            report,
            cells,
            is_typed: false,
            is_first_line_sure,
            was_decoded: false,
            banner,
            rows: 0,
            faults: 0,
        })
    }
}

impl Passage<'_> {
    fn pass<'c>(
        &mut self,
        number: u64,
        cell: impl Fn(usize) -> &'c [u8],
        take: impl FnOnce(Row) -> Result<()>,
    ) -> Result<()> {
        self.cells.resize(self.places.len(), Vec::new());
        for (own, place) in self.cells.iter_mut().zip(&self.places) {
            own.clear();
            own.extend_from_slice(match place {
                Place::Column(column) => cell(*column),
                Place::Folder(_, value) => value,
            });
            self.faults += files::invalid_sequences(own, self.was_decoded);
        }
        self.rows += 1;
        for (said, own) in self.report.iter_mut().skip(1).zip(&self.cells) {
            *said += &format!("{} {}", if self.rows > 1 { "," } else { "" }, quote(own));
        }
        if self.rows == VALUES_SHOWN as u64 {
            self.log();
        }
        let Self { path, is_typed, is_first_line_sure, banner, .. } = *self;
        take(Row { path, number, cells: &self.cells, is_typed, is_first_line_sure, banner })
    }

    fn log(&mut self) {
        if self.rows == 0 {
            self.report.truncate(1);
        }
        if !self.report.is_empty() {
            tracing::info!("{}: {}", self.path.display(), std::mem::take(&mut self.report).join("; "));
        }
    }
}

#[cfg(test)]
mod tests;
