//! A vocabulary as a table of words and counts, and reading such a table back.

use std::path::Path;

use super::Vocabulary;
use crate::basics::error::Result;
use crate::basics::files::{self, Cell, Column, ColumnKind, Opened, TableFormat, save_table_as};
use crate::basics::words::Words;
use crate::config::Config;
use crate::reading::table::{self, Reader, Row, Rows, Wanted, small};

const NAMES: [&str; 2] = ["word", "count"];
const COLUMNS: [Column; 2] = [(NAMES[0], ColumnKind::Text), (NAMES[1], ColumnKind::Count)];

/// Under a name that is not a table's, each word is written as it is, before a tab and its count.
pub fn save(path: &Path, words: &Words, counts: &[u64]) -> Result<u64> {
    let format = match TableFormat::of_output(path)? {
        Some(TableFormat::Tsv) => TableFormat::BareTsv,
        named => named.unwrap_or(TableFormat::Printed),
    };
    save_table_as(path, format, &COLUMNS, |table| {
        (0..words.len()).try_for_each(|id| table.add(&[words.cell(id), Cell::Integer(counts[id].into())]))
    })
}

/// The words of a table that has the columns of [`save`], or that is just what it writes under this name. In any other
/// list, quotes and apostrophes are letters.
pub fn from_text(path: &Path, text: &[u8]) -> Option<Vocabulary> {
    let format = TableFormat::named_by(path);
    if table::has_header(text, &NAMES) {
        with_header(path, text, matches!(format, Some(TableFormat::Csv | TableFormat::Tsv)))
    } else if format == Some(TableFormat::Tsv) {
        without_header(text)
    } else {
        None
    }
}

fn with_header(path: &Path, text: &[u8], is_guarded: bool) -> Option<Vocabulary> {
    let mut config = Config::default();
    // A word may start with #, and need not be valid UTF-8.
    config.input.comment = Some("none".into());
    config.input.encoding = Some("utf-8".into());
    let mut reader = Reader::new(&config, Wanted { names: &NAMES, rows: Rows::Records });
    let mut list = Vocabulary::default();
    let add = |row: &Row| {
        let count = small::number(&String::from_utf8_lossy(&row.cells[1]));
        let count = count.filter(|count| *count >= 0.0 && count.fract() == 0.0).ok_or_else(|| row.error("no count"))?;
        list.words.push(if is_guarded { files::from_text(&row.cells[0]) } else { &row.cells[0] });
        list.counts.push(count as u64);
        Ok(())
    };
    reader.read_opened(path, Opened::of_text(path, text.to_vec()), add).ok()?;
    reader.finish().ok()?;
    Some(list)
}

fn without_header(text: &[u8]) -> Option<Vocabulary> {
    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').has_headers(false).from_reader(text);
    let mut again = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    let mut list = Vocabulary::default();
    for record in reader.byte_records() {
        let record = record.ok().filter(|record| record.len() == 2)?;
        let word = files::from_text(&record[0]);
        again.write_record([&files::as_text(word), &record[1]]).ok()?;
        list.words.push(word);
        list.counts.push(std::str::from_utf8(&record[1]).ok()?.parse().ok()?);
    }
    let again = again.into_inner().ok()?;
    files::lines(&again).map(|(_, line)| line).eq(files::lines(text).map(|(_, line)| line)).then_some(list)
}
