//! The arguments of the commands that take an encoder.

use std::path::Path;
use std::sync::Arc;

use clap::Args;
use firth::encoders::{Activity, Encoder, EncoderOptions};
use firth::{Error, Result};

use crate::terminal::console::Console;
use crate::terminal::progress::{Counter, Unit};

#[derive(Args)]
pub struct Layer {
    /// Take a transformer's vectors from this layer; 0 is its embeddings [default: its last]
    #[arg(long, value_name = "N")]
    layer: Option<usize>,
}

/// What an encoder's own progress is shown for.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Downloads,
    DownloadsAndTexts,
}

impl Layer {
    pub fn open(&self, name: &Path, threads: Option<usize>, shown: Shown, console: &Console) -> Result<Encoder> {
        let counter = Counter::new(console);
        let mut options = EncoderOptions::default();
        options.layer = self.layer;
        options.threads = threads;
        options.listener = Some(Arc::new(move |now: Activity| match now.file {
            Some(file) => counter.show(&format!("downloading {file}"), Unit::Bytes, now.done, now.total),
            None if shown == Shown::DownloadsAndTexts => counter.show("encoding", Unit::Texts, now.done, now.total),
            None => {}
        }));
        Encoder::open(name, &options)
    }

    /// For a command that turned out to have no encoder.
    pub fn check_unused(&self) -> Result<()> {
        self.layer.map_or(Ok(()), |_| Err(Error::Setting("--layer is for an encoder, and none is given".into())))
    }
}

/// Fails if any of these flags, which are not for encoders, is given.
pub fn refuse_flags(flags: &[(&str, bool)]) -> Result<()> {
    match flags.iter().find(|(_, is_given)| *is_given) {
        Some((flag, _)) => Err(Error::Setting(format!("--{flag} does not apply to an encoder"))),
        None => Ok(()),
    }
}
