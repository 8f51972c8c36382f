//! A vocabulary as a table of words and counts, and reading such a table back.

use std::path::Path;

use super::Vocabulary;
use crate::basics::error::Result;
use crate::basics::files::{self, Cell, Column, ColumnKind, TableFormat, save_table_as};

const COLUMNS: [Column; 2] = [("word", ColumnKind::Text), ("count", ColumnKind::Count)];

/// Under a name that is not a table's, each word is written as it is, before a tab and its count.
pub fn save<'a>(path: &Path, mut entries: impl Iterator<Item = (&'a [u8], u64)>) -> Result<u64> {
    let format = match TableFormat::of_output(path)? {
        Some(TableFormat::Tsv) => TableFormat::BareTsv,
        named => named.unwrap_or(TableFormat::Printed),
    };
    save_table_as(path, format, &COLUMNS, |table| {
        entries.try_for_each(|(word, count)| table.add(&[Cell::Text(word), Cell::Integer(count.into())]))
    })
}

/// The table, if `text` is just what [`save`] writes under this name. In any other list, quotes and apostrophes are letters.
pub fn from_text(path: &Path, text: &[u8]) -> Option<Vocabulary> {
    let format = TableFormat::named_by(path)?;
    let separator = if format == TableFormat::Csv { b',' } else { b'\t' };
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(text);
    let mut again = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    let mut list = Vocabulary::default();
    for (at, record) in reader.byte_records().enumerate() {
        let record = record.ok().filter(|record| record.len() == 2)?;
        again.write_record(&record).ok()?;
        if at == 0 && record == COLUMNS.map(|(name, _)| name)[..] {
            continue;
        }
        let is_guarded = matches!(format, TableFormat::Csv | TableFormat::Tsv);
        let word = if is_guarded { files::from_text(&record[0]) } else { &record[0] };
        if is_guarded && word == &record[0] && files::as_text(word) != word {
            return None;
        }
        list.words.push(word);
        list.counts.push(std::str::from_utf8(&record[1]).ok()?.parse().ok()?);
    }
    let again = again.into_inner().ok()?;
    files::lines(&again).map(|(_, line)| line).eq(files::lines(text).map(|(_, line)| line)).then_some(list)
}
