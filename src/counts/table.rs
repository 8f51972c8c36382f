//! A table of counts as a spreadsheet saves it: the columns' names, then a word and its counts on each line.

use std::path::Path;

use super::{Listed, count};
use crate::words::Words;
use crate::{Error, Result, files};

pub(super) fn read(path: &Path, text: &[u8]) -> Result<Listed> {
    let last = files::lines(text).last().unwrap_or_default().1;
    let separator = b"\t;|,".iter().copied().find(|separator| last.contains(separator));
    let split = |(at, line): (u64, &[u8])| {
        let mut cells: Vec<Vec<u8>> = match separator {
            Some(separator) => files::cells(line, separator),
            None => files::fields(line).map(<[u8]>::to_vec).collect(),
        };
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        (at, cells)
    };
    // A title above the table has a single cell.
    let mut records = files::lines(text)
        .map(split)
        .filter(|(_, cells)| !cells.is_empty())
        .skip_while(|(_, cells)| cells.len() < 2)
        .peekable();
    let head = records.next().unwrap_or_default().1;
    let width = records.peek().map_or(0, |(_, cells)| cells.len() - 1);
    // The corner above the words may be left out.
    if width == 0 || !(width..=width + 1).contains(&head.len()) {
        return Err(Error::format(
            path,
            "expected a Matrix Market file, or a line with the columns' names and then a word and a count for each column on each line",
        ));
    }
    if head.len() > width && !head[0].is_empty() && head[1..].iter().all(|cell| count(cell, path, 1).is_ok()) {
        tracing::warn!(
            "{}: the first line is taken as the columns' names, though it looks like counts",
            path.display()
        );
    }
    let mut listed =
        Listed { words: Words::default(), labels: head[head.len() - width..].iter().collect(), cells: Vec::new() };
    for (row, (at, cells)) in (0..).zip(records) {
        if cells.len() != width + 1 {
            return Err(Error::at_line(
                path,
                at,
                format!("expected a word and {width} counts, but found {} cells", cells.len()),
            ));
        }
        listed.words.push(&cells[0]);
        for (column, cell) in (0..).zip(&cells[1..]) {
            listed.cells.push((row, column, count(cell, path, at)?));
        }
    }
    Ok(listed)
}
