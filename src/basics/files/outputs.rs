//! The one check, before any long work, that a job's outputs can be written and will hurt no file that it needs.

use std::path::{Path, PathBuf};

use super::atomic::{Destination, destination};
use super::names;
use super::{check_writable, is_stdin};
use crate::basics::error::{Error, Result};

/// The files that a job reads, and those that it will write.
#[derive(Default)]
pub struct JobFiles {
    /// Each with what a message says of an output that is this file.
    inputs: Vec<(PathBuf, &'static str)>,
    /// Each after what it is called, such as `output` or `metrics`.
    outputs: Vec<(&'static str, PathBuf)>,
}

impl JobFiles {
    /// Adds files or folders of text.
    pub fn read_corpus(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.inputs.extend(paths.into_iter().map(|path| (path.as_ref().to_owned(), "is the corpus itself")));
    }

    /// Adds any other inputs. Those that do not exist are no matter.
    pub fn read(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.inputs.extend(paths.into_iter().map(|path| (path.as_ref().to_owned(), "is also an input")));
    }

    /// Adds outputs, which messages call by `name`.
    pub fn write(&mut self, name: &'static str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.outputs.extend(paths.into_iter().map(|path| (name, path.as_ref().to_owned())));
    }

    /// Fails if an output cannot be written, is an input or another output, or lies in a folder of inputs.
    pub fn check(&self) -> Result<()> {
        let real_path =
            |path: &Path| names::real_path(if is_stdin(path) { Path::new("/dev/stdin") } else { path }).ok();
        let inputs: Vec<(PathBuf, &str)> =
            self.inputs.iter().filter_map(|(path, problem)| Some((real_path(path)?, *problem))).collect();

        let mut earlier: Vec<(&str, PathBuf)> = Vec::new();
        for (name, path) in &self.outputs {
            let refuse = |problem: &str| {
                Err(Error::Setting(format!("the {name} {} {problem}; choose another name", path.display())))
            };
            if path.is_file()
                && let Some(existing) = real_path(path)
                && let Some((_, problem)) = inputs.iter().find(|(input, _)| *input == existing)
            {
                return refuse(problem);
            }
            check_writable(path)?;
            let Ok(Destination::File(file)) = destination(path) else { continue };
            if inputs.iter().any(|(folder, _)| file.starts_with(folder)) {
                return refuse("is inside the corpus folder, where the next run would read it as text");
            }
            if let Some((other, _)) = earlier.iter().find(|(_, other)| *other == file) {
                return refuse(&format!("is also the {other}"));
            }
            earlier.push((name, file));
        }
        Ok(())
    }
}
