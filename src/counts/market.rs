//! Matrix Market files. `NAME.rows` and `NAME.columns` beside one hold its labels, one on each line.

use std::io::Write;
use std::path::Path;

use super::{Listed, Sparse, count};
use crate::error::quote;
use crate::words::Words;
use crate::{Error, Result, files};

const BANNER: &[u8] = b"%%matrixmarket";
const SIDES: [&str; 2] = ["rows", "columns"];
/// The most rows or columns of a matrix without labels, whose header is all that vouches for them.
const MAX_UNLABELLED: usize = 10_000_000;

pub(super) fn recognises(text: &[u8]) -> bool {
    text.trim_ascii_start().get(..BANNER.len()).is_some_and(|start| start.eq_ignore_ascii_case(BANNER))
}

pub(super) fn read(path: &Path, text: &[u8]) -> Result<Listed> {
    let mut lines = files::lines(text);
    let banner = String::from_utf8_lossy(lines.next().unwrap_or_default().1).to_lowercase();
    let (is_dense, is_pattern, is_symmetric) = match banner.split_whitespace().collect::<Vec<_>>()[1..] {
        [
            "matrix",
            layout @ ("coordinate" | "array"),
            field @ ("real" | "integer" | "unsigned-integer" | "pattern"),
            symmetry @ ("general" | "symmetric"),
        ] => (layout == "array", field == "pattern" && layout != "array", symmetry == "symmetric"),
        _ => return Err(Error::at_line(path, 1, "counts are a real, integer or pattern matrix, general or symmetric")),
    };
    let mut records =
        lines.filter(|(_, line)| line[0] != b'%').map(|(at, line)| (at, files::fields(line).collect::<Vec<_>>()));
    let whole = |field: &&[u8]| std::str::from_utf8(field).ok()?.parse::<usize>().ok();
    let (at, head) = records.next().unwrap_or((1, Vec::new()));
    let (height, width, promised) = match head.iter().map(whole).collect::<Option<Vec<_>>>().as_deref() {
        Some(&[height, width, len]) if !is_dense && (height == width || !is_symmetric) => (height, width, len),
        Some(&[side, other]) if is_dense && is_symmetric && side == other => {
            (side, side, side.saturating_mul(side.saturating_add(1)) / 2)
        }
        Some(&[height, width]) if is_dense && !is_symmetric => (height, width, height.saturating_mul(width)),
        _ => return Err(Error::at_line(path, at, "expected the numbers of rows, of columns and of entries")),
    };
    let (words, labels) = (labels(path, SIDES[0], height)?, labels(path, SIDES[1], width)?);

    let mut in_order =
        (0..width).flat_map(|column| (if is_symmetric { column } else { 0 }..height).map(move |row| (row, column)));
    let (mut cells, mut listed) = (Vec::new(), 0);
    for (at, fields) in records {
        let index = |field, len: usize| whole(field)?.checked_sub(1).filter(|&index| index < len);
        let cell = match &fields[..] {
            [value] if is_dense => in_order.next().map(|place| (place, *value)),
            [row, column] if is_pattern => index(row, height).zip(index(column, width)).map(|place| (place, &b"1"[..])),
            [row, column, value] if !is_dense => {
                index(row, height).zip(index(column, width)).map(|place| (place, *value))
            }
            _ => None,
        };
        let wrong = || {
            Error::at_line(
                path,
                at,
                format!("{} is not an entry of a {height} × {width} matrix", quote(fields.join(&b' '))),
            )
        };
        let ((row, column), value) = cell.ok_or_else(wrong)?;
        let value = count(value, path, at)?;
        cells.push((row as u32, column as u32, value));
        cells.extend((is_symmetric && row != column).then_some((column as u32, row as u32, value)));
        listed += 1;
    }
    if listed != promised {
        return Err(Error::format(path, format!("the header promises {promised} entries, but there are {listed}")));
    }
    Ok(Listed { words, labels, cells })
}

fn labels(matrix: &Path, side: &str, len: usize) -> Result<Words> {
    let path = matrix.with_added_extension(side);
    if path.exists() {
        let labels: Words =
            files::lines(&files::read_decoded(&path, "a list of labels", 4096)?).map(|(_, line)| line).collect();
        let problem = format!("it has {} labels, but the matrix has {len} {side}", labels.len());
        if labels.len() == len { Ok(labels) } else { Err(Error::format(&path, problem)) }
    } else if len <= MAX_UNLABELLED {
        tracing::warn!("there is no {}, so the {side} are numbered from 1", path.display());
        Ok((1..=len).map(|number| number.to_string()).collect())
    } else {
        Err(Error::format(matrix, format!("more than {MAX_UNLABELLED} {side} need their labels in {}", path.display())))
    }
}

/// Writes the rows that `labels[0]` names.
pub fn write(path: &Path, matrix: &Sparse, labels: [&Words; 2]) -> Result<()> {
    labels.iter().try_for_each(|labels| labels.refuse(b"\r\n", "a line break"))?;
    let (fail, height) = (Error::io("write", path), labels[0].len());
    let encode = |rows: std::ops::Range<usize>| {
        let mut text = Vec::new();
        for row in rows.take_while(|&row| row < height) {
            matrix.row(row).for_each(|(column, value)| {
                writeln!(text, "{} {} {value}", row + 1, column + 1).expect("writing to memory cannot fail")
            });
        }
        text
    };
    files::replace(path, |out| {
        let len: usize = (0..height).map(|row| matrix.row(row).len()).sum();
        writeln!(out, "%%MatrixMarket matrix coordinate real general\n{height} {} {len}", matrix.width())
            .map_err(fail)?;
        matrix.stream(encode, |text| out.write_all(&text).map_err(fail))?;
        SIDES.iter().zip(labels).try_for_each(|(side, labels)| labels.save(&path.with_added_extension(side)))
    })
}
