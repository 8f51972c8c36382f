//! Runs the real executable, as a user would.

mod bad_input;
mod configs;
mod model_file;
mod queries;
mod support;
mod training;
