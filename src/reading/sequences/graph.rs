//! An edge list as each node's sorted neighbours.

use std::ops::Range;

use rayon::prelude::*;

use super::Names;
use super::incomplete::Incomplete;
use super::weights::Weights;
use crate::basics::error::{Error, Result, quote};
use crate::basics::random::{Key, Purpose};
use crate::basics::stop::Stop;
use crate::basics::words::Words;
use crate::config::Description;
use crate::config::description::Edges;
use crate::reading::table::{self, NO_ATTRIBUTES, Row, Rows, Wanted};
use crate::reading::text::{Source, Spelling};

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    weight: f32,
}

/// Each edge once, in order. Nodes are numbered by name, so the order of the file changes nothing.
pub struct EdgeList {
    pub names: Words,
    pub edges: Vec<Edge>,
    is_directed: bool,
    is_weighted: bool,
}

impl EdgeList {
    pub fn read(sources: &[Source], layout: &Edges, description: &Description, stop: &Stop) -> Result<Self> {
        let columns: Vec<&str> = layout.column.iter().flat_map(|names| names.split(',')).map(str::trim).collect();
        if !columns.is_empty() && columns.len() != 2 + usize::from(layout.weighted) {
            return Err(Error::Setting(
                "for a graph, column is SOURCE,TARGET, or with weighted SOURCE,TARGET,WEIGHT".into(),
            ));
        }
        let options = &description.files.options;
        let rows = if options.adjacency { Rows::Lists } else { Rows::Edges { weighted: layout.weighted } };
        let mut reader = table::Reader::new(&description.files, Wanted { names: &columns, rows }, stop);
        let (mut names, mut edges, spelling) = (Names::default(), Vec::new(), Spelling::new(&description.tokenising));
        let mut incomplete = Incomplete::default();
        for source in sources {
            let (first, mut first_place, mut weights) = (edges.len(), None, Weights::default());
            reader.read(source.path(), |row| {
                row.check_names()?;
                if let Some(at) = row.cells.iter().position(|cell| Row::is_absent(cell, options.missing.as_deref())) {
                    if options.adjacency {
                        return Err(row.error("a node in this list is empty or missing; take it out"));
                    }
                    incomplete.add(&row, columns.get(at).unwrap_or(&["source", "target", "weight"][at]), at);
                    return Ok(());
                }
                let (nodes, weight) = match row.cells {
                    [ends @ .., weight] if layout.weighted => (ends, weights.read(&row, weight)?),
                    all => (all, 1.0),
                };
                let is_bipartite = options.bipartite.unwrap_or(row.banner.is_bipartite);
                if is_bipartite && first_place.is_none() {
                    tracing::info!(
                        "{}: the graph is bipartite, so its nodes are left:NAME and right:NAME",
                        source.name().display()
                    );
                }
                first_place.get_or_insert_with(|| (row.place(), row.is_first_line_sure));
                let mut number = |side: &[u8], node: &[u8]| match (spelling.token(node), is_bipartite) {
                    _ if node == NO_ATTRIBUTES => {
                        Err(row.error("{} is networkx's attributes and no node; write the graph with write_edgelist"))
                    }
                    (name, true) => names.number(&[side, &name].concat()),
                    (name, false) => names.number(&name),
                };
                let from = number(b"left:", &nodes[0])?;
                for node in &nodes[1..] {
                    let to = number(b"right:", node)?;
                    edges.push(Edge { from, to, weight });
                    if row.banner.is_symmetric && layout.directed && from != to {
                        edges.push(Edge { from: to, to: from, weight });
                    }
                }
                Ok(())
            })?;
            weights.check()?;
            if let Some((place, false)) = first_place.filter(|_| !options.adjacency) {
                warn_of_odd_first_edge(&place, &edges[first..], &names.words);
            }
        }
        reader.finish()?;
        incomplete.warn();
        if let Some(name) = names.words.iter().find(|name| options.missing.is_none() && table::is_missing(name)) {
            tracing::warn!("{} is taken as a node; if it stands for none, give it as --missing", quote(name));
        }
        let listed = edges.len();
        edges.retain(|edge| edge.weight > 0.0);
        if edges.is_empty() {
            return Err(Error::Data("the graph has no edges with any weight".into()));
        }
        if edges.len() < listed {
            tracing::warn!("{} of the edges have the weight 0, and are left out", listed - edges.len());
        }
        Ok(Self { names: names.finish(), edges, is_directed: layout.directed, is_weighted: layout.weighted }.sorted())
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

    /// In either direction.
    pub fn joins(&self, a: u32, b: u32) -> bool {
        [(a, b), (b, a)].iter().any(|pair| self.edges.binary_search_by_key(pair, |edge| (edge.from, edge.to)).is_ok())
    }

    /// Whether each edge is held out. That depends only on the graph, and no node loses its last edge.
    pub fn held_out(&self, share: f64) -> Vec<bool> {
        let mut degrees = vec![0u32; self.names.len()];
        for edge in self.edges.iter().filter(|edge| edge.from != edge.to) {
            degrees[edge.from as usize] += 1;
            degrees[edge.to as usize] += 1;
        }
        let is_held = |edge: &Edge| {
            // Both directions have one key, or the one that stays would give the other away.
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

/// A header of unknown names, or a line of sizes, cannot be told from an edge until all are read.
fn warn_of_odd_first_edge(place: &str, edges: &[Edge], names: &Words) {
    let Some((first, rest)) = edges.split_first() else { return };
    let is_alone =
        !rest.iter().any(|edge| [edge.from, edge.to].iter().any(|node| [first.from, first.to].contains(node)));
    if is_alone && !rest.is_empty() || names.text(first.to as usize) == rest.len().to_string() {
        tracing::warn!("{place} is taken as an edge, but may be a heading; say which with --header yes or no");
    }
}

pub struct Graph {
    /// Where each node's edges start.
    starts: Vec<usize>,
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
}
