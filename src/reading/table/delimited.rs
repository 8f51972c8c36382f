//! Rows of text. Each must have its table's width, since a shifted row would be misread.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use csv::ByteRecord;

use super::edges::is_comment;
use super::{Layout, Take};
use crate::basics::error::{Error, Result};
use crate::basics::files::table::Separator;

const LONGEST_ROW: usize = 256 << 20;
/// A last line of firth's own. A quote that is never closed swallows it, which the CSV reader does not tell.
const END: &[u8] = b"\0end";

#[derive(Clone, Copy)]
pub struct Style {
    line_end: u8,
    has_crlf: bool,
    /// Whether a quote may hold separators and line ends.
    is_quoted: bool,
}

impl Style {
    /// `sample` is the start of the text, in whole lines.
    pub(super) fn of(sample: &[u8], layout: &Layout) -> Self {
        let first_end = memchr::memchr(b'\n', sample);
        let line_end = if first_end.is_some() { b'\n' } else { b'\r' };
        // Much TSV quotes nothing, and a text in it may start with a quote that never ends. Then each line is a row.
        let is_whole = |line: &[u8]| {
            let has_width = memchr::memchr_iter(b'\t', line).count() + 1 == layout.width;
            has_width || line.trim_ascii().is_empty() || is_comment(line) && !line.contains(&b'"')
        };
        let mut lines = sample.split(|&byte| byte == line_end).skip(layout.lines_before as usize);
        Self {
            line_end,
            has_crlf: first_end.is_some_and(|at| sample[..at].ends_with(b"\r")),
            is_quoted: layout.separator != Separator::Byte(b'\t') || !lines.all(is_whole),
        }
    }
}

/// Fails once a row grows too long.
struct Bounded<'a, R> {
    stream: R,
    read_in_row: &'a Cell<usize>,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.read_in_row.get() > LONGEST_ROW {
            return Err(io::Error::other("a row is longer than 256 MiB; a quote may be left open"));
        }
        self.stream.read(buffer).inspect(|len| self.read_in_row.update(|read| read + len))
    }
}

pub(super) fn read(path: &Path, stream: impl Read, layout: &Layout, style: Style, take: Take) -> Result<()> {
    let (fail, read_in_row) = (Error::io("read", path), Cell::new(0));
    let mut stream = BufReader::new(stream);
    for _ in 0..layout.lines_before {
        stream.skip_until(style.line_end).map_err(fail)?;
    }
    let last_line = [b"\n", END].concat();
    let (delimiter, runs_are_one) = match layout.separator {
        Separator::Byte(byte) => (byte, false),
        Separator::WhiteSpace => (b' ', true),
    };
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .quoting(style.is_quoted)
        .has_headers(false)
        .flexible(true)
        .from_reader(Bounded { stream: stream.chain(&last_line[..]), read_in_row: &read_in_row });

    let (mut record, mut wanted) = (ByteRecord::new(), vec![Vec::new(); layout.columns.len()]);
    let (mut number, mut count) = (layout.lines_before, 0);
    while reader.read_byte_record(&mut record).map_err(|error| fail(error.into()))? {
        read_in_row.set(0);
        if record.as_slice() == END {
            return Ok(());
        }
        if record.as_slice().ends_with(END) {
            break;
        }
        count += 1;
        // The reader has passed a line's LF, but not the LF of a CRLF.
        let own = if style.line_end == b'\r' { count } else { reader.position().line() - u64::from(!style.has_crlf) };
        number = layout.lines_before + own;
        if runs_are_one && record.iter().any(|cell| cell.is_empty() || cell.contains(&b'\t')) {
            record = record
                .iter()
                .flat_map(|cell| cell.split(|&byte| byte == b'\t'))
                .filter(|cell| !cell.is_empty())
                .collect();
        }
        let cell = |at: usize| record.get(at).unwrap_or_default().trim_ascii();
        let filled = (0..record.len()).rposition(|at| !cell(at).is_empty()).map_or(0, |last| last + 1);
        let has_width = record.len() >= layout.width && filled <= layout.width;
        // Under a header, a row of the right width may well start with a hashtag.
        let is_passed_over =
            is_comment(cell(0)) && (!has_width || layout.header.is_none() || cell(0).starts_with(b"# "));
        // Files that were joined keep their headers.
        let is_header = |header: &Vec<Vec<u8>>| {
            let plain = |at: usize| cell(at).strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell(at));
            header.len() > 1 && (0..header.len()).all(|at| plain(at) == header[at])
        };
        if filled == 0 || is_passed_over && layout.width > 1 || layout.header.as_ref().is_some_and(is_header) {
            continue;
        }
        if !has_width {
            let problem = format!(
                "the row has {} cells, but the table has {}; quote any cell that holds a separator",
                record.len(),
                layout.width
            );
            return Err(Error::at_line(path, number, problem));
        }
        for (wanted, &column) in wanted.iter_mut().zip(&layout.columns) {
            wanted.clear();
            match cell(column) {
                [b'"', inner @ .., b'"'] if !style.is_quoted => {
                    inner
                        .chunk_by(|a, b| (*a, *b) == (b'"', b'"'))
                        .for_each(|run| wanted.extend(&run[..run.len().div_ceil(2)]));
                }
                plain => wanted.extend_from_slice(plain),
            }
        }
        take(number, &wanted)?;
    }
    Err(Error::at_line(path, number + 1, "a quote opens here or soon after, and is never closed"))
}
