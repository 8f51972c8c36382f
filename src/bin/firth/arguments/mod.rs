//! The arguments that several commands share.

pub mod encoder;
pub mod job;
pub mod labels;
pub mod reading;
pub mod sequences;
pub mod source;
pub mod text;
