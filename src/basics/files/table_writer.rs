//! The one writer of tables. A file's name chooses CSV, Parquet or else TSV, and text stays text in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, FloatType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::{Packing, as_text, replace_packed};
use crate::basics::error::{Error, Result};

const ROWS_IN_A_GROUP: usize = 1 << 19;
/// Fewer rows make a group if their texts and vectors have this many bytes.
const BYTES_IN_A_GROUP: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum TableFormat {
    Csv,
    Tsv,
    Parquet,
}

impl TableFormat {
    /// By the ending before any that names a compression.
    pub fn named_by(path: &Path) -> Option<Self> {
        let unpacked = if Packing::named_by(path).is_some() { path.with_extension("") } else { path.to_owned() };
        match unpacked.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }

    pub fn separator(self) -> u8 {
        if self == Self::Csv { b',' } else { b'\t' }
    }
}

#[derive(Clone, Copy)]
pub enum ColumnKind {
    Text,
    Rank,
    Count,
    Score,
    /// A list of floats, which is not empty.
    Vector,
}

pub enum Cell<'a> {
    Text(&'a [u8]),
    Rank(i32),
    Count(u64),
    Score(f32),
    Vector(&'a [f32]),
}

/// Whether the first row names the columns.
#[derive(Clone, Copy, PartialEq)]
pub enum Heading {
    Always,
    NotInTsv,
}

pub struct TableWriter<'a> {
    path: &'a Path,
    sink: Sink<'a>,
}

enum Sink<'a> {
    Delimited(Box<csv::Writer<&'a mut dyn Write>>),
    Parquet(Box<Groups<'a>>),
}

/// Replaces `path` atomically with the rows that `fill` adds.
pub fn save_table(
    path: &Path,
    columns: &[(&str, ColumnKind)],
    heading: Heading,
    fill: impl FnOnce(&mut TableWriter) -> Result<()>,
) -> Result<()> {
    if path.extension().is_some_and(|ending| ["json", "jsonl", "ndjson", "xlsx"].iter().any(|other| ending == *other)) {
        tracing::warn!("{} is written as TSV, whatever its name; .csv and .parquet give those formats", path.display());
    }
    save_table_as(path, TableFormat::named_by(path).unwrap_or(TableFormat::Tsv), columns, heading, fill)
}

/// The same, whatever the name.
pub fn save_table_as(
    path: &Path,
    format: TableFormat,
    columns: &[(&str, ColumnKind)],
    heading: Heading,
    fill: impl FnOnce(&mut TableWriter) -> Result<()>,
) -> Result<()> {
    let fail = Error::io("write", path);
    replace_packed(path, |out| {
        let sink = match format {
            TableFormat::Parquet => Sink::Parquet(Box::new(Groups::new(out, columns).map_err(fail)?)),
            _ => Sink::Delimited(Box::new(csv::WriterBuilder::new().delimiter(format.separator()).from_writer(out))),
        };
        let mut table = TableWriter { path, sink };
        if format == TableFormat::Csv || format == TableFormat::Tsv && heading == Heading::Always {
            table.add(columns.iter().map(|(name, _)| Cell::Text(name.as_bytes())))?;
        }
        fill(&mut table)?;
        match table.sink {
            Sink::Delimited(mut writer) => writer.flush(),
            Sink::Parquet(groups) => groups.finish(),
        }
        .map_err(fail)
    })
}

impl TableWriter<'_> {
    /// The cells must be of their columns' kinds.
    pub fn add<'c>(&mut self, row: impl IntoIterator<Item = Cell<'c>>) -> Result<()> {
        let text = |cell: Cell<'c>| -> Cow<'c, [u8]> {
            match cell {
                Cell::Text(text) => as_text(text),
                Cell::Rank(rank) => rank.to_string().into_bytes().into(),
                Cell::Count(count) => count.to_string().into_bytes().into(),
                Cell::Score(score) => score.to_string().into_bytes().into(),
                Cell::Vector(values) => format!("{values:?}").into_bytes().into(),
            }
        };
        match &mut self.sink {
            Sink::Delimited(writer) => writer.write_record(row.into_iter().map(text)).map_err(io::Error::from),
            Sink::Parquet(groups) => groups.add(row),
        }
        .map_err(Error::io("write", self.path))
    }
}

/// A column's values in the group of rows that is being filled.
enum Values {
    Texts(Vec<ByteArray>),
    Ranks(Vec<i32>),
    Counts(Vec<i64>),
    Scores(Vec<f32>),
    /// With each value's level of repetition: 0 where a list starts, and else 1.
    Vectors(Vec<f32>, Vec<i16>),
}

struct Groups<'a> {
    out: &'a mut dyn Write,
    /// The library wants a sink of its own, which is emptied into `out` after each group.
    writer: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Values>,
    rows: usize,
    bytes: usize,
}

/// In the three levels that Parquet's standard asks for.
fn list_of_floats(name: &str) -> io::Result<Arc<Type>> {
    let element = Type::primitive_type_builder("element", Physical::FLOAT).with_repetition(Repetition::REQUIRED);
    let list = Type::group_type_builder("list")
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![element.build()?.into()]);
    let column =
        Type::group_type_builder(name).with_repetition(Repetition::REQUIRED).with_logical_type(Some(LogicalType::List));
    Ok(column.with_fields(vec![list.build()?.into()]).build()?.into())
}

impl<'a> Groups<'a> {
    fn new(out: &'a mut dyn Write, kinds: &[(&str, ColumnKind)]) -> io::Result<Self> {
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (name, kind) in kinds {
            let (physical, logical, values) = match kind {
                ColumnKind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String), Values::Texts(Vec::new())),
                ColumnKind::Rank => (Physical::INT32, None, Values::Ranks(Vec::new())),
                ColumnKind::Count => (Physical::INT64, None, Values::Counts(Vec::new())),
                ColumnKind::Score => (Physical::FLOAT, None, Values::Scores(Vec::new())),
                ColumnKind::Vector => {
                    fields.push(list_of_floats(name)?);
                    columns.push(Values::Vectors(Vec::new(), Vec::new()));
                    continue;
                }
            };
            let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
            fields.push(Arc::new(field.with_repetition(Repetition::REQUIRED).build()?));
            columns.push(values);
        }
        let schema = Type::group_type_builder("table").with_fields(fields).build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self { out, writer, columns, rows: 0, bytes: 0 })
    }

    fn add<'c>(&mut self, row: impl IntoIterator<Item = Cell<'c>>) -> io::Result<()> {
        for pair in self.columns.iter_mut().zip(row) {
            match pair {
                (Values::Texts(own), Cell::Text(text)) => {
                    own.push((&*String::from_utf8_lossy(text)).into());
                    self.bytes += text.len();
                }
                (Values::Vectors(own, levels), Cell::Vector(values)) => {
                    own.extend_from_slice(values);
                    levels.push(0);
                    levels.resize(own.len(), 1);
                    self.bytes += size_of_val(values);
                }
                (Values::Ranks(own), Cell::Rank(rank)) => own.push(rank),
                (Values::Counts(own), Cell::Count(count)) => own.push(count.try_into().unwrap_or(i64::MAX)),
                (Values::Scores(own), Cell::Score(score)) => own.push(score),
                _ => return Err(io::Error::other("a cell is not of its column's kind")),
            }
        }
        self.rows += 1;
        if self.rows == ROWS_IN_A_GROUP || self.bytes >= BYTES_IN_A_GROUP { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> io::Result<()> {
        use std::mem::take;
        let mut group = self.writer.next_row_group()?;
        for values in &mut self.columns {
            let mut column = group.next_column()?.ok_or_else(|| io::Error::other("the schema has too few columns"))?;
            match values {
                Values::Texts(own) => column.typed::<ByteArrayType>().write_batch(&take(own), None, None),
                Values::Ranks(own) => column.typed::<Int32Type>().write_batch(&take(own), None, None),
                Values::Counts(own) => column.typed::<Int64Type>().write_batch(&take(own), None, None),
                Values::Scores(own) => column.typed::<FloatType>().write_batch(&take(own), None, None),
                Values::Vectors(own, levels) => {
                    let all_defined = vec![1; own.len()];
                    column.typed::<FloatType>().write_batch(&take(own), Some(&all_defined), Some(&take(levels)))
                }
            }?;
            column.close()?;
        }
        group.close()?;
        self.rows = 0;
        self.bytes = 0;
        self.out.write_all(&take(self.writer.inner_mut()))
    }

    fn finish(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.out.write_all(&self.writer.into_inner()?)
    }
}
