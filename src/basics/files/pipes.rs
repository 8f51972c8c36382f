//! Reading a pipe's start, or all of it, more than once.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memmap2::Mmap;

use super::mapped::Spill;
use super::opened::{RawStream, name_of, raw_stream};
use crate::basics::error::{Error, Result};
use crate::basics::stop::Stop;

/// The pipes that a job has begun to read. Its clones share them.
#[derive(Clone, Default)]
pub struct Pipes(Arc<Mutex<BTreeMap<PathBuf, Pipe>>>);

enum Pipe {
    /// With its start put back.
    Begun(RawStream),
    Copied(Shared),
}

#[derive(Clone)]
struct Shared(Arc<Mmap>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Pipes {
    fn all(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Pipe>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The bytes of a file or a pipe, from their start.
    pub(crate) fn open(&self, path: &Path) -> Result<RawStream> {
        let known = self.all().remove(path);
        match known {
            Some(Pipe::Begun(stream)) => Ok(stream),
            Some(Pipe::Copied(bytes)) => {
                self.all().insert(path.to_owned(), Pipe::Copied(bytes.clone()));
                Ok(Box::new(Cursor::new(bytes)))
            }
            None => raw_stream(path),
        }
    }

    /// Up to `most` bytes, which [`open`](Self::open) will give again.
    pub(crate) fn peek(&self, path: &Path, most: u64) -> Result<Vec<u8>> {
        let (mut rest, mut head) = (self.open(path)?, Vec::new());
        rest.by_ref().take(most).read_to_end(&mut head).map_err(Error::io("read", name_of(path)))?;
        self.all().entry(path.to_owned()).or_insert(Pipe::Begun(Box::new(Cursor::new(head.clone()).chain(rest))));
        Ok(head)
    }

    /// Reads all of a pipe into a temporary file in `folder`, so that it can be opened many times.
    pub(crate) fn copy(&self, path: &Path, folder: &Path, stop: &Stop) -> Result<()> {
        let (mut stream, mut copy, mut buffer) = (self.open(path)?, Spill::new(folder)?, vec![0; 1 << 16]);
        loop {
            stop.check()?;
            match stream.read(&mut buffer).map_err(Error::io("read", name_of(path)))? {
                0 => break,
                len => copy.write(&buffer[..len])?,
            }
        }
        let bytes = Shared(Arc::new(copy.finish()?));
        self.all().insert(path.to_owned(), Pipe::Copied(bytes));
        Ok(())
    }
}

impl std::fmt::Debug for Pipes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Pipes")
    }
}
