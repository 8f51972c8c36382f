//! Scores on items and edges that training did not see.

use std::path::Path;

use super::labelled::LabelledTexts;
use super::overlap::Origin;
use super::{Benchmark, Evaluation, Item, Items, Kind, Protocol, Subscore, statistics};
use crate::basics::error::{Error, Result};
use crate::basics::files;
use crate::basics::random::{Key, Purpose, below};
use crate::basics::simd::dot;
use crate::config::description::{Content, Edges, Events};
use crate::config::{Config, Description, Device, RunOptions};
use crate::embeddings::vectors::{Finder, Probe, Search, Vectors};
use crate::reading::corpus::seen;
use crate::reading::sequences::graph::EdgeList;
use crate::reading::sequences::{Names, events};
use crate::reading::text::Source;
use crate::reading::text::records::Records;

const MOST_LINKS: usize = 200_000;
/// Tries for each pair that is no edge. A graph so dense that they fail has fewer such pairs.
const TRIES: usize = 20;

/// Sequences whose last items are to be found from the ones before.
#[derive(Clone, Debug, PartialEq)]
pub struct NextItems {
    names: Vec<Vec<u8>>,
    sequences: Vec<Vec<u32>>,
    origin: Origin,
}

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
            Content::Events(events) => NextItems::read(&sources, events, &description, run).map(Items::NextItems),
            Content::Text(_) | Content::Column(_) => {
                let refusal = || Error::Setting("only events and edges are held out; give group-by or graph".into());
                let labelling = description.labelling.as_ref().ok_or_else(refusal)?;
                let records = Records { description: &description, labelling, id_field: None, stop: &run.stop };
                LabelledTexts::read(&sources, &records).map(Items::Labelled)
            }
        })?;
        Ok(Self { path: config.corpus[0].clone(), items })
    }
}

fn text(names: &[Vec<u8>], ids: &[u32]) -> Item {
    let words = ids.iter().map(|&id| String::from_utf8_lossy(&names[id as usize]).into_owned()).collect();
    Item { section: String::new(), words, rating: None }
}

/// A file without counts is in the order of frequency.
fn popularity(vectors: &Vectors, id: usize) -> f64 {
    vectors.counts().map_or(1.0 / (id + 1) as f64, |counts| counts[id] as f64)
}

impl NextItems {
    fn read(sources: &[Source], layout: &Events, description: &Description, run: &RunOptions) -> Result<Self> {
        let asked = Events { hold_out: if layout.hold_out > 0.0 { layout.hold_out } else { 1.0 }, ..layout.clone() };
        let (mut sequences, mut counts) = (Vec::new(), Vec::new());
        let all = events::read(sources, &asked, description, run, |sequence| {
            for &id in sequence.items.iter().chain(&sequence.answer) {
                counts.resize(counts.len().max(id as usize + 1), 0);
                counts[id as usize] += 1;
            }
            sequences.extend(sequence.answer.map(|answer| [sequence.items, &[answer]].concat()));
            Ok(())
        })?;
        if sequences.is_empty() {
            return Err(Error::Data(
                "no item is held out: that needs sequences of two or more, and a hold-out high enough".into(),
            ));
        }
        let mut names = Names::default();
        for id in sequences.iter_mut().flatten() {
            *id = names.number(all.get(*id as usize))?;
        }
        Ok(Self {
            names: names.words.iter().map(<[u8]>::to_vec).collect(),
            sequences,
            origin: Origin::of_events(layout, all, counts),
        })
    }

    pub fn items(&self) -> Vec<Item> {
        self.sequences.iter().map(|sequence| text(&self.names, &sequence[sequence.len() - 2..])).collect()
    }

    /// A question that cannot be asked or answered is a miss, so that a smaller vocabulary gains nothing.
    pub fn evaluate(&self, set: &Benchmark, vectors: &Vectors, protocol: &Protocol) -> Evaluation {
        let (top, total) = (protocol.top.max(1), self.sequences.len());
        let positions: Vec<Option<usize>> = self.names.iter().map(|name| vectors.position(name)).collect();
        let known = |ids: &[u32]| ids.iter().filter_map(|&id| positions[id as usize]).collect::<Vec<_>>();
        // Where people hardly ever return to an item, a recommender would not offer what they have had.
        let repeats = self.sequences.iter().filter(|all| all[..all.len() - 1].contains(&all[all.len() - 1])).count();
        let leaves_out_history = 100 * repeats <= total;

        let (mut probes, mut answers) = (Vec::new(), Vec::new());
        for sequence in &self.sequences {
            let answer = positions[sequence[sequence.len() - 1] as usize];
            let mut history = known(&sequence[..sequence.len() - 1]);
            // After a repeat, the question is what led to the item.
            history.retain(|&id| leaves_out_history || Some(id) != answer);
            let query = history.last().copied();
            let given = if leaves_out_history { history } else { query.into_iter().collect() };
            probes.push(Probe { terms: query.map(|id| (vectors.unit(id), 1.0)).into_iter().collect(), given });
            answers.push(answer);
        }
        let asked: Vec<Probe> = probes.iter().filter(|probe| !probe.terms.is_empty()).cloned().collect();
        let found = Finder::new(vectors, &Search::top(top), &Device::Cpu).and_then(|finder| finder.find(&asked));
        let mut found = found.unwrap_or_default().into_iter();
        let mut popular: Vec<usize> = (0..vectors.len()).collect();
        popular.sort_by(|&a, &b| popularity(vectors, b).total_cmp(&popularity(vectors, a)));

        let (mut own, mut baseline) = (Vec::new(), Vec::new());
        for (probe, &answer) in probes.iter().zip(&answers) {
            let nearest = if probe.terms.is_empty() { Vec::new() } else { found.next().unwrap_or_default() };
            own.push(nearest.iter().position(|hit| Some(hit.position) == answer));
            baseline.push(
                popular.iter().filter(|id| !probe.given.contains(id)).take(top).position(|&id| Some(id) == answer),
            );
        }
        let hits = |ranks: &[Option<usize>]| ranks.iter().map(|rank| f64::from(rank.is_some())).collect::<Vec<_>>();
        let reciprocal = |ranks: &[Option<usize>]| {
            ranks.iter().map(|rank| rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64)).collect::<Vec<_>>()
        };
        let alternatives = vec![
            statistics::mean(&format!("MRR@{top}"), &reciprocal(&own), total),
            statistics::mean(&format!("popularity, recall@{top}"), &hits(&baseline), total),
            statistics::mean(&format!("popularity, MRR@{top}"), &reciprocal(&baseline), total),
        ];
        let whole = statistics::mean("", &if asked.is_empty() { Vec::new() } else { hits(&own) }, total);
        let scored = set.evaluation(Kind::NextItem, vectors.len(), (whole, hits(&own).into_iter().map(Some).collect()));
        let digest = |sequence: &Vec<u32>| {
            let is_known = |id: &&u32| positions[**id as usize].is_some();
            sequence.last().filter(is_known)?;
            seen::sequence_digest(
                sequence.iter().filter(is_known).map(|&id| seen::name_digest(&self.names[id as usize])),
            )
        };
        let warning = self.origin.warning(set, vectors, self.sequences.iter().filter_map(digest));
        Evaluation { measure: format!("recall@{top}"), alternatives, warning, ..scored }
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
        self.edges.iter().map(|edge| text(&self.names, edge)).collect()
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
        let baseline = auc("popularity", &|a, b| popularity(vectors, a) * popularity(vectors, b)).0;
        let scored =
            set.evaluation(Kind::Links, vectors.len(), auc("", &|a, b| dot(&vectors.unit(a), &vectors.unit(b)).into()));
        let alternatives = vectors.counts().map(|_| baseline).into_iter().collect();
        let name = |id: u32| seen::name_digest(&self.names[id as usize]);
        let asked = self.edges.iter().map(|&[a, b]| seen::edge_digest(name(a), name(b)));
        Evaluation { alternatives, warning: self.origin.warning(set, vectors, asked), ..scored }
    }
}
