//! Compressed files. Reading goes by a file's content, and writing by its name.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use crate::basics::error::{Error, Result};

#[derive(Clone, Copy)]
pub enum Packing {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Packing {
    /// By the first eight bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, 0x45, ..] => {
                Some(Self::Bzip2)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    pub fn named_by(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" | "gzip" => Some(Self::Gzip),
            "bz2" | "bzip2" => Some(Self::Bzip2),
            "xz" => Some(Self::Xz),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Reads on through all members of a file, as `cat a.gz b.gz` and parallel compressors make them.
    pub(super) fn unpack(self, packed: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
        let packed = BufReader::with_capacity(1 << 16, packed);
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(packed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                // Large dumps are often made with --long=31.
                decoder.window_log_max(31)?;
                Box::new(decoder)
            }
        })
    }
}

/// Writes a file's content. It is boxed, so that what takes it is compiled once and not for each caller.
pub(super) type Fill<'a> = Box<dyn FnOnce(&mut dyn Write) -> Result<()> + 'a>;

/// Compresses what `write` writes into `out`, which is the file `path`.
pub(super) fn pack(packing: Packing, path: &Path, out: &mut dyn Write, write: Fill) -> Result<()> {
    let fail = Error::io("write", path);
    let fill = |encoder: &mut dyn Write| {
        let mut buffered = io::BufWriter::with_capacity(1 << 16, encoder);
        write(&mut buffered)?;
        buffered.into_inner().map(drop).map_err(|error| fail(error.into_error()))
    };
    match packing {
        Packing::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::default());
            fill(&mut encoder)?;
            encoder.try_finish()
        }
        Packing::Bzip2 => {
            let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::default());
            fill(&mut encoder)?;
            encoder.try_finish()
        }
        Packing::Xz => {
            // Higher levels take several times as long, and gain little on numbers.
            let mut encoder = liblzma::write::XzEncoder::new(out, 3);
            fill(&mut encoder)?;
            encoder.try_finish()
        }
        Packing::Zstd => {
            let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL).map_err(fail)?;
            fill(&mut encoder)?;
            encoder.do_finish()
        }
    }
    .map_err(fail)
}
