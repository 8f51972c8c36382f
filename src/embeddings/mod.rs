//! Finished vectors: the model file, queries, other tools' formats, and encoders. Nothing here knows how they were trained.

pub mod encoders;
pub mod formats;
pub mod model;
pub mod vectors;
