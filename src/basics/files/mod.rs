//! The file system: reading streams and small text files, mapping large ones, and replacing files atomically.

mod atomic;
pub mod foreign;
mod in_use;
mod lines;
mod mapped;
mod names;
mod opened;
mod outputs;
mod packed;
#[cfg(feature = "parquet")]
mod parquet_writer;
mod pipes;
mod plain;
mod table_cells;
mod table_writer;
mod write_back;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::basics::error::{Error, Result};
pub use atomic::{Staged, check_writable, is_stream, remove, replace, replace_packed, write_file};
pub use lines::{LONGEST_RECORD, LineBlock, Lines};
pub use mapped::{Spill, in_memory, map, release};
pub use names::{LONGEST_NAME, real_path, same};
pub use opened::{MARK, Opened, encoding, is_pipe, is_stdin, name_of};
pub use outputs::JobFiles;
pub use packed::Packing;
pub use pipes::Pipes;
pub use plain::{as_text, as_utf_8, fields, from_text, lines, read_decoded, read_text, too_large};
pub use table_cells::{Cell, Column, ColumnKind};
pub use table_writer::{TableFormat, TableWriter, save_table, save_table_as, write_table};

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

/// In lower case, and before any that names a compression.
pub fn ending(path: &Path) -> String {
    let unpacked = if Packing::named_by(path).is_some() { path.with_extension("") } else { path.to_owned() };
    unpacked.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Fails if a name promises another format than the one of `own`. `what` is written there.
pub fn check_ending(path: &Path, own: &str, what: &str) -> Result<()> {
    const OF_FORMATS: &str =
        "bin csv firth html json jsonl mtx ndjson npy parquet pdf png svg tsv txt vec xls xlsx zip";
    let ending = ending(path);
    if ending != own && OF_FORMATS.split(' ').any(|known| known == ending) {
        return Err(Error::Setting(format!("{} is no name for {what}; end it in .{own}", path.display())));
    }
    Ok(())
}

/// The files beside a Matrix Market file that name its rows and its columns.
pub fn matrix_labels(matrix: &Path) -> [PathBuf; 2] {
    ["rows", "columns"].map(|side| matrix.with_added_extension(side))
}

/// The files beside an evaluation set that may hold its answers: TOEFL's, and MSR's.
pub fn answer_files(set: &Path) -> [PathBuf; 2] {
    ["ans", "answers"].map(|extension| set.with_extension(extension))
}
