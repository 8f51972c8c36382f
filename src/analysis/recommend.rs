//! Recommending items from users' histories.

use rayon::prelude::*;

use crate::basics::error::{Error, Result, quote};
use crate::basics::files::Cell;
use crate::basics::frame::CellKind;
use crate::basics::simd::{add_scaled, dot};
use crate::config::{Config, Device, Pairing, Rule, Settings, WordVectors};
use crate::embeddings::model::Matrix;
use crate::embeddings::vectors::{Finder, Hit, Metric, Neighbour, Probe, Search, Vectors, inverse_root, unit};
use crate::reading::sequences::events::Histories;
use crate::reading::source::Source;

/// Earlier items of a history that weigh less than this do not change a ranking.
const SMALLEST_WEIGHT: f32 = 1e-4;
/// A GPU takes only the histories up to about this length, so longer ones are asked apart.
const LONG_HISTORY: usize = 64;

/// A model's vectors, with its W and C if it has trained both.
#[derive(Clone)]
pub struct ItemVectors {
    pub given: Vectors,
    pub matrices: Option<[Vectors; 2]>,
    pub rule: Rule,
}

impl ItemVectors {
    pub fn has_matrices(settings: &Settings) -> bool {
        let trains_targets = settings.model.description().word_vectors != WordVectors::Context;
        settings.model.predicts() && trains_targets && settings.has_contexts() && settings.hashing().is_none()
    }

    pub fn of(vectors: &Vectors) -> Self {
        let model = vectors.model.as_ref().filter(|model| Self::has_matrices(model.settings()) && model.has_contexts());
        let both = |model| Ok::<_, Error>([Vectors::of(model, Matrix::Target)?, Vectors::of(model, Matrix::Context)?]);
        let matrices = model.and_then(|model| {
            both(model).inspect_err(|error| tracing::warn!("using only the vectors as given, since {error}")).ok()
        });
        Self { given: vectors.clone(), matrices, rule: vectors.rule() }
    }
}

impl Vectors {
    /// See [`Model::lend_layout`](crate::Model::lend_layout). Other tools' vectors have none to lend.
    pub fn lend_layout(&self, config: &mut Config) {
        self.model.iter().for_each(|model| model.lend_layout(config));
    }

    /// How these recommend: as their model's held-out events chose, or else in the usual way.
    pub fn rule(&self) -> Rule {
        self.model.as_ref().and_then(|model| model.training().recommending).unwrap_or_default()
    }
}

/// Ranks all items for each history.
pub struct Recommender {
    items: Vectors,
    /// With [`Pairing::Cross`], W and what brings it to its usual length. Otherwise a history is made of the candidates.
    targets: Option<(Vectors, f32)>,
    /// Each item's vector, and then the logarithm of its count.
    candidates: Vectors,
    finder: Finder,
    rule: Rule,
}

/// What brings the first rows of a matrix to length 1 on average, so that one bonus suits every pairing.
fn scale_of(matrix: &Vectors, rows: usize) -> f32 {
    let square = |id: usize| {
        let row = matrix.row(id);
        f64::from(dot(&row, &row))
    };
    inverse_root(((0..rows).map(square).sum::<f64>() / rows as f64) as f32)
}

impl Recommender {
    /// For the best `top` items. `rule` is usually the [vectors' own](Vectors::rule).
    pub fn new(vectors: &Vectors, rule: &Rule, top: usize, device: &Device) -> Result<Self> {
        Self::of(&ItemVectors::of(vectors), rule, top, device)
    }

    pub(crate) fn of(vectors: &ItemVectors, rule: &Rule, top: usize, device: &Device) -> Result<Self> {
        rule.check()?;
        let items = &vectors.given;
        items.check_dense()?;
        let cross = vectors.matrices.as_ref().filter(|_| rule.pairing == Pairing::Cross);
        let scales = cross.map(|both| both.each_ref().map(|matrix| scale_of(matrix, items.len())));
        let candidate = |id: usize| {
            let mut vector = match (&vectors.matrices, scales, rule.pairing) {
                (Some([_, c]), Some([_, scale]), _) => c.row(id).iter().map(|value| value * scale).collect(),
                (Some([w, c]), _, Pairing::Sum) => unit(w.row(id).iter().zip(c.row(id)).map(|(w, c)| w + c).collect()),
                _ => items.unit(id),
            };
            vector.push(items.counts().map_or(0.0, |counts| (counts[id].max(1) as f32).ln()));
            vector
        };
        let values = (0..items.len()).into_par_iter().flat_map_iter(candidate).collect();
        let candidates = Vectors::from_values(items.words.clone(), items.dim() + 1, values);
        let search = Search { metric: Metric::Dot, ..Search::top(top.min(items.len())) };
        Ok(Self {
            items: items.clone(),
            targets: cross.zip(scales).map(|([w, _], [scale, _])| (w.clone(), scale)),
            finder: Finder::new(&candidates, &search, device)?,
            candidates,
            rule: *rule,
        })
    }

    /// The same with other numbers. The pairing stays.
    pub(crate) fn set_numbers(&mut self, rule: &Rule) {
        self.rule = Rule { pairing: self.rule.pairing, ..*rule };
    }

    /// The best items after a history, whose latest item is last. Unknown items are left out, with a warning.
    pub fn after(&self, history: &[impl AsRef<[u8]>]) -> Result<Vec<Neighbour>> {
        let known: Vec<usize> = history.iter().filter_map(|item| self.items.position_of_id(item)).collect();
        if let Some(first) = history.iter().find(|item| self.items.position_of_id(item).is_none()) {
            if known.is_empty() {
                self.items.vector(first)?;
            }
            tracing::warn!(
                "{} of the items, such as {}, are unknown and left out",
                history.len() - known.len(),
                quote(first)
            );
        }
        Ok(self.items.named(&self.rank(&[known])?[0]))
    }

    /// For each history of positions. An empty one gets the most popular items.
    pub(crate) fn rank(&self, histories: &[Vec<usize>]) -> Result<Vec<Vec<Hit>>> {
        let mut found = vec![Vec::new(); histories.len()];
        let (short, long): (Vec<usize>, _) = (0..histories.len()).partition(|&at| histories[at].len() <= LONG_HISTORY);
        for places in [short, long] {
            let probes: Vec<Probe> = places.par_iter().map(|&at| self.probe(&histories[at])).collect();
            for (at, hits) in places.into_iter().zip(self.finder.find(&probes)?) {
                found[at] = hits;
            }
        }
        Ok(found)
    }

    fn probe(&self, history: &[usize]) -> Probe {
        let (rows, scale) = self.targets.as_ref().map_or((&self.candidates, 1.0), |(targets, scale)| (targets, *scale));
        let (mut query, mut spare) = (vec![0.0; self.items.dim()], Vec::new());
        let (mut weight, mut total) = (1.0, 0.0);
        for &item in history.iter().rev() {
            add_scaled(&mut query, weight, rows.rows(item..item + 1, &mut spare));
            total += weight;
            weight *= self.rule.decay as f32;
            if weight < SMALLEST_WEIGHT {
                break;
            }
        }
        query.iter_mut().for_each(|value| *value *= scale / f32::max(total, 1.0));
        let has_no_order = history.is_empty() && self.rule.popularity <= 0.0;
        query.push(if has_no_order { 1.0 } else { self.rule.popularity as f32 });
        Probe { terms: vec![(query, 1.0)], given: if self.rule.repeats { Vec::new() } else { history.to_vec() } }
    }

    /// Hands `take` each user of the events in `config.corpus` with the best items and their scores, in the order of the users' first rows.
    /// Returns what the users' and the items' cells were.
    pub fn each_user(
        &self,
        config: &Config,
        mut take: impl FnMut(Cell, &[(Cell, f32)]) -> Result<()>,
    ) -> Result<[CellKind; 2]> {
        config.check_ranges()?;
        let (histories, users, items) = Histories::read(config, &Source::to_read(config)?)?;
        let positions: Vec<Option<usize>> = items.iter().map(|item| self.items.position_of_id(item)).collect();
        if positions.iter().all(Option::is_none) {
            return Err(Error::Data(format!("the model knows none of these items, such as {}", quote(items.get(0)))));
        }

        if self.items.model.as_ref().is_some_and(|model| model.training().recommending.is_none())
            && self.rule == Rule::default()
        {
            tracing::info!("recommending by the usual rule; training with --preset best or --hold-out 0.1 tunes it");
        }

        let item =
            |hit: &Hit| (Cell::id(self.items.words.get(hit.position), items.kind == CellKind::Integer), hit.score);
        let at_once = self.finder.stretches(users.len())?.next().map_or(1, |first| first.len());
        let (mut waiting, mut without_history) = (Vec::new(), 0);
        histories.each(|user, history| {
            let known: Vec<usize> = history.iter().filter_map(|&item| positions[item as usize]).collect();
            without_history += usize::from(known.is_empty());
            waiting.push(known);
            if waiting.len() < at_once && user + 1 < users.len() {
                return Ok(());
            }
            config.run.stop.check()?;
            let first = user + 1 - waiting.len();
            let ranked = self.rank(&std::mem::take(&mut waiting))?;
            (first..)
                .zip(ranked)
                .try_for_each(|(user, hits)| take(users.cell(user), &hits.iter().map(item).collect::<Vec<_>>()))
        })?;
        if let Some(first) = positions.iter().position(Option::is_none) {
            let of_users = match without_history {
                0 => String::new(),
                _ => format!("; {without_history} users have no other, and get the most popular items"),
            };
            tracing::warn!(
                "{} of the {} items, such as {}, have no vector and are left out{of_users}",
                positions.iter().filter(|own| own.is_none()).count(),
                items.len(),
                quote(items.get(first))
            );
        }
        Ok([users.kind, items.kind])
    }
}
