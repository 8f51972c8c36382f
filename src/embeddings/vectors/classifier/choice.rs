//! From a text's vector to its likeliest labels.

use std::collections::BinaryHeap;

use fearless_simd::{f32x16, prelude::*};

use crate::basics::lists::Lists;
use crate::basics::panels::Panels;
use crate::basics::simd::{LINE, dot};
use crate::config::{Objective, Settings};
use crate::reading::sampling::NEGATIVE;
use crate::reading::sampling::tree::Tree;

/// What fastText adds to each probability, and to each turn on a path.
const FASTTEXT_EXTRA: f32 = 1e-5;
/// Its sigmoid is 0 or 1 beyond this score, and within that has this many steps for each unit.
const FASTTEXT_LARGEST_SCORE: f32 = 8.0;
const FASTTEXT_STEPS: f32 = 32.0;

/// Which of a text's labels are wanted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// At most this many.
    pub top: usize,
    /// Only those with at least this probability.
    pub threshold: f32,
}

impl Choice {
    pub(crate) const NONE: Self = Self { top: 0, threshold: 0.0 };

    /// Up to `top` labels, each with a probability of at least `threshold`.
    pub fn new(top: usize, threshold: f32) -> Self {
        Self { top, threshold }
    }
}

impl Default for Choice {
    fn default() -> Self {
        Self::new(1, 0.0)
    }
}

/// A label of a text.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// Its place among the classifier's labels.
    pub position: usize,
    /// A model of fastText's gives what fastText gives, which can pass 1 by about 0.0001.
    pub probability: f32,
}

pub struct Chooser {
    labels: usize,
    outputs: Outputs,
    rounds_as_fasttext: bool,
}

enum Outputs {
    Softmax(Panels),
    Sigmoids(Panels),
    /// With each label's path.
    Tree(Tree, Lists),
}

#[derive(Default)]
pub struct Scratch {
    scores: Vec<f32>,
    /// Of the softmax: the highest score, and the sum of the powers of all scores less that.
    highest: f32,
    sum: f32,
    /// The nodes that are still to be visited. Probabilities order as their bits do.
    nodes: BinaryHeap<(u32, usize)>,
}

fn sigmoid(score: f32) -> f32 {
    1.0 / (1.0 + (-score).exp())
}

fn stepped_sigmoid(score: f32) -> f32 {
    if score.abs() > FASTTEXT_LARGEST_SCORE {
        return f32::from(score > 0.0);
    }
    sigmoid(((score + FASTTEXT_LARGEST_SCORE) * FASTTEXT_STEPS).floor() / FASTTEXT_STEPS - FASTTEXT_LARGEST_SCORE)
}

impl Chooser {
    pub fn new(settings: &Settings, rows: &[f32], label_counts: &[u64], rounds_as_fasttext: bool) -> Self {
        let panels = || Panels::new(settings.dim, rows.chunks_exact(settings.dim));
        let outputs = match settings.objective {
            Objective::Softmax => Outputs::Softmax(panels()),
            Objective::HierarchicalSoftmax => {
                let tree = Tree::of_labels(label_counts);
                let paths = tree.paths();
                Outputs::Tree(tree, paths)
            }
            Objective::OneVsAll | Objective::NegativeSampling | Objective::Textbook => Outputs::Sigmoids(panels()),
        };
        Self { labels: label_counts.len(), outputs, rounds_as_fasttext }
    }

    /// `rows` are those that it was made with.
    #[inline(always)]
    pub fn choose<S: Simd>(
        &self,
        simd: S,
        rows: &[f32],
        vector: &[f32],
        choice: &Choice,
        scratch: &mut Scratch,
    ) -> Vec<Prediction> {
        match &self.outputs {
            Outputs::Softmax(panels) => {
                self.score(simd, panels, vector, &mut scratch.scores);
                scratch.highest = scratch.scores.iter().copied().fold(f32::MIN, f32::max);
                scratch.sum = scratch.scores.iter().map(|score| (score - scratch.highest).exp()).sum();
            }
            Outputs::Sigmoids(panels) => self.score(simd, panels, vector, &mut scratch.scores),
            Outputs::Tree(tree, _) => return self.descend(tree, rows, vector, choice, &mut scratch.nodes),
        }
        self.best(&scratch.scores, choice, |label| self.probability(label, rows, vector, scratch))
    }

    /// That of one label, once [`choose`](Self::choose) has filled `scratch` for this vector.
    #[inline(always)]
    pub fn probability(&self, label: usize, rows: &[f32], vector: &[f32], scratch: &Scratch) -> f32 {
        match &self.outputs {
            Outputs::Softmax(_) => (scratch.scores[label] - scratch.highest).exp() / scratch.sum,
            Outputs::Sigmoids(_) if self.rounds_as_fasttext => stepped_sigmoid(scratch.scores[label]),
            Outputs::Sigmoids(_) => sigmoid(scratch.scores[label]),
            Outputs::Tree(_, paths) => {
                let turn = |&step: &u32| {
                    let score = dot(&rows[(step & !NEGATIVE) as usize * vector.len()..][..vector.len()], vector);
                    sigmoid(if step < NEGATIVE { score } else { -score })
                };
                paths.get(label as u32).iter().map(turn).product()
            }
        }
    }

    fn extra(&self) -> f32 {
        if self.rounds_as_fasttext { FASTTEXT_EXTRA } else { 0.0 }
    }

    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, panels: &Panels, vector: &[f32], scores: &mut Vec<f32>) {
        scores.resize(self.labels.next_multiple_of(LINE), 0.0);
        for (panel, scores) in panels.iter().zip(scores.as_chunks_mut::<LINE>().0) {
            let mut sums = f32x16::splat(simd, 0.0);
            for (lanes, &value) in panel.iter().zip(vector) {
                sums = f32x16::from_slice(simd, lanes).mul_add(value, sums);
            }
            sums.store_slice(scores);
        }
        scores.truncate(self.labels);
    }

    /// Ranks by the scores, since many probabilities round to 1.
    fn best(&self, scores: &[f32], choice: &Choice, probability: impl Fn(usize) -> f32) -> Vec<Prediction> {
        let by_rank = |&a: &usize, &b: &usize| scores[b].total_cmp(&scores[a]).then(a.cmp(&b));
        let mut positions: Vec<usize> = (0..scores.len()).collect();
        if choice.top < positions.len() {
            positions.select_nth_unstable_by(choice.top, by_rank);
            positions.truncate(choice.top);
        }
        positions.retain(|&position| probability(position) >= choice.threshold);
        positions.sort_unstable_by(by_rank);
        let prediction = |&position: &usize| Prediction { position, probability: probability(position) + self.extra() };
        positions.iter().map(prediction).collect()
    }

    /// Always goes on from the likeliest node, so the leaves are met in order.
    #[inline(always)]
    fn descend(
        &self,
        tree: &Tree,
        rows: &[f32],
        vector: &[f32],
        choice: &Choice,
        nodes: &mut BinaryHeap<(u32, usize)>,
    ) -> Vec<Prediction> {
        let mut found = Vec::new();
        nodes.clear();
        nodes.push((1f32.to_bits(), tree.root()));
        while let Some((bits, node)) = nodes.pop().filter(|_| found.len() < choice.top) {
            let probability = f32::from_bits(bits);
            let Some((row, [lighter, heavier])) = tree.fork(node) else {
                found.push(Prediction { position: node, probability });
                continue;
            };
            let to_heavier = sigmoid(dot(&rows[row * vector.len()..][..vector.len()], vector));
            for (child, turn) in [(lighter, 1.0 - to_heavier), (heavier, to_heavier)] {
                let own = probability * (turn + self.extra());
                if own >= choice.threshold + self.extra() {
                    nodes.push((own.to_bits(), child));
                }
            }
        }
        found
    }
}
