//! Writing some records again as they were read, each perhaps with a score.

use std::io::Write;
use std::path::Path;

use serde_json::value::RawValue;

use super::records::Records;
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, TableFormat};
use crate::config::Separator;
use crate::reading::table::Layout;
#[cfg(feature = "parquet")]
use crate::reading::table::parquet_copy::ParquetCopy;
pub use crate::reading::table::verdict::Verdict;
use crate::reading::table::verdict::has_column;

pub struct RecordCopy<'a> {
    out: &'a mut dyn Write,
    /// What messages call `out`, and what its format must suit.
    name: &'a Path,
    /// That of the field or column for the scores.
    added: Option<&'a str>,
    /// That of the first file.
    layout: Option<Layout>,
    written: u64,
    #[cfg(feature = "parquet")]
    parquet: Option<ParquetCopy<'a>>,
}

impl<'a> RecordCopy<'a> {
    pub fn new(out: &'a mut dyn Write, name: &'a Path, added: Option<&'a str>) -> Self {
        Self {
            out,
            name,
            added,
            layout: None,
            written: 0,
            #[cfg(feature = "parquet")]
            parquet: None,
        }
    }

    /// The records are of the file `path`, with their whole rows.
    pub fn add(&mut self, path: &Path, records: &Records, verdicts: &[Verdict]) -> Result<()> {
        let mut bytes = Vec::new();
        match &self.layout {
            None => self.begin(path, &records.layout, &mut bytes)?,
            Some(first) if can_join(first, &records.layout) => {}
            Some(_) => {
                let problem = "its format or its columns differ from the first file's; filter it by itself";
                return Err(Error::format(path, problem));
            }
        }
        #[cfg(feature = "parquet")]
        if let Some(parquet) = &mut self.parquet {
            return parquet.add(path, records.numbers.first() == Some(&1), verdicts, self.out, self.name);
        }
        let rows = if records.layout == Layout::Lines { &records.texts } else { &records.rows };
        for (row, verdict) in rows.iter().zip(verdicts).filter(|(_, verdict)| verdict.is_kept) {
            let score = self.added.map(|_| verdict.score.map_or(String::new(), |score| score.to_string()));
            match &records.layout {
                Layout::Json { .. } => self.push_object(path, row, score, &mut bytes)?,
                // A row of nothing but separators.
                Layout::Delimited { .. } if row.is_empty() => {}
                Layout::Delimited { separator, .. } => push_row(row, text_of(separator), score.as_deref(), &mut bytes),
                Layout::Lines | Layout::Parquet => push_row(row, "\t", score.as_deref(), &mut bytes),
            }
            self.written += 1;
        }
        // A reader at the other end of a pipe may be waiting.
        self.out.write_all(&bytes).and_then(|()| self.out.flush()).map_err(Error::io("write", self.name))
    }

    pub fn finish(self) -> Result<()> {
        #[cfg(feature = "parquet")]
        if let Some(parquet) = self.parquet {
            return parquet.finish(self.out, self.name);
        }
        if self.layout.is_none() && TableFormat::named_by(self.name) == Some(TableFormat::Parquet) {
            return Err(Error::Data("there are no records to filter".into()));
        }
        if !self.is_list() {
            return Ok(());
        }
        self.out.write_all(if self.written == 0 { b"[]\n" } else { b"\n]\n" }).map_err(Error::io("write", self.name))
    }

    fn begin(&mut self, path: &Path, layout: &Layout, bytes: &mut Vec<u8>) -> Result<()> {
        self.check_name(path, layout)?;
        self.layout = Some(layout.clone());
        match layout {
            #[cfg(feature = "parquet")]
            Layout::Parquet => self.parquet = Some(ParquetCopy::like(path, self.added)?),
            Layout::Delimited { header, names, separator } if !names.is_empty() => {
                if let Some(name) = self.added.filter(|name| names.iter().any(|own| own == name.as_bytes())) {
                    return Err(has_column(path, name));
                }
                let cell = self.added.map(|name| cell_for(name, text_of(separator)));
                push_row(header, text_of(separator), cell.as_deref(), bytes);
            }
            _ => {}
        }
        Ok(())
    }

    /// Records keep their format, so the output's name must not promise another.
    fn check_name(&self, path: &Path, layout: &Layout) -> Result<()> {
        let (ending, suited) = match layout {
            Layout::Lines => ("txt", &[][..]),
            Layout::Json { .. } => ("jsonl", &[TableFormat::Json, TableFormat::JsonLines][..]),
            Layout::Delimited { separator, .. } if text_of(separator) == "\t" => ("tsv", &[TableFormat::Tsv][..]),
            Layout::Delimited { .. } => ("csv", &[TableFormat::Csv][..]),
            Layout::Parquet => ("parquet", &[TableFormat::Parquet][..]),
        };
        let is_suited = match TableFormat::named_by(self.name) {
            Some(named) => suited.contains(&named) || files::ending(self.name) == files::ending(path),
            None => *layout != Layout::Parquet,
        };
        if is_suited {
            return Ok(());
        }
        Err(Error::Setting(format!("the records of {} keep their format, so give -o FILE.{ending}", path.display())))
    }

    fn is_list(&self) -> bool {
        self.layout == Some(Layout::Json { is_list: true })
            && TableFormat::named_by(self.name) != Some(TableFormat::JsonLines)
    }

    fn push_object(&self, path: &Path, object: &[u8], score: Option<String>, bytes: &mut Vec<u8>) -> Result<()> {
        if self.is_list() {
            bytes.extend_from_slice(if self.written == 0 { b"[\n" } else { b",\n" });
        }
        bytes.extend_from_slice(object);
        if let Some((name, score)) = self.added.zip(score) {
            let key = serde_json::Value::from(name).to_string();
            let has_key = memchr::memmem::find(object, key.as_bytes()).is_some()
                && serde_json::from_slice::<foldhash::HashMap<String, &RawValue>>(object)
                    .is_ok_and(|fields| fields.contains_key(name));
            if has_key {
                return Err(has_column(path, name));
            }
            // It takes the place of the closing brace.
            bytes.pop();
            bytes.extend(format!(",{key}:{}}}", if score.is_empty() { "null" } else { &score }).bytes());
        }
        if !self.is_list() {
            bytes.push(b'\n');
        }
        Ok(())
    }
}

fn can_join(first: &Layout, other: &Layout) -> bool {
    match (first, other) {
        (Layout::Delimited { names, separator, .. }, Layout::Delimited { names: own, separator: its, .. }) => {
            (names, separator) == (own, its)
        }
        _ => std::mem::discriminant(first) == std::mem::discriminant(other),
    }
}

fn text_of(separator: &Separator) -> &str {
    match separator {
        Separator::Text(text) => text,
        Separator::Whitespace => " ",
    }
}

fn cell_for(name: &str, separator: &str) -> String {
    let name = String::from_utf8_lossy(&files::as_text(name.as_bytes())).into_owned();
    let needs_quotes = name.contains(separator) || name.contains(['"', '\r', '\n']);
    if needs_quotes { format!("\"{}\"", name.replace('"', "\"\"")) } else { name }
}

/// It keeps its kind of line end.
fn push_row(row: &[u8], separator: &str, added: Option<&str>, bytes: &mut Vec<u8>) {
    let row = row.strip_suffix(b"\n").unwrap_or(row);
    let (row, end) = row.strip_suffix(b"\r").map_or((row, "\n"), |row| (row, "\r\n"));
    bytes.extend_from_slice(row);
    if let Some(cell) = added {
        bytes.extend(separator.bytes().chain(cell.bytes()));
    }
    bytes.extend(end.bytes());
}
