//! The files that a config reads, which no output may replace.

use std::path::Path;

use super::Config;
use crate::basics::container::is_container;
use crate::basics::error::Result;
use crate::basics::files::{self, JobFiles};

impl Config {
    /// Checks that `path` can be written, and is not one of this config's inputs.
    pub fn check_output(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_outputs([path])
    }

    /// As [`check_output`](Self::check_output), for files that must also differ from each other.
    pub fn check_outputs(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let mut files = self.files();
        files.write("output", paths);
        files.check()
    }

    /// Its cache, and all its inputs but a firth model to start from, which may be continued in place.
    pub(crate) fn files(&self) -> JobFiles {
        let mut files = JobFiles::default();
        files.read_corpus(&self.corpus);
        files.read(self.vocab.iter().chain(&self.freeze).chain(&self.run.future).chain(&self.provenance.files));
        files.read(self.start_from.iter().filter(|path| !is_model(path)));
        if let Some(matrix) = &self.count_matrix {
            files.read([matrix]);
            files.read(files::matrix_labels(matrix));
        }
        for set in &self.run.eval {
            files.read([set]);
            files.read(files::answer_files(set));
        }
        files.write("cache", &self.run.cache);
        files
    }
}

pub(super) fn is_model(path: &Path) -> bool {
    path.is_file() && files::map(path).is_ok_and(|bytes| is_container(&bytes))
}
