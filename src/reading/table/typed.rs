//! Parquet's values as the text that CSV would have.

use chrono::{DateTime, NaiveTime, Utc};
use parquet::basic::{LogicalType, TimeUnit, Type};
use parquet::data_type::Int96;
use parquet::errors::{ParquetError, Result};
use parquet::record::Field;
use parquet::schema::types::ColumnDescriptor;

use crate::basics::frame::{CellKind, float_text};

const BILLION: i64 = 1_000_000_000;

pub fn text(field: Field, column: &ColumnDescriptor) -> Result<Vec<u8>> {
    let logical = column.logical_type_ref();
    let is_local = matches!(logical, Some(LogicalType::Timestamp(own)) if !own.is_adjusted_to_u_t_c);
    let text = match (field, logical) {
        (Field::Str(text), _) => text,
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) => uuid(bytes.data()),
        (Field::Bytes(bytes), _) if is_digest(bytes.data(), column) => hexadecimal(bytes.data()),
        (Field::Bytes(bytes), _) => return Ok(bytes.data().into()),
        (Field::Decimal(value), _) => Field::Decimal(value).to_string().trim_end_matches('.').into(),
        (Field::Float16(value), _) => float_text(value.into(), value.to_f32()),
        (Field::Float(value), _) => float_text(value.into(), value),
        (Field::Double(value), _) => float_text(value, value),
        (Field::Date(days), _) => {
            checked(DateTime::from_timestamp(86_400 * i64::from(days), 0))?.date_naive().to_string()
        }
        (Field::TimeMillis(time), _) => clock(time.into(), &TimeUnit::MILLIS)?,
        (Field::TimeMicros(time), _) => clock(time, &TimeUnit::MICROS)?,
        (Field::Long(time), Some(LogicalType::Time(own))) => clock(time, &own.unit)?,
        (Field::TimestampMillis(time), _) => moment(instant(time, &TimeUnit::MILLIS)?, is_local),
        (Field::TimestampMicros(time), _) => moment(instant(time, &TimeUnit::MICROS)?, is_local),
        (Field::Long(time), Some(LogicalType::Timestamp(own))) => moment(instant(time, &own.unit)?, is_local),
        (other, _) => other.to_string(),
    };
    Ok(text.into_bytes())
}

/// As Spark, Hive and Impala write times.
pub fn old_timestamp(value: Int96) -> Result<Vec<u8>> {
    let seconds = value.to_seconds();
    // Both wrap alike outside the years that nanoseconds reach.
    let billionths = value.to_nanos().wrapping_sub(seconds.wrapping_mul(BILLION));
    let time = u32::try_from(billionths).ok().and_then(|billionths| DateTime::from_timestamp(seconds, billionths));
    Ok(moment(checked(time)?, false).into_bytes())
}

pub fn kind(column: &ColumnDescriptor) -> CellKind {
    let is_number = matches!(column.physical_type(), Type::INT32 | Type::INT64 | Type::FLOAT | Type::DOUBLE);
    match is_number {
        _ if column.max_rep_level() > 0 => CellKind::List,
        // A date or a fraction is no integer when it is written, and so stays text.
        true => CellKind::Integer,
        false => CellKind::Text,
    }
}

fn is_digest(bytes: &[u8], column: &ColumnDescriptor) -> bool {
    let is_text = std::str::from_utf8(bytes).is_ok_and(|text| !text.contains(char::is_control));
    column.physical_type() == Type::FIXED_LEN_BYTE_ARRAY && !is_text
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn uuid(bytes: &[u8]) -> String {
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16];
    groups.map(|group| hexadecimal(bytes.get(group).unwrap_or_default())).join("-")
}

fn instant(time: i64, unit: &TimeUnit) -> Result<DateTime<Utc>> {
    checked(match unit {
        TimeUnit::MILLIS => DateTime::from_timestamp_millis(time),
        TimeUnit::MICROS => DateTime::from_timestamp_micros(time),
        TimeUnit::NANOS => Some(DateTime::from_timestamp_nanos(time)),
    })
}

fn clock(time: i64, unit: &TimeUnit) -> Result<String> {
    let clock: NaiveTime = instant(time, unit)?.time();
    Ok(clock.to_string())
}

fn moment(time: DateTime<Utc>, is_local: bool) -> String {
    if is_local { format!("{:?}", time.naive_utc()) } else { format!("{time:?}") }
}

fn checked(time: Option<DateTime<Utc>>) -> Result<DateTime<Utc>> {
    time.ok_or_else(|| ParquetError::General("a date is out of range".into()))
}
