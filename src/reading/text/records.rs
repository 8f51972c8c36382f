//! Texts with their labels, from lines, JSON Lines or a table.

use std::path::Path;

use rayon::ThreadPool;
use rayon::prelude::*;

use super::split::is_space;
use super::{Source, json};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, Input, LineBlocks, foreign};
use crate::basics::random::{Key, Purpose};
use crate::basics::stop::Stop;
use crate::config::Description;
use crate::config::description::{Content, Labelling};
use crate::reading::table::{self, Rows, Wanted};

/// Bytes of a table that are handed on at once.
const BLOCK: usize = 4 << 20;

/// A line or a row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    /// Its place among the lines or rows of its file, from 1.
    pub number: u64,
    /// What its id field holds, if one is asked for.
    pub id: Option<Vec<u8>>,
    /// Without their prefix, and each once.
    pub labels: Vec<Vec<u8>>,
    /// Its words between single spaces, without the labels.
    pub text: Vec<u8>,
}

/// What stands between white space. fastText counts a zero byte as such.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| is_space(byte) || byte == 0).filter(|word| !word.is_empty())
}

impl Record {
    fn new(number: u64, line: &[u8], labelling: &Labelling) -> Self {
        let mut record = Self { number, text: Vec::with_capacity(line.len()), ..Self::default() };
        // Files joined by `cat` keep their byte order marks.
        let unmarked = line.strip_prefix("\u{feff}".as_bytes());
        let prefix = labelling.label_prefix.as_bytes();
        for word in words(unmarked.filter(|rest| rest.starts_with(prefix)).unwrap_or(line)) {
            match word.strip_prefix(prefix) {
                Some(label) if labelling.label.is_none() => record.add_label(label),
                Some(_) => {}
                None => {
                    record.text.extend_from_slice(word);
                    record.text.push(b' ');
                }
            }
        }
        record.text.pop();
        record
    }

    fn add_label(&mut self, label: &[u8]) {
        if !label.is_empty() && !self.labels.iter().any(|own| own == label) {
            self.labels.push(label.to_vec());
        }
    }

    fn add_cell(&mut self, cell: &[u8], labelling: &Labelling) {
        let cell = String::from_utf8_lossy(cell);
        let separator = labelling.label_separator.as_deref().unwrap_or("\n");
        let parts = cell.lines().flat_map(|line| line.split(separator));
        for label in parts.flat_map(|part| part.split(&labelling.label_prefix)) {
            self.add_label(label.trim().as_bytes());
        }
    }

    /// It goes by the text alone, so that no copy of a held-out text is trained on.
    pub fn is_held_out(&self, share: f64) -> bool {
        share > 0.0 && Key::new(0, Purpose::Name).with_name(&self.text).fraction() < share
    }
}

/// Reads files as the [`Description`] of a classifier's corpus says.
pub struct Records<'a> {
    pub description: &'a Description,
    pub labelling: &'a Labelling,
    pub id_field: Option<&'a str>,
    pub stop: &'a Stop,
}

impl Records<'_> {
    /// Hands on every line or row in order, blank ones too, some megabytes at a time. Lines are parsed on `pool`, or
    /// else on the current one.
    pub fn read(
        &self,
        sources: &[Source],
        pool: Option<&ThreadPool>,
        mut take: impl FnMut(&Source, Vec<Record>) -> Result<()>,
    ) -> Result<()> {
        if let Content::Column(table) = &self.description.content {
            return self.read_tables(sources, &table.column, take);
        }
        let encoding = self.description.files.encoding.as_deref();
        for source in sources {
            let input = Input::open_as(source.path(), encoding.map(files::encoding).transpose()?)?.without_mark()?;
            if foreign::is_parquet(&input.start) {
                return Err(Error::format(source.name(), "this is a Parquet table; name its text with --column"));
            }
            foreign::check_text(source.name(), &input.start, "a file of texts")?;
            let (was_decoded, mut faults) = (input.was_decoded, 0);
            let mut blocks = LineBlocks::new(input);
            while let Some(block) = blocks.next()? {
                self.stop.check()?;
                faults += files::invalid_sequences(&block.text, was_decoded);
                let record = |(at, line)| self.of_line(source.name(), block.first_line + at as u64, line);
                let parse = || block.every_line().into_par_iter().enumerate().map(record).collect::<Vec<_>>();
                let records = pool.map_or_else(parse, |pool| pool.install(parse));
                take(source, records.into_iter().collect::<Result<_>>()?)?;
            }
            if faults > 0 {
                files::warn_of_invalid_bytes(faults, encoding, source.name().display());
            }
        }
        Ok(())
    }

    fn of_line(&self, path: &Path, number: u64, line: &[u8]) -> Result<Record> {
        let Some(text_field) = self.description.json_field().filter(|_| !line.trim_ascii().is_empty()) else {
            return Ok(Record::new(number, line, self.labelling));
        };
        let mut fields = json::Fields::parse(line, path, number)?;
        let mut record = Record::new(number, &fields.text(text_field)?, self.labelling);
        if let Some(label_field) = &self.labelling.label {
            fields.labels(label_field)?.iter().for_each(|cell| record.add_cell(cell.as_bytes(), self.labelling));
        }
        record.id = self.id_field.map(|field| fields.id(field)).transpose()?;
        Ok(record)
    }

    fn read_tables(
        &self,
        sources: &[Source],
        column: &str,
        mut take: impl FnMut(&Source, Vec<Record>) -> Result<()>,
    ) -> Result<()> {
        let label = self.labelling.label.as_deref();
        let names: Vec<&str> = [Some(column), label, self.id_field].into_iter().flatten().collect();
        let rows = if names.len() > 1 { Rows::Identified } else { Rows::Numbered };
        let mut reader = table::Reader::new(&self.description.files, Wanted { names: &names, rows }, self.stop);
        for source in sources {
            let (mut records, mut bytes, mut number) = (Vec::new(), 0, 0);
            reader.read(source.path(), |row| {
                number += 1;
                let mut record = Record::new(number, &row.cells[0], self.labelling);
                if label.is_some() {
                    record.add_cell(&row.cells[1], self.labelling);
                }
                record.id = self.id_field.and(row.cells.last().cloned());
                bytes += size_of::<Record>() + record.text.len();
                records.push(record);
                if bytes < BLOCK {
                    return Ok(());
                }
                bytes = 0;
                take(source, std::mem::take(&mut records))
            })?;
            take(source, records)?;
        }
        reader.finish()
    }

    /// As [`read`](Self::read), with only the records that have a text and a label. It warns of the others.
    pub fn read_labelled(&self, sources: &[Source], mut take: impl FnMut(Vec<Record>) -> Result<()>) -> Result<()> {
        // How many were skipped, and where the first is.
        let (mut unlabelled, mut empty) = ((0u64, None), (0u64, None));
        let mut has_labels = false;
        let noun = if matches!(self.description.content, Content::Column(_)) { "row" } else { "line" };
        self.read(sources, None, |source, mut records| {
            records.retain(|record| {
                has_labels |= !record.labels.is_empty();
                let (count, first) = match (record.labels.is_empty(), record.text.is_empty()) {
                    (false, false) => return true,
                    (true, true) => return false,
                    (true, false) => &mut unlabelled,
                    (false, true) => &mut empty,
                };
                *count += 1;
                first.get_or_insert_with(|| format!("{noun} {} of {}", record.number, source.name().display()));
                false
            });
            take(records)
        })?;
        if !has_labels {
            return Err(Error::format(sources[0].name(), self.why_no_labels()));
        }
        for ((count, first), lack) in [(unlabelled, "a label"), (empty, "a text")] {
            if let Some(first) = first {
                tracing::warn!("skipped {count} of the {noun}s, which lack {lack}; the first is {first}");
            }
        }
        Ok(())
    }

    fn why_no_labels(&self) -> String {
        match &self.labelling.label {
            Some(label) => format!("there are no labels: {} is empty throughout", quote(label)),
            None => format!(
                "there are no labels: no word starts with {}; for a table give --column TEXT --label COLUMN, \
                 and for JSON Lines --json-field TEXT --label FIELD",
                self.labelling.label_prefix
            ),
        }
    }
}
