//! An edge list as each node's sorted neighbours.

use std::ops::Range;

use rayon::prelude::*;

use super::edge_rows::{self, Edge};
use crate::basics::error::Result;
use crate::basics::random::{Key, Purpose};
use crate::basics::words::Words;
use crate::config::Config;
use crate::reading::source::Source;

/// Each edge once, in order. Nodes are numbered by name, so the order of the file changes nothing.
pub struct EdgeList {
    pub names: Words,
    pub edges: Vec<Edge>,
    is_directed: bool,
    is_weighted: bool,
}

impl EdgeList {
    pub fn read(config: &Config, sources: &[Source]) -> Result<Self> {
        let (names, edges) = edge_rows::read(config, sources)?;
        Ok(Self { names, edges, is_directed: config.settings.directed, is_weighted: config.settings.weighted }.sorted())
    }

    fn sorted(mut self) -> Self {
        let mut by_name: Vec<usize> = (0..self.names.len()).collect();
        by_name.par_sort_unstable_by_key(|&id| self.names.get(id));
        let mut places = vec![0; by_name.len()];
        for (place, &id) in (0..).zip(&by_name) {
            places[id] = place;
        }
        for edge in &mut self.edges {
            let (from, to) = (places[edge.from as usize], places[edge.to as usize]);
            (edge.from, edge.to) = if self.is_directed { (from, to) } else { (from.min(to), from.max(to)) };
        }
        self.edges.par_sort_unstable_by_key(|edge| (edge.from, edge.to, edge.weight.to_bits()));
        self.edges.dedup_by(|next, kept| {
            let is_repeat = (next.from, next.to) == (kept.from, kept.to);
            if is_repeat {
                kept.weight += next.weight;
            }
            is_repeat
        });
        Self { names: by_name.iter().map(|&id| self.names.get(id)).collect(), ..self }
    }

    fn place_of(&self, from: u32, to: u32) -> Option<usize> {
        self.edges.binary_search_by_key(&(from, to), |edge| (edge.from, edge.to)).ok()
    }

    /// In either direction.
    pub fn joins(&self, a: u32, b: u32) -> bool {
        self.place_of(a, b).or_else(|| self.place_of(b, a)).is_some()
    }

    /// Whether each edge is held out. That depends only on the graph, and no node loses its last edge.
    /// Both directions go or stay together, or the one that stays would give the other away.
    pub fn held_out(&self, share: f64) -> Vec<bool> {
        let alone = self.held_out_alone(share);
        let is_held =
            |(edge, &own): (&Edge, &bool)| own && self.place_of(edge.to, edge.from).is_none_or(|at| alone[at]);
        self.edges.iter().zip(&alone).map(is_held).collect()
    }

    fn held_out_alone(&self, share: f64) -> Vec<bool> {
        let mut degrees = vec![0u32; self.names.len()];
        for edge in self.edges.iter().filter(|edge| edge.from != edge.to) {
            degrees[edge.from as usize] += 1;
            degrees[edge.to as usize] += 1;
        }
        let is_held = |edge: &Edge| {
            let ends = [edge.from.min(edge.to), edge.from.max(edge.to)].map(|node| node as usize);
            let key = Key::new(0, Purpose::Name).with_name(self.names.get(ends[0])).with_name(self.names.get(ends[1]));
            let is_held = key.fraction() < share && ends[0] != ends[1] && ends.iter().all(|&node| degrees[node] > 1);
            ends.iter().for_each(|&node| degrees[node] -= u32::from(is_held));
            is_held
        };
        self.edges.iter().map(is_held).collect()
    }

    /// Without the edges that are held out.
    pub fn into_graph(mut self, hold_out: f64) -> (Words, Graph) {
        if hold_out > 0.0 {
            let mut held = self.held_out(hold_out).into_iter();
            self.edges.retain(|_| held.next() == Some(false));
        }
        if !self.is_directed {
            let back = self.edges.iter().filter(|edge| edge.from != edge.to);
            let back: Vec<Edge> = back.map(|&edge| Edge { from: edge.to, to: edge.from, ..edge }).collect();
            self.edges.extend(back);
            self.edges.par_sort_unstable_by_key(|edge| (edge.from, edge.to));
        }
        let starts = (0..=self.names.len() as u32).map(|node| self.edges.partition_point(|edge| edge.from < node));
        let mut totals = Vec::new();
        for own in self.edges.chunk_by(|a, b| a.from == b.from).filter(|_| self.is_weighted) {
            let mut total = 0.0;
            for edge in own {
                total += f64::from(edge.weight);
                totals.push(total);
            }
        }
        let graph =
            Graph { starts: starts.collect(), targets: self.edges.iter().map(|edge| edge.to).collect(), totals };
        (self.names, graph)
    }
}

pub struct Graph {
    /// Where each node's edges start.
    pub(super) starts: Vec<usize>,
    pub targets: Vec<u32>,
    /// The weight of each edge with those of its node before it. Empty if all are equal.
    pub totals: Vec<f64>,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn edges_of(&self, node: u32) -> Range<usize> {
        self.starts[node as usize]..self.starts[node as usize + 1]
    }

    /// The edge among a node's `edges` that leads to `target`.
    #[inline]
    pub fn edge_to(&self, edges: &Range<usize>, target: u32) -> Option<usize> {
        self.targets[edges.clone()].binary_search(&target).ok().map(|at| edges.start + at)
    }

    /// The weight of those of a node's `edges` that come before `end`.
    #[inline]
    pub fn weight_before(&self, edges: &Range<usize>, end: usize) -> f64 {
        if self.totals.is_empty() || end == edges.start { (end - edges.start) as f64 } else { self.totals[end - 1] }
    }

    #[inline]
    pub fn weight_of(&self, edges: &Range<usize>, edge: usize) -> f64 {
        self.weight_before(edges, edge + 1) - self.weight_before(edges, edge)
    }
}
