//! A line of JSON for each epoch.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::Progress;
use crate::analysis::eval::Evaluation;
use crate::basics::error::{Error, Result};
use crate::basics::files;

/// Each measure's name after its set's, and its score in each epoch. Beside them, the version of firth that wrote the file.
pub fn read_metrics(path: &Path) -> Result<(Vec<Curve>, String)> {
    let (mut curves, mut version) = (Vec::<Curve>::new(), String::new());
    let text = files::read_text(path, "a metrics file", 1024)?;
    for (epoch, line) in text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).enumerate() {
        line["version"].as_str().unwrap_or_default().clone_into(&mut version);
        for (set, scored) in line["scores"].as_array().into_iter().flatten().enumerate() {
            let [file, measure] = ["file", "measure"].map(|key| scored[key].as_str().unwrap_or_default());
            if set == curves.len() {
                let file = Path::new(file).file_name().unwrap_or_default().display();
                curves.push((format!("{file} {measure}"), Vec::new()));
            }
            curves[set].1.resize(epoch, None);
            curves[set].1.push(scored["score"].as_f64());
        }
    }
    Ok((curves, version))
}

type Curve = (String, Vec<Option<f64>>);

pub struct Metrics<'a> {
    path: &'a Path,
    file: File,
}

impl<'a> Metrics<'a> {
    /// Keeps the lines of the first `epochs`, which a resumed run does not repeat.
    pub fn open(path: &'a Path, epochs: usize) -> Result<Self> {
        let fail = Error::io("write", path);
        let earlier =
            if epochs > 0 && path.is_file() { files::read_text(path, "a metrics file", 1024)? } else { String::new() };
        let is_done = |line: &&str| {
            serde_json::from_str::<Value>(line)
                .is_ok_and(|line| line["epoch"].as_u64().is_some_and(|epoch| epoch <= epochs as u64))
        };
        files::replace(path, |out| {
            earlier.lines().filter(is_done).try_for_each(|line| writeln!(out, "{line}")).map_err(fail)
        })?;
        Ok(Self { path, file: File::options().append(true).open(path).map_err(fail)? })
    }

    /// A failure is only reported: the run is worth more than its log.
    pub fn add(&mut self, progress: &Progress, scores: &[Evaluation]) {
        let Progress { epoch, loss, rate, words, words_per_second, .. } = progress;
        let line = json!({ "epoch": epoch, "loss": loss, "rate": rate, "words": words, "words_per_second": words_per_second, "scores": scores, "version": env!("CARGO_PKG_VERSION") });
        if let Err(error) = self.file.write_all(format!("{line}\n").as_bytes()) {
            tracing::warn!("{}", Error::io("write", self.path)(error));
        }
    }
}
