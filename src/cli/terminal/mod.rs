//! Printing, progress and signals.

pub mod console;
pub mod help;
pub mod progress;
pub mod signals;
#[cfg(windows)]
mod windows;
