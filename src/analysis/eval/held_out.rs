//! Scores on items and edges that training did not see.

use std::path::Path;

use super::labelled::LabelledTexts;
use super::overlap::Origin;
use super::{Benchmark, Evaluation, Items, Kind, NextItems, Subscore, statistics};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::random::{Key, Purpose, below};
use crate::basics::simd::dot;
use crate::config::Config;
use crate::embeddings::vectors::Vectors;
use crate::reading::corpus::seen;
use crate::reading::sequences::Names;
use crate::reading::sequences::graph::EdgeList;
use crate::reading::source::Source;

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
        let has_labels = config.settings.model.has_labels();
        let is_table = files::TableFormat::named_by(path.as_ref()).is_some();
        let mut own = Config::default().with_corpus(path.as_ref());
        own.input.column.clone_from(&config.run.eval_column);
        own.input.label.clone_from(&config.run.eval_label);
        own.input.twin_labels = config.input.twin_labels;
        // Another of the sets may be the one that has those columns.
        let may_lack_them = config.run.eval.len() > 1;
        if own.input.label.is_some() && !has_labels && (is_table || !may_lack_them) {
            match Self::labelled(&own) {
                Err(_) if may_lack_them => {}
                set => return set,
            }
        }
        if !has_labels && let Some(set) = Self::of_a_task(&path, config.input.twin_labels)? {
            return Ok(set);
        }
        if !config.reads_sequences() && !has_labels {
            return Self::open(path);
        }
        if config.corpus.iter().any(|own| files::same(own, path.as_ref())) {
            let path = path.as_ref().display();
            tracing::warn!("{path} is trained on too, so its score will be too high; for a fair one, set hold-out");
        }
        let mut config = config.with_corpus(path.as_ref());
        config.settings.hold_out = 0.0;
        Self::held_out(&config)
    }

    /// What `hold-out` keeps back from the events, edges or labelled texts of `config.corpus`. With a share of 0, all of them.
    pub fn held_out(config: &Config) -> Result<Self> {
        config.check_ranges()?;
        let sources = Source::to_read(config)?;
        let items = config.run.thread_pool()?.install(|| {
            if config.settings.graph {
                Links::read(config, &sources).map(|set| Items::Links(set.into()))
            } else if config.reads_sequences() {
                NextItems::held_out(config, &sources).map(|set| Items::Events(set.into()))
            } else if config.settings.model.has_labels() {
                LabelledTexts::read(config, &sources).map(Items::Labelled)
            } else {
                Err(Error::Setting("only events and edges are held out; give group-by or graph".into()))
            }
        })?;
        let path = config.corpus.first().map_or(sources[0].name(), Path::new).to_owned();
        Ok(Self { path, items })
    }

    /// The events in the corpus of `later`, as what the users of `config` took after their histories there.
    pub fn future(later: &Config, config: &Config) -> Result<Self> {
        config.check_ranges()?;
        if config.input.group_by.is_none() {
            return Err(Error::Setting("future is a table of events; give column and group-by too".into()));
        }
        if let Some(path) = later.corpus.iter().find(|path| config.corpus.iter().any(|own| files::same(own, path))) {
            return Err(Error::Setting(format!("{} cannot be both the past and the future", path.display())));
        }
        let path = later.corpus.first().cloned().unwrap_or("the frame".into());
        let items = config.run.thread_pool()?.install(|| NextItems::future(later, config))?;
        Ok(Self { items: Items::Events(items.into()), path })
    }
}

impl Links {
    fn read(config: &Config, sources: &[Source]) -> Result<Self> {
        let (list, share) = (EdgeList::read(config, sources)?, config.settings.hold_out);
        let is_asked = if share > 0.0 { list.held_out(share) } else { vec![true; list.edges.len()] };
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
            origin: Origin::new(config, list.names, None),
        })
    }

    pub fn evaluate(&self, set: &Benchmark, vectors: &Vectors) -> Evaluation {
        let positions: Vec<Option<usize>> = self.names.iter().map(|name| vectors.position_of_id(name)).collect();
        let auc = |name: &str, score: &dyn Fn(usize, usize) -> f64| -> Subscore {
            let score = |&[a, b]: &[u32; 2]| Some(score(positions[a as usize]?, positions[b as usize]?));
            let edges: Vec<f64> = self.edges.iter().filter_map(score).collect();
            statistics::auc(name, &edges, self.others.iter().filter_map(score).collect(), self.edges.len())
        };
        let baseline = auc("popularity", &|a, b| vectors.popularity(a) * vectors.popularity(b));
        let scored =
            set.evaluation(Kind::Links, vectors.len(), auc("", &|a, b| dot(&vectors.unit(a), &vectors.unit(b)).into()));
        let alternatives = vectors.counts().map(|_| baseline).into_iter().collect();
        let name = |id: u32| seen::name_digest(&self.names[id as usize]);
        let asked = self.edges.iter().map(|&[a, b]| seen::edge_digest(name(a), name(b)));
        Evaluation { alternatives, warning: self.origin.warning(set, vectors, asked), ..scored }
    }
}
