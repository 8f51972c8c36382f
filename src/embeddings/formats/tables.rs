//! Vectors as a table with the columns `id` and `vector`.

use std::path::Path;

use super::rows::{Collector, Rows};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, Cell, Column, ColumnKind, Opened, TableFormat, TableWriter, foreign, save_table_as};
use crate::basics::frame::{BETWEEN_ELEMENTS, CellKind};
use crate::config::Config;
use crate::embeddings::vectors::Vectors;
use crate::reading::table::{self, Reader, Wanted};

impl Vectors {
    /// Those of [`add_rows`](Self::add_rows).
    pub const COLUMNS: [Column<'static>; 2] = [("id", ColumnKind::Text), ("vector", ColumnKind::Vector)];

    /// The word at a position, in the type that it was read in. It panics if there is none.
    pub fn word_as_cell(&self, position: usize) -> Cell<'_> {
        self.words.cell(position)
    }

    /// Adds a row for each vector to a table.
    pub fn add_rows(&self, table: &mut TableWriter) -> Result<()> {
        self.check_dense()?;
        let mut spare = Vec::new();
        (0..self.len())
            .try_for_each(|row| table.add(&[self.words.cell(row), Cell::Vector(self.rows(row..row + 1, &mut spare))]))
    }
}

/// Databases take only valid text as an id.
pub fn check_ids(vectors: &Vectors) -> Result<()> {
    vectors.words.refuse(b"\0", "a zero byte")?;
    match vectors.words().find(|id| std::str::from_utf8(id).is_err()) {
        Some(id) => Err(Error::Data(format!("the key {} is not valid UTF-8, which this format needs", quote(id)))),
        None => Ok(()),
    }
}

pub fn save(vectors: &Vectors, path: &Path, format: TableFormat) -> Result<()> {
    check_ids(vectors)?;
    save_table_as(path, format, &Vectors::COLUMNS, |table| vectors.add_rows(table)).map(drop)
}

pub fn recognises(start: &[u8]) -> bool {
    let is_json = table::is_json(start) || start.starts_with(b"{\"id\":");
    foreign::is_parquet(start) || is_json || table::has_header(start, &Vectors::COLUMNS.map(|(name, _)| name))
}

pub fn read(path: &Path, file: Opened, collector: &mut Collector) -> Result<()> {
    let mut config = Config::default();
    // An id may start with #.
    config.input.comment = Some("none".into());
    // The CSV for databases quotes every id, and gives none an apostrophe.
    let is_for_databases = files::lines(&file.start).skip(1).all(|(_, line)| line.starts_with(b"\""));
    let names = Vectors::COLUMNS.map(|(name, _)| name);
    let mut reader = Reader::new(&config, Wanted { names: &names, rows: table::Rows::Records });
    let mut dim = None;
    reader.read_opened(path, file, |row| {
        if collector.room() == 0 {
            return Ok(());
        }
        let fields = row.cells[1].split(|byte| *byte == BETWEEN_ELEMENTS || b"[], \r\n".contains(byte));
        let values: Option<Vec<f32>> =
            fields.filter(|own| !own.is_empty()).map(|own| fast_float2::parse(own).ok()).collect();
        let values = values.filter(|values| !values.is_empty() && values.len() == *dim.get_or_insert(values.len()));
        let expected =
            || format!("the vector of {} is not a list of as many numbers as the first", quote(&row.cells[0]));
        let values = values.ok_or_else(|| row.error(expected()))?;
        let is_guarded = row.kinds[0] == CellKind::Untyped && !is_for_databases;
        let id = if is_guarded { files::from_text(&row.cells[0]) } else { &row.cells[0] };
        let mut rows = Rows { words: [id].into_iter().collect(), values };
        rows.words.kind = row.kinds[0];
        collector.add(&rows)
    })?;
    reader.finish()
}
