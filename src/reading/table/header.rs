//! Finding a table's header below any titles and comments, and with it the separator.

use std::cmp::Reverse;
use std::path::Path;

use super::{Layout, places_of};
use crate::basics::error::{Result, quote};
use crate::basics::files::table::{Line, SEPARATORS, Separator, Table};

/// The header is among this many first lines.
const LINES: usize = 100;
const COLUMNS_SHOWN: usize = 30;

/// A header may be written as a comment.
pub(super) fn cells(line: Line, separator: Separator) -> Vec<Vec<u8>> {
    let text = line.text.strip_prefix(b"#").unwrap_or(line.text);
    Line { text, ..line }.cells(separator)
}

pub(super) fn separators() -> impl Iterator<Item = Separator> {
    SEPARATORS.into_iter().map(Separator::Byte).chain([Separator::WhiteSpace])
}

pub fn listed(header: &[Vec<u8>]) -> String {
    let names: Vec<String> = header.iter().take(COLUMNS_SHOWN).map(quote).collect();
    names.join(", ") + if header.len() > COLUMNS_SHOWN { ", ..." } else { "" }
}

/// The number of cells that most lines have, and how many have it.
pub(super) fn usual_width(lines: &[Line], separator: Separator) -> (usize, usize) {
    let mut widths: Vec<usize> = lines.iter().map(|line| line.cells(separator).len()).collect();
    widths.sort_unstable();
    widths.chunk_by(usize::eq).map(|same| (same[0], same.len())).max_by_key(|&(_, lines)| lines).unwrap_or_default()
}

/// The first line that has as many cells as most do, if most have several.
fn first_full_line<'a>(lines: &[Line<'a>], separator: Separator) -> Option<Line<'a>> {
    let (width, count) = usual_width(lines, separator);
    let is_full = |line: &&Line| line.cells(separator).len() >= width;
    lines.iter().find(is_full).copied().filter(|_| width > 1 && 2 * count > lines.len())
}

/// The header of a text that looks like a table and not like prose.
pub fn likely_header(start: &Table) -> Option<Vec<Vec<u8>>> {
    let lines = &start.lines[..start.lines.len().min(LINES)];
    let is_name = |cell: &Vec<u8>| cell.len() <= 40 && cell.split(u8::is_ascii_whitespace).count() <= 3;
    SEPARATORS.into_iter().find_map(|byte| {
        let line = first_full_line(lines, Separator::Byte(byte))?;
        let is_prose = byte != b'\t' && line.text.windows(2).any(|pair| pair == [byte, b' ']);
        Some(cells(line, Separator::Byte(byte)))
            .filter(|cells| lines.len() > 2 && !is_prose && cells.iter().all(is_name))
    })
}

pub(super) fn find(path: &Path, start: &Table, names: &[&str]) -> Result<Layout> {
    let lines = &start.lines[..start.lines.len().min(LINES)];
    let has_name = |header: &[Vec<u8>], name: &str| {
        header.iter().any(|cell| String::from_utf8_lossy(cell).to_lowercase() == name.to_lowercase())
    };
    let mut candidates = Vec::new();
    for (&line, separator) in lines.iter().flat_map(|line| separators().map(move |separator| (line, separator))) {
        let header = cells(line, separator);
        let is_regular = separator != Separator::WhiteSpace || header.len() == usual_width(lines, separator).0;
        if names.iter().all(|name| has_name(&header, name)) && is_regular {
            candidates.push((line, separator, header));
        }
    }
    // A title may hold a column's name too, but has fewer cells. Prose has many cells between spaces.
    let rank = |(_, separator, header): &(Line, Separator, Vec<_>)| {
        (*separator == Separator::WhiteSpace, Reverse(header.len()))
    };
    if let Some((line, separator, header)) = candidates.into_iter().min_by_key(rank) {
        return Ok(Layout {
            // One column has no separator to tell by, but its cells may be quoted.
            separator: if header.len() == 1 { Separator::Byte(b',') } else { separator },
            lines_before: line.number,
            width: header.len(),
            columns: places_of(path, &header, names)?,
            header: Some(header),
        });
    }

    let first_row = separators().find_map(|separator| Some((first_full_line(lines, separator)?, separator)));
    let (line, separator) = first_row.unwrap_or((lines[0], Separator::Byte(b',')));
    let first = cells(line, separator);
    let numbered =
        |name: &&str| name.parse().ok().filter(|number| (1..=first.len()).contains(number)).map(|number| number - 1);
    let columns = match names.iter().map(numbered).collect() {
        Some(columns) => columns,
        None => places_of(path, &first, names)?,
    };
    tracing::info!("{}: the columns go by number, so line {} is data and not a header", path.display(), line.number);
    Ok(Layout { separator, lines_before: line.number - 1, header: None, width: first.len(), columns })
}
