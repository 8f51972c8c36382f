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
//! These names and [`given`] stay as they are. The rest serves the Python package, and may change.
//! Only the command line prints. The rest logs through `tracing`.

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

#[cfg(target_endian = "big")]
compile_error!("model files are mapped as little-endian values");

// The layers, lowest first. ARCHITECTURE.md says what each may know, and tests/layers.rs holds them to it.
mod basics;

mod config;

mod device;

mod reading;

mod embeddings;

mod analysis;

mod engine;

mod runs;

mod cli;

#[cfg(test)]
mod testing;

pub mod given {
    //! Training matrices that the caller keeps, on its own vocabulary.
    pub use crate::runs::given::{Matrices, Pass, SentenceWriter, Sentences, Trained, Trainer, Vocabulary};
}

pub use analysis::classify::Classified;
pub use analysis::documents::{Collection, Duplicate, Embedder, Query, Texts};
pub use analysis::eval::{
    Benchmark, CommonWords, Confusion, Evaluation, Kind, LabelScore, LabelScores, Protocol, Subscore,
};
pub use analysis::filter::{Filter, Filtered};
pub use analysis::plot::{Figure, Page, Projection};
pub use analysis::recommend::{Recommender, Titles};
pub use analysis::senses::{Sense, SenseOptions, Senses, Use};
pub use analysis::study::{Association, Debiasing, Leaning, Period, Periods, WeatTest, read_pairs, read_words};
pub use basics::error::{Error, Result, Spellings};
pub use config::{
    Config, Device, DistanceWeight, DocumentKind, Gap, Header, HoldOutBy, Input, InstructionSet, Method, Objective,
    Pairing, PhraseScore, Precision, Quoting, Rule, RunOptions, Separator, Settings, Size, Stop, Subwords, Tokenising,
    Tokenizer, TwinLabels, Weighting, WindowKind, WordVectors,
};
pub use device::{AdapterInfo, devices, headless_variable, missing_driver};
pub use embeddings::encoders::{Activity, Encoder, EncoderOptions, Listener, Passage};
pub use embeddings::formats::{Format, Quantisation};
pub use embeddings::model::{Matrix, Model, Teacher, Training};
pub use embeddings::vectors::{
    Choice, Classifier, Finder, Hit, Mean, Metric, Neighbour, Prediction, Probe, Search, SubwordRows, Vectors,
};
pub use reading::corpus::{Corpus, Phrase};
pub use runs::distil::{DistilMode, DistilProgress, Distillation, Distilled};
pub use runs::sweep::{Coverage, Group, Ranking, Spread, Sweep, SweepRun};
pub use runs::train::{Next, Pause, Progress, Report, train, train_with_pauses};

#[doc(hidden)]
pub use {
    basics::error::quote,
    basics::words::Words,
    basics::{files, frame, synthetic},
    cli::run_command,
    config::fasttext,
    reading::text::push_token,
    runs::bench,
};
