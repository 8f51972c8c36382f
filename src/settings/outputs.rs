//! Keeping outputs off inputs.

use std::path::Path;

use super::Config;
use crate::{Error, Result, files};

impl Config {
    /// Checks that `path` can be written, and is not one of this config's inputs.
    pub fn check_output(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_destination("output", path.as_ref())
    }

    /// Checks that `path`, the value of `key`, can be written, and would neither replace an input nor become one.
    pub(crate) fn check_destination(&self, key: &str, path: &Path) -> Result<()> {
        let refuse =
            |why: &str| Err(Error::Setting(format!("the {key} {} {why}; choose another name", path.display())));
        if self.corpus.iter().any(|corpus| corpus.is_file() && files::same(corpus, path)) {
            return refuse("is the corpus itself");
        }
        if self
            .vocab
            .iter()
            .chain(&self.freeze)
            .chain(&self.count_matrix)
            .chain(&self.run.eval)
            .any(|input| files::same(input, path))
        {
            return refuse("is also an input");
        }
        files::check_writable(path)?;
        let folder =
            std::path::absolute(path).ok().and_then(|path| path.parent()?.canonicalize().ok()).unwrap_or_default();
        if self
            .corpus
            .iter()
            .any(|corpus| corpus.is_dir() && corpus.canonicalize().is_ok_and(|corpus| folder.starts_with(corpus)))
        {
            return refuse("is inside the corpus folder, where the next run would read it as text");
        }
        Ok(())
    }
}
