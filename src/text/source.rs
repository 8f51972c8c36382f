//! Finding a corpus's files, and opening each whatever its compression and encoding.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use memmap2::Mmap;

use crate::{Error, Result, files};

/// A file, a pipe, or `-` for standard input.
pub struct Source {
    path: PathBuf,
    /// Its name within the folder that was given, for the ids of documents.
    pub label: String,
}

pub enum Content {
    /// Plain UTF-8, perhaps after a byte order mark.
    Mapped(Mmap),
    /// UTF-8, and whether it was decoded from another encoding.
    Stream(Box<dyn Read>, bool),
}

/// The encoding with this label.
pub fn encoding(label: &str) -> Result<&'static Encoding> {
    // Python's spellings, such as latin_1 and utf_16_le, are as common as the standard's.
    let spellings = [
        label.to_owned(),
        label.replace('_', "-"),
        label.replace(['_', '-'], ""),
        label.replace(['_', '-'], "").replacen("utf", "utf-", 1),
    ];
    let found = spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    found.ok_or_else(|| {
        Error::Setting(format!(
            "encoding is {label:?}, but must be a name such as utf-8, utf-16le, windows-1252, shift_jis or gb18030"
        ))
    })
}

impl Source {
    /// The paths in order, with each folder replaced by its files in the order of their names.
    /// Hidden files are left out. Fails now if a file could not be read later.
    pub fn list(paths: &[PathBuf]) -> Result<Vec<Self>> {
        if paths.is_empty() {
            return Err(Error::Setting("there is no corpus; name a text file, or set corpus in the config".into()));
        }
        let mut sources = Vec::new();
        for path in paths {
            if !path.is_dir() {
                sources.push(Self::new(path, path.parent().unwrap_or(path)));
                continue;
            }
            let before = sources.len();
            let visible = |entry: &walkdir::DirEntry| {
                entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
            };
            for entry in
                walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible)
            {
                let entry = entry.map_err(|error| Error::io("list", path)(error.into()))?;
                sources.extend(entry.file_type().is_file().then(|| Self::new(entry.path(), path)));
            }
            if sources.len() == before {
                return Err(Error::format(path, "the folder holds no files"));
            }
        }
        // Files of one name from different places must not pass for one document.
        if sources.iter().map(|source| &source.label).collect::<foldhash::HashSet<_>>().len() < sources.len() {
            sources = sources.iter().map(|source| Self::new(&source.path, Path::new(""))).collect();
        }
        // A pipe is only looked at, since opening it would use it up.
        for source in sources.iter().filter(|source| !source.is_stdin()) {
            if source.path.metadata().map_err(Error::io("read", &source.path))?.is_file() {
                files::open(&source.path)?;
            }
        }
        Ok(sources)
    }

    pub fn new(path: &Path, folder: &Path) -> Self {
        let label = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        Self { path: path.to_owned(), label }
    }

    /// The whole content, mapped if it is plain and else unpacked into a temporary file. Nothing is decoded but by a byte order mark.
    pub fn map(&self) -> Result<Mmap> {
        match self.open(None)? {
            Content::Mapped(map) => Ok(map),
            Content::Stream(mut stream, _) => {
                let mut spill = files::Spill::new(&std::env::temp_dir())?;
                let mut buffer = vec![0; 1 << 20];
                loop {
                    match stream.read(&mut buffer).map_err(Error::io("read", self.name()))? {
                        0 => return spill.finish(),
                        len => spill.write(&buffer[..len])?,
                    }
                }
            }
        }
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn name(&self) -> &Path {
        if self.is_stdin() { Path::new("standard input") } else { &self.path }
    }

    /// The path of a regular file, which can be read again.
    pub fn file(&self) -> Option<&Path> {
        (!self.is_stdin() && self.path.is_file()).then_some(&self.path)
    }

    pub(super) fn open(&self, encoding: Option<&'static Encoding>) -> Result<Content> {
        let fail = Error::io("read", self.name());
        let encoding = encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        let needs_decoding = |start: &[u8]| {
            Encoding::for_bom(start).map_or(encoding.is_some(), |(marked, _)| marked != encoding_rs::UTF_8)
        };
        let raw: Box<dyn Read> = if let Some(path) = self.file() {
            let map = files::map(path)?;
            if decompressor(&map).is_none() && !needs_decoding(&map) {
                return Ok(Content::Mapped(map));
            }
            Box::new(files::open(path)?)
        } else if self.is_stdin() {
            Box::new(io::stdin())
        } else {
            Box::new(files::open(&self.path)?)
        };
        let (start, mut stream) = peek(raw).map_err(fail)?;
        if let Some(decompress) = decompressor(&start) {
            stream = decompress(BufReader::with_capacity(1 << 16, stream)).map_err(fail)?;
        }
        let (start, stream) = peek(stream).map_err(fail)?;
        if !needs_decoding(&start) {
            return Ok(Content::Stream(stream, false));
        }
        Ok(Content::Stream(
            Box::new(
                encoding_rs_io::DecodeReaderBytesBuilder::new().encoding(encoding).bom_override(true).build(stream),
            ),
            true,
        ))
    }
}

/// The first few bytes, and the stream with them put back.
fn peek(mut stream: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    stream.by_ref().take(8).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(io::Cursor::new(start).chain(stream))))
}

type Decompressor = fn(BufReader<Box<dyn Read>>) -> io::Result<Box<dyn Read>>;

/// Each reads on through all members of a file, as `cat a.gz b.gz` and parallel compressors make them.
fn decompressor(start: &[u8]) -> Option<Decompressor> {
    Some(match start {
        [0x1f, 0x8b, ..] => |raw| Ok(Box::new(flate2::bufread::MultiGzDecoder::new(raw))),
        [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, ..] | [b'B', b'Z', b'h', _, 0x17, 0x72, 0x45, ..] => {
            |raw| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(raw)))
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            |raw| Ok(Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(raw)))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => |raw| {
            let mut decoder = zstd::Decoder::with_buffer(raw)?;
            // Large dumps are often made with --long=31.
            decoder.window_log_max(31)?;
            Ok(Box::new(decoder))
        },
        _ => return None,
    })
}
