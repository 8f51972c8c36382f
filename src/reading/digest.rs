//! A digest of a corpus's files, by which a config can insist on the same ones.

use std::io::Read;

use super::source::Source;
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::config::Config;

impl Config {
    /// The CRC-32 of the bytes of the corpus's files, in order, and their number.
    pub fn digest_of_corpus(&self) -> Result<String> {
        let (mut hasher, mut len, mut buffer) = (crc32fast::Hasher::new(), 0, vec![0; 1 << 20]);
        for source in Source::of(self)? {
            let path = source.file().ok_or_else(|| {
                Error::Setting(format!("{} is no file, and so has no digest", source.name().display()))
            })?;
            let mut file = files::open(path)?;
            while let read @ 1.. = file.read(&mut buffer).map_err(Error::io("read", path))? {
                hasher.update(&buffer[..read]);
                len += read;
            }
        }
        Ok(format!("{:08x}-{len}", hasher.finalize()))
    }

    pub(crate) fn check_digest(&self) -> Result<()> {
        let Some(expected) = &self.run.corpus_digest else { return Ok(()) };
        let found = self.digest_of_corpus()?;
        if found == *expected {
            return Ok(());
        }
        Err(Error::Data(format!(
            "the corpus has changed: its digest is {found}, but corpus-digest is {expected}; to train on it, leave that key out"
        )))
    }
}
