//! Using vectors: scores, documents, studies and pictures.

pub mod classify;
pub mod documents;
pub mod eval;
pub mod filter;
pub mod plot;
pub mod recommend;
pub mod senses;
pub mod study;
