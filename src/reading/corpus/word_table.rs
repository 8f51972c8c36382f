//! A vocabulary as a table of words and counts, and reading such a table back.

use std::path::Path;

use super::Vocabulary;
use crate::basics::error::{Error, Result};
use crate::basics::files::table_writer::{Cell, ColumnKind, Heading, TableFormat, save_table};
use crate::basics::files::{self, as_text};
use crate::basics::stop::Stop;
use crate::config::description::Files;
use crate::reading::table::{Reader, Rows, Wanted};

const COLUMNS: [(&str, ColumnKind); 2] = [("word", ColumnKind::Text), ("count", ColumnKind::Count)];

/// Under a name that is not a table's, each word is written as it is, before a tab and its count.
pub fn save<'a>(path: &Path, mut entries: impl Iterator<Item = (&'a [u8], u64)>) -> Result<()> {
    if TableFormat::named_by(path).is_some() {
        return save_table(path, &COLUMNS, Heading::NotInTsv, |table| {
            entries.try_for_each(|(word, count)| table.add([Cell::Text(word), Cell::Count(count)]))
        });
    }
    files::replace_packed(path, |out| {
        let written =
            entries.try_for_each(|(word, count)| out.write_all(word).and_then(|()| writeln!(out, "\t{count}")));
        written.map_err(Error::io("write", path))
    })
}

pub fn from_parquet(path: &Path) -> Result<Vocabulary> {
    let (files, stop, mut list) = (Files::default(), Stop::default(), Vocabulary::default());
    let wanted = Wanted { names: &COLUMNS.map(|(name, _)| name), rows: Rows::Records };
    let mut reader = Reader::new(&files, wanted, &stop);
    reader.read(path, |row| {
        list.words.push(&row.cells[0]);
        list.counts.push(count(&row.cells[1]).ok_or_else(|| row.error("the count is not a whole number"))?);
        Ok(())
    })?;
    reader.finish()?;
    Ok(list)
}

/// The table, if `text` is just what [`save`] writes under this name. In any other list, quotes and apostrophes are letters.
pub fn from_text(path: &Path, text: &[u8]) -> Option<Vocabulary> {
    let format = TableFormat::named_by(path)?;
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(format.separator()).has_headers(format == TableFormat::Csv);
    let mut reader = reader.from_reader(text);
    let mut again = csv::WriterBuilder::new().delimiter(format.separator()).from_writer(Vec::new());
    if format == TableFormat::Csv {
        again.write_record(COLUMNS.map(|(name, _)| name)).ok()?;
    }
    let mut list = Vocabulary::default();
    for record in reader.byte_records() {
        let record = record.ok().filter(|record| record.len() == 2)?;
        let word = files::from_text(&record[0]);
        again.write_record([&as_text(word)[..], &record[1]]).ok()?;
        list.words.push(word);
        list.counts.push(count(&record[1])?);
    }
    let again = again.into_inner().ok()?;
    files::lines(&again).map(|(_, line)| line).eq(files::lines(text).map(|(_, line)| line)).then_some(list)
}

fn count(cell: &[u8]) -> Option<u64> {
    std::str::from_utf8(cell).ok()?.parse().ok()
}
