//! What follows from the words' counts: which tokens are kept, the negative samples, and the Huffman tree.

mod negatives;
mod offsets;
mod subsample;
pub mod tree;

pub use negatives::NegativeSampler;
pub use offsets::{kept_counts, offsets};
pub use subsample::{Subsampler, keep_probability};

/// Set on an output row whose label is 0: a turn to the lighter side of the tree, or a negative sample.
pub const NEGATIVE: u32 = 1 << 31;
