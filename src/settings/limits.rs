//! The values that each setting may take.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use super::{Config, PhraseScore};
use crate::{Error, Result, files};

fn within<T: Display + PartialOrd>(key: &str, value: impl Into<Option<T>>, range: RangeInclusive<T>) -> Result<()> {
    match value.into() {
        Some(value) if !range.contains(&value) => {
            Err(Error::Setting(format!("{key} is {value}, but must be from {} to {}", range.start(), range.end())))
        }
        _ => Ok(()),
    }
}

impl Config {
    /// Checks each setting by itself.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        let settings = &self.settings;
        within("dim", settings.dim, 1..=2048)?;
        within("window", settings.window, 1..=50)?;
        within("negatives", settings.negatives, 1..=100)?;
        within("epochs", settings.epochs, 1..=100_000)?;
        within("max-vocab", settings.max_vocab, 1..=1_000_000_000)?;
        within("sample", settings.sample, 0.0..=1.0)?;
        within("learning-rate", settings.learning_rate, 1e-9..=1000.0)?;
        within("batch-size", settings.batch_size, 16..=1 << 20)?;
        within("shared-negatives", settings.shared_negatives, 1..=512)?;
        within("noise-exponent", settings.noise_exponent, -10.0..=10.0)?;
        within("phrases", settings.phrases, 0..=4)?;
        within(
            "phrase-threshold",
            settings.phrase_threshold,
            if settings.phrase_score == PhraseScore::Npmi { -1.0..=1.0 } else { -1.0..=1e12 },
        )?;
        within("checkpoint-every", self.run.checkpoint_every, 0.0..=1e9)?;
        self.run.encoding.as_deref().map(crate::text::encoding).transpose()?;
        // The largest integer that TOML holds.
        within("seed", settings.seed, 0..=i64::MAX as u64)?;
        within("threads", self.run.threads, 1..=1024)
    }

    /// Checks that `path`, the value of `key`, can be written, and would neither replace an input nor become one.
    pub(crate) fn check_destination(&self, key: &str, path: &Path) -> Result<()> {
        let refuse =
            |why: &str| Err(Error::Setting(format!("the {key} {} {why}; choose another name", path.display())));
        if self.corpus.iter().any(|corpus| corpus.is_file() && files::same(corpus, path)) {
            return refuse("is the corpus itself");
        }
        if self.vocab.iter().chain(&self.freeze).chain(&self.run.eval).any(|input| files::same(input, path)) {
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
