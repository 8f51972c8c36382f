//! The rows of an edge list, or of adjacency lists, as edges between numbered nodes.

use super::Names;
use super::incomplete::Incomplete;
use super::weights::Weights;
use crate::basics::error::{Error, Result, quote};
use crate::basics::words::{CellKind, Words};
use crate::config::Config;
use crate::reading::source::Source;
use crate::reading::table::{self, NO_ATTRIBUTES, Row, Rows, Wanted};
use crate::reading::text::Spelling;

/// What messages call the columns, unless the user has named them.
const COLUMNS: [&str; 3] = ["source", "target", "weight"];

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub weight: f32,
}

/// The names of the nodes, and the edges in the order of the files.
pub fn read(config: &Config, sources: &[Source]) -> Result<(Words, Vec<Edge>)> {
    let Config { input, settings, .. } = config;
    let columns: Vec<&str> = input.field().into_iter().flat_map(|names| names.split(',')).map(str::trim).collect();
    if !columns.is_empty() && columns.len() != 2 + usize::from(settings.weighted) {
        return Err(Error::Setting(
            "for a graph, column is SOURCE,TARGET, or with weighted SOURCE,TARGET,WEIGHT".into(),
        ));
    }
    let rows = if input.is_adjacency() { Rows::Lists } else { Rows::Edges { weighted: settings.weighted } };
    let mut reader = table::Reader::new(config, Wanted { names: &columns, rows });
    let spelling = Spelling::of(settings);
    let mut found = Found { config, spelling, names: Names::new(input), edges: Vec::new() };
    let mut incomplete = Incomplete::default();
    for source in sources {
        let (first, mut first_row, mut weights) = (found.edges.len(), None, Weights::default());
        reader.read(source, |row| {
            row.check_names()?;
            match row.cells.iter().position(|cell| Row::is_absent(cell, input.missing.as_deref())) {
                Some(_) if input.is_adjacency() => return Err(row.error("a node in this list is missing; take it out")),
                Some(at) => incomplete.add(row, columns.get(at).unwrap_or(&COLUMNS[at]), at),
                None => found.add(row, &mut weights)?,
            }
            first_row.get_or_insert_with(|| (row.place(), row.is_first_line_sure, found.is_bipartite(row)));
            Ok(())
        })?;
        weights.check()?;
        let Some((place, is_no_header, is_bipartite)) = first_row else { continue };
        if is_bipartite {
            let name = source.name().display();
            tracing::info!("{name}: the graph is bipartite, so its nodes are left:NAME and right:NAME");
        }
        if !is_no_header && !input.is_adjacency() {
            warn_of_odd_first_edge(&place, &found.edges[first..], &found.names.words);
        }
    }
    reader.finish()?;
    incomplete.warn();
    found.finish()
}

struct Found<'a> {
    config: &'a Config,
    spelling: Spelling,
    names: Names,
    edges: Vec<Edge>,
}

impl Found<'_> {
    fn is_bipartite(&self, row: &Row) -> bool {
        self.config.input.bipartite.unwrap_or(row.banner.is_bipartite)
    }

    fn add(&mut self, row: &Row, weights: &mut Weights) -> Result<()> {
        let (nodes, weight) = match &row.cells[..] {
            [ends @ .., weight] if self.config.settings.weighted => (ends, weights.read(row, weight.trim_ascii())?),
            all => (all, 1.0),
        };
        let from = self.number(row, b"left:", &nodes[0])?;
        for node in &nodes[1..] {
            let to = self.number(row, b"right:", node)?;
            self.edges.push(Edge { from, to, weight });
            if row.banner.is_symmetric && self.config.settings.directed && from != to {
                self.edges.push(Edge { from: to, to: from, weight });
            }
        }
        Ok(())
    }

    fn number(&mut self, row: &Row, side: &[u8], node: &[u8]) -> Result<u32> {
        if node == NO_ATTRIBUTES {
            return Err(row.error("{} is networkx's attributes and no node; write the graph with write_edgelist"));
        }
        let name = self.spelling.token(node);
        if self.is_bipartite(row) {
            return self.names.number(&[side, &name].concat());
        }
        row.kinds.iter().take(2).for_each(|&kind| self.names.words.expect(kind));
        self.names.number(&name)
    }

    fn finish(mut self) -> Result<(Words, Vec<Edge>)> {
        let is_open = self.config.input.missing.is_none() && self.names.words.kind == CellKind::Untyped;
        let is_doubtful = |name: &&[u8]| is_open && table::is_missing(name);
        if let Some(name) = self.names.words.iter().find(is_doubtful) {
            let (quoted, name) = (quote(name), String::from_utf8_lossy(name));
            return Err(Error::Data(format!(
                "{quoted} may be a node or stand for none, so choose: --missing none keeps it, and --missing '{name}' leaves its edges out"
            )));
        }
        let listed = self.edges.len();
        self.edges.retain(|edge| edge.weight > 0.0);
        if self.edges.is_empty() {
            return Err(Error::Data("the graph has no edges with any weight".into()));
        }
        if self.edges.len() < listed {
            tracing::warn!("{} of the edges have the weight 0, and are left out", listed - self.edges.len());
        }
        Ok((self.names.finish(), self.edges))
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
