//! The arguments of the commands that take an encoder.

use std::path::Path;
use std::sync::Arc;

use clap::Args;

use crate::cli::terminal::console::Console;
use crate::cli::terminal::progress::{Counter, Unit};
use crate::{Activity, Encoder, EncoderOptions, Error, Result, quote};

#[derive(Args, Debug)]
pub struct EncoderFlags {
    /// Take a transformer's vectors from this layer; 0 is its embeddings [default: its last]
    #[arg(long, value_name = "N")]
    layer: Option<usize>,

    /// Put this before each text for an encoder, as E5 needs 'query: ' [default: the encoder's own default, if it has one]
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,

    /// The same, by its name among the encoder's own prompts
    #[arg(long, value_name = "NAME", conflicts_with = "prompt")]
    prompt_name: Option<String>,
}

/// What an encoder's own progress is shown for.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Downloads,
    DownloadsAndTexts,
}

impl EncoderFlags {
    pub fn open(&self, name: &Path, threads: Option<usize>, shown: Shown, console: &Console) -> Result<Encoder> {
        let counter = Counter::new(console);
        let mut options = EncoderOptions { layer: self.layer, ..Default::default() };
        options.prompt.clone_from(&self.prompt);
        options.prompt_name.clone_from(&self.prompt_name);
        options.threads = threads;
        options.listener = Some(Arc::new(move |now: Activity| match now.file {
            Some(file) => counter.show(&format!("downloading {file}"), Unit::Bytes, now.done, now.total),
            None if shown == Shown::DownloadsAndTexts => counter.show("encoding", Unit::Texts, now.done, now.total),
            None => {}
        }));
        let encoder = Encoder::open(name, &options)?;
        if !self.has_prompt() && !encoder.prompt().is_empty() {
            tracing::info!("the encoder's default prompt is {}; --prompt sets another", quote(encoder.prompt()));
        }
        Ok(encoder)
    }

    pub fn has_prompt(&self) -> bool {
        self.prompt.is_some() || self.prompt_name.is_some()
    }

    /// For a command that turned out to have no encoder.
    pub fn check_unused(&self) -> Result<()> {
        let flags = [
            ("layer", self.layer.is_some()),
            ("prompt", self.prompt.is_some()),
            ("prompt-name", self.prompt_name.is_some()),
        ];
        match flags.iter().find(|(_, is_given)| *is_given) {
            Some((flag, _)) => Err(Error::Setting(format!("--{flag} is for an encoder, and none is given"))),
            None => Ok(()),
        }
    }
}

/// Fails if any of these flags, which are not for encoders, is given.
pub fn refuse_flags(flags: &[(&str, bool)]) -> Result<()> {
    match flags.iter().find(|(_, is_given)| *is_given) {
        Some((flag, _)) => Err(Error::Setting(format!("--{flag} does not apply to an encoder"))),
        None => Ok(()),
    }
}
