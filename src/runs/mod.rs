//! Whole jobs, from a config to a saved model.

#[doc(hidden)]
pub mod bench;
mod checkpoints;
pub mod distil;
pub mod given;
pub mod sweep;
pub mod train;
