//! What follows from the words' counts: which tokens are kept, the noise words, and the Huffman tree.

mod noise;
mod offsets;
mod subsample;
pub mod tree;

pub use noise::Noise;
pub use offsets::{kept_counts, offsets};
pub use subsample::{Subsampler, keep_probability};

/// Set on an output row whose label is 0: a turn to the lighter side of the tree, or a noise word.
pub const NEGATIVE: u32 = 1 << 31;
