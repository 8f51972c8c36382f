//! Every training setting, once: its flag, its config key, its default and its help. And every model, once.

mod bundles;
mod by_size;
mod choices;
mod defaults;
pub mod fasttext;
mod file;
mod gap;
mod input;
mod keys;
mod limits;
pub mod models;
mod outputs;
mod precision;
mod presets;
mod recommending;
mod resolved;
mod shape;
mod tokens;
mod values;

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{ArgAction, Args, FromArgMatches};
use serde::{Deserialize, Serialize};

use crate::basics::error::{Error, Result};
pub use crate::basics::stop::Stop;
pub use choices::{DistanceWeight, DocumentKind, HoldOutBy, Objective, Subwords, Weighting, WordVectors};
pub use gap::Gap;
pub use input::{Header, Input, Quoting, Separator, TwinLabels};
pub use keys::entries;
pub use limits::{BATCH_SIZES, MOST_DEVICES, SHARED_NEGATIVES};
pub use models::Method;
pub use precision::{Precision, Storage};
pub use presets::Preset;
pub use recommending::{Pairing, Rule};
pub use resolved::{BatchSize, LONGEST_LINE, Resolved, SHORT_REACH};
pub use shape::{Shape, Side};
pub use tokens::Tokenising;
pub use values::{Device, InstructionSet, PhraseScore, Size, Tokenizer, WindowKind};

/// A whole training job. Start from [`Config::default`] or [`Config::load`].
#[derive(Args, Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Config {
    /// Text with a sentence on each line: files, folders, or - for standard input; gz, bz2, xz and zstd too
    #[serde(deserialize_with = "values::one_or_many")]
    pub corpus: Vec<PathBuf>,

    /// Where to save the model
    #[arg(short, long, value_name = "MODEL")]
    pub output: Option<PathBuf>,

    /// Take the words from this list, as `firth vocab` saves it, and not from the corpus
    #[arg(long, value_name = "FILE")]
    pub vocab: Option<PathBuf>,

    /// Continue this model, or start from this vector file; new words join its vocabulary
    #[arg(long, value_name = "MODEL")]
    pub start_from: Option<PathBuf>,

    /// Keep the starting vectors of the words in this file, one on each line
    #[arg(long, value_name = "FILE")]
    pub freeze: Option<PathBuf>,

    /// Take the counts from this Matrix Market file or labelled table, in place of a corpus
    #[arg(long, value_name = "FILE")]
    pub count_matrix: Option<PathBuf>,

    /// Start from a named bundle of settings; flags and config keys win over it
    #[arg(long, value_enum, ignore_case = true, value_name = "NAME")]
    pub(crate) preset: Option<Preset>,

    /// Where in the files the records are.
    #[command(flatten)]
    #[serde(flatten)]
    pub input: Input,

    /// What defines the result.
    #[command(flatten)]
    #[serde(flatten)]
    pub settings: Settings,

    /// How to run.
    #[command(flatten)]
    #[serde(flatten)]
    pub run: RunOptions,

    #[arg(skip)]
    #[serde(skip)]
    pub(crate) provenance: defaults::Provenance,
}

/// The settings that define the result. A model file stores them.
#[derive(Args, Clone, Debug, Deserialize, PartialEq, Serialize)]
#[command(next_help_heading = "Settings that define the result")]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// The kind of model to train
    #[arg(long, value_enum, ignore_case = true, default_value = "skipgram")]
    pub model: Method,

    /// How a word or a label is predicted
    #[arg(long, value_enum, ignore_case = true, default_value = "negative-sampling")]
    pub objective: Objective,

    /// Add character n-grams of these lengths, such as 3-6, as fastText does
    #[arg(long, value_name = "MIN-MAX", default_value = "none")]
    pub subwords: Subwords,

    /// How many vectors the n-grams are hashed into
    #[arg(long, value_name = "N", default_value = "2000000")]
    pub buckets: u32,

    /// What a document is, for the methods that have them
    #[arg(long, value_enum, ignore_case = true, default_value = "line", value_name = "KIND")]
    pub documents: DocumentKind,

    /// Length of each vector, 1 to 2048
    #[arg(long, value_name = "N", default_value = "100")]
    pub dim: usize,

    /// How many words on each side count as a word's context, 1 to 50
    #[arg(long, value_name = "N", default_value = "5")]
    pub window: usize,

    /// Which neighbours are a token's contexts
    #[arg(long, value_enum, ignore_case = true, default_value = "dynamic", value_name = "KIND")]
    pub window_kind: WindowKind,

    /// Negative samples are drawn in proportion to their counts to this power, -10 to 10
    #[arg(long, value_name = "POWER", default_value = "0.75")]
    pub noise_exponent: f64,

    /// Negative samples for each pair of a word and its context, 1 to 100
    #[arg(long, value_name = "N", default_value = "5")]
    pub negatives: usize,

    /// Add to each score this share of what frequency alone predicts, 0 to 1; raise start-width with it
    #[arg(long, value_name = "SHARE", default_value = "0")]
    pub offsets: f64,

    /// Passes over the corpus
    #[arg(long, value_name = "N", default_value = "5")]
    pub epochs: u32,

    /// How a line is split into tokens.
    #[command(flatten)]
    #[serde(flatten)]
    pub tokens: Tokenising,

    /// Passes that join collocations, as in new_york; each pass can double their length, 0 to 4
    #[arg(long, value_name = "PASSES", default_value = "0")]
    pub phrases: u32,

    /// How a collocation is judged
    #[arg(long, value_enum, ignore_case = true, default_value = "word2phrase", value_name = "SCORE")]
    pub phrase_score: PhraseScore,

    /// The score that a collocation must pass [default: 100 for word2phrase, 0.5 for npmi]
    #[arg(long, value_name = "SCORE")]
    pub phrase_threshold: Option<f64>,

    /// Join no phrase across punctuation
    #[arg(long, switch = (), default_value = "false")]
    pub phrase_breaks: bool,

    /// Words that a phrase may span, but not start or end on: english, or a list such as de,la
    #[arg(long, value_name = "WORDS")]
    pub connectors: Option<String>,

    /// Leave out words seen fewer times than this
    #[arg(long, value_name = "N", default_value = "5")]
    pub min_count: u64,

    /// Keep only the N most frequent words
    #[arg(long, value_name = "N")]
    pub max_vocab: Option<usize>,

    /// Subsample: skip some uses of the words whose share of the corpus is above this; 0 keeps every token [default: 1e-4, or more on a small corpus; 0 for glove and sparse models]
    #[arg(long, value_name = "SHARE")]
    pub sample: Option<f64>,

    /// The learning rate at the start; it falls linearly to final-rate [default: 0.05, or up to 0.15 on a small corpus; for sent2vec 0.2 to 0.7]
    #[arg(long, value_name = "RATE")]
    pub learning_rate: Option<f64>,

    /// The learning rate at the end, for the predictive models
    #[arg(long, value_name = "RATE", default_value = "0")]
    pub final_rate: f64,

    /// Divide each word's learning rate by this power of its frequency, so that rare words learn faster, 0 to 1
    #[arg(long, value_name = "POWER", default_value = "0")]
    pub row_rates: f64,

    /// Vectors start at random values within ± this / dim, 0.01 to 100; cbow with subwords takes 10
    #[arg(long, value_name = "WIDTH", default_value = "1")]
    pub start_width: f64,

    /// The vectors that queries, scores and exports use unless told otherwise [default: target; sum for glove, context for pv-dbow]
    #[arg(long, value_enum, ignore_case = true, value_name = "MATRIX")]
    pub word_vectors: Option<WordVectors>,

    /// Tokens in a batch, on a GPU or with --reproducible, 16 to 1048576 [default: a thousandth of the run, at most 65536]
    #[arg(long, value_name = "N")]
    pub batch_size: Option<usize>,

    /// How many negative samples 16 neighbouring words share; more is slower, and better for analogies, 1 to 512 [default: about 3 × negatives; 6 × with subwords; up to 12 × on a small corpus]
    #[arg(long, value_name = "N")]
    pub shared_negatives: Option<usize>,

    /// Shorten the steps of words that are updated many times at once; --damping=false may diverge unless the batch is small
    #[arg(long, switch = (), default_value = "true")]
    pub damping: bool,

    /// What a count becomes [default: ppmi for svd and ppmi, tfidf for lsa, term-document and classifier, else count]
    #[arg(long, value_enum, ignore_case = true)]
    pub weighting: Option<Weighting>,

    /// What a co-occurrence at a distance counts for [default: harmonic for glove, linear for svd, else flat]
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND")]
    pub distance_weight: Option<DistanceWeight>,

    /// PMI takes the contexts' counts to this power; 1 is no smoothing
    #[arg(long, value_name = "POWER", default_value = "0.75")]
    pub context_smoothing: f64,

    /// Take log k from PMI, as k negatives do
    #[arg(long, value_name = "K", default_value = "1")]
    pub shift: f64,

    /// Scale each dimension of an SVD by its singular value to this power
    #[arg(long, value_name = "POWER", default_value = "0.5")]
    pub singular_exponent: f64,

    /// Leave out this many of an SVD's top dimensions
    #[arg(long, value_name = "N", default_value = "0")]
    pub drop_top: usize,

    /// The count from which GloVe gives a pair its full weight
    #[arg(long, value_name = "COUNT", default_value = "100")]
    pub x_max: f64,

    /// The type of number that vectors are trained in
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    pub precision: Precision,

    /// The source of every random choice
    #[arg(long, value_name = "N", default_value = "1")]
    pub seed: u64,

    /// Start a new sequence after a longer pause in order-by, such as 30m, 2h, 1d or a plain number
    #[arg(long, value_name = "GAP", help_heading = SEQUENCES)]
    pub session_gap: Option<Gap>,

    /// Keep this share of the labelled texts, the events or the edges out of training, and score on them [default: 0; 0.1 with group-by]
    #[arg(long, value_name = "SHARE", default_value = "0", hide_default_value = true, help_heading = SEQUENCES)]
    pub hold_out: f64,

    /// Which events are held out [default: time]
    #[arg(long, value_enum, ignore_case = true, value_name = "KIND", help_heading = SEQUENCES)]
    #[arg(default_value = "last-item", hide_default_value = true)]
    pub hold_out_by: HoldOutBy,

    /// Read an edge list, and train on random walks; this brings defaults that suit graphs
    #[arg(long, switch = (), default_value = "false", help_heading = SEQUENCES)]
    pub graph: bool,

    /// Walk each edge only from its first node to its second
    #[arg(long, switch = (), default_value = "false", help_heading = SEQUENCES)]
    pub directed: bool,

    /// Choose edges in proportion to their third column
    #[arg(long, switch = (), default_value = "false", help_heading = SEQUENCES)]
    pub weighted: bool,

    /// Walks from each node
    #[arg(long, value_name = "N", default_value = "10", help_heading = SEQUENCES)]
    pub walks: u32,

    /// Nodes in a walk
    #[arg(long, value_name = "N", default_value = "80", help_heading = SEQUENCES)]
    pub walk_length: u32,

    /// node2vec divides the chance of stepping straight back by this
    #[arg(long, value_name = "P", default_value = "1", help_heading = SEQUENCES)]
    pub p: f64,

    /// node2vec divides the chance of moving away from the last node's neighbours by this
    #[arg(long, value_name = "Q", default_value = "1", help_heading = SEQUENCES)]
    pub q: f64,

    /// Also learn from runs of up to this many words, 1 to 10
    #[arg(long, value_name = "N", default_value = "1", help_heading = LABELS)]
    pub word_ngrams: usize,

    /// Leave out labels seen fewer times than this
    #[arg(long, value_name = "N", default_value = "1", help_heading = LABELS)]
    pub min_label_count: u64,

    /// Spread this share of each text's label over all labels, so that probabilities are not too sure, 0 to 0.5
    #[arg(long, value_name = "SHARE", default_value = "0", help_heading = LABELS)]
    pub label_smoothing: f64,

    /// Predict as if all labels were equally common, which finds more of the rare ones
    #[arg(long, switch = (), default_value = "false", help_heading = LABELS)]
    pub balance: bool,
}

/// What fastText's labels start with.
pub const LABEL_PREFIX: &str = "__label__";
/// The heading of the flags for labelled texts.
pub const LABELS: &str = "Classifiers; --model classifier brings defaults of its own, which --print-config shows";
/// The heading of the flags that have no bearing on text.
pub const SEQUENCES: &str = "Events and graphs";

/// How a job runs. A model file stores none of this.
#[derive(Args, Clone, Debug, Deserialize, PartialEq, Serialize)]
#[command(next_help_heading = "How to run")]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct RunOptions {
    /// auto, cpu, gpu, or an index or part of a name from `firth devices`; a list such as 0,1 trains on several GPUs
    #[arg(long, default_value = "auto")]
    pub device: Device,

    /// With several devices, the tokens (after subsampling) that each trains before their models are merged [default: by the model and the length of the run]
    #[arg(long, value_name = "TOKENS")]
    pub merge_every: Option<u64>,

    /// CPU threads [default: the cores available]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,

    /// On the CPU, give the same bytes in every run and at any thread count, as a GPU always does; it is slower
    #[arg(long, switch = (), default_value = "false")]
    pub reproducible: bool,

    /// The CPU's vector instructions
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    pub simd: InstructionSet,

    /// The most GPU memory to use on each card, such as 8GB; a larger model keeps its rare words in main memory
    #[arg(long, value_name = "SIZE")]
    pub gpu_memory: Option<Size>,

    /// The most memory for counting co-occurrences or sorting events; the rest goes to temp-dir
    #[arg(long, value_name = "SIZE", default_value = "2GB")]
    pub memory: Size,

    /// Where the token ids go, 4 bytes for each corpus word [default: the system's temporary folder]
    #[arg(long, value_name = "FOLDER")]
    pub temp_dir: Option<PathBuf>,

    /// Keep the tokenised corpus in this file, and reuse it while it is up to date
    #[arg(long, value_name = "FILE")]
    pub cache: Option<PathBuf>,

    /// Save MODEL.checkpoint this often; 0 saves it only on an error, Ctrl-C or another signal to stop
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    pub checkpoint_every: f64,

    /// Continue from the checkpoint, or start if there is none
    #[arg(long, switch = (), default_value = "false")]
    pub resume: bool,

    /// Start again, though an unfinished run has left a checkpoint
    #[arg(long, switch = (), default_value = "false")]
    pub restart: bool,

    /// Write a line of JSON for each epoch to this file
    #[arg(long, value_name = "FILE")]
    pub metrics: Option<PathBuf>,

    /// Score the vectors on this set at the end, and for each line of the metrics; may be repeated
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "values::one_or_many")]
    pub eval: Vec<PathBuf>,

    /// In an eval set of labelled texts, nodes or words, the column of those [default: by the header]
    #[arg(long, value_name = "COLUMN")]
    pub eval_column: Option<String>,

    /// The column of their labels
    #[arg(long, value_name = "COLUMN")]
    pub eval_label: Option<String>,

    /// The column of a sweep's table that ranks it, as in "topics.txt macro-F1" [default: the mean of the sets' scores]
    #[arg(long, value_name = "SET MEASURE")]
    pub rank_by: Option<String>,

    /// Refuse a corpus whose files do not have this digest, which best.toml and `info --print-config CORPUS` give
    #[arg(long, value_name = "DIGEST")]
    pub corpus_digest: Option<String>,

    /// Score the recommendations for the corpus's users on this table of their later events
    #[arg(long, value_name = "FILE", help_heading = SEQUENCES)]
    pub future: Option<PathBuf>,

    /// Continue a model though the corpus lacks some of its labels, or many of its events, which it will then forget
    #[arg(long, switch = (), default_value = "false")]
    pub forget: bool,

    /// Lets another thread end a run that is still reading, counting or factorising.
    #[arg(skip)]
    #[serde(skip)]
    pub stop: Stop,
}

/// `--flag` alone means true, and `--flag=false` overrides a config.
trait Switch {
    fn switch(self, _: ()) -> Self;
}

impl Switch for clap::Arg {
    fn switch(self, (): ()) -> Self {
        let optional = self.action(ArgAction::Set).num_args(0..=1).require_equals(true).value_name("BOOL");
        optional.default_missing_value("true").hide_possible_values(true).hide_default_value(true)
    }
}

/// The values that no flags give, so that each default is written once.
fn without_flags<T: Args + FromArgMatches>() -> T {
    let matches = T::augment_args(clap::Command::new("firth")).get_matches_from(["firth"]);
    T::from_arg_matches(&matches).expect("every setting has a default")
}

impl Default for Settings {
    fn default() -> Self {
        static DEFAULTS: LazyLock<Settings> = LazyLock::new(without_flags);
        DEFAULTS.clone()
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        without_flags()
    }
}

impl Settings {
    /// The keys that make a vocabulary of text.
    pub const WORD_KEYS: [&str; 11] = [
        "tokenizer",
        "token-pattern",
        "strip-markup",
        "lowercase",
        "phrases",
        "phrase-score",
        "phrase-threshold",
        "phrase-breaks",
        "connectors",
        "min-count",
        "max-vocab",
    ];

    /// Whether punctuation leaves a token until phrases are joined.
    pub(crate) fn marks_breaks(&self) -> bool {
        self.phrase_breaks && self.phrases > 0
    }
}

impl Config {
    /// Whether the corpus is events or edges, and not text.
    pub fn reads_sequences(&self) -> bool {
        self.settings.graph || self.input.group_by.is_some()
    }
}

impl RunOptions {
    pub(crate) fn thread_pool(&self) -> Result<rayon::ThreadPool> {
        self.thread_pool_among(1)
    }

    /// For one of some processes that run on the same cores.
    pub(crate) fn thread_pool_among(&self, processes: usize) -> Result<rayon::ThreadPool> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        thread_pool(self.threads.unwrap_or((cores / processes).max(1)))
    }

    pub(crate) fn temp_folder(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }
}

pub(crate) fn thread_pool(threads: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| Error::Setting(format!("cannot start {threads} threads ({error}); lower threads")))
}
