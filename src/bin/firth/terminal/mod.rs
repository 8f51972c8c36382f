//! Printing, progress and signals.

pub mod console;
pub mod progress;
pub mod signals;
