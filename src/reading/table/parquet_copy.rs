//! Copying some rows of Parquet files into one, with all their columns, however those are nested.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{Compression, Repetition, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{DataType, FloatType};
use parquet::file::metadata::FileMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, RowGroupReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::parquet::{Outcome, Parquet, ROWS_AT_ONCE, damaged, guarded};
use super::verdict::{Verdict, has_column};
use crate::basics::error::{Error, Result};

pub struct ParquetCopy<'a> {
    /// The library wants a sink of its own, which is emptied after each group of rows.
    writer: SerializedFileWriter<Vec<u8>>,
    /// Of the first file.
    schema: Type,
    added: Option<&'a str>,
    /// The file that is being read, which is copied once all its rows have verdicts.
    waiting: (PathBuf, Vec<Verdict>),
}

impl<'a> ParquetCopy<'a> {
    /// With the columns of a file, and perhaps one more.
    pub fn like(path: &Path, added: Option<&'a str>) -> Result<Self> {
        let table = Parquet::open(path)?;
        if let Some(name) = added.filter(|name| table.header.iter().any(|own| own == name.as_bytes())) {
            return Err(has_column(path, name));
        }
        let facts = table.reader.metadata().file_metadata();
        let writer = guarded(path, || start(facts, added))?;
        Ok(Self { writer, schema: facts.schema().clone(), added, waiting: Default::default() })
    }

    /// Takes the verdicts on the next rows of a file. `name` is that of `out`.
    pub fn add(
        &mut self,
        path: &Path,
        is_first: bool,
        verdicts: &[Verdict],
        out: &mut dyn Write,
        name: &Path,
    ) -> Result<()> {
        if is_first {
            self.copy_waiting(out, name)?;
            self.waiting.0 = path.to_owned();
        }
        self.waiting.1.extend_from_slice(verdicts);
        Ok(())
    }

    fn copy_waiting(&mut self, out: &mut dyn Write, name: &Path) -> Result<()> {
        let (path, verdicts) = std::mem::take(&mut self.waiting);
        let (path, mut verdicts) = (&path, &verdicts[..]);
        if verdicts.is_empty() {
            return Ok(());
        }
        let reader = Parquet::open(path)?.reader;
        if reader.metadata().file_metadata().schema().get_fields() != self.schema.get_fields() {
            return Err(Error::format(path, "its columns differ from the first file's; filter it by itself"));
        }
        for group in 0..reader.num_row_groups() {
            let bytes = guarded(path, || {
                let group = reader.get_row_group(group)?;
                let own = verdicts.split_off(..group.metadata().num_rows() as usize).ok_or_else(damaged)?;
                if own.iter().any(|verdict| verdict.is_kept) {
                    self.add_group(group.as_ref(), own)?;
                }
                Ok(std::mem::take(self.writer.inner_mut()))
            })?;
            out.write_all(&bytes).map_err(Error::io("write", name))?;
        }
        Ok(())
    }

    pub fn finish(mut self, out: &mut dyn Write, name: &Path) -> Result<()> {
        self.copy_waiting(out, name)?;
        let end = self.writer.into_inner().map_err(std::io::Error::from);
        end.and_then(|bytes| out.write_all(&bytes)).map_err(Error::io("write", name))
    }

    fn add_group(&mut self, group: &dyn RowGroupReader, verdicts: &[Verdict]) -> Outcome<()> {
        let mut copy = self.writer.next_row_group()?;
        for leaf in 0..group.num_columns() {
            let mut column = copy.next_column()?.ok_or_else(damaged)?;
            match group.get_column_reader(leaf)? {
                ColumnReader::BoolColumnReader(own) => copy_column(own, &mut column, verdicts),
                ColumnReader::Int32ColumnReader(own) => copy_column(own, &mut column, verdicts),
                ColumnReader::Int64ColumnReader(own) => copy_column(own, &mut column, verdicts),
                ColumnReader::Int96ColumnReader(own) => copy_column(own, &mut column, verdicts),
                ColumnReader::FloatColumnReader(own) => copy_column(own, &mut column, verdicts),
                ColumnReader::DoubleColumnReader(own) => copy_column(own, &mut column, verdicts),
                ColumnReader::ByteArrayColumnReader(own) => copy_column(own, &mut column, verdicts),
                ColumnReader::FixedLenByteArrayColumnReader(own) => copy_column(own, &mut column, verdicts),
            }?;
            column.close()?;
        }
        if self.added.is_some() {
            let kept = || verdicts.iter().filter(|verdict| verdict.is_kept);
            let scores: Vec<f32> = kept().filter_map(|verdict| verdict.score).collect();
            let are_defined: Vec<i16> = kept().map(|verdict| verdict.score.is_some().into()).collect();
            let mut column = copy.next_column()?.ok_or_else(damaged)?;
            column.typed::<FloatType>().write_batch(&scores, Some(&are_defined), None)?;
            column.close()?;
        }
        copy.close().map(drop)
    }
}

fn start(facts: &FileMetaData, added: Option<&str>) -> Outcome<SerializedFileWriter<Vec<u8>>> {
    let mut fields = facts.schema().get_fields().to_vec();
    let mut notes = facts.key_value_metadata().cloned().unwrap_or_default();
    if let Some(name) = added {
        let field = Type::primitive_type_builder(name, Physical::FLOAT).with_repetition(Repetition::OPTIONAL);
        fields.push(field.build()?.into());
        // Arrow's own list of the columns would lack it.
        notes.retain(|note| note.key != "ARROW:schema");
    }
    let schema = Type::group_type_builder(facts.schema().name()).with_fields(fields).build()?;
    let properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_key_value_metadata(Some(notes));
    SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))
}

/// A row starts at each repetition level of 0, and a level has a value if it is defined all the way down.
fn copy_column<T: DataType>(
    mut reader: ColumnReaderImpl<T>,
    column: &mut SerializedColumnWriter,
    verdicts: &[Verdict],
) -> Outcome<()> {
    let writer = column.typed::<T>();
    let deepest = writer.get_descriptor().max_def_level();
    for verdicts in verdicts.chunks(ROWS_AT_ONCE) {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (rows, _, levels) =
            reader.read_records(verdicts.len(), Some(&mut definitions), Some(&mut repetitions), &mut values)?;
        if rows != verdicts.len() {
            return Err(damaged());
        }
        let (mut kept_definitions, mut kept_repetitions, mut kept_values) = (Vec::new(), Vec::new(), Vec::new());
        let (mut verdicts, mut values, mut is_kept) = (verdicts.iter(), values.into_iter(), false);
        for at in 0..levels {
            let (definition, repetition) = (*definitions.get(at).unwrap_or(&0), *repetitions.get(at).unwrap_or(&0));
            if repetition == 0 {
                is_kept = verdicts.next().ok_or_else(damaged)?.is_kept;
            }
            let value = if definition == deepest { values.next() } else { None };
            if is_kept {
                kept_definitions.push(definition);
                kept_repetitions.push(repetition);
                kept_values.extend(value);
            }
        }
        if !kept_definitions.is_empty() {
            writer.write_batch(&kept_values, Some(&kept_definitions), Some(&kept_repetitions))?;
        }
    }
    Ok(())
}
