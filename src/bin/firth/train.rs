//! `firth train`.

use std::io;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use clap::{ArgMatches, Args};
use firth::{Config, Error, Report, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console::{Console, compact, table};
use crate::job::Job;
use crate::progress::Display;

#[derive(Args)]
pub struct Train {
    /// Print the resolved settings as a config, and do not train
    #[arg(long)]
    print_config: bool,

    #[command(flatten)]
    job: Job,
}

impl Train {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        let config = self.job.resolve(matches)?;
        if self.print_config {
            let text = config.to_toml()?;
            return console.print(&config, || text);
        }
        let report = train(&config, console)?;
        console.print(&report, || {
            format!(
                "saved {}: {} words{}, trained on {} in {:.1} s at {} words/s\n",
                config.output.unwrap_or_default().display(),
                report.vocabulary,
                if config.settings.model.is_sparse() {
                    String::new()
                } else {
                    format!(" × {} dims", config.settings.dim)
                },
                report.device,
                report.train_seconds,
                compact(report.words_per_second)
            ) + &table(crate::eval::scores(&report.scores, false))
        })
    }
}

/// Trains with progress shown. Once steps have begun, a first Ctrl-C or SIGTERM saves a
/// checkpoint and ends the run. Before that, and the second time, it ends the process.
pub fn train(config: &Config, console: &Console) -> Result<Report> {
    static SIGNALS: LazyLock<io::Result<[Arc<AtomicBool>; 2]>> = LazyLock::new(catch_signals);
    let [exit_at_once, stop] =
        SIGNALS.as_ref().map_err(|error| Error::Data(format!("cannot catch signals: {error}")))?;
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

/// Two flags: while the first is set a signal ends the process, and any signal sets both.
fn catch_signals() -> io::Result<[Arc<AtomicBool>; 2]> {
    let flags = [true, false].map(|set| Arc::new(AtomicBool::new(set)));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 130, Arc::clone(&flags[0]))?;
        flags.iter().try_for_each(|flag| signal_hook::flag::register(signal, Arc::clone(flag)).map(drop))?;
    }
    Ok(flags)
}
