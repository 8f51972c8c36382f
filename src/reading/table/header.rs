//! Finding where a table's rows start: below any titles, and below a header if it has one.

use std::collections::BTreeSet;
use std::path::Path;

use super::cells::Cells;
use super::columns::{self, Rows, Wanted, is_named, listed};
use super::dialect::{Width, has_text_in, is_text};
use super::sample::{HEADINGS, Reading, Row, headings, numeric_columns, without_marked};
use super::{edges, separator};
use crate::basics::error::{Error, Result, quote};
use crate::config::{Header, Input, Quoting, Separator};

/// A header is among this many first lines.
const HEADER_LINES: usize = 100;
/// Names of an edge's ends that may as well be nodes.
const PLAIN_WORDS: [&str; 8] = ["u", "v", "from", "to", "head", "tail", "start", "end"];

/// A reading, and where its data starts.
pub struct Start<'a, 'b> {
    pub reading: &'a Reading<'b>,
    pub header: Option<(&'a Row<'b>, Cells)>,
    pub width: Width,
    pub first_line: u64,
    pub is_header_guessed: bool,
}

struct Finder<'a> {
    path: &'a Path,
    given: &'a Input,
    wanted: Wanted<'a>,
    /// The wanted names that are no numbers, and the wanted numbers, without those that folders give.
    names: Vec<&'a str>,
    numbers: Vec<&'a str>,
}

/// `readings` has one for each separator that the file may have, and none is empty.
pub fn find<'a, 'b>(path: &Path, readings: &'a [Reading<'b>], given: &Input, wanted: Wanted) -> Result<Start<'a, 'b>> {
    let folders = columns::partition(path);
    let in_file = wanted.names.iter().filter(|name| !folders.iter().any(|(key, _)| is_named(key.as_bytes(), name)));
    let (numbers, names) = in_file.partition(|name| name.bytes().all(|byte| byte.is_ascii_digit()));
    Finder { path, given, wanted, names, numbers }.start(readings)
}

/// R's `write.table` starts each row with its name or number, and gives that column no header.
fn has_row_names(header: &Cells, rows: &[&Row]) -> bool {
    let names: BTreeSet<&[u8]> = rows.iter().map(|row| row.cells.get(0)).collect();
    let are_counted = (1..).zip(rows).all(|(number, row)| row.cells.get(0) == format!("{number}").as_bytes());
    let are_longer = rows.iter().all(|row| row.cells.len() == header.len() + 1)
        && rows.iter().any(|row| row.cells.filled() > header.len());
    are_longer
        && header.len() > 1
        && names.len() == rows.len()
        && (header.has_quoted() || are_counted && rows.len() > 1)
}

impl<'a, 'b> Start<'a, 'b> {
    fn below(reading: &'a Reading<'b>, row: &'a Row<'b>, cells: Cells) -> Self {
        let width = Width { least: cells.filled().max(1), most: cells.len() };
        Self { reading, header: Some((row, cells)), width, first_line: row.next_line, is_header_guessed: false }
    }

    fn at(reading: &'a Reading<'b>, first_line: u64, width: Width) -> Self {
        Self { reading, header: None, width, first_line, is_header_guessed: false }
    }
}

impl Finder<'_> {
    fn start<'a, 'b>(&self, readings: &'a [Reading<'b>]) -> Result<Start<'a, 'b>> {
        if self.given.header == Some(Header::No) && !self.names.is_empty() {
            let name = self.names[0];
            return Err(Error::Setting(format!(
                "with header no, columns go by numbers from 1, but one is {}",
                quote(name)
            )));
        }
        if let Some(start) = self.by_names(readings) {
            self.check_names_are_no_nodes(&start)?;
            return Ok(start);
        }
        if self.wanted.rows.are_of_graph() && self.wanted.names.is_empty() {
            readings[0].body().iter().try_for_each(|row| edges::check_attributes(self.path, row.line, row.text))?;
        }
        self.by_shape(separator::choose(self.path, readings, self.wanted)?)
    }

    /// The header that has the wanted names, or the usual ones of an edge's ends. Its line tells the separator.
    fn by_names<'a, 'b>(&self, readings: &'a [Reading<'b>]) -> Option<Start<'a, 'b>> {
        let has_names = |cells: &Cells| match self.wanted.rows {
            _ if self.given.header == Some(Header::No) => false,
            Rows::Edges { .. } if self.wanted.names.is_empty() => columns::named_ends(&cells.names()).is_some(),
            _ => !self.names.is_empty() && self.names.iter().all(|name| cells.iter().any(|cell| is_named(cell, name))),
        };
        let mut found = Vec::new();
        for reading in readings {
            for (at, row) in reading.rows.iter().enumerate().take(HEADER_LINES) {
                let Some(cells) = self.as_header(reading, row).into_iter().find(has_names) else { continue };
                let is_unmarked = |row: &&Row| row.after_mark.is_none();
                let above: Vec<&Row> = reading.rows[..at].iter().filter(is_unmarked).collect();
                let below = without_marked(&reading.rows[at + 1..]);
                let cells = if has_row_names(&cells, &below) { cells.after_empty() } else { cells };
                let start = Start::below(reading, row, cells);
                let is_borne_out = 2 * below.iter().filter(|row| row.fits(start.width)).count() > below.len();

                // Below several rows of its width, it is a row too.
                let is_among_data = match self.given.skip_lines {
                    Some(_) => !above.is_empty(),
                    None => above.iter().filter(|row| row.cells.filled() == start.width.least).count() >= HEADINGS,
                };
                let is_spaced = reading.separator == Separator::Whitespace && readings.len() > 1;
                let is_weak = is_spaced || row.after_mark.is_some() || self.names.is_empty() || !above.is_empty();
                // One column has no separator to tell by, and is taken as CSV.
                let is_single = start.width.most == 1;
                let is_other_single = is_single && readings.len() > 1 && !reading.separator.is(",");
                let is_alone = reading.rows.len() == 1;
                if !is_among_data && !is_other_single && (is_borne_out || is_alone || !is_weak) {
                    found.push(((is_spaced, is_single, !is_borne_out, row.line), start));
                }
            }
        }
        found.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, start)| start)
    }

    /// A header may be written as a comment.
    fn as_header(&self, reading: &Reading, row: &Row) -> Vec<Cells> {
        let mut unmarked = Cells::default();
        let quoting = self.given.quoting.unwrap_or(Quoting::Double);
        match row.after_mark {
            Some(text) if unmarked.cut(text, &reading.separator, quoting).is_ok() => vec![unmarked, row.cells.clone()],
            _ => vec![row.cells.clone()],
        }
    }

    /// `u v` is an edge in a graph that has those nodes.
    fn check_names_are_no_nodes(&self, start: &Start) -> Result<()> {
        let Some((row, header)) = &start.header else { return Ok(()) };
        let is_plain = |name: &&[u8]| PLAIN_WORDS.iter().any(|word| is_named(name, word));
        let below = start.reading.rows.iter().filter(|own| own.line > row.line && own.text != row.text);
        let mut nodes = below.flat_map(|own| own.cells.iter());
        let is_open = self.wanted.names.is_empty() && self.given.header.is_none() && row.after_mark.is_none();
        if is_open && nodes.any(|node| header.iter().filter(is_plain).any(|name| name == node)) {
            return Err(self.header_or_row(row));
        }
        Ok(())
    }

    /// Where no names tell, titles have another width, and a header has text above numbers.
    fn by_shape<'a, 'b>(&self, reading: &'a Reading<'b>) -> Result<Start<'a, 'b>> {
        let (rows, width) = self.rows_and_width(reading);
        let (first, count) = (rows[0], headings(&rows));
        let numeric = numeric_columns(&rows[count..]);
        let is_odd = |row: &Row| has_text_in(&row.cells, &numeric);
        let above: Vec<&Row> = reading.rows.iter().take_while(|row| row.line < first.line).collect();
        let below = |row: &'a Row<'b>| Start::below(reading, row, row.cells.clone());

        if self.given.header == Some(Header::Yes) || !self.names.is_empty() {
            let may_be_header = |row: &&&Row| count == 0 && row.after_mark.is_some() && self.given.comment.is_none();
            let in_comment = above.last().filter(may_be_header);
            let in_comment = in_comment.map(|&row| Start::below(reading, row, self.as_header(reading, row).remove(0)));
            let start = in_comment.filter(|start| start.width.least == width.least).unwrap_or_else(|| below(first));
            return Ok(if self.wanted.rows == Rows::Lists { Start { width, ..start } } else { start });
        }
        if self.given.header.is_none() {
            if let Some(is_header) = self.counts_columns(first) {
                return if is_header { Ok(below(first)) } else { Err(self.header_or_row(first)) };
            }
            if let Some(&last) = rows[..count].last() {
                // Edge lists have headers of any names, but a first edge with one node of text is no header.
                let is_all_text = numeric.iter().all(|&column| !last.cells.get(column).is_empty())
                    && last.cells.iter().all(|cell| cell.is_empty() || is_text(cell));
                return match self.wanted.rows {
                    Rows::Edges { .. }
                        if self.wanted.names.is_empty() && (is_all_text || last.cells.get(0).is_empty()) =>
                    {
                        Ok(Start { is_header_guessed: true, ..below(last) })
                    }
                    _ => Err(self.header_or_row(last)),
                };
            }
        }
        // First lines with a mark may be rows, but not if they look like a header. Graphs often start with comments.
        let is_tag = |cell: &[u8]| matches!(cell, [b'#' | b'%', _, ..]);
        let has_tags = reading.rows[above.len()..].iter().any(|row| row.cells.iter().any(is_tag));
        let is_comment = self.wanted.rows == Rows::Lists || self.wanted.rows.are_of_graph() && !has_tags;
        let is_heading = |row: &Row| is_comment || width.fits(&row.cells) && is_odd(row);
        let marked = above.iter().rev().take_while(|row| row.after_mark.is_some() && !is_heading(row));
        Ok(Start::at(reading, marked.last().map_or(first.line, |row| row.line), width))
    }

    /// The rows from the first that is no title, of which there is at least one, and their width.
    fn rows_and_width<'a, 'b>(&self, reading: &'a Reading<'b>) -> (Vec<&'a Row<'b>>, Width) {
        let body = reading.body();
        if self.wanted.rows == Rows::Lists {
            return (body, Width::ANY);
        }
        // A spreadsheet fills up a title's row with empty cells.
        let needs_two =
            self.wanted.rows.are_of_graph() || self.given.header == Some(Header::Yes) || !self.names.is_empty();
        let least = if needs_two { reading.width.least.min(2) } else { 0 };
        let first = body.iter().position(|row| reading.width.fits(&row.cells) && row.cells.filled() >= least);
        let is_list = |row: &Row| row.cells.len() > 3 && !row.cells.iter().any(is_text);
        let may_be_title = |row: &&Row| !is_list(row) && !row.is_misquoted && row.next_line == row.line + 1;
        match first.filter(|_| reading.is_table() && self.given.skip_lines.is_none()) {
            Some(first) if body[..first].iter().all(may_be_title) => (body[first..].to_vec(), reading.width),
            // Then the first row says what the others must be.
            _ => {
                let own = &body[0].cells;
                let width = if body[0].fits(reading.width) {
                    reading.width
                } else {
                    Width { least: own.len(), most: own.len() }
                };
                (body, width)
            }
        }
    }

    /// pandas names columns 0, 1, 2. If a row counts so, whether it must be such a header, or only may.
    fn counts_columns(&self, row: &Row) -> Option<bool> {
        let has_index = row.cells.get(0).is_empty();
        let names: Vec<&[u8]> = row.cells.iter().skip(usize::from(has_index)).collect();
        if !names.iter().enumerate().all(|(at, name)| *name == at.to_string().as_bytes())
            || self.wanted.rows == Rows::Lists
        {
            return None;
        }
        if self.wanted.names.is_empty() {
            return has_index.then_some(true);
        }
        let has_all = self.numbers.iter().all(|number| names.contains(&number.as_bytes()));
        (has_all || has_index || names.len() > 2).then_some(has_all && self.numbers.contains(&"0"))
    }

    fn header_or_row(&self, row: &Row) -> Error {
        let cells = listed(&row.cells.names());
        let problem = format!(
            "two readings fit, so choose one: with --header yes, the columns are named {cells}; with --header no, that is a row"
        );
        Error::at_line(self.path, row.line, problem)
    }
}
