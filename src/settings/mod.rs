//! Every training setting, once: its flag, its config key, its default and its help.

mod file;
mod limits;
mod values;

use std::path::PathBuf;

use clap::{ArgAction, Args, FromArgMatches};
use serde::{Deserialize, Serialize};

pub use values::{Device, InstructionSet, Method, Precision, Size};

/// A whole training job. Start from [`Config::default`] or [`Config::load`].
#[derive(Args, Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Config {
    /// Text to train on: a line is a sentence, and white space parts its tokens
    #[serde(deserialize_with = "values::one_or_many")]
    pub corpus: Vec<PathBuf>,

    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    pub output: Option<PathBuf>,

    /// What defines the result.
    #[command(flatten)]
    #[serde(flatten)]
    pub settings: Settings,

    /// How to run.
    #[command(flatten)]
    #[serde(flatten)]
    pub run: RunOptions,
}

/// The settings that define the result. A model file stores them.
#[derive(Args, Clone, Debug, Deserialize, PartialEq, Serialize)]
#[command(next_help_heading = "Settings that define the result")]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// The method
    #[arg(long, value_enum, ignore_case = true, default_value = "skipgram")]
    pub model: Method,

    /// Length of each vector, 1 to 2048
    #[arg(long, value_name = "N", default_value = "100")]
    pub dim: usize,

    /// Farthest context on each side, 1 to 50
    #[arg(long, value_name = "N", default_value = "5")]
    pub window: usize,

    /// Noise words for each pair, 1 to 100
    #[arg(long, value_name = "N", default_value = "5")]
    pub negatives: usize,

    /// Passes over the corpus
    #[arg(long, value_name = "N", default_value = "5")]
    pub epochs: u32,

    /// Leave out words seen fewer times than this
    #[arg(long, value_name = "N", default_value = "5")]
    pub min_count: u64,

    /// Keep only the N most frequent words
    #[arg(long, value_name = "N")]
    pub max_vocab: Option<usize>,

    /// Thin out words whose share of the corpus is above this; 0 keeps every token
    #[arg(long, value_name = "SHARE", default_value = "1e-4")]
    pub sample: f64,

    /// The rate at the start; it falls linearly to zero
    #[arg(long, value_name = "RATE", default_value = "0.05")]
    pub learning_rate: f64,

    /// Tokens in a synchronous step, 16 to 1048576 [default: a thousandth of the run, at most 65536]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,

    /// Noise words that 16 neighbouring tokens share, 1 to 512 [default: about 3 × negatives]
    #[arg(long, value_name = "N")]
    pub shared_negatives: Option<usize>,

    /// How the matrices are stored; arithmetic is always 32-bit
    #[arg(long, value_enum, ignore_case = true, default_value = "f32")]
    pub precision: Precision,

    /// The source of every random choice
    #[arg(long, value_name = "N", default_value = "1")]
    pub seed: u64,
}

/// How a job runs. A model file does not store these.
#[derive(Args, Clone, Debug, Deserialize, PartialEq, Serialize)]
#[command(next_help_heading = "How to run")]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct RunOptions {
    /// auto, cpu, gpu, or an index or part of a name from `firth devices`
    #[arg(long, default_value = "auto")]
    pub device: Device,

    /// Threads on the host [default: the cores available]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,

    /// On the CPU, take the GPU's synchronous step: the same bytes at any thread count
    #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true", hide_possible_values = true, hide_default_value = true, value_name = "BOOL")]
    pub reproducible: bool,

    /// The CPU's vector instructions
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    pub simd: InstructionSet,

    /// The most GPU memory to use, such as 8GB or 7.5GiB
    #[arg(long, value_name = "SIZE")]
    pub gpu_memory: Option<Size>,

    /// Where the token ids go, 4 bytes for each corpus word [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER")]
    pub temp_dir: Option<PathBuf>,
}

/// The values that no flags give, so that each default is written once.
fn defaults<T: Args + FromArgMatches>() -> T {
    let matches = T::augment_args(clap::Command::new("firth")).get_matches_from(["firth"]);
    T::from_arg_matches(&matches).expect("every setting has a default")
}

impl Default for Settings {
    fn default() -> Self {
        defaults()
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        defaults()
    }
}

impl Settings {
    /// Noise words per tile. Fewer than about 3k lose quality; the kernels work in fours.
    pub(crate) fn noise_per_tile(&self) -> usize {
        self.shared_negatives.unwrap_or((3 * self.negatives).next_multiple_of(4).max(8))
    }
}

impl RunOptions {
    pub(crate) fn thread_pool(&self) -> crate::Result<rayon::ThreadPool> {
        let threads = self.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map_err(|error| crate::Error::Setting(format!("cannot start {threads} threads ({error}); lower threads")))
    }

    pub(crate) fn temp_folder(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }
}
