//! `firth bench`.

use clap::{ArgMatches, Args, value_parser};

use crate::bench::Timings;
use crate::cli::arguments::job::apply_typed;
use crate::cli::terminal::console::{Console, compact, table};
use crate::{Config, Result, RunOptions, Settings};

#[derive(Args)]
pub struct Bench {
    /// Different words in the generated Zipf corpus
    #[arg(long, value_name = "N", default_value = "70000", value_parser = value_parser!(u64).range(2..=20_000_000))]
    vocabulary: u64,

    /// Its length
    #[arg(long, value_name = "N", default_value = "10000000", value_parser = value_parser!(u64).range(1000..=1_000_000_000))]
    tokens: u64,

    /// Time for each stage
    #[arg(long, value_name = "MILLISECONDS", default_value = "2000", value_parser = value_parser!(u32).range(1..))]
    stage_time: u32,

    /// Time the GPU with other values of its constants too
    #[arg(long)]
    tune: bool,

    /// Start from a named bundle of settings: fast or best
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,

    #[command(flatten)]
    settings: Settings,

    #[command(flatten)]
    run: RunOptions,
}

impl Bench {
    pub fn run(self, matches: &ArgMatches, console: &Console) -> Result<()> {
        let mut flags = Config::default();
        flags.set("preset", self.preset)?;
        flags.settings = self.settings;
        flags.run = self.run;
        let mut config = Config::default();
        apply_typed(&mut config, &flags, matches)?;
        let timings =
            crate::bench::run_with(&config, self.vocabulary, self.tokens, f64::from(self.stage_time) / 1e3, self.tune)?;
        console.print(&timings, || describe(&timings))
    }
}

fn describe(timings: &Timings) -> String {
    let row = |name: &str, value: String| [name.to_owned(), value];
    let words = |speed: f64, unit: &str| format!("{} words/s{unit}", compact(speed));
    let (arithmetic, atomics, upload_bytes) =
        (timings.counted.arithmetic, timings.counted.atomics, timings.counted.upload_bytes);
    let mut rows = vec![
        row(
            "workload",
            format!(
                "{} Zipf words × {} dims, batch {}, {:.0}% of tokens kept",
                timings.vocabulary,
                timings.dim,
                timings.batch_size,
                100.0 * timings.kept_share
            ),
        ),
        row(
            "CPU",
            format!("{}, {}, {} threads, {}", timings.processor, timings.simd, timings.threads, timings.precision),
        ),
        row("  count and tokenise", format!("{}B/s per core", compact(timings.tokenise_bytes_per_second_per_core))),
        row("  build GPU batches", words(timings.build_words_per_second_per_core, " per core")),
        row("  the same on all threads", words(timings.build_words_per_second, "")),
        row("  tile kernel", words(timings.kernel_words_per_second_per_core, " per core")),
        row("  train in place", words(timings.in_place_words_per_second, "")),
        row("  train reproducibly", words(timings.reproducible_words_per_second, "")),
        row(
            "a word costs a GPU",
            format!("{:.1} kFLOP, {:.0} atomics and {:.1} bytes of upload", arithmetic / 1e3, atomics, upload_bytes),
        ),
    ];
    let building = timings.words_per_step / timings.build_words_per_second_per_core;
    for gpu in timings.gpu.iter().chain(&timings.gpu_general) {
        let caution = if gpu.software { " (software: these are not a card's speeds)" } else { "" };
        rows.push(row(&format!("GPU, {} path", gpu.path), format!("{}{caution}", gpu.name)));
        rows.push(row("  differs from the CPU by", format!("{:.1e}", gpu.difference)));
        rows.push(row("  dispatches", format!("{} a step", gpu.dispatches)));
        rows.push(row("  build, on one host thread", format!("{:.1} µs a step", building * 1e6)));
        for (name, seconds) in &gpu.stages {
            rows.push(row(&format!("  {name}"), format!("{:.1} µs a step", seconds * 1e6)));
        }
        let idle = gpu.idle_share.map(|share| format!("{:.1}% of the time", 100.0 * share));
        rows.push(row("  idle", idle.unwrap_or("unknown: the device has no timestamps".into())));
        rows.push(row("  train", words(gpu.words_per_second, "")));
    }
    if let Some(are_same) = timings.paths_give_same_bytes {
        rows.push(row("the two paths give", if are_same { "the same bytes" } else { "other roundings" }.into()));
    }
    rows.extend(timings.tuning.iter().map(|(name, speed)| row(&format!("GPU, {name}"), words(*speed, ""))));
    if timings.gpu.is_none() {
        rows.push(row("GPU", "none chosen".into()));
    }
    table(rows)
}
