//! The commands that score, study and draw vectors.

pub mod bias;
pub mod change;
pub mod classify;
mod collection;
pub mod documents;
pub mod eval;
pub mod fasttext_queries;
pub mod plot;
pub mod recommend;
pub mod search;
pub mod senses;
