//! The one name of a file that may go by several.

use std::io;
use std::path::{Path, PathBuf};

/// Of a file on the common file systems: in bytes, or on Windows in units of UTF-16.
pub const LONGEST_NAME: usize = 255;

/// The whole path of an existing file, past any links.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        // Windows cannot resolve links on some drives, such as RAM disks and a virtual machine's shared folders.
        Err(_) if cfg!(windows) && path.exists() => std::path::absolute(path),
        found => found,
    }
}

/// Whether two paths name one existing file.
pub fn same(a: &Path, b: &Path) -> bool {
    matches!((real_path(a), real_path(b)), (Ok(a), Ok(b)) if a == b)
}
