//! What is particular to the files of graphs: their first lines, and the ways in which nodes get cut apart.

use std::path::Path;

use super::cells::first_line;
use super::dialect::{is_numeric, is_text};
use super::sample::{Reading, Row, Sample, is_decimal};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::fields;

/// What networkx writes after an edge without attributes.
pub const NO_ATTRIBUTES: &[u8] = b"{}";

/// What the first lines of KONECT's and Matrix Market's files say.
#[derive(Clone, Copy, Default)]
pub struct Banner {
    /// Whether the two ends of edges are numbered apart.
    pub is_bipartite: bool,
    /// Whether each entry stands for its mirror image too.
    pub is_symmetric: bool,
    /// The entries of a matrix.
    pub entries: Option<u64>,
}

/// Returns the sample after a matrix's line of sizes, or all of it.
pub fn banner<'a>(path: &Path, sample: Sample<'a>) -> Result<(Banner, Sample<'a>)> {
    let line = first_line(sample.text).0.to_ascii_lowercase();
    let marks = line.iter().take_while(|&&byte| byte == b'%').count();
    let words: Vec<&[u8]> = fields(&line[marks..]).filter(|_| marks > 0).collect();
    let [b"matrixmarket", kinds @ ..] = &words[..] else {
        return Ok((Banner { is_bipartite: matches!(words[..], [b"bip", ..]), ..Banner::default() }, sample));
    };
    let mut rest = sample;
    while matches!(first_line(rest.text).0.trim_ascii(), [] | [b'%', ..]) && !rest.text.is_empty() {
        rest = rest.after_line();
    }
    let size = |field| std::str::from_utf8(field).ok()?.parse().ok();
    let sizes: Option<Vec<u64>> = fields(first_line(rest.text).0).map(size).collect();
    let Some(&[rows, columns, entries]) = sizes.as_deref() else {
        let problem = "a graph in Matrix Market must be in coordinates, after its numbers of rows, columns and entries";
        return Err(Error::at_line(path, rest.first_line, problem));
    };
    let is_symmetric = kinds.last().is_some_and(|kind| *kind == b"symmetric");
    Ok((Banner { is_bipartite: rows != columns, is_symmetric, entries: Some(entries) }, rest.after_line()))
}

/// Whether it gives two nodes, and then nothing but numbers.
pub fn may_be_edges(reading: &Reading) -> bool {
    let is_extra = |cell: &[u8]| is_numeric(cell) || cell == NO_ATTRIBUTES;
    reading.fits_throughout() && reading.below_titles().iter().all(|row| row.cells.iter().skip(2).all(is_extra))
}

/// Whether white space gives only numbers, or two nodes and a weight with a decimal comma.
pub fn must_be_edges(spaced: &Reading) -> bool {
    let is_number = |cell: &[u8]| is_decimal(cell) || cell.iter().all(|byte| b"0123456789.-".contains(byte));
    let is_edge = |row: &&Row| {
        let first_number = if row.cells.len() == 3 && is_decimal(row.cells.get(2)) { 2 } else { 0 };
        row.cells.iter().skip(first_number).all(is_number)
    };
    spaced.fits_throughout() && spaced.below_titles().iter().all(is_edge)
}

/// The columns without networkx's empty attributes.
pub fn width(reading: &Reading) -> usize {
    let last = reading.width.least - 1;
    let rows = reading.below_titles();
    if rows.iter().all(|row| row.cells.get(last) == NO_ATTRIBUTES) { last } else { last + 1 }
}

/// Refuses networkx's attributes, which no separator cuts rightly.
pub fn check_attributes(path: &Path, line: u64, text: &[u8]) -> Result<()> {
    if text.trim_ascii().ends_with(b"}") && memchr::memmem::find(text, b"{'").is_some() {
        let advice = "write it with data=False, or with write_weighted_edgelist";
        return Err(Error::at_line(path, line, format!("this edge has networkx's attributes; {advice}")));
    }
    Ok(())
}

pub fn check_two_nodes(path: &Path, rows: &[&Row], columns: usize) -> Result<()> {
    if columns >= 2 {
        return Ok(());
    }
    let line = rows.first().map(|row| quote(row.text)).unwrap_or_default();
    let advice = "--separator or --adjacency reads it otherwise";
    Err(Error::format(path, format!("this is not an edge list, since {line} is not two nodes; {advice}")))
}

/// Refuses rows whose first node the separator has cut through.
pub fn check_tuples(path: &Path, rows: &[&Row]) -> Result<()> {
    let is_cut = |row: &&&Row| match row.cells.get(0) {
        [b'(', rest @ ..] => !rest.contains(&b')'),
        [b'[', rest @ ..] => !rest.contains(&b']'),
        _ => false,
    };
    match rows.iter().find(is_cut) {
        Some(row) if 2 * rows.iter().filter(is_cut).count() > rows.len() => Err(Error::at_line(
            path,
            row.line,
            format!(
                "the nodes in {} are tuples, which hold the separator; save the graph with tabs between its nodes, \
                 as networkx does with delimiter='\\t', or give another --separator",
                quote(row.text)
            ),
        )),
        _ => Ok(()),
    }
}

/// Refuses `1: 2 3`, in which `1:` would be another node than `1`.
pub fn check_colons(path: &Path, rows: &[&Row]) -> Result<()> {
    let has_colon = |row: &&Row| row.cells.get(0).ends_with(b":") || row.cells.get(1) == b":";
    match rows.first().filter(|_| rows.iter().all(has_colon)) {
        Some(row) => Err(Error::at_line(
            path,
            row.line,
            format!("the node in {} has a colon after it; take the colons out", quote(row.text)),
        )),
        None => Ok(()),
    }
}

/// Refuses words between spaces that are more than two nodes, since a node's name may have spaces.
pub fn check_spaces(path: &Path, rows: &[&Row], columns: usize) -> Result<()> {
    let is_doubtful = |row: &&&Row| {
        let mut extras = row.cells.iter().take(columns).skip(2);
        row.cells.len() > 2 && row.cells.iter().take(2).any(is_text) && extras.any(is_text)
    };
    match rows.iter().find(is_doubtful) {
        Some(row) => Err(Error::at_line(
            path,
            row.line,
            format!(
                "{} may be two nodes and more (give --column 1,2 or others), a node and its neighbours (give --adjacency), \
                 or nodes with spaces in their names (save them with tabs between)",
                quote(row.text)
            ),
        )),
        None => Ok(()),
    }
}
