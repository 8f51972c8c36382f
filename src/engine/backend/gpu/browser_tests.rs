//! The shaders on a second compiler and driver: Chromium's Tint and SwiftShader.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use wgpu::Buffer;

use super::commands::Dispatch;
use super::shaders::{Shader, tests::variants};
use super::{Backend, Gpu};
use crate::config::{Method, Objective, Side};
use crate::engine::backend::cases::{Case, assert_same_change, load};
use crate::engine::backend::reference::{self, Matrices};
use crate::engine::batch::Work;
use crate::testing;

const PAGE: &str = include_str!("browser.html");
const FLAGS: &str = "--headless --disable-background-networking --no-proxy-server --enable-unsafe-webgpu \
    --use-webgpu-adapter=swiftshader --enable-unsafe-swiftshader";
const PATIENCE: Duration = Duration::from_secs(900);

fn words_of(gpu: &Gpu, buffer: &Buffer) -> Vec<u32> {
    let context = &gpu.context;
    let (readback, mut encoder) = (context.readback(buffer.size() as usize), context.encoder());
    encoder.copy_buffer_to_buffer(buffer, 0, &readback, 0, buffer.size());
    let receipt = context.submit_stamped(encoder).unwrap();
    context.redeem(receipt, [context.map(&readback, wgpu::MapMode::Read)]).unwrap();
    context.take(&readback, bytemuck::pod_collect_to_vec).unwrap()
}

/// A case's first step, as the page takes it: buffers with their first words, dispatches, and where W and C are.
fn record(case: &Case, adapter: &wgpu::Adapter) -> Value {
    let mut gpu = case.gpu(adapter);
    load(&mut gpu, &case.start());
    let matrices = gpu.matrices.shards.each_ref().map(|shards| shards[0].buffer.clone());
    let given = matrices.iter().chain(&gpu.matrices.row_peaks);
    let mut buffers: Vec<(Buffer, Vec<u32>)> = given.map(|buffer| (buffer.clone(), words_of(&gpu, buffer))).collect();
    gpu.take_steps(Work::Tiles(&case.plan()), 0..1).unwrap();
    let batch = &gpu.outline.replay[0].bound[0];
    buffers.push((batch.clone(), words_of(&gpu, batch)));

    let mut dispatches = Vec::new();
    for Dispatch { shader, bound, job, workgroups } in &gpu.outline.replay {
        let mut numbers = Vec::new();
        for buffer in bound {
            let known = buffers.iter().position(|(seen, _)| seen == buffer);
            numbers.push(known.unwrap_or(buffers.len()));
            buffers.extend(known.is_none().then(|| (buffer.clone(), Vec::new())));
        }
        let source = shader.source(&gpu.layout.variant);
        dispatches.push(json!({ "source": source, "buffers": numbers, "job": job, "workgroups": workgroups }));
    }
    let buffers: Vec<Value> =
        buffers.iter().map(|(own, words)| json!({ "size": own.size(), "words": words })).collect();
    json!({ "buffers": buffers, "dispatches": dispatches })
}

/// Serves the page and its job, and returns what the page posts. `None` without Chromium.
fn ask_chromium(job: &Value) -> Option<Value> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let profile = tempfile::tempdir().unwrap();
    let mut command = Command::new("chromium");
    command.args(FLAGS.split_whitespace()).arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium has no sandbox for root, and will not start until it is told so.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    command.arg(format!("http://{}/", listener.local_addr().unwrap()));
    // The validation layer is for firth's own use of Vulkan.
    let mut browser = command.env_remove("VK_INSTANCE_LAYERS").stderr(Stdio::null()).spawn().ok()?;

    let page = PAGE.replace("JOB", &job.to_string());
    let (sender, receiver) = std::sync::mpsc::channel();
    let serve = move |stream: std::net::TcpStream| {
        let mut reader = BufReader::new(&stream);
        let head: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        if let Some(length) = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")) {
            let _ = sender.send(serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap());
        }
        let _ = write!(
            &stream,
            "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\n\r\n{page}",
            page.len()
        );
    };
    std::thread::spawn(move || {
        // Chromium opens connections that it never uses.
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(stream));
        }
    });
    let answer = receiver.recv_timeout(PATIENCE);
    browser.kill().unwrap();
    browser.wait().unwrap();
    Some(answer.expect("Chromium answers"))
}

#[test]
fn chromium_compiles_every_variant_and_its_steps_agree_with_the_reference() {
    let Some(adapter) = testing::adapter() else { return };
    let cases = [
        Case::new(200, 300, |settings| settings.dim = 100),
        Case::new(200, 300, |settings| (settings.model, settings.dim) = (Method::PvDm, 20)),
        Case::new(50, 100, |settings| (settings.objective, settings.dim) = (Objective::Softmax, 40)),
    ];
    let all = variants().into_iter().flat_map(|variant| Shader::ALL.map(|shader| (shader, variant)));
    let sources: Vec<Value> =
        all.map(|(shader, variant)| json!([format!("{shader:?} for {variant:?}"), shader.source(&variant)])).collect();
    let steps: Vec<Value> = cases.iter().map(|case| record(case, &adapter)).collect();
    let Some(answer) = ask_chromium(&json!({ "sources": sources, "steps": steps })) else {
        assert!(std::env::var_os("FIRTH_REQUIRE_BROWSER").is_none(), "this test needs chromium");
        return writeln!(std::io::stderr(), "SKIPPED the shaders' test under Chromium: it is not installed").unwrap();
    };
    assert_eq!((&answer["errors"], &answer["compiled"]), (&json!([]), &json!(sources.len())));

    for (number, case) in cases.iter().enumerate() {
        let (dim, mut expected) = (case.settings.dim, case.start());
        reference::synchronous_step(&mut expected, &case.batch(0));
        let actual: Matrices = Side::BOTH.map(|side| {
            // JSON has no NaN, so one fails here.
            let values: Vec<f64> = serde_json::from_value(answer["matrices"][number][side as usize].clone()).unwrap();
            values.chunks(dim.next_multiple_of(8)).map(|row| row[..dim].to_vec()).collect()
        });
        assert_eq!(actual.each_ref().map(Vec::len), case.shape().rows);
        assert_same_change(&format!("Chromium, {:?}", case.settings), &case.start(), &actual, &expected, 1e-3);
    }
}
