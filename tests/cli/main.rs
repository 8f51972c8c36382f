//! Runs the real executable, as a user would.

mod bad_input;
mod bounded;
#[cfg(target_os = "linux")]
mod card;
mod classifiers;
mod configs;
mod continuing;
mod corpora;
mod counting;
mod defaults;
mod documents;
mod drop_in;
#[cfg(feature = "encoders")]
mod encoders;
mod evaluation;
mod family;
#[cfg(unix)]
mod fasttext;
mod filters;
mod fixed_point;
mod graphs;
mod help;
mod items;
#[cfg(not(feature = "parquet"))]
mod lean;
mod model_file;
mod paging;
mod pictures;
mod plain_text;
mod positions;
mod presets;
mod queries;
#[cfg(all(unix, feature = "mpi"))]
mod ranks;
mod raw_text;
mod records;
mod repeats;
mod replicas;
mod resuming;
mod safe_files;
mod search;
mod sentences;
mod serving;
mod studies;
mod support;
mod sweeps;
mod tables;
mod training;
mod warnings;
#[cfg(windows)]
mod windows;
