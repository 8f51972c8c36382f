//! A run's progress: a bar on a terminal, plain lines otherwise.

use std::time::{Duration, Instant};

use firth::Progress;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::terminal::console::{Console, compact};

const BAR_INTERVAL: Duration = Duration::from_millis(100);
const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Display<'a> {
    console: &'a Console,
    bar: Option<ProgressBar>,
    shown: Instant,
}

impl<'a> Display<'a> {
    pub fn new(console: &'a Console) -> Self {
        Self { console, bar: None, shown: Instant::now() }
    }

    pub fn show(&mut self, progress: &Progress) {
        // A run of very many epochs logs about twenty of them.
        let logged = progress.epoch_done
            && (progress.epoch.is_multiple_of(progress.epochs.div_ceil(20)) || progress.epoch == progress.epochs);
        if !logged && self.shown.elapsed() < if self.console.bars.is_some() { BAR_INTERVAL } else { LINE_INTERVAL } {
            return;
        }
        self.shown = Instant::now();
        let left =
            Duration::try_from_secs_f64((progress.total_words - progress.words) as f64 / progress.words_per_second)
                .unwrap_or_default();
        let Progress { epoch, epochs, loss, .. } = progress;
        let status = format!(
            "epoch {epoch}/{epochs}  loss {loss:.4}  {} words/s  {:#} left",
            compact(progress.words_per_second),
            HumanDuration(left)
        );
        if logged || self.console.bars.is_none() {
            tracing::info!("{status}");
        }
        if let Some(bars) = &self.console.bars {
            let style = || {
                ProgressStyle::with_template("{wide_bar:.cyan} {percent:>3}%  {msg}").expect("the template is valid")
            };
            let bar =
                self.bar.get_or_insert_with(|| bars.add(ProgressBar::new(progress.total_words).with_style(style())));
            bar.set_message(status);
            bar.set_position(progress.words);
        }
    }
}

impl Drop for Display<'_> {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
