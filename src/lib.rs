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
//! The public names are grouped in the modules below, and most stand at the root too.
//! The library never prints. It logs through `tracing`.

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

#[cfg(test)]
mod testing;

pub mod settings {
    //! What to train, and how to run it.
    pub use crate::config::{
        Config, Device, DistanceWeight, DocumentKind, Gap, Header, InstructionSet, Method, Objective, PhraseScore,
        Precision, Quoting, ReadingOptions, RunOptions, Separator, Settings, Size, Subwords, Tokenizer, Weighting,
        WindowKind, WordVectors,
    };
}

pub mod gpu {
    //! The adapters of this machine.
    pub use crate::device::{AdapterInfo, devices, headless_variable, missing_driver};
}

pub mod corpus {
    //! Text, counted and tokenised.
    pub use crate::reading::corpus::{Corpus, Phrase};
}

pub mod vectors {
    //! Model files, other tools' vector files, and queries on both.
    pub use crate::embeddings::formats::{Format, Quantisation};
    pub use crate::embeddings::model::{Matrix, Model, Teacher, Training};
    pub use crate::embeddings::vectors::{Finder, Hit, Mean, Metric, Neighbour, Probe, Search, SubwordRows, Vectors};
}

pub mod classify {
    //! Labels for texts.
    pub use crate::analysis::classify::Classified;
    pub use crate::embeddings::vectors::{Choice, Classifier, Prediction};
}

pub mod recommend {
    //! Items for users.
    pub use crate::analysis::recommend::Recommender;
    pub use crate::config::{Pairing, Rule};
}

pub mod encoders {
    //! Pretrained transformers and other encoders of text: running them, telling senses apart, and distilling them.
    pub use crate::analysis::senses::{Sense, SenseOptions, Senses, Use};
    pub use crate::embeddings::encoders::{Activity, Encoder, EncoderOptions, Listener, Passage};
    pub use crate::runs::distil::{DistilMode, DistilProgress, Distillation, Distilled};
}

pub mod eval {
    //! Scores on word-pair, sentence-pair, analogy and multiple-choice sets.
    pub use crate::analysis::eval::{
        Benchmark, CommonWords, Confusion, Evaluation, Item, Kind, LabelScore, LabelScores, Protocol, Subscore,
    };
}

pub mod documents {
    //! Vectors for texts, and search among documents.
    pub use crate::analysis::documents::{Collection, Duplicate, Embedder, Query, Texts};
}

pub mod study {
    //! Bias, and change over time.
    pub use crate::analysis::study::{
        Association, Debiasing, Leaning, Period, Periods, WeatTest, read_pairs, read_words,
    };
}

pub mod plot {
    //! Pictures and pages.
    pub use crate::analysis::plot::{Figure, Page, Projection};
}

pub mod training {
    //! One run.
    pub use crate::config::Stop;
    pub use crate::runs::train::{Next, Pause, Progress, Report, train, train_with_pauses};
}

pub mod given {
    //! Training matrices that the caller keeps, on its own vocabulary.
    pub use crate::runs::given::{Matrices, Pass, SentenceWriter, Sentences, Trained, Trainer, Vocabulary};
}

pub mod sweep {
    //! A grid of runs.
    pub use crate::runs::sweep::{Coverage, Group, Ranking, Spread, Sweep, SweepRun};
}

pub use basics::error::{Error, Result};
pub use corpus::{Corpus, Phrase};
pub use documents::{Collection, Embedder, Query};
/// The first name of [`eval::Subscore`].
pub use eval::Subscore as Part;
pub use eval::{Benchmark, Evaluation, Item, Kind, Protocol};
pub use gpu::{AdapterInfo, devices};
pub use plot::{Figure, Page, Projection};
pub use settings::{
    Config, Device, DistanceWeight, DocumentKind, InstructionSet, Method, Objective, PhraseScore, Precision,
    RunOptions, Settings, Size, Subwords, Tokenizer, Weighting, WindowKind, WordVectors,
};
pub use study::{Association, Debiasing, Leaning, Period, Periods, WeatTest, read_pairs, read_words};
pub use sweep::{Group, Ranking, Spread, Sweep, SweepRun};
pub use training::{Progress, Report, train};
pub use vectors::{Format, Matrix, Metric, Model, Neighbour, Search, Training, Vectors};

// For the command line, the Python package and the benchmarks. Not a stable interface.
#[doc(hidden)]
pub use {
    analysis::classify::Layout,
    basics::error::{output_error, quote},
    basics::files::{JobFiles, answer_files, stamp, table_writer, write_file},
    basics::ranks::{Launch, Ranks},
    basics::synthetic,
    config::{ReadingPart, SEQUENCES, fasttext},
    reading::text::push_token,
    runs::bench,
    runs::train::train_on,
};
