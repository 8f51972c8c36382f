//! The one writer of tables, for files, for pipes and for the terminal.

use std::io::{self, Write};
use std::path::Path;

#[cfg(feature = "parquet")]
use super::parquet_writer::Groups;
use super::table_cells::{Cell, Column};
use super::{Packing, as_text, ending, replace_packed};
use crate::basics::error::{Error, Result, quote};

#[derive(Clone, Copy, PartialEq)]
pub enum TableFormat {
    Csv,
    Tsv,
    /// Without its header.
    BareTsv,
    /// One list of objects.
    Json,
    JsonLines,
    Parquet,
    /// As results are printed: between tabs, with no header and no quotes.
    Printed,
}

impl TableFormat {
    pub fn named_by(path: &Path) -> Option<Self> {
        match ending(path).as_str() {
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "json" => Some(Self::Json),
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }

    /// `None` for a name that promises no format, such as `FILE.txt` or `/dev/stdout`.
    pub fn of_output(path: &Path) -> Result<Option<Self>> {
        let refuse = |problem: &str| Err(Error::Setting(format!("cannot write {}: {problem}", path.display())));
        match Self::named_by(path) {
            Some(Self::Parquet) if !cfg!(feature = "parquet") => {
                Err(Error::needs_feature(format!("writing {}", path.display()), "parquet"))
            }
            Some(Self::Parquet) if Packing::named_by(path).is_some() => {
                refuse("Parquet is compressed within, so end the name in .parquet")
            }
            None if !["", "txt", "out", "dat", "vocab"].contains(&ending(path).as_str()) => {
                refuse("a table's name chooses its format, and may end in .csv, .tsv, .json, .jsonl, .parquet or .txt")
            }
            named => Ok(named),
        }
    }
}

pub struct TableWriter<'a> {
    path: &'a Path,
    columns: &'a [Column<'a>],
    sink: Sink<'a>,
    rows: u64,
    /// The cells that got an apostrophe, and the first of them.
    guarded: (u64, String),
}

enum Sink<'a> {
    Delimited(Box<csv::Writer<&'a mut dyn Write>>),
    #[cfg(feature = "parquet")]
    Parquet(Box<Groups<'a>>),
    Lines(&'a mut dyn Write, TableFormat),
}

/// Replaces `path` atomically with the rows that `fill` adds, in the format of its name or else as TSV. Returns their number.
pub fn save_table(path: &Path, columns: &[Column], fill: impl FnOnce(&mut TableWriter) -> Result<()>) -> Result<u64> {
    save_table_as(path, TableFormat::of_output(path)?.unwrap_or(TableFormat::Tsv), columns, fill)
}

pub fn save_table_as(
    path: &Path,
    format: TableFormat,
    columns: &[Column],
    fill: impl FnOnce(&mut TableWriter) -> Result<()>,
) -> Result<u64> {
    let mut rows = 0;
    replace_packed(path, |out| {
        rows = write_table(out, path, format, columns, fill)?;
        Ok(())
    })?;
    Ok(rows)
}

/// `path` is what messages call `out`.
pub fn write_table(
    out: &mut dyn Write,
    path: &Path,
    format: TableFormat,
    columns: &[Column],
    fill: impl FnOnce(&mut TableWriter) -> Result<()>,
) -> Result<u64> {
    let delimited = |out, byte| Sink::Delimited(Box::new(csv::WriterBuilder::new().delimiter(byte).from_writer(out)));
    let sink = match format {
        TableFormat::Csv => delimited(out, b','),
        TableFormat::Tsv | TableFormat::BareTsv => delimited(out, b'\t'),
        #[cfg(not(feature = "parquet"))]
        TableFormat::Parquet => return Err(Error::needs_feature("writing Parquet", "parquet")),
        #[cfg(feature = "parquet")]
        TableFormat::Parquet => Sink::Parquet(Box::new(Groups::new(out, columns))),
        TableFormat::Json | TableFormat::JsonLines | TableFormat::Printed => Sink::Lines(out, format),
    };
    let mut table = TableWriter { path, columns, sink, rows: 0, guarded: Default::default() };
    if matches!(format, TableFormat::Csv | TableFormat::Tsv) {
        table.add(&columns.iter().map(|(name, _)| Cell::Text(name.as_bytes())).collect::<Vec<_>>())?;
        table.rows = 0;
    }
    fill(&mut table)?;
    let finished = match table.sink {
        Sink::Delimited(mut writer) => writer.flush(),
        #[cfg(feature = "parquet")]
        Sink::Parquet(groups) => groups.finish(),
        Sink::Lines(out, TableFormat::Json) => {
            out.write_all(if table.rows == 0 { b"[]\n" } else { b"\n]\n" }).and_then(|()| out.flush())
        }
        Sink::Lines(out, _) => out.flush(),
    };
    finished.map_err(Error::io("write", path))?;
    if let (count @ 1.., first) = table.guarded {
        let path = path.display();
        tracing::warn!(
            "{count} cells of {path}, such as {first}, get an apostrophe so that no spreadsheet runs them; \
             .parquet and .jsonl keep them as they are"
        );
    }
    Ok(table.rows)
}

impl TableWriter<'_> {
    pub fn add(&mut self, row: &[Cell]) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Delimited(writer) => write_delimited(writer, row, &mut self.guarded),
            #[cfg(feature = "parquet")]
            Sink::Parquet(groups) => groups.add(row),
            Sink::Lines(out, TableFormat::Printed) => print(out, row),
            Sink::Lines(out, TableFormat::Json) => {
                let before = if self.rows == 0 { "[" } else { "," };
                out.write_all(format!("{before}\n{}", object(self.columns, row)).as_bytes())
            }
            Sink::Lines(out, _) => writeln!(out, "{}", object(self.columns, row)),
        };
        self.rows += 1;
        written.map_err(Error::io("write", self.path))
    }

    /// Hands the lines so far on, to a reader that may be waiting for them.
    pub fn flush(&mut self) -> Result<()> {
        let Sink::Lines(out, _) = &mut self.sink else { return Ok(()) };
        out.flush().map_err(Error::io("write", self.path))
    }
}

fn write_delimited(
    writer: &mut csv::Writer<&mut dyn Write>,
    row: &[Cell],
    (guarded, first): &mut (u64, String),
) -> io::Result<()> {
    for cell in row {
        let text = cell.text();
        let safe = as_text(&text);
        if safe.len() > text.len() {
            *guarded += 1;
            if first.is_empty() {
                *first = quote(&text);
            }
        }
        writer.write_field(safe)?;
    }
    Ok(writer.write_record(None::<&[u8]>)?)
}

fn print(out: &mut dyn Write, row: &[Cell]) -> io::Result<()> {
    for (at, cell) in row.iter().enumerate() {
        if at > 0 {
            out.write_all(b"\t")?;
        }
        match cell {
            Cell::Score(score) => write!(out, "{score:.4}")?,
            Cell::Probability(probability) => write!(out, "{probability:.6}")?,
            Cell::Vector(values) => write!(out, "{}", values.iter().map(f32::to_string).collect::<Vec<_>>().join(" "))?,
            other => {
                for (at, part) in other.text().split(u8::is_ascii_whitespace).enumerate() {
                    out.write_all(if at > 0 { b" " } else { b"" })?;
                    out.write_all(part)?;
                }
            }
        }
    }
    out.write_all(b"\n")
}

/// A cell that holds JSON's null is left out.
fn object(columns: &[Column], row: &[Cell]) -> String {
    let cells = columns.iter().zip(row).filter(|(_, cell)| !matches!(cell, Cell::Json(serde_json::Value::Null)));
    let fields: Vec<String> =
        cells.map(|((name, _), cell)| format!("{}:{}", serde_json::Value::from(*name), cell.json())).collect();
    format!("{{{}}}", fields.join(","))
}
