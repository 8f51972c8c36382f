//! The arguments that several commands share.

pub mod computing;
pub mod encoder;
pub mod job;
pub mod labels;
pub mod output;
pub mod reading;
pub mod rule;
pub mod source;
pub mod titles;
