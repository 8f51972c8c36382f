//! The arguments that several commands share.

pub mod job;
pub mod source;
