//! The one route from files, pipes and frames to texts with their ids and labels.

use std::io::Write;

use super::{labels, trec};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{LONGEST_RECORD, Lines};
use crate::basics::frame::{BETWEEN_ELEMENTS, CellKind};
use crate::basics::words::Words;
use crate::config::{Config, DocumentKind};
use crate::reading::faults::{self, Faults, Tally};
use crate::reading::source::Source;
use crate::reading::table::{self, Layout, Row, Rows, Wanted};

/// What each thread gets at once.
const BYTES_AT_ONCE: usize = 1 << 20;
const RECORDS_AT_ONCE: usize = 1 << 14;

/// Some consecutive lines or rows of one source.
#[derive(Default)]
pub struct Records {
    /// The place of each among the lines or rows of its file, from 1.
    pub numbers: Vec<u64>,
    /// What its id field holds, or else its number, after its file's name if there are several files. An id is empty
    /// where a line goes on with the document before it.
    pub ids: Words,
    /// As they are written, with any labels among their words.
    pub texts: Words,
    /// Those of its label column, with [`labels::BETWEEN_LABELS`] between them.
    pub labels: Words,
    /// The rows as they are written, if the config keeps those. A line is its text.
    pub rows: Words,
    pub layout: Layout,
}

impl Records {
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// The first texts, as lines.
    pub fn start(&self) -> Vec<u8> {
        self.texts.iter().take(200).collect::<Vec<_>>().join(&b'\n')
    }
}

/// The text's column, and then those of its labels and its id, if it has them.
pub(super) fn column_names<'a>(config: &'a Config, field: &'a str) -> Vec<&'a str> {
    let others = [&config.input.label, &config.input.id_field].into_iter().flatten().map(String::as_str);
    [field].into_iter().chain(others).collect()
}

/// Hands on the records of the sources in order, a few megabytes at a time. A blank line is one only for a classifier.
pub fn read(config: &Config, sources: &[Source], mut take: impl FnMut(&Source, &Records) -> Result<()>) -> Result<()> {
    let records = Records::default();
    let mut batch = Batch { config, has_several_files: sources.len() > 1, records, id: Vec::new(), take: &mut take };
    let Some(field) = config.input.field() else {
        let mut faults = Faults::new(config);
        sources.iter().try_for_each(|source| batch.read_lines(source, &mut faults))?;
        faults::warn(config, faults.finish()?);
        return Ok(());
    };
    let names = column_names(config, field);
    let rows = if names.len() > 1 { Rows::Identified } else { Rows::Numbered };
    let mut reader = table::Reader::new(config, Wanted { names: &names, rows });
    for source in sources {
        reader.read(source, |row| batch.add_row(source, row))?;
        batch.hand_on(source)?;
        // A table without rows still has its columns.
        if config.provenance.keeps_whole_rows && reader.layout != Layout::Lines {
            (batch.take)(source, &Records { layout: reader.layout.clone(), ..Records::default() })?;
        }
    }
    reader.finish()
}

struct Batch<'a> {
    config: &'a Config,
    has_several_files: bool,
    records: Records,
    /// That of the next record.
    id: Vec<u8>,
    take: &'a mut dyn FnMut(&Source, &Records) -> Result<()>,
}

impl Batch<'_> {
    fn read_lines(&mut self, source: &Source, faults: &mut Faults) -> Result<()> {
        let settings = &self.config.settings;
        let file = super::open(source, self.config)?;
        let was_decoded = file.was_decoded;
        let mut lines = Lines::new(file, LONGEST_RECORD);
        let (mut paragraphs, mut is_in_paragraph, mut has_document) = (0, false, false);
        while let Some(block) = lines.next_block()? {
            faults.add(source.name(), Tally::of(&block.text, was_decoded))?;
            for (number, line) in block.every_line() {
                let was_in_paragraph = is_in_paragraph;
                is_in_paragraph = !line.trim_ascii().is_empty();
                let (mut text, without_tags) = (line, &mut Vec::new());
                match settings.documents {
                    _ if !is_in_paragraph && !settings.model.has_labels() => continue,
                    DocumentKind::Paragraph if was_in_paragraph => {}
                    DocumentKind::Paragraph => {
                        paragraphs += 1;
                        self.number(source, paragraphs);
                    }
                    DocumentKind::Tagged => text = self.take_tag(source, number, line)?,
                    DocumentKind::Trec => {
                        let id;
                        (id, *without_tags) = trec::parts_of(line);
                        has_document |= !id.is_empty();
                        if !has_document {
                            continue;
                        }
                        self.id.extend_from_slice(id);
                        text = without_tags;
                    }
                    DocumentKind::Line | DocumentKind::File => self.number(source, number),
                }
                self.add(source, number, text, b"", CellKind::Untyped)?;
            }
            if source.is_live {
                self.hand_on(source)?;
            }
        }
        faults.end_file(source.name())?;
        self.hand_on(source)
    }

    fn number(&mut self, source: &Source, number: u64) {
        if self.has_several_files {
            self.id.extend(source.label.bytes().chain([b':']));
        }
        // Writing to memory cannot fail.
        let _ = write!(self.id, "{number}");
    }

    /// Returns the text after it.
    fn take_tag<'l>(&mut self, source: &Source, number: u64, line: &'l [u8]) -> Result<&'l [u8]> {
        let (tag, text) = line.split_at(line.iter().position(|&byte| byte == b'\t').unwrap_or(0));
        if tag.trim_ascii().is_empty() {
            let problem = format!("expected an id, a tab and the text, but found {}", quote(line.trim_ascii()));
            return Err(Error::at_line(source.name(), number, problem));
        }
        self.id.extend_from_slice(tag.trim_ascii());
        Ok(text)
    }

    fn add_row(&mut self, source: &Source, row: &Row) -> Result<()> {
        let Config { input, settings, provenance, .. } = self.config;
        if provenance.keeps_whole_rows {
            if self.records.rows.is_empty() {
                self.records.layout = row.layout.clone();
            }
            self.records.rows.push(&row.whole);
        }
        let last = row.cells.len() - 1;
        match &input.id_field {
            Some(name) if row.cells[last].is_empty() || row.kinds[last] == CellKind::List => {
                return Err(
                    row.error(format!("the id {} is empty or a list, but must be text or a number", quote(name)))
                );
            }
            Some(_) => self.id.extend_from_slice(&row.cells[last]),
            None if settings.documents != DocumentKind::File => self.number(source, row.ordinal),
            None if row.has_earlier => {}
            None => self.id.extend(source.label.bytes()),
        }
        let labels = if input.label.is_some() { labels::of_cell(row, 1, input)? } else { Vec::new() };
        let kind = if input.id_field.is_some() { row.kinds[last] } else { CellKind::Untyped };
        match row.kinds[0] {
            CellKind::List => self.add(source, row.ordinal, &as_tokens(&row.cells[0]), &labels, kind)?,
            _ => self.add(source, row.ordinal, &row.cells[0], &labels, kind)?,
        }
        if source.is_live && row.is_last_so_far { self.hand_on(source) } else { Ok(()) }
    }

    fn add(&mut self, source: &Source, number: u64, text: &[u8], labels: &[u8], id_kind: CellKind) -> Result<()> {
        let records = &mut self.records;
        records.ids.expect(id_kind);
        records.numbers.push(number);
        records.ids.push(&self.id);
        self.id.clear();
        records.texts.push(text);
        records.labels.push(labels);
        let threads = rayon::current_num_threads();
        let bytes = [&records.texts, &records.ids, &records.labels, &records.rows].map(Words::bytes_held);
        let is_full =
            records.len() >= threads * RECORDS_AT_ONCE || bytes.iter().sum::<usize>() >= threads * BYTES_AT_ONCE;
        if is_full { self.hand_on(source) } else { Ok(()) }
    }

    fn hand_on(&mut self, source: &Source) -> Result<()> {
        self.config.run.stop.check()?;
        let records = std::mem::take(&mut self.records);
        if records.len() > 0 { (self.take)(source, &records) } else { Ok(()) }
    }
}

/// Each element of a list is a token.
fn as_tokens(list: &[u8]) -> Vec<u8> {
    let token = |element| crate::basics::files::fields(element).collect::<Vec<_>>().join(&b'_');
    list.split(|&byte| byte == BETWEEN_ELEMENTS).map(token).collect::<Vec<_>>().join(&b' ')
}
