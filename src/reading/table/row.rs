//! The wanted cells of a row, and the line of the log that shows the first ones.

use std::path::Path;

use super::columns::{Place, Rows};
use super::dialect::is_missing;
use super::edges::Banner;
use crate::basics::error::{Error, Result, quote};
use crate::basics::frame::CellKind;
use crate::config::{Config, Separator};

/// The values of each column that the log shows.
const VALUES_SHOWN: u64 = 3;

pub type Take<'a> = &'a mut dyn FnMut(&Row) -> Result<()>;

/// What a file needs, beside its rows as they are written, to be written again.
#[derive(Clone, Default, PartialEq)]
pub enum Layout {
    #[default]
    Lines,
    Json {
        is_list: bool,
    },
    Delimited {
        /// As it is written, and perhaps empty.
        header: Vec<u8>,
        names: Vec<Vec<u8>>,
        separator: Separator,
    },
    /// Its rows are not text, and are copied from the file.
    Parquet,
}

pub struct Row<'a> {
    pub(super) path: &'a Path,
    /// Its line, or where there are none its row, counted from 1.
    pub number: u64,
    /// Its place among the rows, from 1. In JSON Lines, that is its line.
    pub ordinal: u64,
    pub has_earlier: bool,
    /// In the order in which they were wanted. Only text that has a type keeps its outer spaces.
    pub cells: Vec<Vec<u8>>,
    pub kinds: Vec<CellKind>,
    /// Those of all columns, if the table has a header.
    pub(super) names: Vec<Vec<u8>>,
    pub(super) separator: Option<Separator>,
    pub(super) has_quoted: bool,
    /// Whether the next row has yet to be read, which a pipe may keep waiting.
    pub is_last_so_far: bool,
    /// Whether the first row is surely no header, since there was one, or the file or the user said so.
    pub is_first_line_sure: bool,
    pub banner: Banner,
    /// As it is written, if the config keeps whole rows.
    pub whole: Vec<u8>,
    pub layout: Layout,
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
        let has = |list: &str| list != "none" && list.split(',').any(|value| value.trim().as_bytes() == cell);
        cell.is_empty() || missing.is_some_and(has)
    }

    /// The first cell that is absent. Without a list, `NA` and the like count too, in text files.
    pub fn first_missing(&self, missing: Option<&str>) -> Option<usize> {
        let has_usual_name = |at: usize| self.kinds[at] == CellKind::Untyped && is_missing(&self.cells[at]);
        (0..self.cells.len())
            .find(|&at| Self::is_absent(&self.cells[at], missing) || missing.is_none() && has_usual_name(at))
    }

    /// A name is one value. It must be on one line, or a quote that was left open could swallow rows.
    pub fn check_names(&self) -> Result<()> {
        if self.kinds.contains(&CellKind::List) {
            return Err(self.error(
                "a column holds lists, where one value is wanted; with --column alone, each list is a sequence",
            ));
        }
        let mut suspects = self.cells.iter().filter(|_| self.has_quoted);
        match suspects.find(|cell| cell.contains(&b'\n')) {
            Some(cell) => Err(self.error(format!(
                "{} runs over several lines; if a quote was left open, --quoting none reads it as text",
                quote(cell)
            ))),
            None => Ok(()),
        }
    }
}

/// One file's rows on their way to the caller.
pub struct Passage<'a> {
    /// The latest.
    pub row: Row<'a>,
    pub places: Vec<Place>,
    /// The dialect, and then each chosen column with its first values. Empty once logged.
    pub report: Vec<String>,
    passed: u64,
    config: &'a Config,
    take: Take<'a>,
}

impl<'a> Passage<'a> {
    pub fn new(
        path: &'a Path,
        dialect: String,
        header: Option<&[Vec<u8>]>,
        places: Vec<Place>,
        rows: Rows,
        config: &'a Config,
        take: Take<'a>,
    ) -> Self {
        let label = |place: &Place| match (place, header) {
            (Place::Column(at), Some(names)) if *at < names.len() => {
                format!("column {} {} starts", at + 1, quote(&names[*at]))
            }
            (Place::Column(at), _) => format!("column {} starts", at + 1),
            (Place::Folder(key, _), _) => format!("the folders' {} starts", quote(key)),
        };
        let mut report: Vec<String> = [dialect].into_iter().chain(places.iter().map(label)).collect();
        if rows == Rows::Lists {
            report.push("the lists are those of".into());
        }
        let row = Row {
            path,
            number: 0,
            ordinal: 0,
            has_earlier: false,
            cells: Vec::new(),
            kinds: Vec::new(),
            names: header.unwrap_or_default().to_vec(),
            separator: None,
            has_quoted: false,
            is_last_so_far: false,
            is_first_line_sure: header.is_some(),
            banner: Banner::default(),
            whole: Vec::new(),
            layout: Layout::Lines,
        };
        Self { row, places, report, passed: 0, config, take }
    }

    /// The wanted columns that are in the file, and not in its folders' names.
    pub fn columns(&self) -> Vec<usize> {
        self.places.iter().filter_map(|place| if let Place::Column(at) = place { Some(*at) } else { None }).collect()
    }

    /// Of the row that is passed next.
    pub fn set_whole(&mut self, text: &[u8]) {
        if self.config.provenance.keeps_whole_rows {
            text.clone_into(&mut self.row.whole);
        }
    }

    /// `cell` gives the row's cell in each of those [columns](Self::columns), by its place among them.
    pub fn pass<'c>(&mut self, number: u64, cell: impl Fn(usize) -> (&'c [u8], CellKind)) -> Result<()> {
        self.config.run.stop.check()?;
        let row = &mut self.row;
        row.cells.resize(self.places.len(), Vec::new());
        row.kinds.clear();
        let mut in_file = 0;
        for (own, place) in row.cells.iter_mut().zip(&self.places) {
            let (text, kind) = match place {
                Place::Column(_) => cell(in_file),
                Place::Folder(_, value) => (&value[..], CellKind::Text),
            };
            in_file += usize::from(matches!(place, Place::Column(_)));
            own.clear();
            let is_exact = kind == CellKind::Text && !text.trim_ascii().is_empty();
            own.extend_from_slice(if is_exact { text } else { text.trim_ascii() });
            row.kinds.push(kind);
        }
        row.number = number;
        row.ordinal += 1;
        row.has_earlier = self.passed > 0;
        self.passed += 1;
        for (said, own) in self.report.iter_mut().skip(1).zip(&row.cells) {
            *said += &format!("{} {}", if row.has_earlier { "," } else { "" }, quote(own).replace("\\u{1f}", ", "));
        }
        if self.passed == VALUES_SHOWN {
            self.log();
        }
        (self.take)(&self.row)
    }

    fn log(&mut self) {
        if self.passed == 0 {
            self.report.truncate(1);
        }
        // Taken outside the macro, which does nothing under --quiet.
        let report = std::mem::take(&mut self.report);
        if !report.is_empty() {
            tracing::info!("{}: {}", self.row.path.display(), report.join("; "));
        }
    }
}

/// Before an error too, which the dialect may explain.
impl Drop for Passage<'_> {
    fn drop(&mut self) {
        self.log();
    }
}
