//! Counting the rows that lack a value.

use crate::basics::error::quote;
use crate::reading::table::Row;

#[derive(Default)]
pub struct Incomplete {
    count: u64,
    first: Option<String>,
}

impl Incomplete {
    /// `at` is the place of the column among the wanted ones.
    pub fn add(&mut self, row: &Row, column: &str, at: usize) {
        self.count += 1;
        self.first.get_or_insert_with(|| {
            format!("{}, where column {} is {}", row.place(), quote(column), quote(&row.cells[at]))
        });
    }

    pub fn warn(self) {
        let Some(first) = self.first else { return };
        let rows = if self.count == 1 { "1 row is".into() } else { format!("{} rows are", self.count) };
        tracing::warn!("{rows} left out for lack of a value, as at {first}; --missing says which values are missing");
    }
}
