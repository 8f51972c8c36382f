//! Whether quotes hold cells together or are text. Much TSV quotes nothing, and only its rows can tell.

use super::cells::{Cells, Fault, first_line};
use super::columns::listed;
use super::dialect::Dialect;
use super::sample::Sample;
use crate::config::Quoting;

/// A row that fits with quoting and without.
pub struct Doubt {
    pub line: u64,
    pub problem: String,
}

/// Goes by the first row that only one of the two readings fits. No row before `sample` has a quote.
pub fn decide(sample: Sample, dialect: &Dialect) -> Result<Quoting, Doubt> {
    let Dialect { separator, width, comments, .. } = dialect;
    let (mut rest, mut line) = (sample.text, sample.first_line);
    let (mut plain, mut quoted) = (Cells::default(), Cells::default());
    let (mut doubt, mut has_bare_quote, mut has_doubled_quote) = (None, false, false);
    let mut has_passed_a_quote = false;
    while !rest.is_empty() {
        let (text, mut span) = first_line(rest);
        if text.contains(&b'"') {
            let cut = quoted.cut(rest, separator, Quoting::Double);
            if matches!(cut, Err(Fault::OpenQuote)) && !sample.is_whole && has_passed_a_quote {
                break;
            }
            has_passed_a_quote = true;
            let row = cut.ok().filter(|_| width.fits(&quoted));
            let fit_as_lines = lines_fit(&rest[..row.unwrap_or(span).len], dialect, &mut plain);
            plain.cut_line(rest, separator);
            let cells = if row.is_some() { &quoted } else { &plain };
            match (row, fit_as_lines) {
                _ if comments.after_mark(text).is_some_and(|after_mark| !dialect.is_row(after_mark, cells)) => {}
                (None, true) => {
                    let is_escaped = quoted.cut(rest, separator, Quoting::Backslash).is_ok() && width.fits(&quoted);
                    let doubt = || Doubt { line, problem: both(Quoting::Backslash, &quoted, &plain) };
                    return if is_escaped { Err(doubt()) } else { Ok(Quoting::None) };
                }
                (_, false) => return Ok(Quoting::Double),
                (Some(row), true) => {
                    let count =
                        |cells: &mut dyn Iterator<Item = &[u8]>| cells.filter(|cell| cell.contains(&b'"')).count();
                    let bare = count(&mut quoted.unquoted());
                    has_bare_quote |= bare > 0;
                    has_doubled_quote |= count(&mut quoted.iter()) > bare;
                    if row.lines > 1 && doubt.is_none() {
                        doubt = Some(Doubt { line, problem: both(Quoting::Double, &quoted, &plain) });
                    }
                    span = row;
                }
            }
        }
        rest = &rest[span.len..];
        line += span.lines;
    }
    // A program that quotes leaves no quote bare, and nothing else doubles them.
    match (has_bare_quote, has_doubled_quote, doubt) {
        (false, true, _) => Ok(Quoting::Double),
        (_, _, Some(doubt)) => Err(doubt),
        (true, false, None) => Ok(Quoting::None),
        (_, _, None) => Ok(Quoting::Double),
    }
}

fn lines_fit(mut text: &[u8], dialect: &Dialect, cells: &mut Cells) -> bool {
    while !text.is_empty() {
        text = &text[cells.cut_line(text, &dialect.separator).len..];
        if !dialect.width.fits(cells) && !cells.is_void() {
            return false;
        }
    }
    true
}

fn both(quoting: Quoting, quoted: &Cells, plain: &Cells) -> String {
    let [quoted, plain] = [quoted, plain].map(|cells| listed(&cells.names()));
    format!(
        "two readings fit, so choose one: with --quoting {quoting}, the row has the cells {quoted}; \
         with --quoting none, each line is a row, and this one has {plain}"
    )
}
