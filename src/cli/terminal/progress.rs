//! A run's progress: a bar on a terminal, plain lines otherwise.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use crate::Progress;
use crate::cli::terminal::console::{Console, compact};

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
            let bar = self.bar.get_or_insert_with(|| add_bar(bars, progress.total_words));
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

fn add_bar(bars: &MultiProgress, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar:.cyan} {percent:>3}%  {msg}").expect("the template is valid");
    bars.add(ProgressBar::new(total).with_style(style))
}

#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    Texts,
}

/// Shows one task after another, from any thread.
pub struct Counter {
    bars: Option<MultiProgress>,
    task: Mutex<Option<Task>>,
}

struct Task {
    name: String,
    /// When it was first heard of, and how much was done by then.
    start: (Instant, u64),
    shown: Instant,
    bar: Option<ProgressBar>,
}

impl Counter {
    pub fn new(console: &Console) -> Self {
        Self { bars: console.bars.clone(), task: Mutex::new(None) }
    }

    pub fn show(&self, name: &str, unit: Unit, done: u64, total: u64) {
        let mut current = self.task.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|task| task.name != name);
        if done == total {
            *current = None;
            return;
        }
        let now = Instant::now();
        let task = current.get_or_insert_with(|| Task { name: name.into(), start: (now, done), shown: now, bar: None });
        if task.shown.elapsed() < if self.bars.is_some() { BAR_INTERVAL } else { LINE_INTERVAL } {
            return;
        }
        task.shown = now;
        let (started, done_before) = task.start;
        let rate = done.saturating_sub(done_before) as f64 / started.elapsed().as_secs_f64();
        let left =
            HumanDuration(Duration::try_from_secs_f64(total.saturating_sub(done) as f64 / rate).unwrap_or_default());
        let status = match unit {
            Unit::Bytes => format!("{name}  {} of {}  {left:#} left", DecimalBytes(done), DecimalBytes(total)),
            Unit::Texts => format!("{name}  {done} of {total} texts  {left:#} left"),
        };
        let Some(bars) = &self.bars else { return tracing::info!("{status}") };
        let bar = task.bar.get_or_insert_with(|| add_bar(bars, total));
        bar.set_message(status);
        bar.set_position(done);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
