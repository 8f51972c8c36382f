//! Cells that have a type, and tables of them that a caller holds in memory.

use std::fmt::Debug;

use super::error::Result;
pub use super::words::CellKind;
use super::words::Words;

/// What stands between the elements of a list in one cell: ASCII's unit separator.
pub const BETWEEN_ELEMENTS: u8 = 0x1f;

/// A table such as a data frame.
pub trait Frame: Debug + Send + Sync {
    /// The names of the columns.
    fn header(&self) -> &[Vec<u8>];

    /// The cells of a column, with an empty one where a value is missing. Only the wanted columns are asked for.
    fn column(&self, place: usize) -> Result<(Words, CellKind)>;
}

/// Whole numbers with gaps among them are often held as floats, and the gaps as NaN.
pub fn float_text(value: f64, shortest: impl ToString) -> String {
    match value {
        _ if value.is_nan() => String::new(),
        0.0 => "0".into(),
        _ if value.fract() == 0.0 => format!("{value:.0}"),
        _ => shortest.to_string(),
    }
}
