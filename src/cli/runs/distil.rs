//! `firth distil`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::encoder::{EncoderFlags, Shown};
use crate::cli::arguments::job::only_distilling;
use crate::cli::terminal::console::Console;
use crate::cli::terminal::progress::{Counter, Unit};
use crate::cli::terminal::signals::StopSignals;
use crate::{Config, DistilMode, Distillation, Error, Result};

#[derive(Args)]
#[command(mut_args = only_distilling, mut_arg("dim", |flag| flag.default_value("256")))]
#[command(mut_arg("corpus", |flag| flag.required(true)), mut_arg("output", |flag| flag.required(true)))]
pub struct Distil {
    /// The teacher: hf:OWNER/NAME, or a folder
    encoder: PathBuf,

    /// What is encoded
    #[arg(long, value_enum, ignore_case = true, default_value = "words")]
    mode: DistilMode,

    /// In the mode contexts, the fewest uses of each word
    #[arg(long, value_name = "N", default_value_t = Distillation::default().contexts)]
    contexts: u32,

    /// From 0, which keeps each principal component's variance, to 1, which makes them equal [default: 0, or 0.5 for pieces]
    #[arg(long, value_name = "SHARE")]
    whiten: Option<f64>,

    /// Set these static vectors beside the encoder's, and reduce both together
    #[arg(long, value_name = "MODEL")]
    join: Option<PathBuf>,

    /// Their share, from 0 to 1
    #[arg(long, value_name = "SHARE", default_value_t = Distillation::default().join_share, requires = "join")]
    join_share: f64,

    #[command(flatten)]
    encoder_flags: EncoderFlags,

    #[command(flatten)]
    config: Config,
}

impl Distil {
    pub fn run(self, console: &Console) -> Result<()> {
        let config = self.config;
        let distillation = Distillation {
            mode: self.mode,
            contexts: self.contexts,
            whiten: self.whiten,
            join: self.join,
            join_share: self.join_share,
            ..Default::default()
        };
        let output = distillation.check(&config)?;
        console.expect_output(output);

        let encoder = self.encoder_flags.open(&self.encoder, config.run.threads, Shown::Downloads, console)?;
        let signals = StopSignals::catch().map_err(|error| Error::Data(format!("cannot catch signals: {error}")))?;
        let counter = Counter::new(console);
        let mut has_begun = false;
        let made = distillation.run(&encoder, &config, |now| {
            if !has_begun {
                has_begun = true;
                signals.defer();
            }
            counter.show("encoding", Unit::Texts, now.done, now.total);
            if signals.received() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        console.print(&made, || {
            format!(
                "saved {}: {} {} × {} dims, with {:.0}% of the variance, in {:.1} s\n",
                output.display(),
                made.vocabulary,
                if self.mode == DistilMode::Pieces { "pieces" } else { "words" },
                made.dim,
                100.0 * made.variance_kept,
                made.seconds
            )
        })
    }
}
