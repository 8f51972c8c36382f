//! A table of counts as a spreadsheet saves it: the columns' names, then a word and its counts on each line.

use std::path::Path;

use super::{Listed, count};
use crate::basics::error::{Error, Result};
use crate::basics::files::{LineBlock, Lines};
use crate::basics::words::Words;
use crate::config::Separator;
use crate::reading::table::small::Table;

/// A table spells out its zeros, so a larger matrix belongs in a Matrix Market file.
const MOST_BYTES: usize = 1 << 30;

pub(super) fn read(path: &Path, first: LineBlock, rest: &mut Lines) -> Result<Listed> {
    let mut text = first.text;
    // A file that is no such table is refused by its first block.
    let start = parse(path, &text)?;
    let start_len = text.len();
    while let Some(block) = rest.next_filled_block()? {
        if text.len() + block.text.len() > MOST_BYTES {
            return Err(Error::format(
                path,
                "it is larger than a table of counts may be (1 GiB); save it as Matrix Market",
            ));
        }
        text.extend(block.text);
    }
    if text.len() == start_len { Ok(start) } else { parse(path, &text) }
}

fn parse(path: &Path, text: &[u8]) -> Result<Listed> {
    let table = Table::new(path, text);
    // The last line is surely a row, and no title.
    let in_last_line = |byte| table.lines.last().is_some_and(|line| line.count(byte) > 0);
    let separator = table.find_separator(in_last_line).unwrap_or(Separator::Whitespace);
    let rows = table.lines.iter().map(|line| (line.number, line.cells(&separator)));
    // A title above the table has a single cell.
    let mut rows = rows.filter(|(_, cells)| !cells.is_empty()).skip_while(|(_, cells)| cells.len() < 2).peekable();

    let (_, head) = rows.next().unwrap_or_default();
    let width = rows.peek().map_or(0, |(_, cells)| cells.len() - 1);
    // The corner above the words may be left out.
    if width == 0 || !(width..=width + 1).contains(&head.len()) {
        return Err(Error::format(
            path,
            "expected a Matrix Market file, or a line with the columns' names and then a word and a count for each column on each line",
        ));
    }
    let (corner, names) = head.split_at(head.len() - width);
    if corner.iter().any(|cell| !cell.is_empty()) && names.iter().all(|name| count(name, path, 1).is_ok()) {
        tracing::warn!(
            "{}: the first line is taken as the columns' names, though it looks like counts",
            path.display()
        );
    }

    let mut listed = Listed { words: Words::default(), labels: names.iter().collect(), cells: Vec::new() };
    for (row, (line, cells)) in (0..).zip(rows) {
        if cells.len() != width + 1 {
            let problem = format!("expected a word and {width} counts, but found {} cells", cells.len());
            return Err(Error::at_line(path, line, problem));
        }
        listed.words.push(&cells[0]);
        for (column, cell) in (0..).zip(&cells[1..]) {
            listed.cells.push((row, column, count(cell, path, line)?));
        }
    }
    Ok(listed)
}
