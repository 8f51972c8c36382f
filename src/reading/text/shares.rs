//! Which part of a corpus each rank reads.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::ranks::Ranks;
use crate::reading::source::Source;

/// A file is known by this many samples of this many bytes, so that no rank has to read all of it.
const SAMPLES: u64 = 32;
const SAMPLE_BYTES: u64 = 1 << 15;

/// For each source, the bytes of it that fall to this rank when all are laid end to end and shared out equally.
pub fn own_bytes(sources: &[Source], ranks: Ranks) -> Result<Vec<Option<Range<u64>>>> {
    if ranks.count == 1 {
        return Ok(vec![Some(0..u64::MAX); sources.len()]);
    }
    // An empty file counts as a byte, so that it falls to one rank too.
    let lens = sources.iter().map(|source| Ok(source.open_again()?.1.max(1))).collect::<Result<Vec<u64>>>()?;
    let total = u128::from(lens.iter().sum::<u64>());
    let edge = |rank: usize| (total * rank as u128 / ranks.count as u128) as u64;
    let share = edge(ranks.own)..edge(ranks.own + 1);
    let mut shares = Vec::new();
    let mut start = 0;
    for len in lens {
        let own = share.start.saturating_sub(start)..share.end.saturating_sub(start).min(len);
        shares.push(Some(own).filter(|own| !own.is_empty()));
        start += len;
    }
    Ok(shares)
}

impl Source {
    /// A regular file, and its length.
    fn open_again(&self) -> Result<(std::fs::File, u64)> {
        let path = self.file().ok_or_else(|| {
            Error::Setting(format!(
                "{} can be read only once, so ranks cannot share it; save it as a file",
                self.name().display()
            ))
        })?;
        let file = files::open(path)?;
        let len = file.metadata().map_err(Error::io("read", path))?.len();
        Ok((file, len))
    }

    /// Its name, its length and a digest, by which ranks tell whether they have the same file.
    pub fn fingerprint(&self) -> Result<String> {
        let (mut file, len) = self.open_again()?;
        let mut samples = Vec::new();
        for start in (0..len).step_by((len / SAMPLES).max(SAMPLE_BYTES) as usize) {
            let read =
                file.seek(SeekFrom::Start(start)).and_then(|_| (&file).take(SAMPLE_BYTES).read_to_end(&mut samples));
            read.map_err(Error::io("read", self.name()))?;
        }
        Ok(format!("{} ({len} bytes, digest {:08x})", self.label, crc32fast::hash(&samples)))
    }
}
