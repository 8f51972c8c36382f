//! The Huffman tree of hierarchical softmax.

use super::NEGATIVE;
use crate::basics::lists::Lists;

/// Which is joined first where a leaf and an inner node weigh the same.
#[derive(Clone, Copy, PartialEq)]
enum Ties {
    Leaf,
    InnerNode,
}

/// The leaves are the first nodes, and the root is the last.
pub struct Tree {
    /// For each inner node, its lighter child and then its heavier.
    children: Vec<[usize; 2]>,
}

/// The [paths](Tree::paths) of words.
pub fn paths(counts: &[u64]) -> Lists {
    Tree::new(counts, Ties::Leaf).paths()
}

impl Tree {
    /// As fastText builds it. Its files hold the nodes' rows, but not the tree.
    pub fn of_labels(counts: &[u64]) -> Self {
        Self::new(counts, Ties::InnerNode)
    }

    fn new(counts: &[u64], ties: Ties) -> Self {
        let words = counts.len();
        // A count of 0 would let the tree grow as deep as the vocabulary is large.
        let mut weights: Vec<u64> = counts.iter().map(|&count| count.max(1)).collect();
        let mut leaves: Vec<usize> = (0..words).collect();
        leaves.sort_by_key(|&word| std::cmp::Reverse(weights[word]));
        let mut children = Vec::with_capacity(words);
        // Inner nodes are made in rising order of weight, so the lightest node heads one of two queues.
        let mut inner = words;
        for node in words..2 * words - 1 {
            let mut take_lightest = || {
                let is_first = |leaf: &mut usize| {
                    inner == node
                        || weights[*leaf] < weights[inner]
                        || weights[*leaf] == weights[inner] && ties == Ties::Leaf
                };
                leaves.pop_if(is_first).unwrap_or_else(|| {
                    inner += 1;
                    inner - 1
                })
            };
            let (lighter, heavier) = (take_lightest(), take_lightest());
            children.push([lighter, heavier]);
            weights.push(weights[lighter].saturating_add(weights[heavier]));
        }
        Self { children }
    }

    pub fn root(&self) -> usize {
        2 * self.children.len()
    }

    /// An inner node's row of C, and its children. The root is row 0 and rows grow lighter from there, as words do.
    pub fn fork(&self, node: usize) -> Option<(usize, [usize; 2])> {
        let inner = node.checked_sub(self.children.len() + 1)?;
        Some((self.root() - node, self.children[inner]))
    }

    /// Each leaf's path from the root, as rows of C with [`NEGATIVE`] on the turns to the lighter side.
    pub fn paths(&self) -> Lists {
        let (leaves, root) = (self.children.len() + 1, self.root());
        let mut parents = vec![(0, 0); root + 1];
        for (node, &[lighter, heavier]) in (leaves..).zip(&self.children) {
            parents[lighter] = (node, NEGATIVE);
            parents[heavier] = (node, 0);
        }
        Lists::build(leaves, |mut node, path| {
            let start = path.len();
            while node != root {
                let label;
                (node, label) = parents[node];
                path.push((root - node) as u32 | label);
            }
            path[start..].reverse();
        })
    }
}
