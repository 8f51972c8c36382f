use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

/// Settings that learn the planted corpus in well under a second.
pub const QUICK: &str = "--dim 24 --sample 1e-3 --epochs 4 --device cpu";

/// A folder to work in, holding `corpus.txt` with planted relations.
pub struct Desk(tempfile::TempDir);

impl Desk {
    pub fn new() -> Self {
        Self::with_lines(2000)
    }

    pub fn with_lines(lines: usize) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let mut text = Vec::new();
        firth::synthetic::planted(&mut text, lines, 5).unwrap();
        desk.write("corpus.txt", text);
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Every file on the desk, hidden ones too, with its bytes.
    pub fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let names =
            std::fs::read_dir(self.0.path()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.map(|name| (name.clone(), std::fs::read(self.path(&name)).unwrap_or_default())).collect()
    }

    /// Runs a script of the shell, with `firth` on its path.
    #[cfg(unix)]
    pub fn shell(&self, script: &str) -> Output {
        let folder = std::path::Path::new(env!("CARGO_BIN_EXE_firth")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        Command::new("sh").args(["-c", script]).current_dir(self.0.path()).env("PATH", path).output().unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firth"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_remove("RUST_LOG");
        command
    }

    /// Standard output and standard error of a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        assert!(status.success(), "firth {line}: {stderr}");
        (String::from_utf8(stdout).unwrap(), stderr)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).0).unwrap()
    }

    /// The output of a command that is given this standard input.
    pub fn pipe(&self, line: &str, input: &str) -> Output {
        self.write("stdin", input);
        self.command(line).stdin(std::fs::File::open(self.path("stdin")).unwrap()).output().unwrap()
    }

    pub fn vector(&self, model: &str, word: &str) -> Vec<f64> {
        numbers(&self.json(&format!("vector {model} {word}")))
    }

    /// Trains reproducibly with these further arguments, and returns the model's bytes.
    #[track_caller]
    pub fn train(&self, arguments: &str) -> Vec<u8> {
        self.run(&format!("train {QUICK} --reproducible -o model.firth {arguments}"));
        self.read("model.firth")
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, cause: &str) {
        assert_failure(&self.command(line).output().unwrap(), status, cause);
    }

    /// Runs a page's commands in a shell. Each must print or save something, and together they must print lines of the
    /// shapes that the page shows right below them.
    #[cfg(unix)]
    #[track_caller]
    pub fn follow(&self, page: &str) {
        assert!(commands_in(page).len() > 2);
        let parts: Vec<&str> = page.split("```").collect();
        for (at, block) in parts.iter().enumerate().filter(|(_, block)| block.starts_with("sh\n")) {
            let mut printed = String::new();
            for command in commands_in(block) {
                let done = self.shell(&format!("firth {command}"));
                let log = String::from_utf8_lossy(&done.stderr);
                assert!(done.status.success(), "{command}: {log}");
                let saved = command.split(' ').skip_while(|&word| word != "-o").nth(1);
                let result = saved.map_or(done.stdout.clone(), |name| self.read(name));
                assert!(!result.is_empty() || command.contains("-output"), "{command} gives nothing");
                printed += &format!("{log}{}", String::from_utf8_lossy(&done.stdout));
            }
            let shown = parts.get(at + 2).filter(|_| parts[at + 1].trim().is_empty());
            for line in shown.and_then(|block| block.strip_prefix("text\n")).unwrap_or_default().lines() {
                let is_alike = |own: &str| shape_of(own).starts_with(&shape_of(line));
                assert!(printed.lines().any(is_alike), "no line like {line:?} in: {printed}");
            }
        }
    }

    /// Whether there is an adapter. If not, says that the test is skipped, or fails under `FIRTH_REQUIRE_GPU`.
    pub fn has_gpu(&self) -> bool {
        let found = self.json("devices")["adapters"][0].is_object();
        if !found {
            assert!(std::env::var_os("FIRTH_REQUIRE_GPU").is_none(), "this test needs an adapter");
            // Written directly, since the harness hides what a passing test prints.
            let _ = writeln!(std::io::stderr(), "SKIPPED {}: no adapter", std::thread::current().name().unwrap());
        }
        found
    }

    /// The accuracy of a model on every analogy among the planted words.
    pub fn planted_score(&self, model: &str) -> f64 {
        let countries = firth::synthetic::COUNTRIES;
        let mut questions = String::from(": planted\n");
        for (a, b) in countries.iter().flat_map(|a| countries.iter().filter(move |b| a != *b).map(move |b| (a, b))) {
            questions.extend((1..4).map(|column| format!("{} {} {} {}\n", a[0], a[column], b[0], b[column])));
        }
        self.write("planted.txt", questions);
        self.json(&format!("eval {model} planted.txt"))[0]["score"].as_f64().unwrap()
    }
}

#[track_caller]
pub fn assert_failure(output: &Output, status: i32, cause: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{stderr}");
    assert!(
        stderr.lines().any(|line| line.starts_with("error: ") && line.contains(cause)),
        "no {cause:?} in: {stderr}"
    );
    assert!(output.stdout.is_empty());
}

pub fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).collect()
}

/// Fails on NaN.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let close = actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "{actual:?} is not within {tolerance} of {expected:?}");
}

/// One field of each record of a list.
pub fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|record| record[key].clone()).collect()
}

/// A line's words up to the first that is a user's, with `#` for each number. After a leading number, all text is a user's.
#[cfg(unix)]
fn shape_of(line: &str) -> Vec<&str> {
    let words = line.split_whitespace().take_while(|word| !word.starts_with('"') && *word != "...");
    let shape: Vec<&str> = words.map(|word| if word.contains(char::is_numeric) { "#" } else { word }).collect();
    let is_of_data = shape.first() == Some(&"#");
    shape.into_iter().take_while(|&word| !is_of_data || word == "#").collect()
}

/// The commands in a page of the manual that start with `firth`.
pub fn commands_in(page: &str) -> Vec<String> {
    page.replace("\\\n", " ").lines().filter_map(|line| line.strip_prefix("firth ")).map(String::from).collect()
}

/// A model of under a megabyte with some text replaced, to the same length in all, and its one checksum made right.
pub fn with_header_changed(mut model: Vec<u8>, changes: &[(&str, &str)]) -> Vec<u8> {
    for (old, new) in changes {
        let at = model.windows(old.len()).position(|found| found == old.as_bytes()).unwrap();
        model.splice(at..at + old.len(), new.bytes());
    }
    let covered = model.len() - 4;
    let checksum = crc32fast::hash(&model[..covered]);
    model[covered..].copy_from_slice(&checksum.to_le_bytes());
    model
}
