//! The model file, which docs/model-file.md specifies.

mod buckets;
mod item_counts;
pub mod quantised;
mod save;
mod table;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use safetensors::Dtype;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::basics::container::{self, Container, is_container};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::words::Words;
use crate::config::{
    Config, Device, Input, MOST_DEVICES, Precision, Rule, Settings, Side, Storage, WordVectors, entries,
};
use crate::reading::corpus::seen::Seen;
use crate::reading::counts::Sparse;
pub use buckets::{Start, StoredBuckets};
use quantised::Quantised;
pub use save::Contents;
pub use table::Table;

const FORMAT: &str = "firth";
/// A file has the lowest version that can hold it. This release reads all up to the one with `usual_rows` or counted events.
const FORMAT_VERSION: u32 = 6;
const BUCKETS_VERSION: u32 = 5;
const BLEND_VERSION: u32 = 4;
const CLASSIFIER_VERSION: u32 = 3;
const QUANTISED_VERSION: u32 = 2;
const FIRST_VERSION: u32 = 1;

/// The names of W and C, indexed by [`Side`].
const MATRICES: [&str; 2] = ["target", "context"];
const STORED_BUCKETS: &str = "stored_buckets";
/// The names of what GloVe keeps beside each row.
const STATES: [&str; 2] = ["target_state", "context_state"];

/// Which vectors to take from a model.
#[derive(Clone, Copy, Debug, Eq, PartialEq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Matrix {
    /// W, the usual word vectors
    Target,
    /// C, the context vectors
    Context,
    /// W + C
    Sum,
    /// The vectors of the documents, for Doc2Vec and LSA
    Documents,
    /// W plus the centred C, made as long as W
    Blend,
}

/// How [`Matrix::Blend`] takes C.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Blend {
    /// What all of its rows have in common, which says nothing about any word.
    pub centre: Vec<f32>,
    /// What it counts for beside W.
    pub share: f32,
}

/// How a model was trained. It holds no times, so that a repeated run gives the same bytes.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Training {
    /// `cpu`, or the adapter's name.
    pub device: String,
    /// Whether every step was synchronous, so that the run can be repeated exactly.
    pub synchronous: bool,
    /// Tokens in the corpus.
    pub corpus_words: u64,
    /// Kept tokens in an average step.
    pub batch_size: usize,
    /// The mean loss of each epoch.
    pub losses: Vec<f64>,
    /// For an SVD, the singular value of each dimension.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub singular_values: Vec<f64>,
    /// The replicas that took the last steps, if there were several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replicas: Option<usize>,
    /// Their `merge-every`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge_every: Option<u64>,
    /// What their rate was multiplied by, if their merges were seldom.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_factor: Option<f64>,
    /// Whether it began in 16-bit fixed point. Its settings give the precision of the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fixed_point: bool,
    /// The negative samples that a tile shared, if the corpus was small enough to raise their default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_negatives: Option<usize>,
    /// The words and n-grams of a classifier's average text, if a text's mean is scaled by its length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usual_rows: Option<f32>,
    /// That of an earlier model, if frozen words hold this one to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) blend: Option<Blend>,
    /// Where a distilled model came from. Of its settings, only `dim`, `seed` and those for reading then apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub teacher: Option<Teacher>,
    /// How to recommend, if it was trained on events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recommending: Option<Rule>,
    /// The same with repeats if that has none, and the other way round.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) recommending_otherwise: Option<Rule>,
    /// That of the last event that it counted, in seconds or as the table had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) last_time: Option<f64>,
    /// A CRC-32 of what was read for each of the keys `corpus`, `start-from` and `freeze`, or for an `index`.
    pub(crate) inputs: BTreeMap<String, u32>,
    /// A sample of the edges or the sequences that it was trained on, with those of a model that it continues.
    #[serde(default, skip_serializing_if = "Seen::is_empty")]
    pub(crate) seen: Seen,
    /// How the corpus was read.
    #[serde(flatten, serialize_with = "write_input", deserialize_with = "read_input")]
    pub input: Input,
}

/// The encoder that a model was distilled from, and how.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Teacher {
    /// `hf:OWNER/NAME`, or the name of a folder or of a Python object.
    pub encoder: String,
    /// Its layer, if one was chosen.
    pub layer: Option<usize>,
    /// What went before each text, if anything did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// `words`, `contexts` or `pieces`.
    pub mode: String,
    /// In the mode `contexts`, the fewest uses of a word.
    pub contexts: Option<u32>,
    /// How far the principal components were evened.
    pub whiten: f64,
    /// The name of the static vectors that were joined to the encoder's.
    pub joined: Option<String>,
    /// Their share.
    pub join_share: Option<f64>,
}

/// A file has only the keys that are set, and spells them with underscores, as it does those beside them.
fn write_input<S: serde::Serializer>(input: &Input, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    let set = entries(input).into_iter().filter(|(_, value)| !value.is_null());
    serializer.collect_map(set.map(|(key, value)| (key.replace('-', "_"), value)))
}

fn read_input<'de, D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Input, D::Error> {
    let stored = serde_json::Map::deserialize(deserializer)?.into_iter();
    serde_json::from_value(stored.map(|(key, value)| (key.replace('_', "-"), value)).collect())
        .map_err(serde::de::Error::custom)
}

/// A model file, memory-mapped. Each part is checked against its checksums before it is used.
#[derive(Clone)]
pub struct Model {
    file: Arc<Container>,
    pub(crate) words: Arc<Words>,
    settings: Settings,
    training: Training,
    version: u32,
}

impl Model {
    /// Opens a model. This reads its vocabulary but not its matrices.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = Container::open(path, FORMAT, "firth model")?;
        let version: u32 = record(&file, "format_version")?;
        if version > FORMAT_VERSION {
            return Err(Error::format(
                path,
                format!("its format version is {version}, but this firth reads up to {FORMAT_VERSION}; upgrade firth"),
            ));
        }
        file.verify_header()?;
        let words = Arc::new(file.words_and_counts()?.0);
        // A file lacks the keys that came after it. A test holds their defaults to what it meant by that.
        let settings: Settings = record(&file, "settings")?;
        settings
            .check_stored_ranges()
            .map_err(|why| Error::format(path, format!("its settings are damaged: {why}")))?;
        settings.tokens.check_built()?;
        let training: Training = record(&file, "training")?;
        Ok(Self { settings, training, words, file: Arc::new(file), version })
    }

    /// Whether a file starts as a firth model does, and not as another tool's vector file.
    pub fn recognises(path: impl AsRef<Path>) -> Result<bool> {
        let path = path.as_ref();
        // A pipe cannot be mapped, and looking at it would use it up.
        Ok(!files::is_pipe(path) && is_container(&files::map(path)?))
    }

    /// The settings that defined the result.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// How it was trained.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// The version of the file format.
    pub fn format_version(&self) -> u32 {
        self.version
    }

    /// How often each word occurred in the corpus, in the order of the vectors.
    pub fn counts(&self) -> Result<&[u64]> {
        self.file.vector("counts", Dtype::U64)
    }

    /// Checks the whole file against its checksums.
    pub fn verify(&self) -> Result<()> {
        self.file.verify_all()
    }

    /// Whether this is a checkpoint of a run that has not ended. It can be queried like any model.
    pub fn is_checkpoint(&self) -> bool {
        self.file.metadata("checkpoint").is_some()
    }

    /// Where the run of a checkpoint stood.
    pub(crate) fn checkpoint<T: DeserializeOwned>(&self) -> Result<T> {
        record(&self.file, "checkpoint")
    }

    /// The config that repeats this model's run, given the same corpus and device.
    pub fn config(&self) -> Config {
        let mut config =
            Config { settings: self.settings.clone(), input: self.training.input.clone(), ..Config::default() };
        if self.training.fixed_point {
            config.settings.precision = Precision::I16;
        }
        if self.settings.model.has_labels() {
            config.settings.weighting = Some(self.settings.resolve().weighting);
        }
        config.note_named(["epochs", "tokenizer", "strip-markup"].map(String::from));
        config.run.reproducible = self.training.synchronous;
        let device = if self.training.device == "cpu" { Device::Cpu } else { Device::Gpu };
        config.run.device = match self.training.replicas {
            Some(replicas @ 2..=MOST_DEVICES) => Device::Several(vec![device; replicas]),
            _ => device,
        };
        config.run.merge_every = self.training.merge_every.filter(|_| self.training.rate_factor.is_none());
        // The run may have had another default than it would have now.
        let shared = self.training.shared_negatives;
        if config.raised_shared_negatives(self.training.corpus_words, self.words.len()) != shared {
            config.settings.shared_negatives = shared.or(Some(self.settings.resolve().shared_negatives));
        }
        config
    }

    /// Has `config` read events or edges as the corpus was read, if it was either, wherever nothing else is said.
    pub fn lend_layout(&self, config: &mut Config) {
        if self.settings.graph || self.training.input.group_by.is_some() {
            config.read_as(&self.training.input, &self.settings);
            config.input.id_field = None;
            if !config.provenance.named.contains("hold-out-by") {
                config.settings.hold_out_by = self.settings.hold_out_by;
            }
            config.settings.tokens = self.settings.tokens.clone();
        }
    }

    /// Fails if a name promises another format.
    pub(crate) fn check_name(path: &Path) -> Result<()> {
        container::check_name(path)?;
        files::check_ending(path, "firth", "a firth model, from which export writes other formats")
    }

    /// Saves a copy, replacing `path` atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        Self::check_name(path)?;
        files::replace(path, |out| out.write_all(self.file.bytes()).map_err(Error::io("write", path)))
    }

    /// Whether a file is this model's, or a copy of it.
    pub(crate) fn is_saved_as(&self, path: &Path) -> bool {
        path.is_file() && files::map(path).is_ok_and(|bytes| *bytes == **self.file.bytes())
    }

    /// What the program that saved it says of its keys, as docs/model-file.md describes.
    pub fn notes(&self) -> Option<&str> {
        self.file.metadata("notes")
    }

    /// The vectors that queries use unless they are told otherwise.
    pub fn default_matrix(&self) -> Matrix {
        default_matrix(&self.settings)
    }

    pub(crate) fn path(&self) -> &Path {
        self.file.path()
    }

    /// The ids of the documents, a classifier's labels, or the names of a sparse model's columns.
    #[doc(hidden)]
    pub fn labels(&self) -> Result<Words> {
        self.file.labels()
    }

    pub(crate) fn sparse(&self) -> Result<Sparse> {
        Sparse::open(&self.file, self.words.len(), self.labels()?.len())
    }

    /// For LSA, the number of documents that hold each word.
    pub(crate) fn document_counts(&self) -> Result<&[u64]> {
        let counts =
            Some(self.file.vector("document_counts", Dtype::U64)?).filter(|counts| counts.len() == self.words.len());
        counts.ok_or_else(|| Error::format(self.path(), "its document counts do not match its words"))
    }

    /// For a classifier, the number of texts that had each label.
    pub(crate) fn label_counts(&self) -> Result<&[u64]> {
        let counts: &[u64] = self.file.vector("label_counts", Dtype::U64)?;
        if counts.is_empty() || counts.len() != self.labels()?.len() {
            return Err(Error::format(self.path(), "its labels and their counts differ in number"));
        }
        Ok(counts)
    }

    /// Whether C has a vector for each word.
    pub(crate) fn has_contexts(&self) -> bool {
        self.settings.has_contexts() && self.file.has(MATRICES[1])
    }

    /// W, if that is stored in codes.
    pub(crate) fn quantised(&self) -> Result<Option<Quantised>> {
        Quantised::is_in(&self.file)
            .then(|| Quantised::open(&self.file, self.words.len(), self.settings.dim))
            .transpose()
    }

    /// `None` if W has a row for every bucket.
    pub(crate) fn stored_buckets(&self) -> Result<Option<StoredBuckets>> {
        if !self.file.has(STORED_BUCKETS) {
            return Ok(None);
        }
        let numbers: &[u32] = self.file.vector(STORED_BUCKETS, Dtype::U32)?;
        if !numbers.is_sorted_by(|a, b| a < b) {
            return Err(Error::format(self.path(), "its list of buckets is damaged"));
        }
        Ok(Some(StoredBuckets { numbers: numbers.into(), start: record(&self.file, "bucket_start")? }))
    }

    /// One matrix as it is stored, checked.
    pub(crate) fn table(&self, side: Side) -> Result<Table> {
        if side == Side::Output && self.settings.model.has_labels() {
            return self.tensor(MATRICES[1], self.labels()?.len(), self.settings.dim);
        }
        let buckets = self.settings.hashing().map_or(0, |hashing| hashing.buckets as usize);
        let buckets = self.stored_buckets()?.map_or(buckets, |stored| stored.numbers.len());
        let documents = if self.settings.model.has_documents() { self.labels()?.len() } else { 0 };
        let extra = if side == Side::Input { buckets + documents } else { 0 };
        self.tensor(MATRICES[side as usize], self.words.len() + extra, self.settings.dim)
    }

    /// What a back end keeps after each vector of a matrix: `width` values.
    pub(crate) fn state(&self, side: Side, width: usize) -> Result<Table> {
        self.tensor(STATES[side as usize], self.words.len(), width)
    }

    fn tensor(&self, name: &str, rows: usize, dim: usize) -> Result<Table> {
        let precision = self.settings.precision.storage();
        let (shape, bytes) = self.file.tensor(name, dtype(precision))?;
        if shape != [rows, dim] || dim == 0 {
            return Err(Error::format(
                self.path(),
                format!("its {name} matrix has the shape {shape:?}, which does not match its words and dim"),
            ));
        }
        Ok(Table { file: Arc::clone(&self.file), bytes, dim, precision })
    }
}

pub fn default_matrix(settings: &Settings) -> Matrix {
    match settings.word_vectors.unwrap_or(settings.model.description().word_vectors) {
        WordVectors::Sum => Matrix::Sum,
        WordVectors::Blend => Matrix::Blend,
        WordVectors::Context if settings.has_contexts() => Matrix::Context,
        WordVectors::Context | WordVectors::Target => Matrix::Target,
    }
}

/// A metadata entry that holds JSON.
fn record<T: DeserializeOwned>(file: &Container, key: &str) -> Result<T> {
    let text = file.metadata(key).ok_or_else(|| Error::format(file.path(), format!("its header lacks {key}")))?;
    serde_json::from_str(text).map_err(|error| {
        Error::format(file.path(), format!("its {key} cannot be read ({error}); it may come from a newer firth"))
    })
}

fn dtype(precision: Storage) -> Dtype {
    match precision {
        Storage::F32 => Dtype::F32,
        Storage::F16 => Dtype::F16,
    }
}
