//! The commands that query, describe and export vectors.

pub mod encoded;
pub mod export;
pub mod inspect;
pub mod query;
pub mod session;
