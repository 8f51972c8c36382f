//! The chosen cells of each row of CSV, TSV or Parquet, as text.

mod delimited;
mod edges;
mod header;
mod parquet;

use std::io::{Cursor, Read};
use std::path::Path;

use crate::basics::error::{Error, Result, quote};
use crate::basics::files::table::{Separator, Table};
use crate::basics::files::{self, Input, foreign};
use crate::config::RunOptions;
pub use edges::looks_like_edges;
pub use header::{likely_header, listed};
pub use parquet::columns as parquet_columns;

/// The bytes that a layout is judged by.
const SAMPLE: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Named(&'a [&'a str]),
    /// Two nodes and perhaps a weight, in a list that may have no header.
    Edges {
        weighted: bool,
    },
}

pub struct Row<'a> {
    path: &'a Path,
    /// Its line, or in Parquet its row, counted from 1.
    pub number: u64,
    /// Trimmed, in the order in which they were wanted.
    pub cells: &'a [Vec<u8>],
}

impl Row<'_> {
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::at_line(self.path, self.number, problem)
    }

    pub fn place(&self) -> String {
        format!("{}, line {}", self.path.display(), self.number)
    }
}

/// Where the rows of a text are, and how they are cut.
struct Layout {
    separator: Separator,
    /// The lines before the first row.
    lines_before: u64,
    header: Option<Vec<Vec<u8>>>,
    /// The cells in each row.
    width: usize,
    /// The places of the wanted ones.
    columns: Vec<usize>,
}

pub fn read(path: &Path, run: &RunOptions, wanted: Wanted, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let input = Input::open_as(path, run.encoding.as_deref().map(files::encoding).transpose()?)?.without_mark()?;
    let name = &input.name.clone();
    let mut take = |number: u64, cells: &[Vec<u8>]| {
        run.stop.check()?;
        take(Row { path: name, number, cells })
    };
    if foreign::is_parquet(&input.start) && input.is_plain_file(path) {
        return parquet::read(path, wanted, &mut take);
    }
    foreign::check_text(name, &input.start, "a table")?;

    let (mut stream, mut sample) = (input.stream, Vec::new());
    stream.by_ref().take(SAMPLE).read_to_end(&mut sample).map_err(Error::io("read", name))?;
    let last_end = memchr::memrchr2(b'\n', b'\r', &sample).filter(|_| sample.len() as u64 == SAMPLE);
    let whole_lines = &sample[..last_end.map_or(sample.len(), |end| end + 1)];
    let start = Table::new(name, whole_lines);
    if start.lines.is_empty() {
        return Err(Error::format(name, "the table is empty"));
    }
    let layout = match wanted {
        Wanted::Named(names) => header::find(name, &start, names)?,
        Wanted::Edges { weighted } => edges::find(name, &start, weighted)?,
    };
    let style = delimited::Style::of(whole_lines, &layout);
    delimited::read(name, Cursor::new(&sample).chain(stream), &layout, style, &mut take)
}

type Take<'a> = &'a mut dyn FnMut(u64, &[Vec<u8>]) -> Result<()>;

/// The place of a name among a header's. Letter case counts only where it tells two apart.
fn place_of(path: &Path, header: &[Vec<u8>], name: &str) -> Result<Option<usize>> {
    let places = |is: &dyn Fn(&[u8]) -> bool| (0..header.len()).filter(|&at| is(&header[at])).collect::<Vec<_>>();
    let mut found = places(&|cell| cell == name.as_bytes());
    if found.is_empty() {
        found = places(&|cell| String::from_utf8_lossy(cell).to_lowercase() == name.to_lowercase());
    }
    match found[..] {
        [] | [_] => Ok(found.pop()),
        _ => Err(Error::format(path, format!("{} columns are named {}; rename all but one", found.len(), quote(name)))),
    }
}

fn places_of(path: &Path, header: &[Vec<u8>], names: &[&str]) -> Result<Vec<usize>> {
    let missing =
        |name: &str| Error::format(path, format!("there is no column {name:?}; the columns are {}", listed(header)));
    names.iter().map(|name| place_of(path, header, name)?.ok_or_else(|| missing(name))).collect()
}

#[cfg(test)]
mod tests;
