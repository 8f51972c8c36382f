//! Finding a corpus's files, and opening each whatever its compression and encoding.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use memmap2::Mmap;

use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Input};

/// A file, a pipe, or `-` for standard input.
pub struct Source {
    path: PathBuf,
    /// Its name within the folder that was given, for the ids of documents.
    pub label: String,
}

pub enum Content {
    /// Plain UTF-8, perhaps after a byte order mark.
    Mapped(Mmap),
    Stream(Input),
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

    fn new(path: &Path, folder: &Path) -> Self {
        let label = path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        Self { path: path.to_owned(), label }
    }

    fn is_stdin(&self) -> bool {
        files::is_stdin(&self.path)
    }

    pub fn name(&self) -> &Path {
        files::name_of(&self.path)
    }

    /// As it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path of a regular file, which can be read again.
    pub fn file(&self) -> Option<&Path> {
        (!self.is_stdin() && self.path.is_file()).then_some(&self.path)
    }

    pub(super) fn open(&self, encoding: Option<&'static Encoding>) -> Result<Content> {
        let input = Input::open_as(&self.path, encoding)?;
        if input.is_plain_file(&self.path) {
            return files::map(&self.path).map(Content::Mapped);
        }
        Ok(Content::Stream(input))
    }
}
