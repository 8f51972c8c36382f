//! Runs the real executable, as a user would.

mod bad_input;
mod configs;
mod continuing;
mod corpora;
mod counting;
mod documents;
mod drop_in;
mod evaluation;
mod family;
mod model_file;
mod pictures;
mod queries;
mod resuming;
mod studies;
mod support;
mod sweeps;
mod training;
