//! Writing Parquet, a group of rows at a time.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::table_cells::{Cell, Column, ColumnKind};

const ROWS_IN_A_GROUP: usize = 1 << 19;
/// Fewer rows make a group if their texts and vectors have this many bytes.
const BYTES_IN_A_GROUP: usize = 64 << 20;

/// A column's values in the group that is being filled. An id that is an integer stands among the texts too.
#[derive(Clone, Default)]
struct Values {
    texts: Vec<ByteArray>,
    integers: Vec<i128>,
    floats: Vec<f32>,
}

pub struct Groups<'a> {
    out: &'a mut dyn Write,
    columns: &'a [Column<'a>],
    values: Vec<Values>,
    /// The first group decides the types of ids. The library wants a sink of its own, which is emptied after each group.
    writer: Option<SerializedFileWriter<Vec<u8>>>,
    /// The integers that each column's type holds.
    ranges: Vec<RangeInclusive<i128>>,
    rows: usize,
    bytes: usize,
}

impl<'a> Groups<'a> {
    pub fn new(out: &'a mut dyn Write, columns: &'a [Column<'a>]) -> Self {
        let values = vec![Values::default(); columns.len()];
        Self { out, columns, values, writer: None, ranges: Vec::new(), rows: 0, bytes: 0 }
    }

    pub fn add(&mut self, row: &[Cell]) -> io::Result<()> {
        for ((own, (_, kind)), &cell) in self.values.iter_mut().zip(self.columns).zip(row) {
            if *kind == ColumnKind::Text {
                let text = cell.text();
                self.bytes += text.len();
                own.texts.push((&*String::from_utf8_lossy(&text)).into());
            }
            match cell {
                Cell::Integer(number) => own.integers.push(number),
                Cell::Score(score) | Cell::Probability(score) => own.floats.push(score),
                Cell::Vector(values) => {
                    own.floats.extend_from_slice(values);
                    self.bytes += size_of_val(values);
                }
                Cell::Text(_) | Cell::Json(_) => {}
            }
        }
        self.rows += 1;
        if self.rows == ROWS_IN_A_GROUP || self.bytes >= BYTES_IN_A_GROUP { self.write_group() } else { Ok(()) }
    }

    fn start(&mut self) -> io::Result<SerializedFileWriter<Vec<u8>>> {
        let (signed, unsigned) = (i64::MIN.into()..=i64::MAX.into(), 0..=u64::MAX.into());
        let mut fields = Vec::new();
        for (&(name, kind), own) in self.columns.iter().zip(&self.values) {
            let is_unsigned = !own.are_all_in(&signed, self.rows) && own.are_all_in(&unsigned, self.rows);
            let plain = |physical| Type::primitive_type_builder(name, physical).with_repetition(Repetition::REQUIRED);
            let field = match kind {
                ColumnKind::Text if is_unsigned => {
                    plain(Physical::INT64).with_converted_type(ConvertedType::UINT_64).build()
                }
                ColumnKind::Text if self.rows == 0 || !own.are_all_in(&signed, self.rows) => {
                    plain(Physical::BYTE_ARRAY).with_logical_type(Some(LogicalType::String)).build()
                }
                ColumnKind::Text | ColumnKind::Count => plain(Physical::INT64).build(),
                ColumnKind::Rank => plain(Physical::INT32).build(),
                ColumnKind::Score => plain(Physical::FLOAT).build(),
                ColumnKind::Vector => list_of_floats(name),
            };
            fields.push(field?.into());
            self.ranges.push(if is_unsigned { unsigned.clone() } else { signed.clone() });
        }
        let schema = Type::group_type_builder("table").with_fields(fields).build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        Ok(SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?)
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut writer = self.writer.take().map_or_else(|| self.start(), Ok)?;
        let mut group = writer.next_row_group()?;
        for ((own, (name, kind)), range) in self.values.iter_mut().zip(self.columns).zip(&self.ranges) {
            let own = std::mem::take(own);
            let mut column = group.next_column()?.ok_or_else(|| io::Error::other("the schema has too few columns"))?;
            match column.untyped() {
                ColumnWriter::ByteArrayColumnWriter(out) => out.write_batch(&own.texts, None, None),
                ColumnWriter::Int32ColumnWriter(out) => {
                    out.write_batch(&own.integers.iter().map(|&rank| rank as i32).collect::<Vec<_>>(), None, None)
                }
                ColumnWriter::Int64ColumnWriter(out) if own.are_all_in(range, self.rows) => {
                    out.write_batch(&own.integers.iter().map(|&number| number as i64).collect::<Vec<_>>(), None, None)
                }
                ColumnWriter::FloatColumnWriter(out) if *kind == ColumnKind::Vector => {
                    // A value's level of repetition is 0 where a list starts.
                    let dim = own.floats.len() / self.rows;
                    let levels: Vec<i16> = (0..own.floats.len()).map(|at| i16::from(at % dim > 0)).collect();
                    out.write_batch(&own.floats, Some(&vec![1; levels.len()]), Some(&levels))
                }
                ColumnWriter::FloatColumnWriter(out) => out.write_batch(&own.floats, None, None),
                _ => {
                    return Err(io::Error::other(format!("{name} changes its type midway; .csv or .jsonl takes that")));
                }
            }?;
            column.close()?;
        }
        group.close()?;
        self.rows = 0;
        self.bytes = 0;
        self.out.write_all(&std::mem::take(self.writer.insert(writer).inner_mut()))
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        let writer = self.writer.take().map_or_else(|| self.start(), Ok)?;
        self.out.write_all(&writer.into_inner()?)
    }
}

impl Values {
    fn are_all_in(&self, range: &RangeInclusive<i128>, rows: usize) -> bool {
        self.integers.len() == rows && self.integers.iter().all(|number| range.contains(number))
    }
}

/// In the three levels that Parquet's standard asks for.
fn list_of_floats(name: &str) -> parquet::errors::Result<Type> {
    let element = Type::primitive_type_builder("element", Physical::FLOAT).with_repetition(Repetition::REQUIRED);
    let list = Type::group_type_builder("list")
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![element.build()?.into()]);
    let column =
        Type::group_type_builder(name).with_repetition(Repetition::REQUIRED).with_logical_type(Some(LogicalType::List));
    column.with_fields(vec![list.build()?.into()]).build()
}
