//! From files of text to token ids, samples of them, and counts. Nothing here knows of vectors.

pub mod corpus;
pub mod counts;
mod digest;
mod faults;
pub mod sampling;
pub mod sequences;
pub mod source;
pub mod table;
pub mod text;
