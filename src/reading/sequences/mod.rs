//! Sequences that are not text: the items of events, and walks on a graph.

mod edge_rows;
pub mod events;
pub mod graph;
mod incomplete;
mod names;
mod sorting;
mod times;
pub mod walks;
mod weights;

pub use names::Names;

#[cfg(test)]
mod tests;
