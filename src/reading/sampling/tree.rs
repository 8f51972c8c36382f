//! The Huffman tree of hierarchical softmax.

use super::NEGATIVE;
use crate::basics::lists::Lists;

/// Each word's path from the root, as rows of C with [`NEGATIVE`] on the turns to the lighter side.
/// The root is row 0 and rows grow lighter from there, as words do.
pub fn paths(counts: &[u64]) -> Lists {
    let words = counts.len();
    // A count of 0 would let the tree grow as deep as the vocabulary is large.
    let mut weights: Vec<u64> = counts.iter().map(|&count| count.max(1)).collect();
    let mut leaves: Vec<usize> = (0..words).collect();
    leaves.sort_by_key(|&word| std::cmp::Reverse(weights[word]));
    let mut parents = vec![(0, 0); 2 * words - 1];
    // Inner nodes are made in rising order of weight, so the lightest node heads one of two queues.
    let mut inner = words;
    for node in words..2 * words - 1 {
        let mut weight = 0u64;
        for label in [NEGATIVE, 0] {
            let leaf = leaves.pop_if(|leaf| inner == node || weights[*leaf] <= weights[inner]);
            let child = leaf.unwrap_or(inner);
            inner += usize::from(leaf.is_none());
            parents[child] = (node, label);
            weight = weight.saturating_add(weights[child]);
        }
        weights.push(weight);
    }
    let root = 2 * words - 2;
    Lists::build(words, |mut node, path| {
        let start = path.len();
        while node != root {
            let label;
            (node, label) = parents[node];
            path.push((root - node) as u32 | label);
        }
        path[start..].reverse();
    })
}
