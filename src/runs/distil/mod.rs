//! Static vectors from an encoder: encode each word, then reduce the vectors by PCA.

mod contexts;
mod join;
#[cfg(feature = "encoders")]
mod pieces;
mod reduce;
mod run;
mod sums;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Serialize;

use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::config::Config;
use crate::embeddings::encoders::Encoder;
use crate::embeddings::model::{Model, Teacher};
use crate::runs::checkpoints;
use run::Run;

/// What is encoded.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum DistilMode {
    /// Each word of the corpus alone
    #[default]
    Words,
    /// Each word of the corpus, averaged over some of its uses there
    Contexts,
    /// The encoder's own pieces, which spell any text; the output is a model2vec folder
    Pieces,
}

/// How to distil. The corpus, how it is read, `dim` and the output are those of a [`Config`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Distillation {
    /// What is encoded.
    pub mode: DistilMode,
    /// In that mode, the fewest uses that a word is averaged over, if it has so many.
    pub contexts: u32,
    /// From 0, which keeps the variance of each principal component, to 1, which makes them all equal.
    /// The default is 0 for words, and 0.5 for pieces.
    pub whiten: Option<f64>,
    /// Static vectors to set beside the encoder's before both are reduced.
    pub join: Option<PathBuf>,
    /// Their share of a cosine before that.
    pub join_share: f64,
}

impl Default for Distillation {
    fn default() -> Self {
        Self { mode: DistilMode::Words, contexts: 8, whiten: None, join: None, join_share: 0.3 }
    }
}

/// How far a distillation has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DistilProgress {
    /// The texts that have been encoded.
    pub done: u64,
    /// The texts in all.
    pub total: u64,
}

/// What a distillation made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Distilled {
    /// The words or pieces that have vectors.
    pub vocabulary: usize,
    /// The length of each.
    pub dim: usize,
    /// The share of the variance that PCA kept.
    pub variance_kept: f64,
    /// In this process, from reading the corpus to saving.
    pub seconds: f64,
}

impl Distillation {
    /// Fails at once if the settings or the paths would make [`run`](Self::run) fail, whatever the encoder.
    pub fn check<'a>(&self, config: &'a Config) -> Result<&'a Path> {
        config.check_ranges()?;
        let refuse = |problem: &str| Err(Error::Setting(problem.into()));
        let Some(output) = &config.output else { return refuse("there is nowhere to save the model; give an output") };
        if !(0.0..=1.0).contains(&self.whitening()) || !(0.0..=1.0).contains(&self.join_share) {
            return refuse("whiten and join-share must be from 0 to 1");
        }
        if self.contexts == 0 {
            return refuse("contexts is 0, but must be at least 1");
        }
        if config.vocab.is_some() {
            return refuse("a distilled model takes its words from the corpus, so leave out vocab");
        }
        crate::reading::source::Source::of(config)?;
        let mut files = config.files();
        files.read(&self.join);
        if self.mode != DistilMode::Pieces {
            files.write("output", [output]);
        } else if self.join.is_some() {
            return refuse("join is for words, and the mode pieces has none");
        } else if output.exists() && !output.is_dir() {
            return refuse("the mode pieces writes a folder, but the output is a file; choose another name");
        }
        files.write("checkpoint", checkpoints::path_for(output));
        files.check()?;
        Model::check_name(output)?;
        Ok(output)
    }

    /// Learns a vector for each word of `config.corpus` from `encoder`, and saves them to `config.output`.
    ///
    /// If `listener` breaks, a checkpoint is saved, from which `config.run.resume` continues.
    pub fn run(
        &self,
        encoder: &Encoder,
        config: &Config,
        mut listener: impl FnMut(DistilProgress) -> ControlFlow<()>,
    ) -> Result<Distilled> {
        let output = self.check(config)?;
        let config = &mut config.clone();
        config.choose_tokenizer()?;
        let dim = config.settings.dim;
        let mut run =
            Run { encoder, config, options: self, output, teacher: self.teacher(encoder), listener: &mut listener };

        let clock = Instant::now();
        let (vocabulary, variance_kept) = match self.mode {
            DistilMode::Words | DistilMode::Contexts => run.words()?,
            #[cfg(feature = "encoders")]
            DistilMode::Pieces => pieces::distil(&mut run)?,
            #[cfg(not(feature = "encoders"))]
            DistilMode::Pieces => return Err(encoder.needs_transformer("the mode pieces")),
        };
        checkpoints::remove(output);
        Ok(Distilled { vocabulary, dim, variance_kept, seconds: clock.elapsed().as_secs_f64() })
    }

    /// Whitening helps sentences, and costs some analogies.
    fn whitening(&self) -> f64 {
        self.whiten.unwrap_or(if self.mode == DistilMode::Pieces { 0.5 } else { 0.0 })
    }

    fn teacher(&self, encoder: &Encoder) -> Teacher {
        let mode = clap::ValueEnum::to_possible_value(&self.mode).map(|mode| mode.get_name().to_owned());
        Teacher {
            encoder: last_name(encoder.name()),
            layer: encoder.layer,
            prompt: Some(encoder.prompt().to_owned())
                .filter(|prompt| !prompt.is_empty() && self.mode != DistilMode::Pieces),
            mode: mode.unwrap_or_default(),
            contexts: (self.mode == DistilMode::Contexts).then_some(self.contexts),
            whiten: self.whitening(),
            joined: self.join.as_ref().map(|path| last_name(&path.to_string_lossy())),
            join_share: self.join.as_ref().map(|_| self.join_share),
        }
    }
}

/// A model stores no paths, so a file or a folder goes by its own name.
fn last_name(name: &str) -> String {
    let short =
        files::real_path(Path::new(name)).ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    short.unwrap_or(name.to_owned())
}
