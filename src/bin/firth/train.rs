//! `firth train`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use firth::{Config, Error, Report, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console::{Console, compact};
use crate::progress::Display;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Train {
    /// Read settings from a TOML file; flags win over it
    #[arg(long = "config", value_name = "FILE.toml")]
    file: Option<PathBuf>,

    #[command(flatten)]
    flags: Config,
}

impl Train {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        let config = resolve(self.file, self.flags, matches)?;
        let report = train(&config, console)?;
        console.print(&report, || {
            format!(
                "saved {}: {} words × {} dims, trained on {} in {:.1} s at {} words/s\n",
                config.output.unwrap_or_default().display(),
                report.vocabulary,
                config.settings.dim,
                report.device,
                report.train_seconds,
                compact(report.words_per_second)
            )
        })
    }
}

/// The file's settings, under the flags that were really typed.
fn resolve(file: Option<PathBuf>, flags: Config, matches: &ArgMatches) -> Result<Config> {
    let Some(file) = file else { return Ok(flags) };
    let known = Config::augment_args(clap::Command::new("firth"));
    let typed = known.get_arguments().map(|flag| flag.get_id().as_str()).filter(|id| matches.value_source(id) == Some(ValueSource::CommandLine));
    let keys: Vec<String> = typed.map(|id| id.replace('_', "-")).collect();
    let mut config = Config::load(file)?;
    config.override_with(&flags, keys.iter().map(String::as_str))?;
    Ok(config)
}

/// Trains with progress shown. Once steps have begun, a first Ctrl-C or SIGTERM ends the run in
/// good order. Before that, and the second time, it ends the process.
pub fn train(config: &Config, console: &Console) -> Result<Report> {
    let (exit_at_once, stop) = (Arc::new(AtomicBool::new(true)), Arc::new(AtomicBool::new(false)));
    let mut handlers = Vec::new();
    for signal in [SIGINT, SIGTERM] {
        let shutdown = signal_hook::flag::register_conditional_shutdown(signal, 130, Arc::clone(&exit_at_once));
        for handler in [shutdown, signal_hook::flag::register(signal, Arc::clone(&stop)), signal_hook::flag::register(signal, Arc::clone(&exit_at_once))] {
            handlers.push(handler.map_err(|error| Error::Data(format!("cannot catch signals: {error}")))?);
        }
    }
    let mut display = Display::new(console);
    let mut begun = false;
    let result = firth::train(config, |progress| {
        if !std::mem::replace(&mut begun, true) {
            exit_at_once.store(false, Ordering::SeqCst);
        }
        display.show(progress);
        if stop.load(Ordering::SeqCst) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    exit_at_once.store(true, Ordering::SeqCst);
    result
}
