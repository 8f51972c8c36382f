//! Whole jobs, from a config to a saved model.

pub mod bench;
pub mod sweep;
pub mod train;
