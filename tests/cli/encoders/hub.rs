//! Downloads, from a hub of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::desk_with;
use crate::support::{Desk, assert_failure};

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// Serves the desk's BERT as own/bert to those with the token. Returns its address.
fn serve(desk: &Desk, cuts_weights: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let listing = json!({ "sha": "abc123", "siblings": FILES.map(|file| json!({ "rfilename": file })) });
    let mut pages =
        FILES.map(|file| (format!("/own/bert/resolve/abc123/{file}"), desk.read(&format!("bert/{file}")))).to_vec();
    pages.push(("/api/models/own/bert/revision/main".into(), listing.to_string().into_bytes()));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let has_token = request.iter().any(|line| line.ends_with("Bearer secret"));
            let page = pages.iter().find(|(path, _)| has_token && request[0].split(' ').nth(1) == Some(path));
            let (status, body) = page.map_or((404, &[][..]), |(_, body)| (200, body));
            let is_cut = request[0].contains("safetensors") && cuts_weights.load(Ordering::SeqCst);
            let head = format!("HTTP/1.1 {status} \r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), if is_cut { &body[..1000] } else { body }].concat());
        }
    });
    address
}

#[test]
fn a_model_is_downloaded_whole_or_not_at_all_and_then_needs_no_network() {
    let desk = desk_with("bert");
    let cuts_weights = Arc::new(AtomicBool::new(true));
    let hub = serve(&desk, Arc::clone(&cuts_weights));
    // It accepts, and hangs up.
    let broken = TcpListener::bind("127.0.0.1:0").unwrap();
    let no_hub = format!("http://{}", broken.local_addr().unwrap());
    std::thread::spawn(move || broken.incoming().for_each(drop));
    let run = |name: &str, endpoint: &str, offline: &str| -> Output {
        let mut command = desk.command(&format!("vector hf:{name} cat"));
        command.env("HF_HUB_CACHE", desk.path("cache")).env("HF_TOKEN", "secret").env("NO_PROXY", "*");
        command.env("HF_ENDPOINT", endpoint).env("HF_HUB_OFFLINE", offline).output().unwrap()
    };

    assert_failure(&run("own/bert", &no_hub, "0"), 1, "check the network");
    assert_failure(&run("own/other", &hub, "0"), 1, "check the name");
    assert_failure(&run("../bert", &hub, "0"), 2, "is not a name such as");
    assert_failure(&run("own/bert", &hub, "0"), 1, "run the command again");
    assert!(!desk.path("cache/models--own--bert/snapshots/abc123/model.safetensors").exists());
    assert_failure(&run("own/bert", &hub, "1"), 1, "HF_HUB_OFFLINE is set");

    cuts_weights.store(false, Ordering::SeqCst);
    let expected = desk.run("vector bert cat").0;
    for (endpoint, offline) in [(&hub, "0"), (&no_hub, "0"), (&no_hub, "1")] {
        assert_eq!(String::from_utf8(run("own/bert", endpoint, offline).stdout).unwrap(), expected);
    }
    assert_eq!(desk.text("cache/models--own--bert/refs/main"), "abc123");
}
