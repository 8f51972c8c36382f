//! Runs the real executable, as a user would.

mod bad_input;
mod configs;
mod continuing;
mod corpora;
mod model_file;
mod queries;
mod resuming;
mod support;
mod sweeps;
mod training;
