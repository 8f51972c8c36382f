//! Finished vectors: the model file, queries, and other tools' formats. Nothing here knows how they were trained.

pub mod formats;
pub mod model;
pub mod vectors;
