//! `firth train`.

use std::io;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use clap::{ArgAction, ArgMatches, Args};

use crate::cli::analysis::eval::{self, Detail};
use crate::cli::arguments::job::ConfigFlags;
use crate::cli::terminal::console::{Console, compact, print_now, table};
use crate::cli::terminal::help;
use crate::cli::terminal::progress::Display;
use crate::cli::terminal::signals::StopSignals;
use crate::{Config, Error, Report, Result};

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Train {
    /// Print the everyday flags, on one screen
    #[arg(short = 'h')]
    short_help: bool,

    /// Print all flags
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,

    /// Print the resolved settings as a config, and do not train
    #[arg(long)]
    print_config: bool,

    #[command(flatten)]
    job: ConfigFlags,
}

impl Train {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        if self.short_help {
            return print_now(help::TRAIN.as_bytes());
        }
        let config = self.job.resolve(matches)?;
        if self.print_config {
            let text = config.to_toml()?;
            return console.print(&config, || text);
        }
        let report = train(&config, console)?;
        console.print(&report, || {
            format!(
                "saved {}: {}{} words{}, trained on {} in {:.1} s at {} words/s\n",
                config.output.unwrap_or_default().display(),
                report.labels.map_or(String::new(), |labels| format!("{labels} labels, ")),
                report.vocabulary,
                if config.settings.model.is_sparse() {
                    String::new()
                } else {
                    format!(" × {} dims", config.settings.dim)
                },
                report.device,
                report.train_seconds,
                compact(report.words_per_second)
            ) + &table(eval::scores(&report.scores, Detail::WholeSets))
        })
    }
}

/// Trains with progress shown. Once steps have begun, a first stop signal saves a checkpoint and ends the run.
pub fn train(config: &Config, console: &Console) -> Result<Report> {
    static SIGNALS: LazyLock<io::Result<StopSignals>> = LazyLock::new(StopSignals::catch);
    let signals = SIGNALS.as_ref().map_err(|error| Error::Data(format!("cannot catch signals: {error}")))?;
    config.output.iter().chain(&config.run.metrics).for_each(|path| console.expect_output(path));
    let mut display = Display::new(console);
    let mut has_begun = false;
    let result = crate::runs::train::train_on(console.ranks, config, |progress| {
        if !has_begun {
            has_begun = true;
            signals.defer();
        }
        display.show(progress);
        if signals.received() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    signals.stop_deferring();
    for problem in result.iter().flat_map(|report| &report.scores).filter_map(crate::Evaluation::problem) {
        tracing::warn!("{problem}");
    }
    result
}
