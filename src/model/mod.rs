//! The model file, which docs/model-file.md specifies.

mod save;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use half::f16;
use half::slice::HalfFloatSliceExt;
use safetensors::Dtype;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::batch::Side;
use crate::container::{Container, is_container};
use crate::settings::{Config, Device, Precision, Settings};
use crate::words::Words;
use crate::{Error, Result};
pub use save::{Contents, save};

const FORMAT: &str = "firth";
/// The version that this release writes. It reads all up to this one.
const FORMAT_VERSION: u32 = 1;

/// The names of W and C, indexed by [`Side`].
const MATRICES: [&str; 2] = ["target", "context"];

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
}

/// How a model was trained. It holds no times, so that a repeated run gives the same bytes.
#[derive(Clone, Debug, Deserialize, Serialize)]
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
    /// A CRC-32 of what was read for each of the keys `corpus`, `start-from` and `freeze`.
    pub(crate) inputs: BTreeMap<String, u32>,
}

/// A model file, memory-mapped. Each part is checked against its checksums before it is used.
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
        Ok(Self {
            settings: record(&file, "settings")?,
            training: record(&file, "training")?,
            words,
            file: Arc::new(file),
            version,
        })
    }

    /// Whether a file starts as a firth model does, and not as another tool's vector file.
    pub fn recognises(path: impl AsRef<Path>) -> Result<bool> {
        Ok(is_container(&crate::files::map(path.as_ref())?))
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
        let mut config = Config { settings: self.settings.clone(), ..Config::default() };
        config.run.reproducible = self.training.synchronous;
        config.run.device = if self.training.device == "cpu" { Device::Cpu } else { Device::Gpu };
        config
    }

    /// One matrix, checked.
    pub(crate) fn table(&self, side: Side) -> Result<Table> {
        let name = MATRICES[side as usize];
        let Settings { dim, precision, .. } = self.settings;
        let (shape, bytes) = self.file.tensor(name, dtype(precision))?;
        match *shape {
            [rows, columns] if rows >= self.words.len() && columns == dim && dim > 0 => {
                Ok(Table { file: Arc::clone(&self.file), bytes, dim, precision })
            }
            _ => Err(Error::format(
                self.file.path(),
                format!("its {name} matrix has the shape {shape:?}, which does not match its words and dim"),
            )),
        }
    }
}

/// A metadata entry that holds JSON.
fn record<T: DeserializeOwned>(file: &Container, key: &str) -> Result<T> {
    let text = file.metadata(key).ok_or_else(|| Error::format(file.path(), format!("its header lacks {key}")))?;
    serde_json::from_str(text).map_err(|error| {
        Error::format(file.path(), format!("its {key} cannot be read ({error}); it may come from a newer firth"))
    })
}

fn dtype(precision: Precision) -> Dtype {
    match precision {
        Precision::F32 => Dtype::F32,
        Precision::F16 => Dtype::F16,
    }
}

/// A matrix in a mapped model file.
#[derive(Clone)]
pub struct Table {
    file: Arc<Container>,
    bytes: Range<usize>,
    dim: usize,
    precision: Precision,
}

impl Table {
    /// Some rows, straight from the file, or widened into `spare`.
    pub fn rows<'a>(&'a self, rows: Range<usize>, spare: &'a mut Vec<f32>) -> &'a [f32] {
        let bytes = &self.file.bytes()[self.bytes.clone()];
        let values = rows.start * self.dim..rows.end * self.dim;
        match self.precision {
            Precision::F32 => &bytemuck::cast_slice(bytes)[values],
            Precision::F16 => {
                spare.resize(values.len(), 0.0);
                bytemuck::cast_slice::<_, f16>(bytes)[values].convert_to_f32_slice(spare);
                spare
            }
        }
    }
}
