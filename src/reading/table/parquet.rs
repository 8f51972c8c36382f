//! Rows of Parquet. Only the wanted columns are read.

use std::cell::Cell;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use parquet::basic::{ConvertedType, Repetition};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::typed;
use crate::basics::error::{Error, Result, quote};
use crate::basics::files;
use crate::basics::frame::{BETWEEN_ELEMENTS, CellKind};

pub(super) const ROWS_AT_ONCE: usize = 1024;

pub(super) type Outcome<T> = std::result::Result<T, ParquetError>;

/// The library panics on some damaged files, and on types that it lacks. That becomes an error, and is not printed.
pub(super) fn guarded<T>(path: &Path, call: impl FnOnce() -> Outcome<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                earlier(info);
            }
        }));
    });
    IS_GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(false);
    let result = result.unwrap_or_else(|_| Err(damaged()));
    result.map_err(|error| Error::format(path, format!("this Parquet file cannot be read ({error})")))
}

pub(super) fn damaged() -> ParquetError {
    ParquetError::General("it is damaged".into())
}

pub struct Parquet<'a> {
    path: &'a Path,
    pub(super) reader: SerializedFileReader<File>,
    pub header: Vec<Vec<u8>>,
}

impl<'a> Parquet<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = files::open(path)?;
        guarded(path, || {
            let reader = SerializedFileReader::new(file)?;
            let fields = reader.metadata().file_metadata().schema().get_fields();
            let header = fields.iter().map(|field| field.name().into()).collect();
            Ok(Self { path, reader, header })
        })
    }

    /// Hands `take` each row's number, and its cells in these columns.
    pub fn read(&self, columns: &[usize], mut take: impl FnMut(u64, &[(&[u8], CellKind)]) -> Result<()>) -> Result<()> {
        let leaves = columns.iter().map(|&column| self.leaf(column)).collect::<Result<Vec<_>>>()?;
        let kinds: Vec<CellKind> = leaves.iter().map(|(_, column)| typed::kind(column)).collect();
        let mut number = 0;
        for group in 0..self.reader.num_row_groups() {
            let (mut readers, mut left) = guarded(self.path, || {
                let group = self.reader.get_row_group(group)?;
                let readers: Outcome<Vec<_>> = leaves.iter().map(|(leaf, _)| group.get_column_reader(*leaf)).collect();
                Ok((readers?, usize::try_from(group.metadata().num_rows()).map_err(|_| damaged())?))
            })?;
            while left > 0 {
                let rows = left.min(ROWS_AT_ONCE);
                let read = |(reader, (_, column)): (_, &(usize, ColumnDescPtr))| cells(reader, column, rows);
                let batch: Vec<Vec<Vec<u8>>> =
                    guarded(self.path, || readers.iter_mut().zip(&leaves).map(read).collect())?;
                let mut row = Vec::new();
                for at in 0..rows {
                    number += 1;
                    row.clear();
                    row.extend(batch.iter().map(|cells| &cells[at][..]).zip(kinds.iter().copied()));
                    take(number, &row)?;
                }
                left -= rows;
            }
        }
        Ok(())
    }

    /// The one column of values within a field, which must be plain or a list.
    fn leaf(&self, column: usize) -> Result<(usize, ColumnDescPtr)> {
        let schema = self.reader.metadata().file_metadata().schema_descr();
        let field = &schema.root_schema().get_fields()[column];
        let info = field.get_basic_info();
        let is_list = info.converted_type() == ConvertedType::LIST
            || info.has_repetition() && info.repetition() == Repetition::REPEATED;
        let leaves: Vec<usize> =
            (0..schema.num_columns()).filter(|&at| schema.get_column_root_idx(at) == column).collect();
        match leaves[..] {
            [leaf]
                if (field.is_primitive() || is_list)
                    && schema.column(leaf).converted_type() != ConvertedType::INTERVAL =>
            {
                Ok((leaf, schema.column(leaf)))
            }
            _ => Err(Error::format(
                self.path,
                format!("{} is not text, a number, a date or a list of them", quote(field.name())),
            )),
        }
    }
}

/// The next rows of a column.
fn cells(reader: &mut ColumnReader, column: &ColumnDescPtr, rows: usize) -> Outcome<Vec<Vec<u8>>> {
    let text = |field: Field| typed::text(field, column);
    match reader {
        ColumnReader::BoolColumnReader(own) => gather(own, column, rows, |value| text(Field::Bool(value))),
        ColumnReader::Int32ColumnReader(own) => {
            gather(own, column, rows, |value| text(Field::convert_int32(column, value)))
        }
        ColumnReader::Int64ColumnReader(own) => {
            gather(own, column, rows, |value| text(Field::convert_int64(column, value)))
        }
        ColumnReader::Int96ColumnReader(own) => gather(own, column, rows, typed::old_timestamp),
        ColumnReader::FloatColumnReader(own) => gather(own, column, rows, |value| text(Field::Float(value))),
        ColumnReader::DoubleColumnReader(own) => gather(own, column, rows, |value| text(Field::Double(value))),
        ColumnReader::ByteArrayColumnReader(own) => {
            gather(own, column, rows, |value| text(Field::convert_byte_array(column, value)?))
        }
        ColumnReader::FixedLenByteArrayColumnReader(own) => {
            gather(own, column, rows, |value| text(Field::convert_byte_array(column, value.into())?))
        }
    }
}

/// A null is an empty cell, and a list is its elements in a row.
fn gather<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescPtr,
    rows: usize,
    text: impl Fn(T::T) -> Outcome<Vec<u8>>,
) -> Outcome<Vec<Vec<u8>>> {
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (_, _, levels) = reader.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
    let (mut cells, mut values) = (Vec::<Vec<u8>>::new(), values.into_iter());
    for at in 0..levels {
        if repetitions.get(at).is_none_or(|&level| level == 0) {
            cells.push(Vec::new());
        }
        if definitions.get(at).is_some_and(|&level| level < column.max_def_level()) {
            continue;
        }
        let (cell, value) = cells.last_mut().zip(values.next()).ok_or_else(damaged)?;
        if column.max_rep_level() == 0 {
            *cell = text(value)?;
        } else {
            cell.extend((!cell.is_empty()).then_some(BETWEEN_ELEMENTS));
            cell.extend(text(value)?);
        }
    }
    if cells.len() == rows { Ok(cells) } else { Err(damaged()) }
}
