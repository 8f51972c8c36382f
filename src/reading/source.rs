//! Finding a corpus's files, and opening each whatever its compression and encoding.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Opened};
use crate::basics::frame::Frame;
use crate::config::Config;

/// A file, a pipe, `-` for standard input, or a frame.
pub struct Source {
    path: PathBuf,
    /// Its name within the folder that was given, for the ids of documents.
    pub label: String,
    pub frame: Option<Arc<dyn Frame>>,
    /// Whether each record is to be handed on as soon as it arrives.
    pub is_live: bool,
}

impl Source {
    /// The paths in order, with each folder replaced by its files in the order of their names.
    /// Hidden files are left out, and so is what Spark keeps beside its data. Fails now if a file could not be read later.
    pub fn list(paths: &[PathBuf]) -> Result<Vec<Self>> {
        Ok(Self::find(paths)?.0)
    }

    /// Those of a config's corpus.
    pub fn of(config: &Config) -> Result<Vec<Self>> {
        match &config.provenance.frame {
            Some(frame) => {
                Ok(vec![Self { frame: Some(frame.clone()), ..Self::new(Path::new("the frame"), Path::new("")) }])
            }
            None => Self::list(&config.corpus),
        }
    }

    /// The same, with a warning of what is left out. Fails if the settings for reading do not go together.
    pub fn to_read(config: &Config) -> Result<Vec<Self>> {
        config.check_reading()?;
        if config.provenance.frame.is_some() {
            return Self::of(config);
        }
        let (sources, mut left_out) = Self::find(&config.corpus)?;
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
            files::real_path(path).iter().flat_map(|path| path.ancestors()).try_for_each(check_has_no_log)?;
            let visible = |entry: &walkdir::DirEntry| {
                entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
            };
            for entry in
                walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(visible)
            {
                let entry = entry.map_err(|error| Error::io("list", path)(error.into()))?;
                if entry.file_type().is_dir() {
                    check_has_no_log(entry.path())?;
                }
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
        Self { path: path.to_owned(), label, frame: None, is_live: false }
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
        (!self.is_stdin() && self.frame.is_none() && self.path.is_file()).then_some(&self.path)
    }

    pub fn is_pipe(&self) -> bool {
        self.file().is_none() && self.frame.is_none()
    }

    pub(super) fn open(&self, config: &Config) -> Result<Opened> {
        let named = config.input.encoding.as_deref();
        if let Some(named) = named.filter(|_| config.provenance.has_encoding_of_model && self.file().is_some()) {
            check_is_no_utf_8(&self.path, named)?;
        }
        let bytes = config.provenance.pipes.open(&self.path)?;
        Opened::of_stream(self.name(), bytes, named.map(files::encoding).transpose()?, self.is_live)
    }

    /// The start of a pipe, which [`open`](Self::open) will give again.
    pub(super) fn peek(&self, config: &Config) -> Result<Opened> {
        /// More than a block of any compression.
        const HEAD: u64 = 2 << 20;
        let head = config.provenance.pipes.peek(&self.path, HEAD)?;
        let encoding = config.input.encoding.as_deref().map(files::encoding).transpose()?;
        let file = Opened::of_stream(self.name(), Box::new(Cursor::new(head)), encoding, false)?;
        let mut text = Vec::new();
        // A compressed stream breaks off here.
        let _ = file.stream.take(HEAD).read_to_end(&mut text);
        Ok(Opened::of_text(self.name(), text))
    }
}

/// UTF-8 is valid in most other encodings too, and would be misread in silence.
fn check_is_no_utf_8(path: &Path, encoding: &str) -> Result<()> {
    let Opened { start, was_decoded, .. } = Opened::open(path)?;
    if was_decoded || start.starts_with(files::MARK) || files::foreign::is_parquet(&start) {
        return Ok(());
    }
    let is_utf_8 =
        !start.is_ascii() && std::str::from_utf8(&start).err().is_none_or(|error| error.error_len().is_none());
    if is_utf_8 && files::encoding(encoding)? != encoding_rs::UTF_8 {
        let problem =
            format!("this is valid UTF-8, but the model's corpus was {encoding}; say which it is with --encoding");
        return Err(Error::format(path, problem));
    }
    Ok(())
}

/// Only the log of such a table knows which of its files still count.
fn check_has_no_log(folder: &Path) -> Result<()> {
    let has_snapshots = || {
        let mut names =
            folder.join("metadata").read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.any(|name| name.to_string_lossy().contains(".metadata.json"))
    };
    let has = |log: &str| folder.join(log).is_dir();
    let logs = [("a Delta", has("_delta_log")), ("a Hudi", has(".hoodie")), ("an Iceberg", has_snapshots())];
    let Some((kind, _)) = logs.into_iter().find(|&(_, is_there)| is_there) else { return Ok(()) };
    let problem = format!("this is {kind} table, whose files also hold rows that were removed; export it as Parquet");
    Err(Error::format(folder, problem))
}
