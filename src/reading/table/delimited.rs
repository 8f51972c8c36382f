//! Rows of text. Each must fit the dialect, since a shifted row would be misread.

use std::path::Path;

use super::cells::{Cells, Fault, Span, first_line};
use super::columns::{Rows, Wanted};
use super::dialect::{Comments, Order, shown};
use super::sample::Sample;
use super::skipped::{Reason, Skipped};
use super::sniff::{self, Proposal};
use super::{edges, quotes};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::Lines;
use crate::config::{Input, Quoting};

/// The bytes that a dialect is proposed from, and those past the first quote that may tell what quotes mean.
const SAMPLE: usize = 1 << 20;
const LOOK_AHEAD: usize = 64 << 20;

pub struct Delimited<'a> {
    path: &'a Path,
    lines: Lines,
    rows: Rows,
    is_ragged: bool,
    pub proposal: Proposal,
    /// The lines above the first row that have been used.
    pub written_header: Vec<u8>,
    cells: Cells,
}

impl<'a> Delimited<'a> {
    /// `None` if it has no rows at all.
    pub fn open(
        path: &'a Path,
        mut lines: Lines,
        given: &Input,
        wanted: Wanted,
        skipped: &mut Skipped,
    ) -> Result<Option<Self>> {
        let mut written_header = Vec::new();
        let mut skip_to = |lines: &mut Lines, end: u64, used: &[u64], comments: &Comments| {
            while lines.line < end && !lines.rest().is_empty() {
                let (line, (text, span)) = (lines.line, first_line(lines.rest()));
                if used.contains(&line) {
                    written_header.extend_from_slice(&lines.rest()[..span.len]);
                } else {
                    skipped.add(reason_above(text, comments), path, line, text);
                }
                lines.advance(span.len, span.lines)?;
            }
            Ok::<_, Error>(())
        };
        skip_to(&mut lines, 1 + u64::from(given.skip_lines.unwrap_or(0)), &[], &Comments::None)?;
        lines.hold_at_least(SAMPLE)?;
        let Some(proposal) = sniff::propose(path, Sample::of(&lines), given, wanted)? else { return Ok(None) };
        skip_to(&mut lines, proposal.first_line, &proposal.used_lines, &proposal.dialect.comments)?;
        if let Some((names, line)) = proposal.dialect.header.as_ref().filter(|_| proposal.is_header_guessed) {
            skipped.add(Reason::GuessedHeader, path, *line, &names.join(&b' '));
        }

        let (text, span) = first_line(lines.rest());
        if proposal.dialect.header.is_some() && is_rule(text) {
            skipped.add(Reason::Rule, path, lines.line, text);
            lines.advance(span.len, span.lines)?;
        }

        let mut table = Self {
            path,
            lines,
            is_ragged: given.ragged == Some(true),
            rows: wanted.rows,
            proposal,
            written_header,
            cells: Cells::default(),
        };
        // So that the log can say what the first quotes mean.
        if table.lines.rest().contains(&b'"') {
            table.quoting()?;
        }
        Ok(Some(table))
    }

    /// Hands `take` each row's first line, its cells and its text, and whether it is the last that has been read so far.
    pub fn read(
        mut self,
        skipped: &mut Skipped,
        mut take: impl FnMut(u64, &Cells, &[u8], bool) -> Result<()>,
    ) -> Result<()> {
        let path = self.path;
        // Lines without content wait for the next row. After the last they are only the file's end.
        let (mut blank, mut empty) = (Vec::new(), Vec::new());
        while !self.lines.rest().is_empty() {
            let cut = self.cut()?;
            let (dialect, rest) = (&self.proposal.dialect, Sample::of(&self.lines));
            let (line, text) = (rest.first_line, || first_line(rest.text).0);
            let after_mark = dialect.comments.after_mark(rest.text);
            if cut.is_err() {
                self.cells.cut_line(rest.text, &dialect.separator);
            }
            if after_mark.is_some_and(|after_mark| !dialect.is_row(after_mark, &self.cells)) {
                skipped.add(Reason::Comment, path, line, text());
                let span = first_line(rest.text).1;
                self.lines.advance(span.len, span.lines)?;
                continue;
            }
            let span = cut.map_err(|fault| self.misquoted(fault))?;
            if self.cells.is_void() {
                match self.cells.len() {
                    1 => extend(&mut blank, line),
                    _ if self.rows == Rows::Numbered => extend(&mut empty, line),
                    _ => skipped.add(Reason::EmptyRow, path, line, text()),
                }
            } else if let Some(order) = dialect.repeats_header(&self.cells) {
                if order == Order::Other {
                    let problem = "has the header's names in another order; give the joined files one by one";
                    return Err(Error::at_line(path, line, format!("{} {problem}", quote(text()))));
                }
                skipped.add(Reason::RepeatedHeader, path, line, text());
            } else if dialect.width.fits(&self.cells) || self.is_ragged {
                if !dialect.width.fits(&self.cells) {
                    skipped.add(Reason::Ragged, path, line, text());
                }
                if !blank.is_empty() || !empty.is_empty() {
                    blank.drain(..).flatten().for_each(|line| skipped.add(Reason::Blank, path, line, b""));
                    empty.drain(..).flatten().try_for_each(|line| take(line, &Cells::default(), b"", false))?;
                }
                let (written, later) = rest.text.split_at(span.len);
                take(line, &self.cells, written, later.trim_ascii_start().is_empty())?;
            } else {
                return Err(self.misshapen());
            }
            self.lines.advance(span.len, span.lines)?;
        }
        empty.into_iter().flatten().for_each(|line| skipped.add(Reason::EmptyRow, path, line, b""));
        Ok(())
    }

    /// Cuts the current row into `cells`.
    fn cut(&mut self) -> Result<std::result::Result<Span, Fault>> {
        let quoting = match self.proposal.dialect.quoting {
            Some(quoting) => quoting,
            None if first_line(self.lines.rest()).0.contains(&b'"') => {
                let (quoting, line) = (self.quoting()?, self.lines.line);
                tracing::info!(
                    "{}: line {line} has the first quote, and the quoting is {quoting}",
                    self.path.display()
                );
                quoting
            }
            None => Quoting::None,
        };
        loop {
            let cut = self.cells.cut(self.lines.rest(), &self.proposal.dialect.separator, quoting);
            let is_open = matches!(cut, Err(Fault::OpenQuote));
            if !is_open || !self.lines.hold_more()? {
                return Ok(cut);
            }
        }
    }

    /// Decides it, if that is still open.
    fn quoting(&mut self) -> Result<Quoting> {
        if let Some(quoting) = self.proposal.dialect.quoting {
            return Ok(quoting);
        }
        self.lines.hold_at_least(LOOK_AHEAD)?;
        let decided = quotes::decide(Sample::of(&self.lines), &self.proposal.dialect);
        let quoting = decided.map_err(|doubt| Error::at_line(self.path, doubt.line, doubt.problem))?;
        self.proposal.dialect.quoting = Some(quoting);
        Ok(quoting)
    }

    fn misquoted(&self, fault: Fault) -> Error {
        let rest = Sample::of(&self.lines);
        let text = quote(first_line(rest.text).0);
        let problem = match fault {
            Fault::OpenQuote => format!(
                "a quote opens in {text}, and is not closed within 256 MiB or the file; \
                 --quoting backslash reads \\\" as a quote, and --quoting none reads all quotes as text"
            ),
            Fault::TextAfterQuote => format!(
                "text follows a closing quote in the row that starts {text}; --quoting none reads quotes as text, \
                 --quoting backslash reads \\\" as a quote, and --quoting loose keeps the text"
            ),
        };
        Error::at_line(self.path, rest.first_line, problem)
    }

    fn misshapen(&self) -> Error {
        let (dialect, rest) = (&self.proposal.dialect, Sample::of(&self.lines));
        let text = first_line(rest.text).0;
        let mut advice = "quote any cell that holds the separator, or give --ragged to use such rows as they are, \
                          or --separator, --quoting, --comment or --skip-lines to read the file otherwise";
        if dialect.is_of_graph {
            if let Err(error) = edges::check_attributes(self.path, rest.first_line, text) {
                return error;
            }
            advice = "for a node and its neighbours on each line give --adjacency, \
                      to use such rows as they are --ragged, and else --separator, --quoting, --comment or --skip-lines";
        }
        let problem = format!(
            "the row has {} cell{}, but the table has {}, with separator {}: {}; {advice}",
            self.cells.len(),
            if self.cells.len() == 1 { "" } else { "s" },
            dialect.width.least,
            shown(&dialect.separator),
            quote(text)
        );
        Error::at_line(self.path, rest.first_line, problem)
    }
}

/// The line of dashes that Markdown and psql draw under a header.
fn is_rule(text: &[u8]) -> bool {
    text.iter().all(|byte| b"-+|: \t".contains(byte)) && memchr::memmem::find(text, b"---").is_some()
}

fn reason_above(text: &[u8], comments: &Comments) -> Reason {
    match comments.after_mark(text) {
        Some(_) => Reason::Comment,
        None if text.trim_ascii().is_empty() => Reason::Blank,
        None => Reason::Title,
    }
}

/// Adds a line to runs of lines.
fn extend(runs: &mut Vec<std::ops::Range<u64>>, line: u64) {
    match runs.last_mut() {
        Some(last) if last.end == line => last.end += 1,
        _ => runs.push(line..line + 1),
    }
}
