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
    /// Hidden files are left out, and so is what Spark keeps beside its data. Fails now if a file could not be read later.
    pub fn list(paths: &[PathBuf]) -> Result<Vec<Self>> {
        Ok(Self::find(paths)?.0)
    }

    /// As [`list`](Self::list), with a warning of what is left out.
    pub fn list_to_read(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let (sources, mut left_out) = Self::find(paths)?;
        left_out.retain(|source| !source.path.ends_with("_SUCCESS"));
        if let Some(first) = left_out.first() {
            let (count, first) = (left_out.len(), first.path.display());
            tracing::warn!(
                "names that start with _ are no data among a table's parts, so {count} of the files are left out, such as {first}"
            );
        }
        Ok(sources)
    }

    /// The sources, and the files that are left out though they are not hidden.
    fn find(paths: &[PathBuf]) -> Result<(Vec<Self>, Vec<Self>)> {
        if paths.is_empty() {
            return Err(Error::Setting("there is no corpus; name a text file, or set corpus in the config".into()));
        }
        let (mut sources, mut left_out) = (Vec::new(), Vec::new());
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
            if sources[before..].iter().any(Self::is_part) {
                left_out.extend(sources.extract_if(before.., |source| source.is_bookkeeping()));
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
        Ok((sources, left_out))
    }

    /// Whether it shows that its folder is one table, as Spark, Hive and pyarrow write them.
    fn is_part(&self) -> bool {
        let name = self.label.rsplit('/').next().unwrap_or_default();
        name == "_SUCCESS" || name.starts_with("part-") || name.ends_with(".parquet")
    }

    /// Such as `_SUCCESS`, and all in `_temporary`. A folder such as `_day=1` is a column.
    fn is_bookkeeping(&self) -> bool {
        self.label.split('/').any(|name| name.starts_with('_') && !name.contains('='))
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
