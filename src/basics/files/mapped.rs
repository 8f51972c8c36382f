//! Files mapped into memory.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use memmap2::{Mmap, MmapMut};

use super::open;
use crate::basics::error::{Error, Result};

/// Maps a whole file for reading.
pub fn map(path: &Path) -> Result<Mmap> {
    let file = open(path)?;
    // SAFETY: unsound only if another process rewrites the file in place meanwhile, which no
    // reader can prevent. Firth itself replaces files by renaming.
    unsafe { Mmap::map(&file) }.map_err(Error::io("map", path))
}

/// Bytes that `fill` writes into memory. Other tools rewrite their files in place, so those are read and not mapped.
pub fn in_memory(name: &Path, len: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Mmap> {
    let fail = Error::io("find memory for", name);
    let mut bytes = MmapMut::map_anon(len).map_err(fail)?;
    fill(&mut bytes)?;
    bytes.make_read_only().map_err(fail)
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

    const WRITE: &str = if cfg!(windows) {
        "write a temporary file (temp-dir or TMP moves it) in"
    } else {
        "write a temporary file (temp-dir or TMPDIR moves it) in"
    };
}

/// Gives the pages of a part of a read-only map back, so that they stop counting as resident.
pub fn release(map: &Mmap, range: std::ops::Range<usize>) {
    // SAFETY: the map is read-only and backed by a file, so dropped pages read back the same.
    #[cfg(unix)]
    let _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len()) };
    #[cfg(not(unix))]
    let _ = (map, range);
}
