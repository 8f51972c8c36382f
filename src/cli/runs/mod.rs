//! The commands that train, and the report on their runs.

pub mod bench;
pub mod demo;
pub mod distil;
pub mod drop_in;
pub mod report;
pub mod sweep;
pub mod train;
