//! Taking steps: batches of rows, and the devices that train on them. Nothing here knows of words or files.

pub mod backend;
pub mod batch;
