//! Mapping files, and replacing them atomically.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use memmap2::{Mmap, MmapMut};

use crate::{Error, Result};

/// Opens a file to read it, refusing a folder by name.
pub fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        return Err(Error::io("read", path)(io::ErrorKind::IsADirectory.into()));
    }
    File::open(path).map_err(Error::io("read", path))
}

/// A text file of at most `mebibytes`, in UTF-8 or as its byte order mark says. `kind` names it in a refusal.
pub fn read_text(path: &Path, kind: &str, mebibytes: u64) -> Result<String> {
    utf8(path, kind, read_decoded(path, kind, mebibytes)?)
}

pub fn utf8(path: &Path, kind: &str, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        Error::at_line(path, line as u64, format!("this is not valid UTF-8, which {kind} must be; save it as UTF-8"))
    })
}

/// As `read_text`, but bytes that are not UTF-8 are kept.
pub fn read_decoded(path: &Path, kind: &str, mebibytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let decoder =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(open(path)?);
    decoder.take((mebibytes << 20) + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    if bytes.len() as u64 > mebibytes << 20 {
        return Err(Error::format(path, format!("it is larger than {kind} may be ({mebibytes} MiB)")));
    }
    Ok(bytes)
}

/// The lines that are not blank, trimmed and numbered from 1. CR ends them only where there is no LF.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let newline = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    (1..).zip(text.split(move |&byte| byte == newline).map(<[u8]>::trim_ascii)).filter(|(_, line)| !line.is_empty())
}

/// The runs of bytes between white space.
pub fn fields(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}

/// One line's cells, unquoted and trimmed. A stray quote cannot swallow the lines after it.
pub fn cells(line: &[u8], separator: u8) -> Vec<Vec<u8>> {
    if !line.contains(&b'"') {
        return line.split(|&byte| byte == separator).map(|cell| cell.trim_ascii().to_vec()).collect();
    }
    let mut record = csv::ByteRecord::new();
    let read = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .from_reader(line)
        .read_byte_record(&mut record);
    read.map_or_else(|_| Vec::new(), |_| record.iter().map(|cell| cell.trim_ascii().to_vec()).collect())
}

/// A file's length and time of change, which tell whether it was touched without reading it.
pub fn stamp(path: &Path) -> Result<String> {
    let found =
        path.metadata().and_then(|found| Ok((found.len(), found.modified()?))).map_err(Error::io("read", path))?;
    Ok(format!("{}@{}", found.0, found.1.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_nanos()))
}

/// Maps a whole file for reading.
pub fn map(path: &Path) -> Result<Mmap> {
    let file = open(path)?;
    // SAFETY: unsound only if another process rewrites the file in place meanwhile, which no
    // reader can prevent. Firth itself replaces files by renaming.
    unsafe { Mmap::map(&file) }.map_err(Error::io("map", path))
}

/// A temporary file that is written in order and then mapped. It has no name, so it goes with the process.
pub struct Spill {
    file: BufWriter<File>,
    folder: PathBuf,
}

impl Spill {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(Error::io("make a temporary file in", folder))?;
        Ok(Self { file: BufWriter::with_capacity(1 << 18, file), folder: folder.to_owned() })
    }

    pub fn write<T: bytemuck::Pod>(&mut self, values: &[T]) -> Result<()> {
        self.file.write_all(bytemuck::cast_slice(values)).map_err(Error::io(Self::WRITE, &self.folder))
    }

    pub fn finish_mut(mut self) -> Result<MmapMut> {
        self.file.flush().map_err(Error::io(Self::WRITE, &self.folder))?;
        // SAFETY: the file has no name, so nothing else can change it.
        unsafe { MmapMut::map_mut(self.file.get_ref()) }.map_err(Error::io("map a temporary file in", &self.folder))
    }

    pub fn finish(self) -> Result<Mmap> {
        let folder = self.folder.clone();
        self.finish_mut()?.make_read_only().map_err(Error::io("map a temporary file in", &folder))
    }

    const WRITE: &str = "write a temporary file (temp-dir or TMPDIR moves it) in";
}

/// Gives the pages of a part of a read-only map back, so that they stop counting as resident.
pub fn release(map: &Mmap, range: std::ops::Range<usize>) {
    // SAFETY: the map is read-only and backed by a file, so dropped pages read back the same.
    #[cfg(unix)]
    let _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len()) };
    #[cfg(not(unix))]
    let _ = (map, range);
}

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

/// Whether two paths name one existing file.
pub fn same(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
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

/// Keeps a spreadsheet from running a name as a formula.
pub fn as_text(cell: String) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err() {
        format!("'{cell}")
    } else {
        cell
    }
}
