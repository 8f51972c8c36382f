//! Matrix Market files. `NAME.rows` and `NAME.columns` beside one hold its labels, one on each line.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use super::{Listed, Sparse, count};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, LineBlock, Lines};
use crate::basics::memory::host_memory;
use crate::basics::words::Words;

const BANNER: &[u8] = b"%%matrixmarket";
/// The most rows or columns of a matrix without labels, whose header is all that vouches for them.
const MAX_UNLABELLED: usize = 10_000_000;
/// The memory for an entry while it is read and sorted.
const ENTRY_BYTES: u64 = 24;

pub(super) fn recognises(text: &[u8]) -> bool {
    text.trim_ascii_start().get(..BANNER.len()).is_some_and(|start| start.eq_ignore_ascii_case(BANNER))
}

/// What each line after the header holds.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// A value; they go down each column in turn.
    Array,
    /// A row, a column and a value.
    Coordinates,
    /// A row and a column, whose value is 1.
    Pattern,
}

struct Header {
    layout: Layout,
    /// Whether only the lower half is listed.
    is_symmetric: bool,
    height: usize,
    width: usize,
    entries: usize,
    last_line: u64,
}

fn whole_number(field: &[u8]) -> Option<usize> {
    std::str::from_utf8(field).ok()?.parse().ok()
}

impl Header {
    fn read(path: &Path, block: &LineBlock) -> Result<Self> {
        let mut lines = block.lines();
        let banner = String::from_utf8_lossy(lines.next().unwrap_or_default().1).to_lowercase();
        let unusable = || Error::at_line(path, 1, "counts are a real, integer or pattern matrix, general or symmetric");
        let [_, "matrix", layout, field, symmetry] = banner.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(unusable());
        };
        let layout = match (layout, field) {
            ("coordinate", "pattern") => Layout::Pattern,
            ("coordinate", "real" | "integer" | "unsigned-integer") => Layout::Coordinates,
            ("array", "real" | "integer" | "unsigned-integer" | "pattern") => Layout::Array,
            _ => return Err(unusable()),
        };
        let is_symmetric = match symmetry {
            "general" => false,
            "symmetric" => true,
            _ => return Err(unusable()),
        };

        let (last_line, sizes) = lines.find(|(_, line)| line[0] != b'%').unwrap_or((1, &[]));
        let no_sizes = || Error::at_line(path, last_line, "expected the numbers of rows, of columns and of entries");
        let sizes: Vec<usize> = files::fields(sizes).map(whole_number).collect::<Option<_>>().ok_or_else(no_sizes)?;
        let (height, width, entries) = match (layout, &sizes[..]) {
            (Layout::Array, &[side, width]) if is_symmetric => {
                (side, width, side.saturating_mul(side.saturating_add(1)) / 2)
            }
            (Layout::Array, &[height, width]) => (height, width, height.saturating_mul(width)),
            (Layout::Coordinates | Layout::Pattern, &[height, width, entries]) => (height, width, entries),
            _ => return Err(no_sizes()),
        };
        if is_symmetric && height != width {
            return Err(no_sizes());
        }
        Ok(Self { layout, is_symmetric, height, width, entries, last_line })
    }
}

pub(super) fn read(path: &Path, first: LineBlock, rest: &mut Lines) -> Result<Listed> {
    let Header { layout, is_symmetric, height, width, entries: promised, last_line } = Header::read(path, &first)?;
    let [rows_file, columns_file] = files::matrix_labels(path);
    let words = labels(path, &rows_file, "rows", height)?;
    let labels = labels(path, &columns_file, "columns", width)?;
    let miscounted = |found: &str| Error::format(path, format!("the header promises {promised} entries, but {found}"));
    if (promised as u64).saturating_mul(ENTRY_BYTES) > host_memory() {
        return Err(miscounted("so many would not fit in this machine's memory"));
    }

    let rows_of = move |column: usize| if is_symmetric { column..height } else { 0..height };
    let mut array_places = (0..width).flat_map(|column| rows_of(column).map(move |row| (row, column)));
    let index = |field: &[u8], len: usize| whole_number(field)?.checked_sub(1).filter(|&index| index < len);
    let place = |row: &[u8], column: &[u8]| index(row, height).zip(index(column, width));
    let (mut cells, mut listed) = (Vec::new(), 0);
    let mut next_block = Some(first);
    while let Some(block) = next_block {
        let listed_before = listed;
        for (number, line) in block.lines().filter(|&(number, line)| number > last_line && line[0] != b'%') {
            let (place, value) = match (layout, &files::fields(line).collect::<Vec<_>>()[..]) {
                (Layout::Array, &[value]) => (array_places.next(), value),
                (Layout::Coordinates, &[row, column, value]) => (place(row, column), value),
                (Layout::Pattern, &[row, column]) => (place(row, column), &b"1"[..]),
                _ => (None, line),
            };
            let Some((row, column)) = place else {
                let problem = format!("{} is not an entry of a {height} × {width} matrix", quote(line));
                return Err(Error::at_line(path, number, problem));
            };
            let value = count(value, path, number)?;
            cells.push((row as u32, column as u32, value));
            if is_symmetric && row != column {
                cells.push((column as u32, row as u32, value));
            }
            listed += 1;
        }
        next_block = rest.next_filled_block()?;
        if next_block.is_some() && listed > promised {
            return Err(miscounted("there are more"));
        }
        if next_block.is_some() && listed == listed_before {
            return Err(Error::at_line(path, block.first_line, "megabytes of comments start here"));
        }
    }
    if listed != promised {
        return Err(miscounted(&format!("there are {listed}")));
    }
    Ok(Listed { words, labels, cells })
}

/// The names in `path` of a matrix's `len` rows or columns, or else their numbers.
fn labels(matrix: &Path, path: &Path, side: &str, len: usize) -> Result<Words> {
    if path.exists() {
        let text = files::read_decoded(files::Opened::open(path)?, "a list of labels", 4096)?;
        let labels: Words = files::lines(&text).map(|(_, line)| line).collect();
        let problem = format!("it has {} labels, but the matrix has {len} {side}", labels.len());
        if labels.len() == len { Ok(labels) } else { Err(Error::format(path, problem)) }
    } else if len <= MAX_UNLABELLED {
        tracing::warn!("there is no {}, so the {side} are numbered from 1", path.display());
        Ok((1..=len).map(|number| number.to_string()).collect())
    } else {
        Err(Error::format(matrix, format!("more than {MAX_UNLABELLED} {side} need their labels in {}", path.display())))
    }
}

/// Writes the first `height` rows to `out`, which is the file `path`.
pub fn write(path: &Path, out: &mut dyn Write, matrix: &Sparse, height: usize) -> Result<()> {
    let fail = Error::io("write", path);
    let encode = |rows: Range<usize>| {
        let mut text = Vec::new();
        for row in rows.start..rows.end.min(height) {
            for (column, value) in matrix.row(row) {
                writeln!(text, "{} {} {value}", row + 1, column + 1).expect("writing to memory cannot fail");
            }
        }
        text
    };
    let entries: usize = (0..height).map(|row| matrix.row(row).len()).sum();
    writeln!(out, "%%MatrixMarket matrix coordinate real general").map_err(fail)?;
    writeln!(out, "{height} {} {entries}", matrix.width()).map_err(fail)?;
    matrix.stream(encode, |text| out.write_all(&text).map_err(fail))
}
