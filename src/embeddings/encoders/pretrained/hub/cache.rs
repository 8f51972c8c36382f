//! A model's folder in the cache that the hub's clients share.
//!
//! `blobs/TAG` has a file's bytes, `snapshots/COMMIT/FILE` links to them, `refs/REVISION` names a commit, and
//! `.no_exist/COMMIT/FILE` says that the model has no such file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::environment::{home, path};
use crate::basics::error::{Error, Result};
use crate::basics::files;

pub struct Cache {
    /// Of all models.
    pub root: PathBuf,
    own_name: String,
}

impl Cache {
    pub fn of(id: &str) -> Result<Self> {
        let named = path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE"));
        let root = named.or_else(|| Some(home()?.join("hub")));
        let root = root.ok_or_else(|| Error::Setting("there is no home folder for downloads; set HF_HOME".into()))?;
        Ok(Self { root, own_name: format!("models--{}", id.replace('/', "--")) })
    }

    fn within(&self, part: &str) -> PathBuf {
        self.root.join(&self.own_name).join(part)
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.within("snapshots").join(commit)
    }

    pub fn blob(&self, tag: &str) -> PathBuf {
        self.within("blobs").join(tag)
    }

    /// What a branch, a tag or a commit stood for when it was last used.
    pub fn commit_of(&self, revision: &str) -> Option<String> {
        let named = fs::read_to_string(self.within("refs").join(revision)).ok();
        let commit = named.as_deref().unwrap_or(revision).trim();
        (is_hexadecimal(commit) && self.snapshot(commit).is_dir()).then(|| commit.into())
    }

    pub fn set_commit(&self, revision: &str, commit: &str) -> Result<()> {
        if self.commit_of(revision).as_deref() == Some(commit) {
            return Ok(());
        }
        let path = self.within("refs").join(revision);
        make_folder_for(&path)?;
        files::write_file(&path, commit.as_bytes())
    }

    pub fn is_marked_absent(&self, commit: &str, file: &str) -> bool {
        self.within(".no_exist").join(commit).join(file).is_file()
    }

    /// A cache that cannot be written still serves.
    pub fn mark_absent(&self, commit: &str, file: &str) {
        let path = self.within(".no_exist").join(commit).join(file);
        let _ = make_folder_for(&path).map(|()| File::create(&path));
    }

    /// Waits until no other process is downloading this blob.
    pub fn lock(&self, tag: &str) -> Result<File> {
        let path = self.root.join(".locks").join(&self.own_name).join(format!("{tag}.lock"));
        make_folder_for(&path)?;
        let file = File::create(&path).map_err(Error::io("write", &path))?;
        // Some network file systems have no locks.
        let _ = file.lock();
        Ok(file)
    }

    /// Makes a blob a snapshot's file.
    pub fn link(&self, tag: &str, commit: &str, file: &str) -> Result<()> {
        let path = self.snapshot(commit).join(file);
        if path.is_file() {
            return Ok(());
        }
        make_folder_for(&path)?;
        // A link may have outlived its blob.
        let _ = fs::remove_file(&path);
        #[cfg(unix)]
        {
            let upwards = "../".repeat(1 + Path::new(file).components().count());
            if std::os::unix::fs::symlink(format!("{upwards}blobs/{tag}"), &path).is_ok() {
                return Ok(());
            }
        }
        let mut blob = File::open(self.blob(tag)).map_err(Error::io("read", &self.blob(tag)))?;
        files::replace(&path, |out| std::io::copy(&mut blob, out).map(drop).map_err(Error::io("write", &path)))
    }
}

pub fn make_folder_for(path: &Path) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(Error::io("create", folder))
}

/// As commits and the tags of files are, which makes them safe in a path.
pub fn is_hexadecimal(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
