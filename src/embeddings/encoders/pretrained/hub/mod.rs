//! Downloads from the Hugging Face hub into the cache that its other clients use.
//!
//! hf-hub knows the cache. Its own downloads are not used: before 1.0 they trust no system certificates and fail on
//! mirrors that name the commit only for HEAD, and 1.0 needs some 145 more crates.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hf_hub::{Cache, Repo};
use serde::Deserialize;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::embeddings::encoders::{Activity, Listener};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For each read, unless `HF_HUB_DOWNLOAD_TIMEOUT` is set.
const READ_TIMEOUT_SECONDS: u32 = 30;

/// The main branch of a model on the hub.
pub struct Repository {
    client: Client,
    id: String,
    cache: Cache,
    listing: Listing,
    listener: Option<Listener>,
}

#[derive(Deserialize)]
struct Listing {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

impl Repository {
    /// The model's folder in the cache, and the repository that fills it if the hub can be reached.
    pub fn find(id: &str, listener: Option<Listener>) -> Result<(PathBuf, Option<Self>)> {
        check_id(id)?;
        let cache = cache()?;
        let client = Client::new(&cache);
        let is_offline = |value: String| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str());
        if variable("HF_HUB_OFFLINE").is_some_and(is_offline) {
            let problem = format!("hf:{id} is not in {}, and HF_HUB_OFFLINE is set; unset it", cache.path().display());
            return Ok((cached(&cache, id).ok_or(Error::Data(problem))?, None));
        }
        let listing = match (client.list(id), cached(&cache, id)) {
            (Ok(listing), _) => listing,
            (Err(cause), Some(folder)) => {
                tracing::warn!("{} did not list {id} ({cause}), so the copy in the cache is used", client.endpoint);
                return Ok((folder, None));
            }
            (Err(ureq::Error::StatusCode(401 | 403 | 404)), None) => {
                return Err(Error::Data(format!(
                    "{} has no model {id}, or does not show it to you; check the name, and set HF_TOKEN if it is private",
                    client.endpoint
                )));
            }
            (Err(cause), None) => {
                return Err(Error::Data(format!(
                    "cannot reach {} for {id} ({cause}); check the network and HF_ENDPOINT, or give a local folder",
                    client.endpoint
                )));
            }
        };
        let repository = Repo::model(id.to_owned()).folder_name();
        let folder = cache.path().join(repository).join("snapshots").join(&listing.sha);
        Ok((folder, Some(Self { client, id: id.to_owned(), cache, listing, listener })))
    }

    pub fn has(&self, file: &str) -> bool {
        self.listing.siblings.iter().any(|sibling| sibling.rfilename == file)
    }

    /// Leaves nothing behind unless the whole file came.
    pub fn download(&self, file: &str, path: &Path) -> Result<()> {
        let id = &self.id;
        let cut = |cause: &dyn std::fmt::Display| {
            Error::Data(format!("the download of {file} from {id} failed ({cause}); run the command again"))
        };
        let mut body = match self.client.get(&format!("{id}/resolve/{}/{file}", self.listing.sha)) {
            Ok(body) => body,
            Err(ureq::Error::StatusCode(401 | 403)) => {
                return Err(Error::Data(format!("{id} is gated; accept its terms on the hub, and set HF_TOKEN")));
            }
            Err(cause) => return Err(cut(&cause)),
        };
        let total = body.content_length().unwrap_or(0);
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        files::replace(path, |out| {
            let (mut reader, mut buffer, mut done) = (body.as_reader(), vec![0; 1 << 18], 0);
            loop {
                let len = reader.read(&mut buffer).map_err(|cause| cut(&cause))?;
                if len == 0 {
                    return Ok(());
                }
                out.write_all(&buffer[..len]).map_err(Error::io("write", path))?;
                done += len as u64;
                self.listener.iter().for_each(|listener| listener(Activity { file: Some(file), done, total }));
            }
        })
    }

    /// Makes this commit the one that is used without a network.
    pub fn mark_whole(&self) -> Result<()> {
        if cached(&self.cache, &self.id).is_some_and(|folder| folder.ends_with(&self.listing.sha)) {
            return Ok(());
        }
        self.cache.model(self.id.clone()).create_ref(&self.listing.sha).map_err(Error::io("write", self.cache.path()))
    }
}

struct Client {
    agent: Agent,
    endpoint: String,
    token: Option<String>,
}

impl Client {
    fn new(cache: &Cache) -> Self {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but AWS-LC takes minutes to build")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let read_seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(Duration::from_secs(read_seconds.unwrap_or(READ_TIMEOUT_SECONDS).into())))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .user_agent(concat!("firth/", env!("CARGO_PKG_VERSION")));
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Self {
            agent: config.build().into(),
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: variable("HF_TOKEN").or_else(|| cache.token()),
        }
    }

    fn get(&self, path: &str) -> std::result::Result<Body, ureq::Error> {
        let mut request = self.agent.get(format!("{}/{path}", self.endpoint));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        Ok(request.call()?.into_body())
    }

    fn list(&self, id: &str) -> std::result::Result<Listing, ureq::Error> {
        let answer = self.get(&format!("api/models/{id}/revision/main"))?.read_to_vec()?;
        let listing = serde_json::from_slice::<Listing>(&answer).ok();
        // The commit becomes the name of a folder.
        let is_commit = |sha: &str| !sha.is_empty() && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
        let listing = listing.filter(|listing| is_commit(&listing.sha));
        listing.ok_or_else(|| std::io::Error::other("its answer is not a list of files").into())
    }
}

fn check_id(id: &str) -> Result<()> {
    let is_name = |name: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        !name.is_empty() && !name.starts_with('.') && name.bytes().all(is_allowed)
    };
    if id.split('/').count() <= 2 && id.split('/').all(is_name) {
        return Ok(());
    }
    Err(Error::Setting(format!("hf:{id} is not a name such as hf:sentence-transformers/all-MiniLM-L6-v2")))
}

fn cache() -> Result<Cache> {
    let in_home = || Some(std::env::home_dir()?.join(".cache"));
    let base = || Some(variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(in_home)?.join("huggingface"));
    let hub = || Some(variable("HF_HOME").map(PathBuf::from).or_else(base)?.join("hub"));
    let folder = variable("HF_HUB_CACHE").map(PathBuf::from).or_else(hub);
    folder.map(Cache::new).ok_or_else(|| Error::Setting("there is no home folder for downloads; set HF_HOME".into()))
}

/// The folder of the commit that was last used.
fn cached(cache: &Cache, id: &str) -> Option<PathBuf> {
    let model = cache.model(id.to_owned());
    Some(model.get("config.json").or_else(|| model.get("modules.json"))?.parent()?.to_owned())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
