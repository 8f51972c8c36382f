//! Downloads from the Hugging Face hub into the cache that its other clients use.
//!
//! The hub's own crate is not used: before 1.0 it trusts no system certificates and fails on mirrors that name the
//! commit only for HEAD, and 1.0 needs some 145 more crates.

mod cache;
mod client;
mod environment;

use std::cell::OnceCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::embeddings::encoders::{Activity, EncoderOptions};
use cache::{Cache, is_hexadecimal};
use client::{Client, Listing, PAUSES};
use environment::offline_switch;

/// One commit of a model on the hub.
pub struct Repository {
    id: String,
    revision: String,
    commit: String,
    cache: Cache,
    client: Client,
    /// `None` without a network. That of a pinned commit in the cache is asked for only if a file is missing.
    listing: OnceCell<Option<Listing>>,
    options: EncoderOptions,
}

/// Why a download broke off.
enum Break {
    Network(ureq::Error),
    Other(Error),
}

impl From<Error> for Break {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Repository {
    /// `name` is `OWNER/NAME`, perhaps with `@REVISION`.
    pub fn find(name: &str, options: &EncoderOptions) -> Result<Self> {
        let (id, revision) = split_name(name)?;
        let (cache, client) = (Cache::of(id)?, Client::new());
        let cached = cache.commit_of(revision);
        let (commit, listing) = if let Some(switch) = offline_switch() {
            let problem = format!("hf:{name} is not in {}, and {switch} is set; unset it", cache.root.display());
            (cached.ok_or(Error::Data(problem))?, None.into())
        } else if cached.as_deref() == Some(revision) {
            (revision.into(), OnceCell::new())
        } else {
            // With a copy at hand, nobody need wait for a network that is down.
            let list = || client.list(id, revision);
            let listed = if cached.is_some() { list() } else { client.with_retries(list) };
            match (listed, cached) {
                (Ok(listing), _) => (listing.sha.clone(), Some(listing).into()),
                (Err(cause), Some(commit)) => {
                    let endpoint = &client.endpoint;
                    tracing::warn!("{endpoint} did not list {name} ({cause}), so the copy in the cache is used");
                    (commit, None.into())
                }
                (Err(cause), None) => return Err(not_listed(&client.endpoint, name, &cause)),
            }
        };
        Ok(Self { id: id.into(), revision: revision.into(), commit, cache, client, listing, options: options.clone() })
    }

    pub fn folder(&self) -> PathBuf {
        self.cache.snapshot(&self.commit)
    }

    /// Whether the model has a file that is not in its folder yet. `None` if only the hub could say.
    pub fn has(&self, file: &str) -> Option<bool> {
        if self.cache.is_marked_absent(&self.commit, file) {
            return Some(false);
        }
        let listing = self.listing.get_or_init(|| self.client.list(&self.id, &self.commit).ok()).as_ref()?;
        let is_listed = listing.siblings.iter().any(|sibling| sibling.rfilename == file);
        if !is_listed {
            self.cache.mark_absent(&self.commit, file);
        }
        Some(is_listed)
    }

    /// Puts a file into the folder, once it is whole. What came of it before is not fetched again.
    pub fn download(&self, file: &str) -> Result<()> {
        let client = &self.client;
        let address = format!("{}/resolve/{}/{file}", self.id, self.commit);
        let given_tag = client.with_retries(|| client.tag(&address)).map_err(|cause| self.failure(file, &cause))?;
        let tag = given_tag.unwrap_or_else(|| format!("{}-{:08x}", self.commit, crc32fast::hash(file.as_bytes())));
        let (blob, _lock) = (self.cache.blob(&tag), self.cache.lock(&tag)?);
        if !blob.is_file() {
            let part = blob.with_added_extension("incomplete");
            cache::make_folder_for(&part)?;
            self.fetch(client, &address, file, &part)?;
            let kept = self.keep(file, &part, &tag);
            // Where locks do nothing, another download may have been sooner.
            if !blob.is_file() {
                return kept;
            }
        }
        self.cache.link(&tag, &self.commit, file)
    }

    fn keep(&self, file: &str, part: &Path, tag: &str) -> Result<()> {
        if !has_digest(part, tag)? {
            std::fs::remove_file(part).map_err(Error::io("delete", part))?;
            return Err(self.failure(file, &std::io::Error::other("it came damaged").into()));
        }
        let blob = self.cache.blob(tag);
        std::fs::rename(part, &blob).map_err(Error::io("write", &blob))
    }

    /// Gives up after some tries in a row that bring nothing new.
    fn fetch(&self, client: &Client, address: &str, file: &str, part: &Path) -> Result<()> {
        let length = || part.metadata().map_or(0, |found| found.len());
        let (mut most, mut pauses) = (length(), PAUSES.iter());
        loop {
            let cause = match self.fetch_rest(client, address, file, part) {
                Ok(()) => return Ok(()),
                Err(Break::Other(error)) => return Err(error),
                Err(Break::Network(cause)) => cause,
            };
            if length() > most {
                (most, pauses) = (length(), PAUSES.iter());
            }
            let Some(&pause) = pauses.next().filter(|_| client::is_passing(&cause)) else {
                return Err(self.failure(file, &cause));
            };
            tracing::info!("the download of {file} broke off ({cause}); trying again");
            client.pause(pause);
        }
    }

    fn fetch_rest(&self, client: &Client, address: &str, file: &str, part: &Path) -> std::result::Result<(), Break> {
        let fail = Error::io("write", part);
        // Two downloads that share the file then write the same bytes to the same places.
        let mut out = File::options().create(true).write(true).truncate(false).open(part).map_err(fail)?;
        let (mut done, mut body) = client.get(address, out.metadata().map_err(fail)?.len()).map_err(Break::Network)?;
        out.seek(SeekFrom::Start(done)).map_err(fail)?;
        let total = body.content_length().map_or(0, |rest| done + rest);
        let (mut reader, mut buffer) = (body.as_reader(), vec![0; 1 << 18]);
        loop {
            self.options.stop.check()?;
            let len = reader.read(&mut buffer).map_err(|cause| Break::Network(cause.into()))?;
            if len == 0 {
                return Ok(out.set_len(done).and_then(|()| out.sync_all()).map_err(fail)?);
            }
            out.write_all(&buffer[..len]).map_err(fail)?;
            done += len as u64;
            self.options.listener.iter().for_each(|listener| listener(Activity { file: Some(file), done, total }));
        }
    }

    fn failure(&self, file: &str, cause: &ureq::Error) -> Error {
        let id = &self.id;
        Error::Data(match cause {
            ureq::Error::StatusCode(401 | 403) => {
                format!("{id} is gated; accept its terms on the hub, and set HF_TOKEN or run hf auth login")
            }
            _ => format!("the download of {file} from {id} failed ({cause}); run the command again to continue it"),
        })
    }

    /// Makes this commit the one that is used without a network. A cache that cannot be written still serves.
    pub fn mark_whole(&self) {
        let _ = self.cache.set_commit(&self.revision, &self.commit);
    }
}

fn not_listed(endpoint: &str, name: &str, cause: &ureq::Error) -> Error {
    Error::Data(match cause {
        ureq::Error::StatusCode(401 | 403 | 404) => format!(
            "{endpoint} has no model {name}, or does not show it to you; check the name and any revision, and set HF_TOKEN if it is private"
        ),
        _ => format!(
            "cannot reach {endpoint} for {name} ({cause}); check the network and HF_ENDPOINT, or give a local folder"
        ),
    })
}

/// The tag of a large file is its SHA-256. Other tags are not checked.
fn has_digest(path: &Path, tag: &str) -> Result<bool> {
    if tag.len() != 64 || !is_hexadecimal(tag) {
        return Ok(true);
    }
    let digest = ring::digest::digest(&ring::digest::SHA256, &files::map(path)?);
    let text: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(text.eq_ignore_ascii_case(tag))
}

/// The id and the revision. Both become paths.
fn split_name(name: &str) -> Result<(&str, &str)> {
    let is_name = |name: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        !name.is_empty() && !name.starts_with('.') && name.bytes().all(is_allowed)
    };
    let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
    if id.split('/').count() <= 2 && id.split('/').chain(revision.split('/')).all(is_name) {
        return Ok((id, revision));
    }
    Err(Error::Setting(format!(
        "hf:{name} is not a name such as hf:sentence-transformers/all-MiniLM-L6-v2, or hf:OWNER/NAME@REVISION"
    )))
}
