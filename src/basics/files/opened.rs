//! Reading a file, a pipe or standard input as a stream, unpacked and decoded. Nothing is read ahead but its start.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::foreign::is_parquet;
use super::packed::Packing;
use crate::basics::error::{Error, Result};

/// Bytes enough to tell what a file is.
const START: usize = 8192;
/// The byte order mark.
pub const MARK: &[u8] = "\u{feff}".as_bytes();

/// Windows's code pages by number, and names of Python's, which the standard lacks.
const OTHER_NAMES: [(&str, &str); 13] = [
    ("874", "windows-874"),
    ("932", "shift_jis"),
    ("936", "gbk"),
    ("949", "euc-kr"),
    ("950", "big5"),
    ("1200", "utf-16le"),
    ("1201", "utf-16be"),
    ("54936", "gb18030"),
    ("65001", "utf-8"),
    ("utf8sig", "utf-8"),
    ("macroman", "macintosh"),
    ("maccyrillic", "x-mac-cyrillic"),
    ("uhc", "euc-kr"),
];

pub struct Opened {
    /// The file, as messages call it.
    pub name: PathBuf,
    /// The first bytes of the content, which `stream` gives too.
    pub start: Vec<u8>,
    pub stream: Box<dyn Read>,
    pub was_packed: bool,
    /// Whether it came from an encoding other than UTF-8.
    pub was_decoded: bool,
    /// Whether its writer may wait for an answer to each line.
    pub is_live: bool,
}

/// The encoding with this label.
pub fn encoding(label: &str) -> Result<&'static Encoding> {
    // Python's spellings, such as latin_1 and utf_16_le, are as common as the standard's.
    let plain = label.to_lowercase().replace(['_', '-'], "");
    let page = ["cp", "ms", "windows"].iter().find_map(|prefix| plain.strip_prefix(prefix)).unwrap_or(&plain);
    let standard = OTHER_NAMES.iter().find(|(name, _)| *name == page).map_or(label, |(_, standard)| standard);
    let spellings = [standard.to_owned(), label.replace('_', "-"), plain.replacen("utf", "utf-", 1), plain.clone()];
    let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| {
        Error::Setting(format!(
            "encoding is {label:?}, but must be a name such as utf-8, utf-16le, windows-1252, shift_jis or gb18030"
        ))
    })
}

/// A file's bytes, neither unpacked nor decoded.
pub type RawStream = Box<dyn Read + Send>;

pub fn raw_stream(path: &Path) -> Result<RawStream> {
    Ok(if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(super::open(path)?) })
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether `path` can be read only once: standard input, a pipe or a device.
pub fn is_pipe(path: &Path) -> bool {
    is_stdin(path) || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// What messages call a path that may be `-`.
pub fn name_of(path: &Path) -> &Path {
    if is_stdin(path) { Path::new("standard input") } else { path }
}

impl Opened {
    /// Nothing is decoded but by a byte order mark.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, None, false)
    }

    /// A text that has been read already.
    pub fn of_text(name: &Path, text: Vec<u8>) -> Self {
        let start = text[..text.len().min(START)].to_vec();
        let stream = Box::new(io::Cursor::new(text));
        Self { name: name.to_owned(), start, stream, was_packed: false, was_decoded: false, is_live: false }
    }

    /// A byte order mark wins over `encoding`.
    pub fn open_as(path: &Path, encoding: Option<&'static Encoding>, is_live: bool) -> Result<Self> {
        Self::of_stream(name_of(path), raw_stream(path)?, encoding, is_live)
    }

    /// The same for the bytes of a file as they come.
    pub fn of_stream(name: &Path, raw: RawStream, encoding: Option<&'static Encoding>, is_live: bool) -> Result<Self> {
        let peek = |stream| peek(stream, is_live);
        let fail = Error::io("read", name);
        let raw: Box<dyn Read> = raw;
        let (mut start, mut stream) = peek(raw).map_err(fail)?;

        let packing = Packing::of(&start);
        if let Some(packing) = packing {
            (start, stream) = packing.unpack(stream).and_then(peek).map_err(fail)?;
        }

        let encoding = Encoding::for_bom(&start).map(|(marked, _)| marked).or(encoding);
        let foreign = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8 && !is_parquet(&start));
        if foreign.is_some() {
            let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
            (start, stream) =
                peek(Box::new(decoder.encoding(foreign).bom_override(true).build(stream))).map_err(fail)?;
        }
        Ok(Self {
            name: name.to_owned(),
            start,
            stream,
            was_packed: packing.is_some(),
            was_decoded: foreign.is_some(),
            is_live,
        })
    }

    /// Whether the content is just the bytes of the regular file `path`, which can then be mapped.
    pub fn is_plain_file(&self, path: &Path) -> bool {
        !self.was_packed && !self.was_decoded && !is_stdin(path) && path.is_file()
    }

    /// Passes over a byte order mark.
    pub fn without_mark(mut self) -> Result<Self> {
        if self.start.starts_with(MARK) {
            self.start.drain(..MARK.len());
            self.stream.read_exact(&mut [0; MARK.len()]).map_err(Error::io("read", &self.name))?;
        }
        Ok(self)
    }
}

/// The first bytes, and the stream with them put back.
fn peek(mut stream: Box<dyn Read>, is_live: bool) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    fill(&mut stream, &mut start, START, is_live)?;
    Ok((start.clone(), Box::new(io::Cursor::new(start).chain(stream))))
}

/// Appends about `wanted` bytes, or from a live stream those up to a pause after a line. Returns whether it has ended.
pub(super) fn fill(stream: &mut dyn Read, held: &mut Vec<u8>, wanted: usize, is_live: bool) -> io::Result<bool> {
    held.reserve(wanted);
    if !is_live {
        return Ok(stream.take(wanted as u64).read_to_end(held)? < wanted);
    }
    let (full, mut buffer) = (held.len() + wanted, vec![0; 1 << 16]);
    loop {
        let len = stream.read(&mut buffer)?;
        held.extend_from_slice(&buffer[..len]);
        if len == 0 || held.ends_with(b"\n") || held.len() >= full {
            return Ok(len == 0);
        }
    }
}
