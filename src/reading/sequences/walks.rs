//! DeepWalk's and node2vec's walks. A biased step is drawn by rejection, so nothing is stored for pairs of edges.

use std::ops::Range;

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::graph::Graph;
use crate::basics::error::Result;
use crate::basics::random::{Key, Purpose, permute};
use crate::basics::ranges::split;
use crate::config::Settings;

/// Steps that are held at once.
const STEPS_IN_A_ROUND: usize = 1 << 21;

/// While a step's factors differ by no more than this, plain rejection takes as many tries at worst.
const MILD_BIAS: f64 = 16.0;

/// Hands `take` every walk, in an order that does not depend on the threads.
pub fn each(graph: &Graph, settings: &Settings, mut take: impl FnMut(&[u32]) -> Result<()>) -> Result<()> {
    let (back, away) = (1.0 / settings.p, 1.0 / settings.q);
    let is_extreme = back.max(away).max(1.0) > MILD_BIAS * back.min(away).min(1.0);
    let walker = Walker { graph, back, away, is_extreme };
    let (nodes, length) = (graph.len(), settings.walk_length as usize);
    for numbers in split(0..nodes * settings.walks as usize, STEPS_IN_A_ROUND / length) {
        let walk = |number: usize| {
            let key = Key::new(settings.seed, Purpose::Walk).with((number / nodes) as u64);
            let start = permute(key.with(0), nodes as u64, (number % nodes) as u64);
            walker.walk(start as u32, length, &mut key.with(1).with(start).generator())
        };
        numbers.into_par_iter().map(walk).collect::<Vec<_>>().iter().try_for_each(|walk| take(walk))?;
    }
    Ok(())
}

struct Walker<'a> {
    graph: &'a Graph,
    /// The factors of a step back, and of one away from the last node's neighbours.
    back: f64,
    away: f64,
    is_extreme: bool,
}

impl Walker<'_> {
    /// It ends early at a node that no edge leaves.
    fn walk(&self, start: u32, length: usize, generator: &mut Xoshiro256PlusPlus) -> Vec<u32> {
        let is_biased = self.back != 1.0 || self.away != 1.0;
        let mut walk = Vec::with_capacity(length);
        walk.push(start);
        while walk.len() < length {
            let edges = self.graph.edges_of(walk[walk.len() - 1]);
            walk.push(match walk[..] {
                _ if edges.is_empty() => break,
                [.., before, _] if is_biased => self.biased_step(before, edges, generator),
                _ => self.plain_step(edges, generator),
            });
        }
        walk
    }

    #[inline]
    fn plain_step(&self, edges: Range<usize>, generator: &mut Xoshiro256PlusPlus) -> u32 {
        let Graph { targets, totals, .. } = self.graph;
        if totals.is_empty() {
            return targets[generator.random_range(edges)];
        }
        let drawn = generator.random::<f64>() * totals[edges.end - 1];
        targets[edges.start + totals[edges.start..edges.end - 1].partition_point(|&total| total <= drawn)]
    }

    fn biased_step(&self, before: u32, edges: Range<usize>, generator: &mut Xoshiro256PlusPlus) -> u32 {
        let graph = self.graph;
        let near = graph.edges_of(before);
        let factor = |next: u32| match next {
            _ if next == before => self.back,
            _ if self.away != 1.0 && graph.edge_to(&near, next).is_none() => self.away,
            _ => 1.0,
        };
        // After this many tries, an exact step is cheaper.
        let mut tries = edges.len();
        let mut highest = self.back.max(self.away).max(1.0);
        let mut chance_back = 0.0;
        if self.is_extreme {
            tries = tries.min(near.len());
            // What the way back has above all others gets a draw of its own, so that it does not reject them.
            highest = self.away.max(1.0);
            let weight_back = graph.edge_to(&edges, before).map_or(0.0, |edge| graph.weight_of(&edges, edge));
            let excess = (self.back - highest).max(0.0) * weight_back;
            chance_back = excess / (excess + highest * graph.weight_before(&edges, edges.end));
        }
        for _ in 0..tries {
            if chance_back > 0.0 && generator.random::<f64>() < chance_back {
                return before;
            }
            let next = self.plain_step(edges.clone(), generator);
            if generator.random::<f64>() * highest < factor(next) {
                return next;
            }
        }
        graph.targets[self.exact_edge(before, edges, generator.random())]
    }

    /// The edge at this fraction of the biased weights. It looks only at those that do not lead away.
    fn exact_edge(&self, before: u32, edges: Range<usize>, fraction: f64) -> usize {
        let graph = self.graph;
        let staying = self.staying_edges(before, &edges);
        let factor = |edge: usize| if graph.targets[edge] == before { self.back } else { 1.0 };
        let excess = |&edge: &usize| (factor(edge) - self.away) * graph.weight_of(&edges, edge);
        let drawn =
            fraction * (self.away * graph.weight_before(&edges, edges.end) + staying.iter().map(excess).sum::<f64>());

        // The excess of the edges that were passed, and the stretch of edges that the draw may still fall on.
        let (mut passed, mut stretch) = (0.0, edges.start..edges.end - 1);
        for edge in staying {
            if drawn < passed + excess(&edge) + self.away * graph.weight_before(&edges, edge + 1) {
                stretch.end = edge;
                break;
            }
            passed += excess(&edge);
            stretch.start = stretch.end.min(edge + 1);
        }
        let weight = (drawn - passed) / self.away;
        match graph.totals.get(stretch.clone()).filter(|_| !graph.totals.is_empty()) {
            Some(totals) => stretch.start + totals.partition_point(|&total| total <= weight),
            None => (edges.start + weight as usize).clamp(stretch.start, stretch.end),
        }
    }

    /// Those of `edges` that lead back to `before` or to one of its neighbours, ascending.
    fn staying_edges(&self, before: u32, edges: &Range<usize>) -> Vec<usize> {
        let (graph, near) = (self.graph, self.graph.edges_of(before));
        let mut found: Vec<usize> = if near.len() < edges.len() {
            graph.targets[near].iter().filter_map(|&target| graph.edge_to(edges, target)).collect()
        } else {
            edges.clone().filter(|&edge| graph.edge_to(&near, graph.targets[edge]).is_some()).collect()
        };
        if let Some(back) = graph.edge_to(edges, before)
            && let Err(at) = found.binary_search(&back)
        {
            found.insert(at, back);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        #[test]
        fn an_exact_step_falls_where_the_sum_of_all_biased_weights_does(
            own in prop::collection::btree_map(0..12u32, 0.1..9.0f64, 1..12),
            near in prop::collection::btree_set(0..12u32, 1..12),
            (back, away) in (0.001..3.0f64, 0.001..3.0f64),
            is_weighted: bool,
            fraction in 0.0..1.0f64,
        ) {
            // The walk has come from node 0 to node 1.
            let weights: Vec<f64> = own.values().map(|&weight| if is_weighted { weight } else { 1.0 }).collect();
            let sums = |weights: &[f64]| (1..=weights.len()).map(|end| weights[..end].iter().sum()).collect::<Vec<f64>>();
            let graph = Graph {
                starts: vec![0, near.len(), near.len() + own.len()],
                targets: near.iter().chain(own.keys()).copied().collect(),
                totals: if is_weighted { [sums(&vec![1.0; near.len()]), sums(&weights)].concat() } else { Vec::new() },
            };
            let factor = |node: &u32| if *node == 0 { back } else if near.contains(node) { 1.0 } else { away };
            let biased = sums(&own.keys().zip(&weights).map(|(node, weight)| factor(node) * weight).collect::<Vec<_>>());
            let expected = near.len() + biased.partition_point(|&sum| sum <= fraction * biased[own.len() - 1]);
            let walker = Walker { graph: &graph, back, away, is_extreme: true };
            prop_assert_eq!(walker.exact_edge(0, graph.edges_of(1), fraction), expected);
        }
    }
}
