//! Results on standard output, and logs on standard error.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::{ArgAction, Args};
use indicatif::MultiProgress;
use serde::Serialize;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, format};
use tracing_subscriber::registry::LookupSpan;
use unicode_width::UnicodeWidthStr;

use crate::basics::ranks::Ranks;
use crate::files::{Column, TableFormat, TableWriter, write_table};
use crate::{Error, Result};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Options {
    /// Print the result as one JSON document
    #[arg(long, global = true)]
    json: bool,

    /// Log nothing but warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,

    /// Log more; twice to include the graphics stack
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
}

pub struct Console {
    pub json: bool,
    /// Of several, only the first logs and prints results.
    pub ranks: Ranks,
    /// Where bars are drawn, if standard error is a terminal and they are wanted.
    pub bars: Option<MultiProgress>,
    /// Whether a file is being written to standard output, which then has no room for the result.
    stdout_is_taken: AtomicBool,
}

impl Console {
    pub fn start(options: Options, ranks: Ranks) -> Self {
        let level = match (options.quiet, options.verbose) {
            _ if !ranks.is_first() => "off",
            (true, _) => "firth=warn",
            (_, 0) => "firth=info",
            (_, 1) => "firth=debug",
            _ => "debug",
        };
        let bars = (!options.quiet && ranks.is_first() && io::stderr().is_terminal()).then(MultiProgress::new);
        let above = bars.clone();
        tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(level)))
            .with_writer(move || AboveBars(above.clone()))
            .with_ansi(false)
            .event_format(Plain)
            .init();
        Self { json: options.json, ranks, bars, stdout_is_taken: AtomicBool::new(false) }
    }

    /// Hears of a file that the command will write.
    pub fn expect_output(&self, path: &Path) {
        if is_standard_output(path) {
            self.stdout_is_taken.store(true, Ordering::Relaxed);
        }
    }

    /// Prints a command's result: `value` under `--json`, else `text`.
    pub fn print<T: Into<Vec<u8>>>(&self, value: &impl Serialize, text: impl FnOnce() -> T) -> Result<()> {
        if !self.ranks.is_first() {
            return Ok(());
        }
        let text = self.shown(value, text);
        let written = match self.stdout_is_taken.load(Ordering::Relaxed) {
            true => AboveBars(self.bars.clone()).write_all(&text),
            false => Stdout.write_all(&text).and_then(|()| Stdout.flush()),
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Data(format!("cannot print the result: {error}")))
            }
            _ => Ok(()),
        }
    }

    pub fn shown<T: Into<Vec<u8>>>(&self, value: &impl Serialize, text: impl FnOnce() -> T) -> Vec<u8> {
        if self.json {
            serde_json::to_string_pretty(value).map_or_else(|error| error.to_string(), |json| json + "\n").into()
        } else {
            text().into()
        }
    }

    /// Prints rows as they come: as one JSON list under `--json`, and else between tabs.
    pub fn print_rows(&self, columns: &[Column], fill: impl FnOnce(&mut TableWriter) -> Result<()>) -> Result<()> {
        let format = if self.json { TableFormat::Json } else { TableFormat::Printed };
        write_table(&mut io::BufWriter::new(Stdout), Path::new("standard output"), format, columns, fill).map(drop)
    }

    pub fn fail(&self, error: &Error) {
        let rank = if self.ranks.is_first() { String::new() } else { format!("on rank {}: ", self.ranks.own) };
        let _ = AboveBars(self.bars.clone()).write_all(format!("error: {rank}{error}\n").as_bytes());
    }
}

/// Prints a part of a result. A closed pipe is an error too, which ends the command quietly.
pub fn print_now(text: &[u8]) -> Result<()> {
    Stdout.write_all(text).and_then(|()| Stdout.flush()).map_err(Error::io("write", Path::new("standard output")))
}

/// Standard output. A pipe or a file gets the exact bytes.
struct Stdout;

impl Write for Stdout {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout().lock();
        if out.is_terminal() {
            out.write_all(harmless(text).as_bytes())?;
        } else {
            out.write_all(text)?;
        }
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

#[cfg(unix)]
fn is_standard_output(path: &Path) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let (Ok(output), Ok(stdout)) = (path.metadata(), Path::new("/dev/stdout").metadata()) else { return false };
    // Such as /dev/null, which has room for both.
    !output.file_type().is_char_device() && (output.dev(), output.ino()) == (stdout.dev(), stdout.ino())
}

#[cfg(not(unix))]
fn is_standard_output(_: &Path) -> bool {
    false
}

/// Text that a terminal only shows. Other control characters than tabs and line ends are written as JSON writes them.
fn harmless(text: &[u8]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in String::from_utf8_lossy(text).chars() {
        if character.is_control() && character != '\n' && character != '\t' {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Lines whose cells are padded into columns. Control characters in them are shown as escapes.
pub fn table(rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> String {
    let escape = |cell: String| {
        cell.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
    };
    let rows: Vec<Vec<String>> = rows.into_iter().map(|row| row.into_iter().map(escape).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> =
            row.iter().zip(&widths).map(|(cell, &width)| cell.clone() + &" ".repeat(width - cell.width())).collect();
        cells.join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// A large number in three or four figures.
pub fn compact(value: f64) -> String {
    match value {
        1e9.. => format!("{:.2}G", value / 1e9),
        1e6.. => format!("{:.1}M", value / 1e6),
        1e3.. => format!("{:.1}k", value / 1e3),
        _ => format!("{value:.0}"),
    }
}

/// Writes to standard error without tearing a bar. A closed standard error is no reason to stop.
struct AboveBars(Option<MultiProgress>);

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let write = || drop(io::stderr().write_all(harmless(bytes).as_bytes()));
        self.0.as_ref().map_or_else(write, |bars| bars.suspend(write));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A message by itself, named only where it is not routine.
struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static> FormatEvent<S, N> for Plain {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut out: format::Writer<'_>,
        event: &Event<'_>,
    ) -> std::fmt::Result {
        match *event.metadata().level() {
            Level::INFO => {}
            Level::WARN => write!(out, "warning: ")?,
            other => write!(out, "{}: ", other.as_str().to_lowercase())?,
        }
        context.format_fields(out.by_ref(), event)?;
        writeln!(out)
    }
}
