//! A safetensors file whose last tensor holds a CRC-32 of each block before it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rayon::prelude::*;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde_json::json;

use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::words::{CellKind, Words};

const BLOCK: usize = 1 << 20;
const CHECKSUMS: &str = "checksums";
/// The entries for words and for labels that are ids which were read with a type, and those types.
const TYPE_KEYS: [&str; 2] = ["word_type", "label_type"];
const TYPES: [(CellKind, &str); 2] = [(CellKind::Integer, "integer"), (CellKind::Text, "text")];
/// The header is padded to this, so that tensors can be mapped.
const ALIGNMENT: usize = 64;

/// Whether bytes start as a safetensors file does: a length that no text could spell, then JSON.
pub fn is_container(bytes: &[u8]) -> bool {
    matches!(bytes, [_, _, _, _, 0, 0, 0, 0, b'{', ..])
}

pub struct Container {
    path: PathBuf,
    map: Mmap,
    header: Metadata,
    data_start: usize,
}

impl Container {
    /// Opens a file whose `format` entry is `format`; `kind` is what people call it.
    pub fn open(path: &Path, format: &str, kind: &str) -> Result<Self> {
        let map = files::map(path)?;
        if !is_container(&map) {
            return Err(Error::format(path, format!("this is not a {kind}")));
        }
        let (header_len, header) = SafeTensors::read_metadata(&map).map_err(|error| match error {
            SafeTensorError::MetadataIncompleteBuffer | SafeTensorError::InvalidHeaderLength => Error::format(
                path,
                format!("the file is truncated or damaged: its header does not match its {} bytes", map.len()),
            ),
            other => Error::format(path, format!("its header is damaged ({other})")),
        })?;
        let file = Self { path: path.to_owned(), map, header, data_start: 8 + header_len };
        if file.metadata("format") != Some(format) {
            return Err(Error::format(path, format!("this is a safetensors file, but not a {kind}")));
        }
        Ok(file)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn bytes(&self) -> &Mmap {
        &self.map
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.header.metadata().as_ref()?.get(key).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.header.info(name).is_some()
    }

    fn locate(&self, name: &str, dtype: Dtype) -> Result<(&[usize], Range<usize>)> {
        let info = self.header.info(name).filter(|info| info.dtype == dtype);
        let info = info.ok_or_else(|| {
            Error::format(&self.path, format!("the file is damaged: it has no {dtype} tensor named {name}"))
        })?;
        Ok((&info.shape, self.data_start + info.data_offsets.0..self.data_start + info.data_offsets.1))
    }

    /// A tensor's shape and its place in the file, aligned and checked.
    pub fn tensor(&self, name: &str, dtype: Dtype) -> Result<(&[usize], Range<usize>)> {
        let (shape, bytes) = self.locate(name, dtype)?;
        if !bytes.start.is_multiple_of(dtype.bitsize() / 8) {
            return Err(Error::format(&self.path, format!("the file is damaged: its {name} tensor is not aligned")));
        }
        self.verify(bytes.clone())?;
        Ok((shape, bytes))
    }

    pub fn vector<T: bytemuck::Pod>(&self, name: &str, dtype: Dtype) -> Result<&[T]> {
        Ok(bytemuck::cast_slice(&self.map[self.tensor(name, dtype)?.1]))
    }

    /// The words and counts, which models and caches store alike.
    pub fn words_and_counts(&self) -> Result<(Words, &[u64])> {
        let counts: &[u64] = self.vector("counts", Dtype::U64)?;
        let words = self.list("words", "word_ends", TYPE_KEYS[0])?;
        if words.len() != counts.len() {
            return Err(Error::format(&self.path, "its words and counts differ in number"));
        }
        Ok((words, counts))
    }

    /// The ids of documents or the names of columns, if there are any.
    pub fn labels(&self) -> Result<Words> {
        if self.has("labels") { self.list("labels", "label_ends", TYPE_KEYS[1]) } else { Ok(Words::default()) }
    }

    fn list(&self, bytes: &str, ends: &str, type_key: &str) -> Result<Words> {
        let list = Words::from_parts(self.vector(bytes, Dtype::U8)?.to_vec(), self.vector(ends, Dtype::U64)?.to_vec());
        let mut list = list.ok_or_else(|| Error::format(&self.path, format!("its list of {bytes} is damaged")))?;
        if let Some(&(kind, _)) = TYPES.iter().find(|(_, name)| self.metadata(type_key) == Some(name)) {
            list.kind = kind;
        }
        Ok(list)
    }

    pub fn verify_header(&self) -> Result<()> {
        self.verify(0..self.data_start)
    }

    pub fn verify_all(&self) -> Result<()> {
        self.verify(0..self.locate(CHECKSUMS, Dtype::U32)?.1.start)
    }

    fn verify(&self, bytes: Range<usize>) -> Result<()> {
        let (_, place) = self.locate(CHECKSUMS, Dtype::U32)?;
        let (covered, sums) = (&self.map[..place.start], self.map[place].as_chunks::<4>().0);
        let damaged = |&block: &usize| {
            let actual = covered.chunks(BLOCK).nth(block).map(|bytes| crc32fast::hash(bytes).to_le_bytes());
            actual.is_none() || actual.as_ref() != sums.get(block)
        };
        match (bytes.start / BLOCK..bytes.end.div_ceil(BLOCK)).into_par_iter().find_first(damaged) {
            Some(block) => Err(Error::format(
                &self.path,
                format!("the file is damaged: the megabyte from byte {} fails its checksum", block * BLOCK),
            )),
            None => Ok(()),
        }
    }
}

/// Streams a container out, so that no tensor has to be in memory whole.
pub struct Writer<'a> {
    out: &'a mut dyn Write,
    sums: Vec<u32>,
    hasher: crc32fast::Hasher,
    written: usize,
}

impl<'a> Writer<'a> {
    /// Writes the header. The tensors' bytes must follow in this order.
    fn new(out: &'a mut dyn Write, metadata: BTreeMap<&str, String>, tensors: &[Entry]) -> io::Result<Self> {
        let header_for = |blocks: usize| {
            let mut header = BTreeMap::from([("__metadata__", json!(metadata))]);
            let mut end = 0;
            for (name, dtype, shape) in tensors.iter().chain([&(CHECKSUMS, Dtype::U32, vec![blocks])]) {
                let start = end;
                end += shape.iter().product::<usize>() * dtype.bitsize() / 8;
                header.insert(name, json!({ "dtype": dtype, "shape": shape, "data_offsets": [start, end] }));
            }
            let mut text = json!(header).to_string().into_bytes();
            text.resize((8 + text.len()).next_multiple_of(ALIGNMENT) - 8, b' ');
            let needed = (8 + text.len() + end - 4 * blocks).div_ceil(BLOCK);
            (text, needed)
        };
        // The header states the number of blocks, and is itself in them.
        let mut blocks = 0;
        let header = loop {
            match header_for(blocks) {
                (header, needed) if needed == blocks => break header,
                (_, needed) => blocks = needed,
            }
        };
        let mut writer = Self { out, sums: Vec::new(), hasher: crc32fast::Hasher::new(), written: 0 };
        writer.write(&(header.len() as u64).to_le_bytes())?;
        writer.write(&header)?;
        Ok(writer)
    }

    pub fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(bytes)?;
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(bytes.len().min(BLOCK - self.written % BLOCK));
            self.hasher.update(part);
            self.written += part.len();
            if self.written.is_multiple_of(BLOCK) {
                self.sums.push(std::mem::take(&mut self.hasher).finalize());
            }
            bytes = rest;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        if !self.written.is_multiple_of(BLOCK) {
            self.sums.push(self.hasher.finalize());
        }
        self.out.write_all(bytemuck::cast_slice(&self.sums))
    }
}

/// A tensor's name, type and shape.
pub type Entry<'a> = (&'a str, Dtype, Vec<usize>);

/// Fails if a name promises a compressed file.
pub fn check_name(path: &Path) -> Result<()> {
    if files::Packing::named_by(path).is_some() {
        let problem = "this format is read in parts, so it cannot be compressed as a whole; choose another name";
        return Err(Error::Setting(format!("cannot write {}: {problem}", path.display())));
    }
    Ok(())
}

/// Replaces `path` with a container of words, labels and counts, and of further tensors, widest
/// first, whose bytes `fill` writes in order.
pub fn save(
    path: &Path,
    mut metadata: BTreeMap<&str, String>,
    [words, labels]: [&Words; 2],
    counts: &[u64],
    tensors: &[Entry],
    fill: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<()> {
    let mut wide = vec![("counts", counts), ("word_ends", words.parts().1)];
    let mut narrow = vec![("words", words.parts().0)];
    if !labels.is_empty() {
        wide.push(("label_ends", labels.parts().1));
        narrow.push(("labels", labels.parts().0));
    }
    let first = wide.iter().map(|&(name, values)| (name, Dtype::U64, vec![values.len()]));
    let last = narrow.iter().map(|&(name, bytes)| (name, Dtype::U8, vec![bytes.len()]));
    let tensors: Vec<Entry> = first.chain(tensors.iter().cloned()).chain(last).collect();
    let fail = Error::io("write", path);
    check_name(path)?;
    for (key, list) in TYPE_KEYS.into_iter().zip([words, labels]) {
        if let Some(&(_, name)) = TYPES.iter().find(|(kind, _)| *kind == list.kind) {
            metadata.insert(key, name.into());
        }
    }
    files::replace(path, |out| {
        let mut writer = Writer::new(out, metadata, &tensors).map_err(fail)?;
        wide.iter().try_for_each(|(_, values)| writer.write(bytemuck::cast_slice(values))).map_err(fail)?;
        fill(&mut writer)?;
        narrow.iter().try_for_each(|(_, bytes)| writer.write(bytes)).and_then(|()| writer.finish()).map_err(fail)
    })
}
