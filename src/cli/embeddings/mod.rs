//! The commands that query, describe and export vectors.

mod batch;
pub mod encoded;
pub mod export;
pub mod inspect;
pub mod lists;
pub mod query;
pub mod session;
