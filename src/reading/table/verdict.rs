//! What a filter does with a row.

use std::path::Path;

use crate::basics::error::{Error, quote};

#[derive(Clone, Copy)]
pub struct Verdict {
    pub is_kept: bool,
    /// For the column that is added, if one is.
    pub score: Option<f32>,
}

/// The error for a column that cannot be added.
pub fn has_column(path: &Path, name: &str) -> Error {
    Error::format(path, format!("its records have {} already; give another name with --score-name", quote(name)))
}
