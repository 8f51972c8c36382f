//! Requests to the hub.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, Error, RequestBuilder};

use super::cache::is_hexadecimal;
use super::environment::{home, is_switched_on, variable};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For each read, unless `HF_HUB_DOWNLOAD_TIMEOUT` is set.
const READ_TIMEOUT_SECONDS: u32 = 30;
/// Between the tries of a request.
pub const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];

pub struct Client {
    agent: Agent,
    pub endpoint: String,
    token: Option<String>,
}

#[derive(Deserialize)]
pub struct Listing {
    pub sha: String,
    pub siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
pub struct Sibling {
    pub rfilename: String,
}

impl Client {
    pub fn new() -> Self {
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
        Self { agent: config.build().into(), endpoint: endpoint.trim_end_matches('/').to_owned(), token: token() }
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.endpoint)
    }

    fn signed(&self, request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    pub fn list(&self, id: &str, revision: &str) -> Result<Listing, Error> {
        let url = self.url(&format!("api/models/{id}/revision/{}", revision.replace('/', "%2F")));
        let answer = self.signed(self.agent.get(url)).call()?.into_body().read_to_vec()?;
        // The commit becomes the name of a folder.
        let listing = serde_json::from_slice::<Listing>(&answer).ok().filter(|listing| is_hexadecimal(&listing.sha));
        listing.ok_or_else(|| std::io::Error::other("its answer is not a list of files").into())
    }

    /// The digest that names a file's blob, if the hub gives one.
    pub fn tag(&self, path: &str) -> Result<Option<String>, Error> {
        let head = || self.signed(self.agent.head(self.url(path)));
        let tag = |response: &Response<Body>, header: &str| {
            let tag = response.headers().get(header)?.to_str().ok()?.trim_start_matches("W/").trim_matches('"');
            is_hexadecimal(tag).then(|| tag.to_owned())
        };
        // A large file lies with another server, which has tags of its own.
        let first = head().config().max_redirects(0).build().call()?;
        match tag(&first, "x-linked-etag") {
            None if first.status().is_redirection() => Ok(tag(&head().call()?, "etag")),
            linked => Ok(linked.or_else(|| tag(&first, "etag"))),
        }
    }

    /// Asks for a file from the byte `start` on. Returns where the body does start.
    pub fn get(&self, path: &str, start: u64) -> Result<(u64, Body), Error> {
        if start > 0 {
            match self.signed(self.agent.get(self.url(path))).header("Range", format!("bytes={start}-")).call() {
                Ok(response) => return Ok((if response.status() == 206 { start } else { 0 }, response.into_body())),
                Err(Error::StatusCode(416)) => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok((0, self.signed(self.agent.get(self.url(path))).call()?.into_body()))
    }
}

/// From where `hf auth login` saves it, unless a variable gives it.
fn token() -> Option<String> {
    let file = || variable("HF_TOKEN_PATH").map(PathBuf::from).or_else(|| Some(home()?.join("token")));
    let named = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN"));
    let token = named.or_else(|| std::fs::read_to_string(file()?).ok())?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty() && !is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
}

/// Whether the same request may well succeed a moment later.
pub fn is_passing(error: &Error) -> bool {
    match error {
        Error::StatusCode(status) => matches!(status, 408 | 429 | 500..),
        Error::Io(_) | Error::Timeout(_) | Error::ConnectionFailed | Error::Protocol(_) => true,
        _ => false,
    }
}

pub fn with_retries<T>(request: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    for pause in PAUSES {
        match request() {
            Err(cause) if is_passing(&cause) => std::thread::sleep(pause),
            outcome => return outcome,
        }
    }
    request()
}
