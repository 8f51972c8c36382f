//! Requests to the hub.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, Error, RequestBuilder};

use super::cache::is_hexadecimal;
use super::environment::{home, is_switched_on, path, variable};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For each read, unless `HF_HUB_DOWNLOAD_TIMEOUT` is set.
const READ_TIMEOUT_SECONDS: u32 = 30;
/// Between the tries of a request.
pub const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(4)];
/// The hub counts requests in spans of five minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const MOST_RENAMES: usize = 10;

pub struct Client {
    agent: Agent,
    pub endpoint: String,
    token: Option<String>,
    /// What the latest refusal asked for.
    asked_pause: Cell<Duration>,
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
            .http_status_as_error(false)
            .tls_config(tls.build())
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(Duration::from_secs(read_seconds.unwrap_or(READ_TIMEOUT_SECONDS).into())))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .user_agent(concat!("firth/", env!("CARGO_PKG_VERSION")));
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        Self {
            agent: config.build().into(),
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: token(),
            asked_pause: Cell::default(),
        }
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.endpoint)
    }

    fn call(&self, mut request: RequestBuilder<WithoutBody>) -> Result<Response<Body>, Error> {
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call()?;
        if response.status().as_u16() < 400 {
            return Ok(response);
        }
        let seconds = header(&response, "retry-after").and_then(|seconds| seconds.parse().ok());
        self.asked_pause.set(Duration::from_secs(seconds.unwrap_or(0)).min(LONGEST_PAUSE));
        Err(Error::StatusCode(response.status().as_u16()))
    }

    /// For `usual`, or for as long as the hub has asked.
    pub fn pause(&self, usual: Duration) {
        let asked = self.asked_pause.take();
        if asked > usual {
            tracing::info!("{} asks for a pause of {} s", self.endpoint, asked.as_secs());
        }
        std::thread::sleep(usual.max(asked));
    }

    pub fn with_retries<T>(&self, request: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        for pause in PAUSES {
            match request() {
                Err(cause) if is_passing(&cause) => self.pause(pause),
                outcome => return outcome,
            }
        }
        request()
    }

    pub fn list(&self, id: &str, revision: &str) -> Result<Listing, Error> {
        let url = self.url(&format!("api/models/{id}/revision/{}", revision.replace('/', "%2F")));
        let answer = self.call(self.agent.get(url))?.into_body().read_to_vec()?;
        // The commit becomes the name of a folder.
        let listing = serde_json::from_slice::<Listing>(&answer).ok().filter(|listing| is_hexadecimal(&listing.sha));
        listing.ok_or_else(|| std::io::Error::other("its answer is not a list of files").into())
    }

    /// The digest that names a file's blob, if the hub gives one.
    pub fn tag(&self, path: &str) -> Result<Option<String>, Error> {
        let mut url = self.url(path);
        for _ in 0..MOST_RENAMES {
            let response = self.call(self.agent.head(&url).config().max_redirects(0).build())?;
            let tag = |name: &str| {
                let tag = header(&response, name)?.trim_start_matches("W/").trim_matches('"');
                is_hexadecimal(tag).then(|| tag.to_owned())
            };
            let linked = tag("x-linked-etag");
            if linked.is_some() || !response.status().is_redirection() {
                return Ok(linked.or_else(|| tag("etag")));
            }
            // A renamed model is on the same server. Any other has tags of its own, which are no digests.
            let host_end = url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at);
            let location = header(&response, "location").unwrap_or_default();
            match location.strip_prefix(&url[..host_end]).unwrap_or(location) {
                own if own.starts_with('/') && !own.starts_with("//") => url.replace_range(host_end.., own),
                _ => break,
            }
        }
        Ok(None)
    }

    /// Asks for a file from the byte `start` on. Returns where the body does start.
    pub fn get(&self, path: &str, start: u64) -> Result<(u64, Body), Error> {
        if start > 0 {
            match self.call(self.agent.get(self.url(path)).header("Range", format!("bytes={start}-"))) {
                Ok(response) => return Ok((if response.status() == 206 { start } else { 0 }, response.into_body())),
                Err(Error::StatusCode(416)) => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok((0, self.call(self.agent.get(self.url(path)))?.into_body()))
    }
}

/// From where `hf auth login` saves it, unless a variable gives it.
fn token() -> Option<String> {
    let file = || path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")));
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

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
