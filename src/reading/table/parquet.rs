//! Rows of Parquet. Only the wanted columns are read.

use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;

use super::{Take, Wanted, edges, places_of};
use crate::basics::error::{Error, Result};
use crate::basics::files;

/// The library panics on some damaged files, and on types that it lacks.
fn guarded<T>(path: &Path, call: impl FnOnce() -> std::result::Result<T, ParquetError>) -> Result<T> {
    let result =
        catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(ParquetError::General("it is damaged".into())));
    result.map_err(|error| Error::format(path, format!("this Parquet file cannot be read ({error})")))
}

fn open(path: &Path) -> Result<(SerializedFileReader<File>, Vec<Arc<Type>>)> {
    let file = files::open(path)?;
    let reader = guarded(path, || SerializedFileReader::new(file))?;
    let fields = reader.metadata().file_metadata().schema().get_fields().to_vec();
    Ok((reader, fields))
}

pub fn columns(path: &Path) -> Result<Vec<Vec<u8>>> {
    Ok(open(path)?.1.iter().map(|field| field.name().into()).collect())
}

pub(super) fn read(path: &Path, wanted: Wanted, take: Take) -> Result<()> {
    let ((reader, fields), header) = (open(path)?, columns(path)?);
    let columns = match wanted {
        Wanted::Named(names) => places_of(path, &header, names)?,
        Wanted::Edges { weighted } => edges::columns(path, &header, weighted)?,
    };
    let mut distinct = columns.clone();
    distinct.sort_unstable();
    distinct.dedup();
    let mut rows = guarded(path, || {
        let root = Type::group_type_builder(reader.metadata().file_metadata().schema().name());
        reader
            .get_row_iter(Some(root.with_fields(distinct.iter().map(|&at| Arc::clone(&fields[at])).collect()).build()?))
    })?;
    let in_nanoseconds = |column: usize| matches!(fields[column].get_basic_info().logical_type_ref(), Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS);

    let mut cells = vec![Vec::new(); columns.len()];
    for number in 1.. {
        let Some(row) = guarded(path, || rows.next().transpose())? else { break };
        let row = row.into_columns();
        for (cell, &column) in cells.iter_mut().zip(&columns) {
            cell.clear();
            let (name, field) = &row[distinct.partition_point(|&at| at < column)];
            match field {
                &Field::Long(time) if in_nanoseconds(column) => {
                    write_time(cell, Some(DateTime::from_timestamp_nanos(time)))
                }
                _ => write(cell, field),
            }
            .ok_or_else(|| {
                Error::at_line(path, number, format!("{name:?} is not text, a number, a date or a list of them"))
            })?;
        }
        take(number, &cells)?;
    }
    Ok(())
}

/// As CSV would have it. A list is its tokens between spaces.
fn write(cell: &mut Vec<u8>, field: &Field) -> Option<()> {
    match field {
        Field::Null => {}
        Field::Str(text) => cell.extend_from_slice(text.trim().as_bytes()),
        Field::Bytes(bytes) => cell.extend_from_slice(bytes.data()),
        // A column of whole numbers with gaps is often stored as floats.
        Field::Float(value) => write!(cell, "{value}").ok()?,
        Field::Double(value) => write!(cell, "{value}").ok()?,
        Field::TimeMillis(time) => write!(cell, "{}", f64::from(*time) / 1e3).ok()?,
        Field::TimeMicros(time) => write!(cell, "{}", *time as f64 / 1e6).ok()?,
        &Field::Date(days) => write_time(cell, DateTime::from_timestamp(86_400 * i64::from(days), 0))?,
        &Field::TimestampMillis(time) => write_time(cell, DateTime::from_timestamp_millis(time))?,
        &Field::TimestampMicros(time) => write_time(cell, DateTime::from_timestamp_micros(time))?,
        Field::ListInternal(list) => {
            for element in list.elements() {
                let start = cell.len();
                write(cell, element)?;
                cell[start..].iter_mut().filter(|byte| byte.is_ascii_whitespace()).for_each(|byte| *byte = b'_');
                cell.push(b' ');
            }
            cell.pop_if(|last| *last == b' ');
        }
        Field::Group(_) | Field::MapInternal(_) => return None,
        number => write!(cell, "{number}").ok()?,
    }
    Some(())
}

fn write_time(cell: &mut Vec<u8>, time: Option<DateTime<Utc>>) -> Option<()> {
    write!(cell, "{:?}", time?).ok()
}
