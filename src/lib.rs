//! Fast, repeatable word embeddings on any GPU or CPU.
//!
//! [`train`] turns a [`Config`] into a model file. [`Model`] opens that file, and [`Vectors`]
//! answers queries on it, or on a vector file from another tool.
//!
//! ```
//! use std::ops::ControlFlow;
//! use firth::{Config, Device, Vectors};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (corpus, model) = (folder.path().join("corpus.txt"), folder.path().join("model.firth"));
//! # std::fs::write(&corpus, "the cat purrs\nthe kitten purrs\na truck rolls\na van rolls\n".repeat(500))?;
//! let mut config = Config::default();
//! config.corpus = vec![corpus];
//! config.output = Some(model.clone());
//! config.settings.dim = 16;
//! config.settings.sample = Some(0.0);
//! config.run.device = Device::Cpu;
//! let report = firth::train(&config, |_progress| ControlFlow::Continue(()))?;
//! assert_eq!(report.vocabulary, 8);
//!
//! let vectors = Vectors::open(&model)?;
//! assert_eq!(vectors.similar("cat", 1)?[0].word, "kitten");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The library never prints. It logs through `tracing`.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

#[cfg(target_endian = "big")]
compile_error!("model files are mapped as little-endian values");

mod backend;
mod batch;
#[doc(hidden)]
pub mod bench;
mod container;
mod corpus;
mod counts;
mod embed;
mod error;
mod eval;
mod files;
mod formats;
mod linear;
mod lists;
mod memory;
mod model;
mod plot;
mod random;
mod settings;
mod simd;
mod study;
mod subwords;
mod sweep;
#[doc(hidden)]
pub mod synthetic;
#[cfg(test)]
mod testing;
mod text;
mod train;
mod vectors;
mod words;

pub use backend::gpu::{AdapterInfo, devices, headless_variable};
pub use corpus::{Corpus, Phrase};
pub use embed::{Collection, Embedder, Query};
pub use error::{Error, Result};
pub use eval::{Benchmark, CommonWords, Evaluation, Item, Kind, Part, Protocol};
pub use formats::Format;
pub use model::{Matrix, Model, Training};
pub use plot::{Figure, Page, Projection};
pub use settings::{
    Config, Device, DistanceWeight, DocumentKind, InstructionSet, Method, Objective, PhraseScore, Precision,
    RunOptions, Settings, Size, Subwords, Tokenizer, Weighting, WindowKind,
};
pub use study::{Association, Debiasing, Leaning, Period, Periods, WeatTest, read_pairs, read_words};
pub use sweep::{Coverage, Group, Ranking, Spread, Sweep, SweepRun};
// For the command line and the Python package. Not a stable interface.
pub use train::{Progress, Report, train};
pub use vectors::{Metric, Neighbour, Search, Vectors};
#[doc(hidden)]
pub use {files::JobFiles, files::answer_files, files::write_file, text::push_token};
