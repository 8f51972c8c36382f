//! The commands that read a corpus and train nothing.

pub mod corpus;
