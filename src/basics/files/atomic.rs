//! Replacing files whole or not at all.
//!
//! New content is first staged in a hidden file beside its destination, and then renamed. That file has
//! a short name of its own kind, so any destination's name fits, and a leftover can be told from a user's file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf, Prefix};

use atomic_write_file::AtomicWriteFile;

use super::in_use;
use super::names::{LONGEST_NAME, real_path};
use super::packed::{self, Fill, Packing};
use super::write_back::WrittenBack;
use crate::basics::error::{Error, Result};

const STAGED_PREFIX: &str = ".firth-staged-";
/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Fails now if `path` could not be replaced later.
pub fn check_writable(path: &Path) -> Result<()> {
    let fail = Error::io("write", path);
    match destination(path).map_err(fail)? {
        Destination::File(file) => {
            in_use::check_movable(&file).map_err(fail)?;
            AtomicWriteFile::open(staged_name(&file)).and_then(AtomicWriteFile::discard).map_err(fail)
        }
        Destination::Stream => Ok(()),
    }
}

/// Writes `path` whole or not at all.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    Staged::write(path, write)?.publish()
}

/// As [`replace`], compressed if the name ends in `.gz`, `.bz2`, `.xz` or `.zst`.
pub fn replace_packed(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    Staged::write_packed(path, write)?.publish()
}

/// Writes `path` whole or not at all.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_packed(path, |out| out.write_all(bytes).map_err(Error::io("write", path)))
}

/// Removes a file, even one that is still mapped.
pub fn remove(path: &Path) -> io::Result<()> {
    in_use::remove(path, &staged_name(path))
}

/// Whether `path` is a pipe or a device, beside which no other file belongs.
pub fn is_stream(path: &Path) -> bool {
    matches!(destination(path), Ok(Destination::Stream))
}

/// New content that is safely on disk. Files that belong together are all staged before any is published.
#[must_use = "the content is dropped unless it is published"]
pub struct Staged {
    path: PathBuf,
    /// `None` for a stream, which has its content already.
    waiting: Option<Waiting>,
}

struct Waiting {
    staged: PathBuf,
    destination: PathBuf,
    /// Holds a lock, which tells other processes that this is no leftover.
    _lock: File,
}

impl Staged {
    pub fn write(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        Self::stage(path, Box::new(write))
    }

    fn stage(path: &Path, write: Fill) -> Result<Self> {
        let fail = Error::io("write", path);
        let fill = |file: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 20, file);
            write(&mut out)?;
            out.flush().map_err(fail)
        };
        let Destination::File(destination) = destination(path).map_err(fail)? else {
            fill(&mut File::options().append(true).open(path).map_err(fail)?)?;
            return Ok(Self { path: path.to_owned(), waiting: None });
        };

        remove_leftovers(folder_of(&destination));
        let staged = staged_name(&destination);
        // Where the system allows, the file has no name until it is whole, so that a kill leaves nothing.
        let file = AtomicWriteFile::open(&staged).map_err(fail)?;
        let lock = file.as_file().try_clone().map_err(fail)?;
        // A file system without locks refuses them to `remove_leftovers` too.
        let _ = lock.try_lock();
        copy_access_rights(&destination, &lock);
        let waiting = Waiting { staged, destination, _lock: lock };
        fill(&mut WrittenBack::new(file.as_file()))?;
        file.commit().map_err(fail)?;
        Ok(Self { path: path.to_owned(), waiting: Some(waiting) })
    }

    /// As [`write`](Self::write), compressed as the name says.
    pub fn write_packed(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Self> {
        match Packing::named_by(path) {
            Some(packing) => Self::write(path, |out| packed::pack(packing, path, out, Box::new(write))),
            None => Self::write(path, write),
        }
    }

    pub fn publish(self) -> Result<()> {
        let Some(Waiting { staged, destination, .. }) = &self.waiting else { return Ok(()) };
        in_use::rename_over(staged, destination, &staged_name(destination)).map_err(Error::io("write", &self.path))?;
        // Makes the new name outlast a power cut, where the system can sync a folder.
        let _ = File::open(folder_of(destination)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        // Once it is published, there is nothing under this name.
        let _ = fs::remove_file(&self.staged);
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn staged_name(destination: &Path) -> PathBuf {
    use std::hash::BuildHasher;
    let unique = std::hash::RandomState::new().hash_one(std::process::id());
    destination.with_file_name(format!("{STAGED_PREFIX}{unique:016x}"))
}

/// Removes what killed processes had staged, whose locks ended with them, and what was set aside while in use.
fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // The library that writes a staged file puts a dot of its own in front.
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let is_staged = name.starts_with(STAGED_PREFIX) || name.starts_with(&format!(".{STAGED_PREFIX}"));
        // An empty one may be so new that it is not locked yet.
        if is_staged
            && entry.metadata().is_ok_and(|found| found.is_file() && found.len() > 0)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Gives a new file the mode and, as far as this user may, the owner of the one that it replaces.
fn copy_access_rights(old: &Path, new: &File) {
    let Ok(old) = fs::metadata(old) else { return };
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
    }
    let _ = new.set_permissions(old.permissions());
}

pub(super) enum Destination {
    /// The file itself, past any links, since a rename would replace the link.
    File(PathBuf),
    /// A pipe or a device such as /dev/null, which a rename would destroy.
    Stream,
}

pub(super) fn destination(path: &Path) -> io::Result<Destination> {
    if names_windows_device(path) {
        return Ok(Destination::Stream);
    }
    let names_folder = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    // Such as /dev/stdout. Even if a file is behind it, that file is open and must not be renamed over.
    let names_descriptor = ["/dev", "/dev/fd", "/proc/self/fd"].iter().any(|folder| folder_of(path) == *folder);
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() || names_descriptor => Ok(Destination::Stream),
        Ok(found) if found.permissions().readonly() => Err(io::Error::other("the file is read-only")),
        Ok(_) => real_path(path).map(Destination::File),
        Err(_) if names_folder => Err(io::Error::other("the name is a folder's, not a file's")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => new_file(path).map(Destination::File),
        Err(error) => Err(error),
    }
}

/// Where a file that does not exist yet will be. `path` may be a link to it.
fn new_file(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(target);
    }
    let name = path.file_name().ok_or(io::ErrorKind::NotFound)?;
    // Not every system tells of a longer name before the file is made.
    if name.to_string_lossy().encode_utf16().count() > LONGEST_NAME {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    Ok(real_path(folder_of(&path))?.join(name))
}

/// Such as `NUL` or a named pipe, which have no metadata. Windows spells their whole paths with a prefix of their own.
fn names_windows_device(path: &Path) -> bool {
    let Ok(whole) = std::path::absolute(path) else { return false };
    matches!(whole.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::DeviceNS(_)))
}
