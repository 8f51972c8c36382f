//! Scores on items and edges that training did not see.

use std::path::Path;

use super::labelled::LabelledTexts;
use super::next_items::NextItems;
use super::overlap::Origin;
use super::{Benchmark, Evaluation, Item, Items, Kind, Subscore, statistics};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::random::{Key, Purpose, below};
use crate::basics::simd::dot;
use crate::config::description::{Content, Edges};
use crate::config::{Config, Description, RunOptions};
use crate::embeddings::vectors::Vectors;
use crate::reading::corpus::seen;
use crate::reading::sequences::Names;
use crate::reading::sequences::graph::EdgeList;
use crate::reading::text::Source;
use crate::reading::text::records::Records;

const MOST_LINKS: usize = 200_000;
/// Tries for each pair that is no edge. A graph so dense that they fail has fewer such pairs.
const TRIES: usize = 20;

/// Edges, and as many random pairs that are none.
#[derive(Clone, Debug, PartialEq)]
pub struct Links {
    names: Vec<Vec<u8>>,
    edges: Vec<[u32; 2]>,
    others: Vec<[u32; 2]>,
    origin: Origin,
}

impl Benchmark {
    /// A set for the models of `config`. If its corpus is events, edges or labelled texts, so is the set, and all of it is asked.
    pub fn open_for(path: impl AsRef<Path>, config: &Config) -> Result<Self> {
        if !config.reads_sequences() && !config.settings.model.has_labels() {
            return Self::open(path);
        }
        if config.corpus.iter().any(|own| files::same(own, path.as_ref())) {
            let path = path.as_ref().display();
            tracing::warn!("{path} is trained on too, so its score will be too high; for a fair one, set hold-out");
        }
        let mut config = config.clone();
        config.corpus = vec![path.as_ref().to_owned()];
        config.settings.hold_out = 0.0;
        Self::held_out(&config)
    }

    /// What `hold-out` keeps back from the events, edges or labelled texts of `config.corpus`. With a share of 0, all of them.
    pub fn held_out(config: &Config) -> Result<Self> {
        config.check_ranges()?;
        let (description, run) = (config.description()?, &config.run);
        let sources = Source::list_to_read(&config.corpus)?;
        let items = run.thread_pool()?.install(|| match &description.content {
            Content::Graph(graph) => Links::read(&sources, &graph.edges, &description, run).map(Items::Links),
            Content::Events(events) => NextItems::held_out(&sources, events, &description, run).map(Items::NextItems),
            Content::Text(_) | Content::Column(_) => {
                let refusal = || Error::Setting("only events and edges are held out; give group-by or graph".into());
                let labelling = description.labelling.as_ref().ok_or_else(refusal)?;
                let records = Records { description: &description, labelling, id_field: None, stop: &run.stop };
                LabelledTexts::read(&sources, &records).map(Items::Labelled)
            }
        })?;
        Ok(Self { path: config.corpus[0].clone(), items })
    }

    /// The events in `path`, as what the users of `config.corpus` took after their histories there.
    pub fn future(path: impl AsRef<Path>, config: &Config) -> Result<Self> {
        config.check_ranges()?;
        let (path, description) = (path.as_ref().to_owned(), config.description()?);
        let Content::Events(events) = &description.content else {
            return Err(Error::Setting("future is a table of events; give column and group-by too".into()));
        };
        if config.corpus.iter().any(|own| files::same(own, &path)) {
            return Err(Error::Setting(format!("{} cannot be both the past and the future", path.display())));
        }
        let (past, future) =
            (Source::list_to_read(&config.corpus)?, Source::list_to_read(std::slice::from_ref(&path))?);
        let read = || NextItems::future(&past, &future, events, &description, &config.run);
        Ok(Self { items: Items::NextItems(config.run.thread_pool()?.install(read)?), path })
    }
}

impl Links {
    fn read(sources: &[Source], layout: &Edges, description: &Description, run: &RunOptions) -> Result<Self> {
        let list = EdgeList::read(sources, layout, description, &run.stop)?;
        let is_asked =
            if layout.hold_out > 0.0 { list.held_out(layout.hold_out) } else { vec![true; list.edges.len()] };
        let asked = list.edges.iter().zip(is_asked).filter(|(edge, is_asked)| *is_asked && edge.from != edge.to);
        let asked: Vec<[u32; 2]> = asked.map(|(edge, _)| [edge.from, edge.to]).collect();
        let mut edges: Vec<[u32; 2]> = asked.iter().copied().step_by(asked.len().div_ceil(MOST_LINKS).max(1)).collect();

        let (key, nodes) = (Key::new(0, Purpose::NonEdge), list.names.len() as u32);
        let drawn = (0..(TRIES * edges.len()) as u32).map(|at| [2 * at, 2 * at + 1].map(|at| below(key.at(at), nodes)));
        let mut others: Vec<[u32; 2]> = drawn.filter(|&[a, b]| a != b && !list.joins(a, b)).take(edges.len()).collect();
        if others.is_empty() {
            return Err(Error::Data(
                "there are no links to predict: that needs edges that can be spared, and pairs that are none".into(),
            ));
        }
        let mut names = Names::default();
        for id in edges.iter_mut().chain(&mut others).flatten() {
            *id = names.number(list.names.get(*id as usize))?;
        }
        Ok(Self {
            names: names.words.iter().map(<[u8]>::to_vec).collect(),
            edges,
            others,
            origin: Origin::of_edges(layout, list.names),
        })
    }

    pub fn items(&self) -> Vec<Item> {
        self.edges.iter().map(|edge| Item::of_names(&self.names, edge)).collect()
    }

    pub fn evaluate(&self, set: &Benchmark, vectors: &Vectors) -> Evaluation {
        let positions: Vec<Option<usize>> = self.names.iter().map(|name| vectors.position(name)).collect();
        // An edge's outcome is the share of the other pairs that score below it, and the AUC is their mean.
        let auc = |name: &str, score: &dyn Fn(usize, usize) -> f64| -> (Subscore, Vec<Option<f64>>) {
            let score = |&[a, b]: &[u32; 2]| Some(score(positions[a as usize]?, positions[b as usize]?));
            let mut others: Vec<f64> = self.others.iter().filter_map(score).collect();
            others.sort_by(f64::total_cmp);
            let beaten = |own: f64| {
                let (below, up_to) =
                    (others.partition_point(|&other| other < own), others.partition_point(|&other| other <= own));
                (below + up_to) as f64 / (2 * others.len()) as f64
            };
            let outcomes: Vec<Option<f64>> = self.edges.iter().map(|edge| score(edge).map(beaten)).collect();
            (
                statistics::mean(name, &outcomes.iter().flatten().copied().collect::<Vec<_>>(), self.edges.len()),
                outcomes,
            )
        };
        let baseline = auc("popularity", &|a, b| vectors.popularity(a) * vectors.popularity(b)).0;
        let scored =
            set.evaluation(Kind::Links, vectors.len(), auc("", &|a, b| dot(&vectors.unit(a), &vectors.unit(b)).into()));
        let alternatives = vectors.counts().map(|_| baseline).into_iter().collect();
        let name = |id: u32| seen::name_digest(&self.names[id as usize]);
        let asked = self.edges.iter().map(|&[a, b]| seen::edge_digest(name(a), name(b)));
        Evaluation { alternatives, warning: self.origin.warning(set, vectors, asked), ..scored }
    }
}
