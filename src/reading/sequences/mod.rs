//! Sequences that are not text: the items of events, and walks on a graph.

mod edge_rows;
pub mod events;
pub mod graph;
pub mod hold_out;
mod incomplete;
mod item_counts;
mod log;
mod names;
mod sorting;
mod times;
pub mod walks;
mod weights;

pub use item_counts::ItemCounts;
pub use log::{Companions, EventLog, REACH};
pub use names::Names;

#[cfg(test)]
mod tests;
