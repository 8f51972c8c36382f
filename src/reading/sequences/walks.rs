//! DeepWalk's and node2vec's walks. A biased step is drawn by rejection, so nothing is stored for pairs of edges.

use std::ops::Range;

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::graph::Graph;
use crate::basics::error::Result;
use crate::basics::random::{Key, Purpose, permute};
use crate::basics::ranges::split;
use crate::config::description::Walks;

/// Steps that are held at once.
const STEPS_IN_A_ROUND: usize = 1 << 21;

/// Hands `take` every walk, in an order that does not depend on the threads.
pub fn each(graph: &Graph, settings: &Walks, mut take: impl FnMut(&[u32]) -> Result<()>) -> Result<()> {
    let walker = Walker { graph, back: 1.0 / settings.p, away: 1.0 / settings.q };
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
        let Graph { targets, totals, .. } = self.graph;
        let near = &targets[self.graph.edges_of(before)];
        let factor = |next: u32| match next {
            _ if next == before => self.back,
            _ if self.away != 1.0 && near.binary_search(&next).is_err() => self.away,
            _ => 1.0,
        };
        let highest = self.back.max(self.away).max(1.0);
        // After as many tries as there are edges, weighing them all is cheaper.
        for _ in edges.clone() {
            let next = self.plain_step(edges.clone(), generator);
            if generator.random::<f64>() * highest < factor(next) {
                return next;
            }
        }
        let weight = |edge: usize| {
            let earlier = if edge == edges.start { None } else { totals.get(edge - 1) };
            factor(targets[edge]) * totals.get(edge).map_or(1.0, |total| total - earlier.unwrap_or(&0.0))
        };
        let mut left = generator.random::<f64>() * edges.clone().map(weight).sum::<f64>();
        for edge in edges.clone() {
            left -= weight(edge);
            if left < 0.0 {
                return targets[edge];
            }
        }
        targets[edges.end - 1]
    }
}
