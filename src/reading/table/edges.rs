//! The layout of an edge list, which may have titles and comments, and may lack a header.

use std::path::Path;

use super::Layout;
use super::header::{self, listed, separators, usual_width};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::table::{Line, Separator, Table, number};

const LINES: usize = 200;
/// Further down, `u v` or `head tail` is an edge.
const HEADINGS: usize = 3;
/// What people call the columns, in lower case and without spaces or underscores.
const SOURCES: [&str; 12] =
    ["source", "src", "from", "head", "node1", "id1", "u", "start", "fromnodeid", "sourceid", "fromid", "nodea"];
const TARGETS: [&str; 14] = [
    "target",
    "dst",
    "to",
    "tail",
    "node2",
    "id2",
    "v",
    "end",
    "tonodeid",
    "targetid",
    "toid",
    "nodeb",
    "dest",
    "destination",
];
const WEIGHTS: [&str; 2] = ["weight", "weights"];

pub(super) fn is_comment(text: &[u8]) -> bool {
    text.starts_with(b"#") || text.starts_with(b"%")
}

fn is_number(cell: &[u8]) -> bool {
    number(&String::from_utf8_lossy(cell)).is_some()
}

fn named(header: &[Vec<u8>], names: &[&str]) -> Option<usize> {
    let plain = |cell: &Vec<u8>| String::from_utf8_lossy(cell).to_lowercase().replace([' ', '_'], "");
    header.iter().position(|cell| names.contains(&plain(cell).as_str()))
}

/// The columns of the nodes and of any weight, by their names or else by their order.
pub(super) fn columns(path: &Path, header: &[Vec<u8>], weighted: bool) -> Result<Vec<usize>> {
    // pandas and R write the rows' numbers first, under no name.
    let first = usize::from(header.first().is_some_and(Vec::is_empty));
    let mut columns = match (named(header, &SOURCES), named(header, &TARGETS)) {
        (Some(source), Some(target)) => vec![source, target],
        _ if header.len() == first + 2 + usize::from(weighted) || named(header, &WEIGHTS) == Some(first + 2) => {
            vec![first, first + 1]
        }
        _ => Vec::new(),
    };
    let mut others = (first..header.len()).filter(|at| !columns.contains(at));
    let weight = named(header, &WEIGHTS).or(others.next().filter(|_| others.next().is_none()));
    if columns.is_empty() || weighted && weight.is_none() {
        let wanted = if weighted { "SOURCE,TARGET,WEIGHT" } else { "SOURCE,TARGET" };
        return Err(Error::format(
            path,
            format!("the columns are {}; choose among them with --column {wanted}", listed(header)),
        ));
    }
    if !weighted && named(header, &WEIGHTS).is_some() {
        tracing::warn!("{}: the weights are not used without --weighted", path.display());
    }
    columns.extend(weight.filter(|_| weighted));
    Ok(columns)
}

/// Whether nearly all lines are two tokens, or two and a number.
pub fn looks_like_edges(start: &Table) -> bool {
    let lines: Vec<&Line> = start.lines.iter().filter(|line| !is_comment(line.text)).take(LINES).collect();
    separators().any(|separator| {
        let is_edge = |line: &&&Line| {
            let cells = line.cells(separator);
            let are_tokens = cells.iter().all(|cell| !cell.contains(&b' '));
            are_tokens && (cells.len() == 2 || cells.len() == 3 && is_number(&cells[2]))
        };
        lines.len() >= 10 && 10 * lines.iter().filter(is_edge).count() >= 9 * lines.len()
    })
}

pub(super) fn find(path: &Path, start: &Table, weighted: bool) -> Result<Layout> {
    let mut lines: Vec<Line> = start.lines.iter().copied().filter(|line| !is_comment(line.text)).take(LINES).collect();
    let is_matrix = start.lines[0].text.starts_with(b"%%MatrixMarket");
    if is_matrix && !lines.is_empty() {
        // Its first row is its size.
        lines.remove(0);
    }
    if let Some(line) = lines.iter().find(|line| line.text.ends_with(b"}") && !line.text.ends_with(b"{}")) {
        let advice = "write it with data=False, or with write_weighted_edgelist";
        return Err(Error::at_line(path, line.number, format!("this edge has networkx's attributes; {advice}")));
    }
    let cuts_most = |&separator: &Separator| {
        let (width, count) = usual_width(&lines, separator);
        // Between spaces, a comma is a decimal one.
        let has_decimals = separator == Separator::Byte(b',')
            && width == 2
            && {
                let is_weighted_edge = |line: &&Line| matches!(&line.cells(Separator::WhiteSpace)[..], [_, _, last] if last.contains(&b',') && is_number(last));
                2 * lines.iter().filter(is_weighted_edge).count() > lines.len()
            };
        width > 1 && 2 * count > lines.len() && !has_decimals
    };
    let Some(separator) = separators().find(cuts_most) else {
        return Err(Error::format(
            path,
            "this is not an edge list: most lines must have two nodes, and the same number of cells",
        ));
    };
    let width = usual_width(&lines, separator).0;
    let rows: Vec<(Line, Vec<Vec<u8>>)> = lines.iter().map(|&line| (line, line.cells(separator))).collect();

    // A title or a header has the wrong width, or text where the later rows all have numbers.
    let later = &rows[rows.len() / 2..];
    let is_numeric =
        |column: &usize| later.iter().all(|(_, cells)| cells.get(*column).is_none_or(|cell| is_number(cell)));
    let numeric: Vec<usize> = (0..width).filter(is_numeric).collect();
    let has_names = |cells: &[Vec<u8>]| named(cells, &SOURCES).and(named(cells, &TARGETS)).is_some();
    let is_edge = |cells: &[Vec<u8>]| {
        cells.len() == width
            && !has_names(cells)
            && !cells[0].is_empty()
            && numeric.iter().all(|&column| is_number(&cells[column]))
    };
    let after_names = rows.iter().take(HEADINGS).position(|(_, cells)| has_names(cells)).map(|header| header + 1);
    let first = after_names.or_else(|| rows.iter().position(|(_, cells)| is_edge(cells)));
    let first = first.filter(|&first| first < rows.len()).ok_or_else(|| Error::format(path, "there are no edges"))?;
    let first_line = rows[first].0.number;
    let above = start.lines.iter().rev().find(|line| line.number < first_line).filter(|_| !is_matrix);
    let header = above.map(|&line| (line, header::cells(line, separator)));
    let header = header.filter(|(line, cells)| cells.len() == width && (!is_comment(line.text) || has_names(cells)));
    for (line, cells) in &rows[..first] {
        if has_names(cells) {
            tracing::info!("{}: line {} is its header", path.display(), line.number);
        } else {
            tracing::warn!(
                "{}, line {}: {} is taken as a heading, not as an edge",
                path.display(),
                line.number,
                quote(line.text)
            );
        }
    }

    let header = header.map(|(_, cells)| cells);
    let columns = match &header {
        Some(header) => columns(path, header, weighted)?,
        None if weighted && width < 3 => {
            return Err(Error::format(path, "the edges have no third column for weighted"));
        }
        None => (0..2 + usize::from(weighted)).collect(),
    };
    if header.is_none() && width > columns.len() && !rows[first].0.text.ends_with(b"{}") {
        tracing::warn!(
            "{}: only the first {} of {width} columns are used; --weighted takes the third, and --column 2,3 other nodes",
            path.display(),
            columns.len()
        );
    }
    Ok(Layout { separator, lines_before: first_line - 1, header, width, columns })
}
