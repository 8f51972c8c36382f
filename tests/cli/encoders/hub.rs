//! Downloads, from a hub of the test's own that follows the protocol of Hugging Face's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::desk_with;
use crate::support::{Desk, assert_failure};

const WEIGHTS: &str = "model.safetensors";
const FILES: [&str; 5] = ["config.json", "tokenizer.json", WEIGHTS, "modules.json", "1_Pooling/config.json"];
/// The branch main, and the tag v1, which has no pooling of its own yet.
const COMMITS: [(&str, &str, usize); 2] = [("main", "abc123", 5), ("v1", "def456", 3)];
const CACHE: &str = "home/hub/models--own--bert";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    Busy,
    /// And asks for a pause of two seconds.
    Limits,
    /// After 1,000 bytes of the answer.
    HangsUp,
    Refuses,
    Damages,
}

#[derive(Default)]
struct State {
    /// For the next downloads of the weights, last first.
    faults: Vec<Fault>,
    /// Where each of those was asked to start.
    starts: Vec<usize>,
}

struct Hub {
    desk: Desk,
    address: String,
    state: Arc<Mutex<State>>,
}

fn listen(serve: impl Fn(TcpStream) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().flatten().for_each(serve));
    address
}

fn digest(bytes: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The status, further headers, and the body. Like the hub, it sends a file's requests on to another address.
fn answer(path: &str, files: &[Vec<u8>]) -> (u16, String, Vec<u8>) {
    if path.contains("/own/old/") {
        return (307, format!("Location: {}\r\n", path.replace("/own/old/", "/own/bert/")), Vec::new());
    }
    for (revision, commit, len) in COMMITS {
        if [revision, commit].iter().any(|own| path == format!("/api/models/own/bert/revision/{own}")) {
            let siblings: Vec<_> = FILES[..len].iter().map(|file| json!({ "rfilename": file })).collect();
            return (200, String::new(), json!({ "sha": commit, "siblings": siblings }).to_string().into());
        }
        for (file, bytes) in FILES[..len].iter().zip(files) {
            if path == format!("/own/bert/resolve/{commit}/{file}") {
                return (
                    302,
                    format!("Location: /store/{file}\r\nX-Linked-ETag: \"{}\"\r\n", digest(bytes)),
                    Vec::new(),
                );
            } else if path == format!("/store/{file}") {
                return (200, format!("ETag: \"{}\"\r\n", digest(file.as_bytes())), bytes.clone());
            }
        }
    }
    (404, String::new(), Vec::new())
}

impl Hub {
    /// Serves the desk's BERT as own/bert to those with the token.
    fn new() -> Self {
        let desk = desk_with("bert");
        let module =
            |path: &str, class: &str| json!({ "path": path, "type": format!("sentence_transformers.{class}") });
        desk.write("bert/modules.json", json!([module("", "Transformer"), module("1_Pooling", "Pooling")]).to_string());
        desk.write("bert/1_Pooling/config.json", r#"{"pooling_mode": "cls"}"#);
        desk.write("home/token", "secret\n");
        let files = FILES.map(|file| desk.read(&format!("bert/{file}")));
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let address = listen(move |mut stream| {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).map(|line| line.to_lowercase());
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = request[0].split(' ').nth(1).unwrap().replace("1_pooling", "1_Pooling");
            let has_token = request.iter().any(|line| line == "authorization: bearer secret");
            let (mut status, mut headers, mut body) = answer(if has_token { &path } else { "" }, &files);
            let mut fault = None;
            if path == format!("/store/{WEIGHTS}") {
                let range = request.iter().find_map(|line| line.strip_prefix("range: bytes="));
                let start = range.map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
                body.drain(..start);
                status = if start > 0 { 206 } else { 200 };
                let mut state = shared.lock().unwrap();
                state.starts.push(start);
                fault = state.faults.pop();
            }
            let len = body.len();
            match fault {
                Some(Fault::Busy) => status = 503,
                Some(Fault::Limits) => (status, headers) = (429, "Retry-After: 2\r\n".into()),
                Some(Fault::Refuses) => status = 400,
                Some(Fault::HangsUp) => body.truncate(1000),
                Some(Fault::Damages) => body[len - 1] ^= 1,
                None => {}
            }
            let head = format!("HTTP/1.1 {status} \r\n{headers}Content-Length: {len}\r\nConnection: close\r\n\r\n");
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        });
        Self { desk, address, state }
    }

    fn command(&self, name: &str) -> Command {
        let mut command = self.desk.command(&format!("vector hf:{name} cat"));
        let is_foreign = |name: &String| name.starts_with("HF_") || name.to_lowercase().ends_with("_proxy");
        for name in std::env::vars().map(|(name, _)| name).filter(is_foreign) {
            command.env_remove(name);
        }
        command.env("HF_HOME", self.desk.path("home")).env("HF_ENDPOINT", format!("http://{}", self.address));
        command
    }

    fn run(&self, name: &str, variables: &[(&str, &str)]) -> Output {
        self.command(name).envs(variables.iter().copied()).output().unwrap()
    }

    /// Returns the log.
    #[track_caller]
    fn assert_gives_the_folder_s_vector(&self, name: &str, variables: &[(&str, &str)]) -> String {
        let Output { stdout, stderr, .. } = self.run(name, variables);
        let log = String::from_utf8(stderr).unwrap();
        assert_eq!(String::from_utf8(stdout).unwrap(), self.desk.run("vector bert cat").0, "{log}");
        log
    }
}

const OFFLINE: (&str, &str) = ("HF_HUB_OFFLINE", "1");

#[test]
fn a_download_is_tried_again_from_where_it_broke_off_and_is_checked() {
    let hub = Hub::new();
    let weights = hub.desk.path(&format!("{CACHE}/snapshots/abc123/{WEIGHTS}"));
    hub.state.lock().unwrap().faults = vec![Fault::Damages];
    assert_failure(&hub.run("own/bert", &[]), 1, "it came damaged");
    hub.state.lock().unwrap().faults = vec![Fault::Refuses, Fault::HangsUp, Fault::Busy, Fault::HangsUp];
    assert_failure(&hub.run("own/bert", &[]), 1, "run the command again");
    assert!(!weights.exists());
    assert_failure(&hub.run("own/bert", &[OFFLINE]), 1, "HF_HUB_OFFLINE is set");

    hub.assert_gives_the_folder_s_vector("own/bert", &[]);
    assert_eq!(hub.state.lock().unwrap().starts, [0, 0, 1000, 1000, 2000, 2000]);
    assert_eq!(hub.desk.text(&format!("{CACHE}/refs/main")), "abc123");
    #[cfg(unix)]
    assert_eq!(
        weights.read_link().unwrap().to_str().unwrap(),
        format!("../../blobs/{}", digest(&hub.desk.read(&format!("bert/{WEIGHTS}"))))
    );
}

#[test]
fn a_revision_is_pinned_and_shares_the_blobs_of_another() {
    let hub = Hub::new();
    hub.assert_gives_the_folder_s_vector("own/bert", &[]);
    std::fs::remove_file(hub.desk.path("bert/modules.json")).unwrap();
    for variables in [&[][..], &[OFFLINE]] {
        for name in ["own/bert@v1", "own/bert@def456"] {
            assert_eq!(hub.assert_gives_the_folder_s_vector(name, variables), "");
        }
    }
    assert_eq!(hub.state.lock().unwrap().starts, [0]);
    for name in ["own/other", "own/bert@v2"] {
        assert_failure(&hub.run(name, &[]), 1, "check the name");
    }
    for name in ["../bert", "own/bert@../main"] {
        assert_failure(&hub.run(name, &[]), 2, "is not a name such as");
    }
}

#[test]
fn the_token_is_found_where_the_other_clients_look() {
    let hub = Hub::new();
    let elsewhere = hub.desk.path("elsewhere");
    hub.assert_gives_the_folder_s_vector("own/bert", &[("HF_HUB_CACHE", elsewhere.to_str().unwrap())]);
    std::fs::rename(hub.desk.path("home/token"), hub.desk.path("moved")).unwrap();
    assert_failure(&hub.run("own/bert", &[]), 1, "set HF_TOKEN");
    for variable in [("HF_TOKEN_PATH", "moved"), ("HF_TOKEN", "secret")] {
        assert_eq!(hub.assert_gives_the_folder_s_vector("own/bert", &[variable]), "");
    }
}

#[test]
fn without_a_network_the_cache_serves_and_what_it_lacks_is_said() {
    let hub = Hub::new();
    let no_hub = format!("http://{}", listen(drop));
    let down = ("HF_ENDPOINT", &*no_hub);
    assert_failure(&hub.run("own/bert", &[down]), 1, "check the network");
    hub.assert_gives_the_folder_s_vector("own/bert", &[]);
    assert_eq!(hub.assert_gives_the_folder_s_vector("own/bert", &[OFFLINE]), "");
    assert!(hub.assert_gives_the_folder_s_vector("own/bert", &[down]).contains("the copy in the cache is used"));

    let remove = |file: &str| std::fs::remove_file(hub.desk.path(&format!("{CACHE}/snapshots/abc123/{file}"))).unwrap();
    remove("modules.json");
    assert_failure(&hub.run("own/bert", &[OFFLINE]), 1, "lacks modules.json, which sets the pooling");
    remove("1_Pooling/config.json");
    assert_failure(&hub.run("own/bert", &[OFFLINE]), 1, "lacks modules.json, which may change its vectors");
}

#[test]
fn a_socks_proxy_carries_the_requests() {
    let hub = Hub::new();
    let (target, requests) = (hub.address.clone(), Arc::new(Mutex::new(0)));
    let counted = Arc::clone(&requests);
    let proxy = listen(move |mut client| {
        // A greeting that offers no password, and then an IPv4 address, which can only be the hub's.
        client.read_exact(&mut [0; 3]).unwrap();
        client.write_all(&[5, 0]).unwrap();
        client.read_exact(&mut [0; 10]).unwrap();
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        *counted.lock().unwrap() += 1;
        let mut server = TcpStream::connect(&target).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let _ = std::io::copy(&mut server, &mut client);
    });
    hub.assert_gives_the_folder_s_vector("own/bert", &[("all_proxy", &format!("socks5://{proxy}"))]);
    assert!(*requests.lock().unwrap() > FILES.len());
}

#[test]
fn a_renamed_model_is_followed_and_a_pause_is_kept() {
    let hub = Hub::new();
    hub.state.lock().unwrap().faults = vec![Fault::Limits];
    assert!(hub.assert_gives_the_folder_s_vector("own/old", &[]).contains("asks for a pause of 2 s"));
    let weights = digest(&hub.desk.read(&format!("bert/{WEIGHTS}")));
    assert!(hub.desk.path(&format!("home/hub/models--own--old/blobs/{weights}")).exists());
}

#[cfg(unix)]
#[test]
fn the_cache_is_used_as_the_hub_s_own_client_uses_it() {
    let hub = Hub::new();
    let home = hub.desk.path("");
    hub.assert_gives_the_folder_s_vector("own/bert", &[("HOME", home.to_str().unwrap()), ("HF_HOME", "~/home")]);
    assert!(hub.desk.path(CACHE).exists() && !hub.desk.path("~").exists());

    let no_hub = format!("http://{}", listen(drop));
    let down = ("HF_ENDPOINT", &*no_hub);
    assert_eq!(hub.assert_gives_the_folder_s_vector("own/bert@abc123", &[down]), "");
    assert_eq!(hub.assert_gives_the_folder_s_vector("own/bert", &[down, ("TRANSFORMERS_OFFLINE", "1")]), "");

    // A file in a folder's place cannot be written to, even by root.
    std::fs::remove_dir_all(hub.desk.path(&format!("{CACHE}/refs"))).unwrap();
    hub.desk.write(&format!("{CACHE}/refs"), "");
    assert_eq!(hub.assert_gives_the_folder_s_vector("own/bert", &[]), "");
}

#[cfg(unix)]
#[test]
fn downloads_at_the_same_time_do_no_harm_where_locks_do_nothing() {
    let hub = Hub::new();
    hub.desk.write("no_locks.c", "int flock(int file, int operation) { return 0; }");
    assert!(hub.desk.shell("cc -shared -fPIC no_locks.c -o no_locks.so").status.success());
    let library = hub.desk.path("no_locks.so");
    let download = || hub.assert_gives_the_folder_s_vector("own/bert", &[("LD_PRELOAD", library.to_str().unwrap())]);
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(download))));
}
