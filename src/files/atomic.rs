//! Replacing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// Fails now if `path` could not be replaced later.
pub fn check_writable(path: &Path) -> Result<()> {
    let fail = Error::io("write", path);
    match destination(path).map_err(fail)? {
        Destination::File(file) => AtomicWriteFile::open(file).and_then(AtomicWriteFile::discard).map_err(fail),
        Destination::Stream => Ok(()),
    }
}

/// Writes `path` whole or not at all.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fail = Error::io("write", path);
    let fill = |file: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 20, file);
        write(&mut out)?;
        out.flush().map_err(fail)
    };
    match destination(path).map_err(fail)? {
        Destination::File(file) => {
            let mut file = AtomicWriteFile::open(file).map_err(fail)?;
            fill(&mut file)?;
            file.commit().map_err(fail)
        }
        Destination::Stream => fill(&mut File::create(path).map_err(fail)?),
    }
}

/// Writes `path` whole or not at all.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |out| out.write_all(bytes).map_err(Error::io("write", path)))
}

enum Destination {
    /// The file itself, past any links, since a rename would replace the link.
    File(PathBuf),
    /// A pipe or a device such as /dev/null, which a rename would destroy.
    Stream,
}

fn destination(path: &Path) -> io::Result<Destination> {
    let names_folder = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(Destination::Stream),
        Ok(found) if found.permissions().readonly() => Err(io::Error::other("the file is read-only")),
        Ok(_) => path.canonicalize().map(Destination::File),
        Err(_) if names_folder => Err(io::Error::other("the name is a folder's, not a file's")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Destination::File(path.to_owned())),
        Err(error) => Err(error),
    }
}
