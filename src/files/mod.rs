//! The file system: reading small text files, mapping large ones, and replacing files atomically.

mod atomic;
mod mapped;
mod plain;

use std::fs::File;
use std::io;
use std::path::Path;

use crate::{Error, Result};
pub use atomic::{check_writable, replace, write_file};
pub use mapped::{Spill, map, release};
pub use plain::{as_text, cells, fields, lines, read_decoded, read_text, utf8};

/// Opens a file to read it, refusing a folder by name.
pub fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        return Err(Error::io("read", path)(io::ErrorKind::IsADirectory.into()));
    }
    File::open(path).map_err(Error::io("read", path))
}

/// A file's length and time of change, which tell whether it was touched without reading it.
pub fn stamp(path: &Path) -> Result<String> {
    let found =
        path.metadata().and_then(|found| Ok((found.len(), found.modified()?))).map_err(Error::io("read", path))?;
    Ok(format!("{}@{}", found.0, found.1.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos()))
}

/// Whether two paths name one existing file.
pub fn same(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
