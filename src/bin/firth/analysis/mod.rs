//! The commands that score, study and draw vectors.

pub mod bias;
pub mod change;
pub mod classify;
pub mod documents;
pub mod eval;
pub mod fasttext_queries;
pub mod plot;
pub mod senses;
